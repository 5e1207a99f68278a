"""Mutation that favours the changes which have paid in other programs, for strategies that have no surrogate."""

from collections.abc import Sequence

import numpy as np

from flagopt.space.space import Space
from flagopt.strategies.history import Floats, Genes, History
from flagopt.strategies.prior.encoding import Encoding
from flagopt.strategies.prior.table import KINDS, Prior, prior_for

_CHANGES, _CHANGES_FOR_SIZE = (2, 4, 8, 16), (1, 2, 4, 8)
"""Gains in time often need several changes together. Most changes cost size, so fewer are made at once."""
_SHARPNESS = 1.2
_LEAST_PROMISE = 1e-6
_OTHER_LEVEL = 0.04
_DROPPED = 0.15
"""The share of changes that drop one of the parent's flags, which keeps candidates short."""


class Mutation:
    def __init__(self, space: Space, history: History) -> None:
        self._space, self._history, self._encoding = space, history, Encoding(space)
        self._optional = np.array([not option.required for option in space.options])
        self._priors: dict[str, Prior] = {}

    def chances(self, level: int, metric: str) -> Floats:
        """By option and gene: the chance of being drawn, in proportion to the gain that the prior expects."""
        encoding = self._encoding
        if metric not in self._priors:
            self._priors[metric] = prior_for(self._space, encoding, metric)
        mean, spread = (each[int(encoding.small[level]), :, None] for each in self._priors[metric])
        lengths = encoding.coordinates[level]
        # Softplus is close to the expected gain of a normal effect.
        gains = lengths * 0.58 * spread * np.logaddexp(0, -mean / (0.58 * spread + 1e-9))
        promise = np.zeros(encoding.real.shape[1:])
        np.add.at(promise, encoding.owner, gains)
        real = encoding.real[level]
        promise = (promise + _LEAST_PROMISE) ** _SHARPNESS * real / np.sqrt(np.maximum(real.sum(1, keepdims=True), 1))
        promise[0] = 0
        return np.asarray(promise / (promise.sum() or 1))

    def mutated(self, parent: Genes, metric: str, rng: np.random.Generator) -> Genes:
        child, changes = parent.copy(), int(rng.choice(_CHANGES_FOR_SIZE if KINDS.get(metric) == "size" else _CHANGES))
        if rng.random() < _OTHER_LEVEL:
            child[0] = rng.integers(len(self._encoding.small))
        given = np.flatnonzero(child * self._optional)
        child[rng.permutation(given)[: rng.binomial(changes, _DROPPED)]] = 0
        chances = self.chances(int(child[0]), metric)
        chances[np.arange(len(parent)), parent] = 0
        for option, gene in self._history.culprits():
            chances[option, gene] = 0
        if count := min(changes, int(np.count_nonzero(chances))):
            drawn = rng.choice(chances.size, count, replace=False, p=chances.ravel() / chances.sum())
            options, genes = np.unravel_index(drawn, chances.shape)
            child[options] = genes
        return child


def aimed_metric(metrics: Sequence[str], losses: Floats, parent: Floats) -> str:
    """The objective in which `parent`, a row of `losses`, is nearest to the best."""
    behind = (parent - losses.min(0)) / np.maximum(np.ptp(losses, axis=0), 1e-12)
    return [*metrics, *[""] * len(parent)][int(behind.argmin())]
