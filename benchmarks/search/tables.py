"""The benchmark's tables, verdicts and plot."""

import math
from collections.abc import Sequence
from itertools import product
from pathlib import Path

from benchmarks.common import report
from benchmarks.search.scores import Scores

STEPS = (20, 30, 60, 100, 300)
_TO_MATCH = {"time": 30, "size": 20}


def print_tables(scores: Scores, tuners: Sequence[str], measures: Sequence[str], most: int) -> None:
    steps = [step for step in STEPS if step <= most] or [most]
    for measure in measures:
        print(f"\n| {measure} | seeds | {' | '.join(map(str, steps))} | {steps[-1]}, against -O |")
        print("|---" * (len(steps) + 3) + "|")
        for tuner in tuners:
            if (seeds := len(scores.means(tuner, measure, steps[0]))) and (measure == "time" or "+" not in tuner):
                cells = [_cell(scores.means(tuner, measure, step)) for step in steps]
                last = _cell([scores.mean(tuner, measure, steps[-1], levels=True)] * bool(cells[-1]))
                print(f"| {tuner} | {seeds} | {' | '.join(cells)} | {last} |")


def _cell(means: list[float]) -> str:
    spread = f" ±{(max(means) - min(means)) / 2:.3f}" if len(means) > 1 else ""
    return f"{math.prod(means) ** (1 / len(means)):.3f}{spread}" if means else ""


def print_verdicts(scores: Scores) -> None:
    print()
    for measure, target in _TO_MATCH.items():
        if not (most := _most_trials(scores, "auto", measure)) or not scores.means("opentuner", measure, 300):
            continue
        theirs = scores.mean("opentuner", measure, 300)
        builds = next((n for n in range(1, most + 1) if scores.mean("auto", measure, n) >= theirs), 0)
        report(
            f"builds to match OpenTuner's 300 for {measure}",
            str(builds or f"over {most}"),
            str(target),
            0 < builds <= target,
        )
        behind = 1 - scores.mean("auto", measure, most) / scores.best_known(measure)
        report(f"{measure} after {most}, behind the best of any run", f"{behind:.1%}", "2%", behind <= 0.02)
        for tuner in ("auto", "opentuner"):
            gains = zip(
                scores.programs, scores.by_program(tuner, measure, _most_trials(scores, tuner, measure)), strict=True
            )
            print(f"  {tuner}:", ", ".join(f"{program} {gain:.3f}" for program, gain in gains))
        for tuner, trials in product(("tpe", "nsga2"), (60, 300)):
            ours, theirs = (scores.mean(each, measure, trials) for each in (tuner, "opentuner"))
            if not math.isnan(ours):
                report(f"{tuner} for {measure} after {trials}", f"{ours:.3f}", f"over {theirs:.3f}", ours > theirs)
    if scores.means("auto+noise", "time", 300):
        loss = 1 - scores.mean("auto+noise", "time", 300) / scores.mean("auto", "time", 300)
        report("time after 300 with noise, behind that with none", f"{loss:.1%}", "1%", loss <= 0.01)


def _most_trials(scores: Scores, tuner: str, measure: str) -> int:
    return max((step for step in STEPS if scores.means(tuner, measure, step)), default=0)


def plot(scores: Scores, tuners: Sequence[str], path: Path) -> None:
    import matplotlib.pyplot as plt

    figure, axes = plt.subplots(2, 2, figsize=(10, 6.4), layout="constrained", sharey="col")
    seconds = range(0, 121, 2)
    for column, measure in enumerate(_TO_MATCH):
        for colour, tuner in enumerate(tuners):
            if not (most := _most_trials(scores, tuner, measure)):
                continue
            counts = range(0, most + 1, 5)
            style = {"color": f"C{colour}", "linewidth": 2.4 if tuner == "auto" else 1.2}
            spreads = [scores.means(tuner, measure, count) for count in counts]
            axes[0, column].plot(counts, [scores.mean(tuner, measure, n) for n in counts], label=tuner, **style)
            axes[0, column].fill_between(
                counts, *([f(s) for s in spreads] for f in (min, max)), color=f"C{colour}", alpha=0.12, linewidth=0
            )
            axes[1, column].plot(seconds, [scores.mean(tuner, measure, most, seconds=s) for s in seconds], **style)
        axes[0, column].set(title=f"{measure}, against the best baseline", xlabel="trials")
        axes[1, column].set(xlabel="seconds of one core")
    figure.legend(*axes[0, 0].get_legend_handles_labels(), loc="outside lower center", ncols=len(tuners))
    figure.savefig(path, dpi=80)
