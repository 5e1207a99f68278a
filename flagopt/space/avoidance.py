"""Keeping proposals clear of the flags that break a guard, where no repair is known."""

import numpy as np
from numpy.typing import NDArray

from flagopt.model.candidate import Flags
from flagopt.space.space import Space

Genes = NDArray[np.uint8]
"""A genome in each row."""
Setting = tuple[int, int]
"""An option, and its gene."""


class Avoidance:
    def __init__(self, space: Space) -> None:
        self._space = space
        self._forbidden: set[tuple[Setting, ...]] = set()

    def forbid(self, flags: Flags) -> None:
        """Together. A combination with a flag from outside the space cannot be proposed anyway."""
        settings = tuple(filter(None, map(self._space.gene_of, flags)))
        if settings and len(settings) == len(flags):
            self._forbidden.add(settings)

    def closed_to(self, genes: Genes) -> list[Setting]:
        """The settings that one genome cannot be given: forbidden, in conflict, or in need of a flag it lacks."""
        space = self._space
        given = set(space.flags(genes.tobytes()))
        lacking = (set(flags) - given for flags in space.conflicts)
        flags = [each.pop() for each in lacking if len(each) == 1]
        flags += [flag for flag, needed in space.needs.items() if not given.issuperset(needed)]
        missing = ([each for each in settings if genes[each[0]] != each[1]] for settings in self._forbidden)
        return [*filter(None, map(space.gene_of, flags)), *(each[0] for each in missing if len(each) == 1)]

    def steered(self, candidates: Genes) -> Genes:
        """Each row with a forbidden combination leaves one of its flags to the level."""
        candidates = candidates.copy()
        for settings in sorted(self._forbidden):
            for option in [option for option, _ in settings if not self._space.options[option].required][-1:]:
                candidates[_having(candidates, settings), option] = 0
        return candidates

    def is_forbidden(self, candidates: Genes) -> NDArray[np.bool_]:
        """For each row. Steering does not help where the level alone is forbidden."""
        found = np.zeros(len(candidates), bool)
        for settings in self._forbidden:
            found |= _having(candidates, settings)
        return found


def _having(candidates: Genes, settings: tuple[Setting, ...]) -> NDArray[np.bool_]:
    options, genes = zip(*settings, strict=True)
    return np.asarray((candidates[:, options] == genes).all(1))
