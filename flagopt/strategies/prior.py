"""What each change tends to do to a program, before anything is known about this one."""

import csv
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from flagopt.model.plan import PROFILE_USE
from flagopt.space.option import number_in
from flagopt.space.space import Space
from flagopt.strategies.encoding import OWN_CPU, Encoding, changes
from flagopt.strategies.history import Floats

TABLE = Path(__file__).with_name("prior.csv")
"""Made by benchmarks/search/prior.py. Effects are on the logarithm, in thousandths; `felt` is in percent."""
KINDS = {
    **dict.fromkeys(("time", "cycles", "instructions", "energy"), "time"),
    **dict.fromkeys(("size", "file-size", "object-size"), "size"),
}
LEAST_SPREAD = 0.001
_UNKNOWN = 0.0, 0.01
_LIKE = {"-Ofast": "-O3", "-Oz": "-Os", "-flto=thin": "-flto"}
# What no survey of other programs covers: a mean and a spread for time, and for size.
_BY_HAND = {
    "-O0": ((1.2, 0.1), (0.3, 0.1)),
    "-Og": ((0.4, 0.1), (0.1, 0.05)),
    "-O1": ((0.12, 0.06), (0.0, 0.05)),
    PROFILE_USE: ((-0.06, 0.08), (0.0, 0.1)),
    "hot files": ((0.0, 0.02), (-0.15, 0.1)),
    "per-file": ((0.0, 0.03), (0.0, 0.02)),
    "workload": ((0.0, 0.1), (0.0, 0.02)),
    "fast-math": ((-0.005, 0.03), (0.0, 0.01)),
}


class Belief(NamedTuple):
    """For each coordinate: first at the levels for speed, then at those for size."""

    mean: Floats
    spread: Floats


@cache
def learned() -> dict[str, dict[str, str]]:
    with TABLE.open() as file:
        return {row["change"]: row for row in csv.DictReader(file)}


def belief(space: Space, encoding: Encoding, metric: str) -> Belief:
    kind, table = KINDS.get(metric), np.empty((2, 2, len(encoding.names)))
    for column, (name, owner) in enumerate(zip(encoding.names, encoding.owner, strict=True)):
        option, row = space.options[owner], learned().get(_LIKE.get(name, name))
        guess = next(
            (_BY_HAND[key] for key in (name, option.name, option.group, option.safety) if key in _BY_HAND), None
        )
        for small, regime in enumerate(("fast", "small")):
            if guess:
                mean, spread = guess[kind == "size"]
            elif row:
                mean, spread = (int(row[f"{kind or 'time'} {regime} {part}"]) / 1000 for part in ("mean", "spread"))
            else:
                mean, spread = _UNKNOWN
            table[:, small, column] = mean if kind else 0, max(spread, LEAST_SPREAD if kind else _UNKNOWN[1])
        if (seen := space.effects.get(metric, {}).get(name)) is not None:
            table[0, :, column] = (table[0, :, column] + 2 * seen) / 3
            table[1, :, column] = np.hypot(table[1, :, column], seen / 2)
    return Belief(*table)


def chance_of_mattering(space: Space | None, level: str, flag: str) -> float:
    """That `flag` changes a binary."""
    option, name = space.option_of(flag) if space else None, flag
    if option and not changes(option, flag, level):
        return 0.005
    if option and option.range and option.range.default is not None:
        name = f"{option.name} {'lower' if (number_in(flag) or 0) < option.range.default else 'higher'}"
    row = learned().get(OWN_CPU if flag.startswith("-mcpu") else name)
    if not row:
        return 0.15
    return min(0.9, 0.008 + int(row["felt"]) / 100)
