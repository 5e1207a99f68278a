"""Random search, which the other strategies must beat."""

import numpy as np

from flagopt.strategies.base import Strategy
from flagopt.strategies.history import Genes


class RandomSearch(Strategy):
    """Uniform over the space, but for settings that have only ever been seen to fail."""

    def propose(self, rng: np.random.Generator) -> Genes:
        genes = self.uniform(rng)
        trust = self.history.trust((len(genes), self.sizes.max()))[np.arange(len(genes)), genes]
        for index in np.flatnonzero((rng.random(len(genes)) > trust) & (self.sizes > 1)):
            genes[index] = (genes[index] + rng.integers(1, self.sizes[index])) % self.sizes[index]
        return genes
