"""Mutation that favours the changes which have paid, in other programs and then in this one."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from flagopt.strategies.engine.learner import Effects, Learner
from flagopt.strategies.history import Floats, Genes


class _Manner(NamedTuple):
    changes: tuple[int, ...]
    sharpness: float
    """The power of its expected gain to which a change's chance is proportional."""
    other_level: float
    neutral_rates: tuple[float, ...]


_EXPLORING = _Manner((2, 4, 8, 16), 1.5, 0.04, (0.0, 0.03, 0.1, 0.2))
"""Gains often need several changes together, and the regression tells their effects apart."""
_AFTER_SCOUTING = _Manner((2, 3, 4, 6), 2.5, 0, (0.0,))
"""What is left is to test the leads, and a long set of flags costs whole builds to shorten."""
_LEAST_GAIN = 1e-6
_DROPPED = 0.35
"""For each change, the chance of dropping the parent's least useful flag too, which keeps candidates short."""
_REMOVAL_BIAS = 4
"""How much likelier a flag that seems inert is to be removed than added."""


class Mutation:
    def __init__(self, learner: Learner) -> None:
        self._learner, self._encoding, self._optional = learner, learner.encoding, learner.optional

    def mutated(self, parent: Genes, aims: Mapping[int, float], rng: np.random.Generator) -> Genes:
        """`aims` has a weight for each of the learner's columns that the changes are to improve."""
        is_scouted = any(self._learner.metric(column) in self._learner.space.scouted for column in aims)
        manner = _AFTER_SCOUTING if is_scouted else _EXPLORING
        child, changes = parent.copy(), int(rng.choice(manner.changes))
        if rng.random() < manner.other_level:
            child[0] = rng.integers(len(self._encoding.small))
        effects, trust = self.weighted(int(child[0]), aims), self._learner.trust(child)
        given = np.flatnonzero(child * self._optional)
        settings = given, child[given]
        harm = effects.mean[settings] + np.sqrt(effects.variance[settings]) * rng.standard_normal(len(given))
        child[given[np.argsort(-harm)[: rng.binomial(changes, _DROPPED)]]] = 0
        if rate := rng.choice(manner.neutral_rates):
            reach = np.abs(effects.mean) + np.sqrt(effects.variance)
            is_inert = reach < sum(weight * self._learner.chance(column) for column, weight in aims.items())
            self._mutate_neutrally(child, is_inert & (trust == 1), rate, rng)
        chances = trust * self._chances(child[0], parent, effects, manner.sharpness)
        if count := min(changes, int(np.count_nonzero(chances))):
            drawn = rng.choice(chances.size, count, replace=False, p=chances.ravel() / chances.sum())
            options, genes = np.unravel_index(drawn, chances.shape)
            child[options] = genes
        return child

    def weighted(self, level: int, aims: Mapping[int, float]) -> Effects:
        means, variances = np.stack([self._learner.effects(level, column) for column in aims], axis=-1)
        weights = np.array(list(aims.values()))
        return Effects(means @ weights, variances @ weights**2)

    def _mutate_neutrally(self, child: Genes, inert: NDArray[np.bool_], rate: float, rng: np.random.Generator) -> None:
        """Make a share of the changes that are predicted to do nothing: that is free if the prediction is right."""
        inert = inert & self._encoding.real[child[0]]
        free = self._optional & inert.any(1) & ((child == 0) | inert[np.arange(len(child)), child])
        share = rate * np.where(child, _REMOVAL_BIAS, 1)
        for option in np.flatnonzero(free & (rng.random(len(child)) < share)).tolist():
            child[option] = 0 if child[option] else rng.choice(np.flatnonzero(inert[option]))

    def _chances(self, level: int, parent: Genes, effects: Effects, sharpness: float) -> Floats:
        """By option and gene, in proportion to the gain that is expected of that change to `parent`."""
        own, real = (np.arange(len(parent)), parent), self._encoding.real[level].copy()
        real[:, 0] |= self._optional & real[own]
        gain = effects.against(parent).expected_gain()
        chances = (gain + _LEAST_GAIN) ** sharpness * real / np.sqrt(np.maximum(real.sum(1, keepdims=True), 1))
        chances[0] = chances[own] = 0
        return np.asarray(chances)


def nearest_objective(losses: Floats, parent: Floats) -> dict[int, float]:
    """As an aim: the objective in which `parent`, a row of `losses`, is nearest to the best."""
    return {int(((parent - losses.min(0)) / np.maximum(np.ptp(losses, axis=0), 1e-12)).argmin()): 1.0}
