"""What a space means to a search: which changes are real, how likely to help, and how far apart."""

import tomllib
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from flagopt.space.option import Option, number_in
from flagopt.space.space import Space
from flagopt.strategies.history import Floats, Genes


@cache
def _prior() -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_name("prior.toml").read_text())


class Encoding:
    def __init__(self, space: Space) -> None:
        options, prior = space.options, _prior()
        levels = options[0].flags
        width = max(len(option.settings) for option in options)
        self.odds: Floats = np.zeros((len(levels), len(options), width))
        """By level, option and gene: the prior chance of that setting. Zero if it only repeats the level."""
        columns: list[tuple[int, Floats]] = []
        for index, option in enumerate(options):
            real = np.array([[_changes(option, flag, level) for flag in option.settings] for level in levels])
            share = prior["other"] / np.maximum(1, real.sum(1, keepdims=True))
            named = np.array([prior["flags"].get(flag, 0) for flag in option.settings])
            odds = real * np.where(named > 0, named, share)
            if index == 0:
                odds[:] = [prior["levels"].get(level, 0.05) for level in levels]
            elif not option.required:
                odds[:, 0] = np.maximum(0.05, 1 - odds.sum(1))
            self.odds[:, index, : odds.shape[1]] = odds / odds.sum(1, keepdims=True)
            padding = (0, 0), (0, width - real.shape[1])
            columns += [(index, np.pad(real * values, padding)) for values in _coordinates(option)]
        self.column_option = np.array([index for index, _ in columns])
        self._coordinate = np.stack([values for _, values in columns], axis=1).astype(np.float32)

    def points(self, genes: Genes) -> NDArray[np.float32]:
        """Each candidate as a point, where a distance of one is about one changed option."""
        columns = np.arange(len(self.column_option))
        points: NDArray[np.float32] = self._coordinate[genes[:, :1], columns, genes[:, self.column_option]]
        return points


def _changes(option: Option, flag: str | None, level: str) -> bool:
    if flag is None:
        return False
    if option.on_at is not None and option.is_switch and level not in ("-O0", "-Og"):
        return (flag == option.name) != ({"-Ofast": "-O3", "-Oz": "-Os"}.get(level, level) in option.on_at)
    return option.required or not (option.range and number_in(flag) == option.range.default)


def _coordinates(option: Option) -> list[Floats]:
    """One axis for a switch or a number, on which leaving it to the level is zero; one for each other choice."""
    count = len(option.settings)
    if option.is_switch and not option.required:
        return [np.array([0.0, 1.0, -1.0])]
    if option.range and option.range.default is not None and not option.required:
        steps = [number_in(flag) or 0 for flag in option.flags]
        centre = np.interp(option.range.default, steps, range(len(steps)))
        return [np.array([0, *(np.arange(len(steps)) - centre) / max(1, len(steps) / 2.5)])]
    return list(np.eye(count)[0 if option.required else 1 :])
