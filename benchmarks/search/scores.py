"""From recorded runs to figures: gains over a baseline, as geometric means over programs."""

import math
import statistics
from collections.abc import Sequence

import moocore
import numpy as np

from benchmarks.search.runs import BOTH, every_run

MEASURES = ("time", "size", "hypervolume")
_CORNER = 1.1


def score(row: dict, measure: str, trials: float = math.inf, seconds: float = math.inf, levels=False) -> float:
    """Against the best baseline, or with `levels` the best -O level. Above 1 is better."""
    found = [each[2:] for each in row["front"] if each[0] <= trials and each[1] <= seconds]
    found = found[-1:] if row["job"][0].endswith("+noise") else found
    baselines = np.array([each[1:] for each in row["baselines"]], float)
    rivals = baselines[[each[0] for each in row["baselines"]]] if levels else baselines
    points = np.array([*baselines, *found], float)
    if measure != "hypervolume":
        column = MEASURES.index(measure)
        return rivals[:, column].min() / points[:, column].min()
    corner = np.log(_CORNER * baselines[1:].max(0))  # Beyond every baseline but -O0.
    return moocore.hypervolume(np.log(points), ref=corner) / moocore.hypervolume(np.log(rivals), ref=corner)


def _sizes(row: dict) -> tuple[int, ...]:
    return tuple(size for *_, size in row["baselines"])


class Scores:
    def __init__(self, runs: dict[tuple, dict], programs: Sequence[str]) -> None:
        self.runs = {key: row for key, row in runs.items() if key[2] in programs}
        self.programs = programs

    def by_seed(self, tuner: str, measure: str, trials: int, goal: str | None = None, **more) -> list[list[float]]:
        """For each seed that every program has, each program's score. The study is the one nearest to `measure`."""
        goals = [goal] if goal else [BOTH, "time"] if measure == "hypervolume" else [measure, BOTH]
        for each in goals:
            seeds = sorted({seed for name, aim, _, seed in self.runs if (name, aim) == (tuner, each)})
            table = [[self.runs.get((tuner, each, program, seed)) for program in self.programs] for seed in seeds]
            if whole := [rows for rows in table if all(row and row["job"][4] >= trials for row in rows)]:
                return [[score(row, measure, trials, **more) for row in rows] for rows in whole]
        return []

    def means(self, *arguments, **more) -> list[float]:
        return [statistics.geometric_mean(each) for each in self.by_seed(*arguments, **more)]

    def mean(self, *arguments, **more) -> float:
        return statistics.geometric_mean(self.means(*arguments, **more) or [math.nan])

    def by_program(self, *arguments, **more) -> list[float]:
        return [statistics.geometric_mean(each) for each in zip(*self.by_seed(*arguments, **more), strict=True)]

    def best_known(self, measure: str) -> float:
        """Runs from earlier commits count too, if their baselines' sizes show that the program was the same."""
        programs, rows = set(map(_sizes, self.runs.values())), every_run()
        return statistics.geometric_mean(
            max(score(row, measure) for row in rows if _sizes(row) == sizes) for sizes in programs
        )
