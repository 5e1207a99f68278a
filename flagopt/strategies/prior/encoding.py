"""Candidates as points: one coordinate for each way in which an option can differ from its level."""

import numpy as np
from numpy.typing import NDArray

from flagopt.model.flags import DEBUG_LEVELS, NEAREST_LEVEL, SIZE_LEVELS
from flagopt.space.option import Option, number_in
from flagopt.space.space import Space
from flagopt.strategies.history import Genes

Points = NDArray[np.float32]
OWN_CPU = "own CPU"


class Encoding:
    def __init__(self, space: Space) -> None:
        options, levels = space.options, space.options[0].flags
        width = max(len(option.settings) for option in options)
        self.small = np.array([level in SIZE_LEVELS for level in levels])
        """By level."""
        self.real = np.zeros((len(levels), len(options), width), bool)
        """By level, option and gene: whether that setting does more than repeat the level."""
        self.names: list[str] = []
        """Of the coordinates. They mean the same in every space."""
        owners, axes = [], []
        for index, option in enumerate(options):
            settings = option.settings
            differing = levels if option.is_switch else levels[:1]  # Only a switch depends on the level.
            self.real[:, index, : len(settings)] = [
                [changes(option, flag, level) for flag in settings] for level in differing
            ]
            for name, values in _axes(option).items():
                self.names.append(name)
                owners.append(index)
                axes.append(self.real[:, index] * [*values, *[0] * (width - len(settings))])
        self.owner = np.array(owners)
        """The option of each coordinate."""
        self.coordinates: Points = np.stack(axes, axis=1).astype(np.float32)
        """By level, coordinate and gene."""

    def points(self, genes: Genes) -> Points:
        _, count, width = self.coordinates.shape
        places = np.take(genes, self.owner, axis=1) + np.arange(count, dtype=np.intp) * width
        places += genes[:, :1].astype(np.intp) * (count * width)
        points: Points = self.coordinates.take(places)
        return points


def changes(option: Option, flag: str | None, level: str) -> bool:
    if flag is None:
        return False
    if option.on_at is not None and option.is_switch and level not in DEBUG_LEVELS:
        return (flag == option.name) != (NEAREST_LEVEL.get(level, level) in option.on_at)
    return option.required or not (option.range and number_in(flag) == option.range.default)


def _axes(option: Option) -> dict[str, list[float]]:
    """A number has one axis below its default and one above. Any other flag has its own."""
    if option.range and option.range.default is not None and not option.required:
        steps = [number_in(flag) or 0 for flag in option.flags]
        away = np.arange(len(steps)) - np.interp(option.range.default, steps, range(len(steps)))
        sides = {f"{option.name} lower": np.maximum(-away, 0), f"{option.name} higher": np.maximum(away, 0)}
        return {name: [0, *side / side.max()] for name, side in sides.items() if side.any()}
    if option.name in ("-mcpu", "-march") and len(option.flags) == 1 and not option.required:
        return {OWN_CPU: [0, 1]}
    return {flag: [float(flag == each) for each in option.settings] for flag in option.flags}
