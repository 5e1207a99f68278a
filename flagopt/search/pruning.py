"""Dropping flags as moves of the search: the reducer's tries become trials, and so evidence for all that follows."""

from collections.abc import Sequence

import numpy as np

from flagopt.analysis.allowance import SHARE_OF_THE_GAIN
from flagopt.analysis.reduction import reduce
from flagopt.analysis.relevance import chance_of_need
from flagopt.space.space import Genome
from flagopt.strategies.base import Strategy
from flagopt.strategies.engine.learner import Learner
from flagopt.strategies.history import Floats, History, Observation, as_genes
from flagopt.strategies.prior.table import chance_of_mattering

_TRIFLE = 0.3
"""Of the allowance."""
_LEAST_EFFECT = 0.0002
"""Smaller ones are beyond what the regression can tell."""
_SEEN_TO_PAY = 0.99
"""Such a flag is tried last, so a try that gains, and so begins it all again, does not have it tried twice."""


class _Unknown(Exception):
    def __init__(self, genome: Genome) -> None:
        self.genome = genome


class Pruning:
    """It keeps no state. Each time, the reducer is replayed on the trials so far, until it asks for a new one."""

    def __init__(self, strategy: Strategy, exact: Sequence[bool]) -> None:
        """For each objective, `exact` says whether its best point may lose nothing."""
        self._strategy, self._exact = strategy, exact
        self._chances: dict[tuple[int, int], dict[int, float]] = {}

    def next(self) -> Genome | None:
        """A subset of a best trial's flags, unless each flag that is left has been seen to pay."""
        try:
            for column in range(len(self._exact)):
                self._pruned(column, asks=True)
        except _Unknown as unknown:
            return unknown.genome
        return None

    def shortest(self, column: int) -> Genome | None:
        """The best trial for an objective, with as few flags as are known to be enough."""
        return self._pruned(column, asks=False)

    def _pruned(self, column: int, asks: bool) -> Genome | None:
        strategy = self._strategy
        seen = strategy.history.observations
        if not (usable := [each for each in seen if each.losses and each.excess <= 0]):
            return None
        losses = np.array([each.losses for each in usable], float)
        rivals = losses[[each.baseline for each in usable]].min(0, initial=np.inf)
        room = SHARE_OF_THE_GAIN * np.nan_to_num(rivals - losses.min(0), posinf=0)
        room[column] *= not self._exact[column]
        # A try that gains a trifle must not begin it all again.
        best = losses[:, column].min()
        root = usable[int((losses[:, column] <= best + _TRIFLE * room[column]).argmax())]
        if root.baseline:
            return root.genome
        bounds = np.array(root.losses) + room
        bounds[column] = best + room[column]
        known = {each.genome: each for each in seen}

        def genome_of(kept: Sequence[int]) -> Genome:
            genes = np.frombuffer(root.genome, np.uint8) * ~strategy.learner.optional
            genes[kept] = [root.genome[option] for option in kept]
            return strategy.space.repair(genes.tobytes())

        def holds(kept: list[int]) -> bool:
            if found := known.get(genome := genome_of(kept)):
                return bool(found.losses and found.excess <= 0 and (found.losses <= bounds).all())
            if asks and strategy.is_new(genome):
                raise _Unknown(genome)
            return False  # While it is under way, other cores go on as if it had failed.

        chances = self._chances_of_need(root, room)
        return genome_of(reduce(list(chances), holds, chances.__getitem__))

    def _chances_of_need(self, root: Observation, room: Floats) -> dict[int, float]:
        """By option. They rest on the trials before the first try, or a replay would take another path."""
        strategy, seen = self._strategy, self._strategy.history.observations
        genes, every = np.frombuffer(root.genome, np.uint8), as_genes([each.genome for each in seen])
        is_try = ((every == genes) | (every == 0)).all(1) & [each.number > root.number for each in seen]
        key = root.number, int(is_try.argmax()) if is_try.any() else len(seen)
        if key not in self._chances:
            learner = Learner(strategy.space, History.of(seen[: key[1]]), strategy.avoidance)
            effects = [learner.effects(int(genes[0]), column) for column in range(len(room))]
            shares = np.maximum(room / np.maximum(np.abs(root.losses or ()), 1e-300), _LEAST_EFFECT)
            space, self._chances[key] = strategy.space, {}
            earlier = {each.genome: each for each in seen[: key[1]]}
            for option in np.flatnonzero(genes * learner.optional).tolist():
                setting, flag = (option, genes[option]), space.options[option].settings[genes[option]] or ""
                costs = [
                    (share, -e.mean[setting], e.variance[setting] ** 0.5)
                    for share, e in zip(shares, effects, strict=True)
                ]
                matters = chance_of_mattering(space, space.options[0].flags[genes[0]], flag)
                chance = min(0.95, max(0.003, chance_of_need(matters, costs)))
                has_paid = _has_paid(option, root.genome[option], earlier, room)
                self._chances[key][option] = _SEEN_TO_PAY if has_paid else chance
        return self._chances[key]


def _has_paid(option: int, setting: int, seen: dict[Genome, Observation], room: Floats) -> bool:
    """By the latest two trials that differ in it alone. They show effects that are too small for the regression."""
    for genome, each in reversed(seen.items()):
        without = seen.get(genome[:option] + b"\0" + genome[option + 1 :]) if genome[option] == setting else None
        if each.losses and without:
            return not without.losses or bool((without.losses > each.losses + room).any())
    return False
