"""Children of good trials: crossed by DEAP, and mutated where the surrogate sees a chance."""

import numpy as np
from deap import tools

from flagopt.space.space import Space
from flagopt.strategies.auto.acquisition import Prediction
from flagopt.strategies.history import Genes, Indices
from flagopt.strategies.nsga2 import global_random
from flagopt.strategies.prior.encoding import Encoding

CHILDREN = 240
_CROSSES = 24
_CAUTION = (0.6, 1.0, 1.4, 1.8, 2.2, 2.6)
"""In standard deviations: how far a sampled effect must lie on the good side for a child to take it."""
_LEAST_EFFECT = 0.002
_NEUTRAL_RATES = (0.0, 0.03, 0.1)


class Breeder:
    def __init__(self, space: Space, encoding: Encoding) -> None:
        self._real = encoding.real
        self._optional = np.array([not option.required for option in space.options])

    def neighbours(self, parent: Genes, rng: np.random.Generator) -> tuple[Indices, Genes]:
        """Single changes to `parent`, as options and their new genes. Of an option's many values, a few."""
        allowed = self._real[parent[0]].copy()
        droppable = self._optional & allowed[np.arange(len(parent)), parent]
        allowed[np.arange(len(parent)), parent] = allowed[0] = False
        allowed &= rng.random(allowed.shape) * allowed.sum(1, keepdims=True) < 3
        allowed[:, 0] |= droppable
        options, genes = np.nonzero(allowed)
        return options, genes.astype(np.uint8)

    def children(
        self, parent: Genes, options: Indices, genes: Genes, changes: Prediction, mates: Genes, rng: np.random.Generator
    ) -> Genes:
        """Each child draws every change's effect from `changes`, and takes those that look good to it."""
        mean, spread = changes
        children = np.tile(parent, (CHILDREN, 1))
        crossed = rng.random(CHILDREN) < 0.3
        children[crossed] = self._crosses(parent, mates, rng)[rng.integers(_CROSSES, size=crossed.sum())]
        caution = rng.choice(_CAUTION, (CHILDREN, 1)) + crossed[:, None]
        # Most changes do nothing, so the median one is inert, whatever the metric's scale.
        inert = np.hypot(mean, spread) < min(_LEAST_EFFECT, 1.5 * np.median(spread) if len(spread) else 0)
        _mutate_neutrally(children, options[inert], genes[inert], rng)
        options, genes = options[~inert], genes[~inert]
        drawn = rng.standard_normal((CHILDREN, len(options)), np.float32)
        drawn += caution.astype(np.float32)
        drawn *= spread[~inert].astype(np.float32)
        drawn += mean[~inert].astype(np.float32)
        child, move = np.nonzero(drawn < 0)
        matters = drawn[child, move] + _LEAST_EFFECT * rng.random(len(child)) < 0
        child, move = child[matters], move[matters]
        order = np.argsort(-drawn[child, move], kind="stable")  # Of two values for one option, the better is set last.
        children[child[order], options[move[order]]] = genes[move[order]]
        return children

    def _crosses(self, parent: Genes, mates: Genes, rng: np.random.Generator) -> Genes:
        crosses = np.tile(parent, (_CROSSES, 1))
        with global_random(rng):
            for cross, mate in zip(crosses, mates[rng.integers(len(mates), size=_CROSSES)], strict=True):
                differing = np.flatnonzero(mate != parent)
                cross[differing], _ = tools.cxUniform(parent[differing].tolist(), mate[differing].tolist(), 0.4)
        return crosses


def _mutate_neutrally(children: Genes, options: Indices, genes: Genes, rng: np.random.Generator) -> None:
    """Make a share of the changes that are predicted to do nothing: that is free if the prediction is right."""
    count = int(len(children) * len(options) * rng.choice(_NEUTRAL_RATES))
    child, move = rng.integers((len(children), max(1, len(options))), size=(count, 2)).T
    children[child, options[move]] = genes[move]
