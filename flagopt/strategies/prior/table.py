"""What each change tends to do to a program, before anything is known about this one."""

import csv
import math
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from flagopt.model.flags import LEVEL, LTO, NEAREST_LEVEL, PROFILE_USE, SIZE_LEVELS, stem
from flagopt.space.option import number_in
from flagopt.space.space import HOT_FILES, Space
from flagopt.strategies.history import Floats
from flagopt.strategies.prior.encoding import OWN_CPU, Encoding, changes

TABLE = Path(__file__).with_name("prior.csv")
"""Made by benchmarks/search/prior.py. Effects are on the logarithm, in thousandths.

`effective` is the percentage of programs whose binary the change alters.
"""
PROJECTS_TABLE = TABLE.with_name("projects.csv")
"""Made by benchmarks/gain_for_builds/prior.py: the same for the size of real projects, at the levels for size."""
_OF_PROJECTS = 0.65
"""The weight of that table."""
REGIMES = ("fast", "small")
"""The levels for speed, and those for size."""
KINDS = {
    **dict.fromkeys(("time", "cycles", "instructions", "energy"), "time"),
    **dict.fromkeys(("size", "file-size", "object-size"), "size"),
}
LEAST_SPREAD = 0.001
_UNKNOWN = 0.0, 0.01
_LIKE = {**NEAREST_LEVEL, f"{LTO}=thin": LTO}
# What probes of other programs do not cover, or cover badly: a mean and a spread for time, and for size.
_GUESSED = {
    "-O0": ((1.2, 0.1), (0.3, 0.1)),
    "-Og": ((0.4, 0.1), (0.1, 0.05)),
    "-O1": ((0.12, 0.06), (0.0, 0.05)),
    PROFILE_USE: ((-0.06, 0.08), (0.0, 0.1)),
    HOT_FILES: ((0.0, 0.02), (-0.15, 0.1)),
    "per-file": ((0.0, 0.03), (0.0, 0.02)),
    "workload": ((0.0, 0.1), (0.0, 0.02)),
    "fast-math": ((-0.005, 0.03), (0.0, 0.01)),
}


class Prior(NamedTuple):
    """For each coordinate: first at the levels for speed, then at those for size."""

    mean: Floats
    spread: Floats


@cache
def learned() -> dict[str, dict[str, str]]:
    with TABLE.open() as file:
        return {row["change"]: row for row in csv.DictReader(file)}


@cache
def _learned_from_projects() -> dict[str, tuple[float, float]]:
    with PROJECTS_TABLE.open() as file:
        rows = {row["change"]: (float(row["mean"]) / 1000, float(row["spread"]) / 1000) for row in csv.DictReader(file)}
    # No probe turns LTO on: it is in the start, or could do nothing for a single file.
    return rows | {LTO: (-0.03, 0.04)}


def prior_for(space: Space, encoding: Encoding, metric: str) -> Prior:
    kind, table = KINDS.get(metric), np.empty((2, 2, len(encoding.names)))
    for column, (name, owner) in enumerate(zip(encoding.names, encoding.owner, strict=True)):
        option, row = space.options[owner], learned().get(_LIKE.get(name, name))
        guess = next(
            (_GUESSED[key] for key in (name, option.name, option.group, option.safety) if key in _GUESSED), None
        )
        for small, regime in enumerate(REGIMES):
            if guess:
                mean, spread = guess[kind == "size"]
            elif row:
                mean, spread = _effect(row, metric, regime)
            else:
                mean, spread = _UNKNOWN
            if small and kind == "size" and (real := _learned_from_projects().get(name)):
                mean += _OF_PROJECTS * (real[0] - mean)
                spread = math.sqrt(_OF_PROJECTS * real[1] ** 2 + (1 - _OF_PROJECTS) * spread**2)
            table[:, small, column] = mean if kind else 0, spread if kind else max(spread, _UNKNOWN[1])
        if (seen := space.effects.get(metric, {}).get(name)) is not None:
            table[0, :, column] = (table[0, :, column] + 2 * seen) / 3
            table[1, :, column] = np.hypot(table[1, :, column], seen / 2)
        if (scouted := space.scouted.get(metric)) and name in scouted.effects:
            table[:, int(scouted.small), column] = scouted.effects[name]
    return Prior(*table)


def chance_of_mattering(space: Space | None, level: str, flag: str) -> float:
    """That `flag` changes a binary."""
    option = space.option_of(flag) if space else None
    if option and not changes(option, flag, level):
        return 0.005
    default = option.range.default if option and option.range else None
    rows = _rows(flag, () if default is None else ("lower" if (number_in(flag) or 0) < default else "higher",))
    if not rows:
        return 0.15
    return min(0.9, 0.008 + float(rows[0]["effective small" if level in SIZE_LEVELS else "effective"]) / 100)


def likely_effect(flag: str, metric: str) -> float | None:
    """How much `flag` moves `metric` in other programs, either way."""
    if stem(flag) == LEVEL:
        return 0.2
    sizes = [math.hypot(*_effect(row, metric, each)) for row in _rows(flag, ("lower", "higher")) for each in REGIMES]
    return max(LEAST_SPREAD, *sizes) if sizes else None


def _rows(flag: str, sides: Sequence[str]) -> list[dict[str, str]]:
    """A number is known by the side of its default that it is on."""
    names = *(f"{stem(flag)} {side}" for side in sides), OWN_CPU if stem(flag) == "-mcpu" else flag
    return [learned()[name] for name in names if name in learned()]


def _effect(row: dict[str, str], metric: str, regime: str) -> tuple[float, float]:
    column = f"{KINDS.get(metric, 'time')} {regime}"
    return float(row[f"{column} mean"]) / 1000, float(row[f"{column} spread"]) / 1000
