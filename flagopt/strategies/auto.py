"""The default strategy: always from the best trial for an aim, and with every change that is believed to pay."""

import numpy as np

from flagopt.strategies.base import Strategy
from flagopt.strategies.engine.learner import MOST_TRIALS, Effects
from flagopt.strategies.engine.mutation import Mutation
from flagopt.strategies.history import Floats, Genes, Table, on_log_scale

_FOR_AN_END = 0.7
"""With several objectives, the share of proposals for one alone: the ends of a front are what users pick."""
_CHILDREN, _CROWD = 4, 12
_PRICES_OF_A_LIMIT = (0.0, 0.1, 0.4, 1.0, 2.0)
_CAUTION = (0.5, 1.0, 2.0)
"""In standard deviations: how far an effect must lie on the good side for a child to take the change."""
_KEEP = 0.5
"""The same: how far on the bad side the effect of a parent's flag may lie for it to stay."""
_PRICE = 0.0003
"""What a flag must save to be worth its place."""
_PARENTS = (0.8, 0.14, 0.06)
"""The chances of the best trial, the second and the third."""


class Auto(Strategy):
    def propose(self, rng: np.random.Generator) -> Genes:
        if (table := self.history.table(MOST_TRIALS)) is None:
            return self.uniform(rng)
        # With many trials under way, proposing would be what keeps the cores waiting.
        is_crowded = self.under_way > _CROWD
        self.learner.lag = self.under_way // 2 * is_crowded
        aims, mutation = _aims(table, self.focus, rng), Mutation(self.learner)
        row = self._parent(table, aims, rng)
        parent, objectives = table.genes[row], table.losses.shape[1]
        effects = mutation.weighted(int(parent[0]), aims)
        limits = range(objectives, objectives + table.limits.shape[1]) if table.excess[row] <= 0 else range(0)

        def child() -> Genes:
            """Each puts another price on the limits, so that some keep to them."""
            priced = aims | {column: float(rng.choice(_PRICES_OF_A_LIMIT)) for column in limits}
            return mutation.mutated(self._improved(parent, mutation.weighted(int(parent[0]), priced), rng), priced, rng)

        children = np.array([child() for _ in range(1 if is_crowded else _CHILDREN * (1 + bool(limits)))])
        worth = _moved(effects, parent, children).expected_gain()
        for column, excess in zip(limits, table.limits[row], strict=False):
            mean, variance = _moved(self.learner.effects(int(parent[0]), column), parent, children)
            worth /= 1 + np.exp(np.clip(1.7 * (excess + mean) / np.sqrt(variance + 1e-12), -50, 50))
        return np.asarray(children[worth.argmax()])

    def _parent(self, table: Table, aims: dict[int, float], rng: np.random.Generator) -> int:
        """Mostly the best. Of trials with one figure, the shortest."""
        figures = np.column_stack([*map(on_log_scale, table.losses.T), table.limits])
        scores = figures[:, list(aims)] @ np.array(list(aims.values()))
        order = np.lexsort(((table.genes > 0).sum(1), scores, table.excess))
        order = order[table.excess[order] == table.excess[order[0]]]
        distinct = order[np.diff(scores[order], prepend=-np.inf) > 0]
        return int(distinct[min(rng.choice(len(_PARENTS), p=_PARENTS), len(distinct) - 1)])

    def _improved(self, parent: Genes, effects: Effects, rng: np.random.Generator) -> Genes:
        """With the changes that are likely to pay, and without the flags that are not."""
        mean, variance = effects
        trust = self.learner.trust(parent)
        pessimistic = np.where(trust < 0.5, 0, mean + rng.choice(_CAUTION) * np.sqrt(variance))
        own = np.arange(len(parent)), parent
        pessimistic[own] = mean[own] - _KEEP * np.sqrt(variance[own])
        chosen = (pessimistic + _PRICE * self.learner.encoding.real[parent[0]]).argmin(1)
        return np.where(self.learner.optional, chosen, parent).astype(np.uint8)


def _aims(table: Table, focus: list[int], rng: np.random.Generator) -> dict[int, float]:
    """A weight for some objectives. While no trial meets the limits, the aim is the one that is furthest off."""
    objectives = table.losses.shape[1]
    if table.excess.min() > 0 and table.limits.size and (past := table.limits[table.excess.argmin()]).max() > 0:
        return {objectives + int(past.argmax()): 1.0}
    if 0 < len(focus) < objectives:
        return {int(rng.choice(focus)): 1.0}
    if objectives == 1 or rng.random() < _FOR_AN_END:
        return {int(rng.integers(objectives)): 1.0}
    return dict(enumerate(rng.dirichlet(np.full(objectives, 2)).tolist()))


def _moved(effects: Effects, parent: Genes, children: Genes) -> Effects:
    """How each child differs from `parent` in a figure."""
    settings, changes = (np.arange(len(parent)), children), effects.against(parent)
    # Another level is a leap in the dark, which must not win by its spread.
    mean: Floats = changes.mean[settings][:, 1:].sum(1)
    return Effects(mean, (changes.variance[settings] * (children != parent))[:, 1:].sum(1))
