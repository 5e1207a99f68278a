"""The benchmark's table, verdicts and plot. A figure of flagopt's is the median of its seeds."""

import statistics
from collections.abc import Iterator
from pathlib import Path

from benchmarks.common import report
from benchmarks.gain_for_builds.projects import BY_NAME
from benchmarks.gain_for_builds.runs import EARLIER, OPENTUNER, Job

Runs = dict[Job, dict]
_MOST_BUILDS = {"size": 40, "time": 60, "time,size": 80}
_MOST_FLAGS, _FIRST_ANSWER, _OF_THE_EARLIER = 12, 10, 0.95


def _aims(runs: Runs) -> list[tuple[str, str]]:
    projects = {job.project for job in runs if job.tuner == "auto"}
    return [(name, aim) for name, each in BY_NAME.items() if name in projects for aim in each.goal.split(",")]


def _rows(runs: Runs, tuner: str, project: str, aim: str) -> list[dict]:
    return [row for job, row in runs.items() if (job.tuner, job.project) == (tuner, project) and aim in row["points"]]


def _builds(rows: list[dict]) -> float:
    return statistics.median(row["seconds"] / row["unit"] for row in rows)


def _gains(rows: list[dict], aim: str) -> list[float]:
    return [gain - 1 for row in rows if (gain := row["points"][aim]["gain"])]


def _lengths(rows: list[dict], aim: str) -> Iterator[int]:
    for point in (row["points"][aim] for row in rows):
        yield len(point["flags"]) - 1 + sum(map(len, point["files"].values()))


def print_table(runs: Runs) -> None:
    print("\n| Project | Objective | Tuner | Builds | Gain | Gain as tuned | Flags |\n" + "|---" * 7 + "|")
    for project, aim in _aims(runs):
        for tuner in ("auto", OPENTUNER, EARLIER):
            if rows := _rows(runs, tuner, project, aim):
                gains = _gains(rows, aim)
                gain = f"{statistics.median(gains):.1%}" if gains else "refused"
                gain += f" ({min(gains):.1%} to {max(gains):.1%})" if gains[1:] else ""
                tuned = statistics.median(row["own"][aim] / row["points"][aim]["value"] - 1 for row in rows)
                flags = statistics.median(_lengths(rows, aim))
                as_tuned = f"{tuned:.1%}" * (aim == "time")
                print(f"| {project} | {aim} | {tuner} | {_builds(rows):.0f} | {gain} | {as_tuned} | {flags:.0f} |")


def print_verdicts(runs: Runs) -> None:
    print()
    lengths = []
    for project, aim in _aims(runs):
        ours, goal = _rows(runs, "auto", project, aim), BY_NAME[project].goal
        lengths += _lengths(ours, aim)
        if goal.startswith(aim):
            builds, most = _builds(ours), _MOST_BUILDS[goal]
            report(f"{project}, builds", f"{builds:.0f}", str(most), builds <= most)
            first = statistics.median(row["first_answer"][0] / row["unit"] for row in ours)
            report(f"{project}, builds until the first answer", f"{first:.1f}", "10", first <= _FIRST_ANSWER)
        for tuner, least in ((OPENTUNER, 1), (EARLIER, _OF_THE_EARLIER)):
            for theirs in _gains(_rows(runs, tuner, project, aim), aim):
                share = statistics.median(_gains(ours, aim)) / theirs
                report(f"{project}, {aim}, of the gain of {tuner}", f"{share:.0%}", f"{least:.0%}", share >= least)
    report("flags", f"{statistics.median(lengths):.0f}", "12", statistics.median(lengths) <= _MOST_FLAGS)
    worths = [point["worth"] for job, row in runs.items() if job.tuner == "auto" for point in row["points"].values()]
    idle = sum(max(each.values(), default=1) <= 0 for worth in worths for each in worth.values())
    report("flags that do not pay", str(idle), "0", not idle)
    report("points whose flags were not measured", str(worths.count({})), "0", all(worths))


def plot(runs: Runs, path: Path) -> None:
    import matplotlib.pyplot as plt

    aims = _aims(runs)
    figure, axes = plt.subplots(2, (len(aims) + 1) // 2, figsize=(10, 5.6), layout="constrained", squeeze=False)
    for (project, aim), panel in zip(aims, axes.flat, strict=False):
        panel.set(title=f"{project}, {aim}", xlabel="CPU time, in builds", ylabel="gain as tuned, %")
        for colour, tuner in enumerate(("auto", OPENTUNER, EARLIER)):
            for seed, row in enumerate(_rows(runs, tuner, project, aim)):
                steps = [
                    *((at, best[aim]) for at, best in row["curve"] if best),
                    (row["seconds"], row["points"][aim]["value"]),
                ]
                x, y = [at / row["unit"] for at, _ in steps], [100 * (row["own"][aim] / each - 1) for _, each in steps]
                style = {"color": f"C{colour}", "marker": "o", "markevery": [-1], "label": None if seed else tuner}
                panel.step(x, y, where="post", **style)
    figure.legend(*axes[0, 0].get_legend_handles_labels(), loc="outside lower center", ncols=3)
    figure.savefig(path, dpi=80)
