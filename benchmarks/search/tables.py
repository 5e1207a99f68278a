"""The benchmark's tables, verdicts and plot."""

import math
from collections.abc import Sequence
from pathlib import Path

from benchmarks.common import report
from benchmarks.search.runs import PEERS
from benchmarks.search.scores import MEASURES, Scores

STEPS = (30, 60, 100, 300)
_SOON = {"time": 60, "size": 30, "hypervolume": 60}


def print_tables(scores: Scores, tuners: Sequence[str], most: int) -> None:
    steps = [step for step in STEPS if step <= most] or [most]
    for measure in MEASURES:
        print(f"\n| {measure} | seeds | {' | '.join(map(str, steps))} | {steps[-1]}, against -O |")
        print("|---" * (len(steps) + 3) + "|")
        for tuner in tuners:
            if (seeds := len(scores.means(tuner, measure, steps[0]))) and (measure == "time" or "+" not in tuner):
                cells = [_cell(scores.means(tuner, measure, step)) for step in steps]
                against_levels = scores.mean(tuner, measure, steps[-1], levels=True)
                print(f"| {tuner} | {seeds} | {' | '.join(cells)} | {against_levels:.3f} |")


def _cell(means: list[float]) -> str:
    spread = f" ±{(max(means) - min(means)) / 2:.3f}" if len(means) > 1 else ""
    return f"{math.prod(means) ** (1 / len(means)):.3f}{spread}" if means else ""


def print_verdicts(scores: Scores) -> None:
    print()
    for measure in MEASURES:
        peers = [peer for peer in PEERS if scores.means(peer, measure, 300)]
        if not (peers and scores.means("auto", measure, 300)):
            continue
        best = max(peers, key=lambda peer: scores.mean(peer, measure, 300))
        theirs, soon = scores.mean(best, measure, 300), scores.mean("auto", measure, _SOON[measure])
        needs = next((n for n in range(5, 301, 5) if scores.mean("auto", measure, n) >= theirs), "over 300")
        report(
            f"{measure} after {_SOON[measure]} trials",
            f"{soon:.3f}; it needs {needs}",
            f"{best}'s {theirs:.3f}",
            soon >= theirs,
        )
        behind = 1 - scores.mean("auto", measure, 300) / scores.best_known(measure)
        report(f"{measure} after 300, behind the best of any run", f"{behind:.1%}", "2%", behind <= 0.02)
        ours, *others = (scores.by_program(tuner, measure, 300) for tuner in ("auto", *peers))
        ahead = sum(own > max(rivals) for own, *rivals in zip(ours, *others, strict=True))
        report(
            f"{measure} after 300, ahead of every peer",
            f"on {ahead} of {len(ours)}",
            "3 in 4",
            ahead >= 0.75 * len(ours),
        )


def plot(scores: Scores, tuners: Sequence[str], path: Path) -> None:
    import matplotlib.pyplot as plt

    figure, axes = plt.subplots(2, 3, figsize=(12, 6.4), layout="constrained", sharey="col")
    counts, seconds = range(0, 301, 5), range(0, 61, 2)
    for column, measure in enumerate(MEASURES):
        for colour, tuner in enumerate(tuners):
            if not scores.means(tuner, measure, 300):
                continue
            style = {"color": f"C{colour}", "linewidth": 2.4 if tuner == "auto" else 1.2}
            spreads = [scores.means(tuner, measure, count) for count in counts]
            axes[0, column].plot(counts, [scores.mean(tuner, measure, n) for n in counts], label=tuner, **style)
            axes[0, column].fill_between(
                counts, *([f(s) for s in spreads] for f in (min, max)), color=f"C{colour}", alpha=0.12, linewidth=0
            )
            axes[1, column].plot(seconds, [scores.mean(tuner, measure, 300, seconds=s) for s in seconds], **style)
        axes[0, column].set(title=f"{measure}, against the best baseline", xlabel="trials")
        axes[1, column].set(xlabel="seconds of one core")
    figure.legend(*axes[0, 0].get_legend_handles_labels(), loc="outside lower center", ncols=len(tuners))
    figure.savefig(path, dpi=80)
