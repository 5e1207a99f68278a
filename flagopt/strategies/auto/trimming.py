"""Keeping candidates short as the search goes, so that its result needs few builds more to be shipped."""

import numpy as np
from numpy.typing import NDArray

from flagopt.model.trial import SHORT
from flagopt.space.space import Space
from flagopt.strategies.auto.acquisition import Prediction
from flagopt.strategies.history import Genes, Indices
from flagopt.strategies.prior.encoding import Encoding

_EXPLORATION = (0.0, 0.5, 1.0)
"""In standard deviations: the noise that is added to each flag's effect before the best are kept."""
_PARENT_BONUS = 0.5
"""In standard deviations: how much better than predicted the parent's own flags are taken to be."""


class Trimmer:
    def __init__(self, space: Space, encoding: Encoding) -> None:
        self._real = encoding.real
        self._optional = np.array([not option.required for option in space.options])
        self._most = SHORT if space.most_flags is None else space.most_flags

    def is_short(self, genes: Genes) -> NDArray[np.bool_]:
        return np.asarray((genes[:, self._optional] > 0).sum(1) <= self._most)

    def trimmed(
        self,
        children: Genes,
        parent: Genes,
        moves: tuple[Indices, Genes],
        changes: Prediction,
        rng: np.random.Generator,
    ) -> Genes:
        """Each child keeps the flags that look best to it. `changes` has the effect of each of `moves` on `parent`."""
        mean, variance = np.zeros((2, *self._real.shape[1:]), np.float32)
        mean[moves], variance[moves] = changes[0], changes[1] ** 2
        # From here on, a flag's effect is against leaving its option to the level.
        mean, spread = mean - mean[:, :1], np.sqrt(variance + variance[:, :1])
        own = np.arange(len(parent)), parent
        mean[own] -= _PARENT_BONUS * spread[own]
        child, option = np.nonzero(children * self._optional)
        gene = children[child, option]
        noise = rng.choice(_EXPLORATION, len(children))[child] * rng.standard_normal(len(child))
        effects = np.full(children.shape, np.inf, np.float32)
        effects[child, option] = np.where(
            self._real[children[child, 0], option, gene], mean[option, gene] + noise * spread[option, gene], np.inf
        )
        kept = np.tile(~self._optional, (len(children), 1))
        best = np.argsort(effects, axis=1, kind="stable")[:, : self._most]
        kept[np.arange(len(children))[:, None], best] |= np.isfinite(np.take_along_axis(effects, best, 1))
        return np.asarray(children * kept)
