"""The default strategy: breed many children of the front, and compile the one that a surrogate favours."""

from functools import cached_property

import moocore
import numpy as np
from threadpoolctl import ThreadpoolController

from flagopt.space.space import Genome, Space
from flagopt.strategies.auto.acquisition import Prediction, expected_improvement, hypervolume_gain, probability_below
from flagopt.strategies.auto.breeding import Breeder
from flagopt.strategies.auto.restarts import remembered
from flagopt.strategies.auto.surrogate import Fit, Posterior, Surrogate
from flagopt.strategies.auto.trimming import Trimmer
from flagopt.strategies.base import Strategy
from flagopt.strategies.history import Floats, Genes, History, Indices, Observation, Table, on_log_scale
from flagopt.strategies.prior.encoding import Encoding, Points
from flagopt.strategies.prior.table import KINDS, prior_for

_MOST_TRIALS = 160
_REFIT_EVERY = 8
_PARENTS = 8
_MARGINS = (0.0, 0.005, 0.01, 0.02, 0.04)
"""A gain counts only beyond one of these. Without them the surrogate keeps proposing binaries that it has seen."""
_MARGIN_FOR_SIZE = 0.2
"""The factor on the margin for size, where savings are many and small. Those in time are few and large."""
_SAME_LEVEL = 0.93
"""The share of proposals for size that stay at the best kind of level. The savings at -O3 only seem to add up."""
_FOR_AN_END = 0.55
"""With several objectives, the share of proposals for one alone: the ends of a front are what users pick."""
_REFERENCE_MARGIN = 0.15
_FOR_SHORT = 0.4
"""Of the proposals for one objective, the share that are short. A long one tests more flags, and so learns more."""
_SHORT_PARENT = 0.5
"""The share of short proposals whose parent is short too."""
_MOST_UNDER_WAY = 12
"""With more trials under way there are no restarts: one would be over before any of its trials had finished."""


class Auto(Strategy):
    def __init__(self, space: Space, seed: int) -> None:
        super().__init__(space, seed)
        self._encoding = Encoding(space)
        self._breeder = Breeder(space, self._encoding)
        self._trimmer = Trimmer(space, self._encoding)
        self._threads = ThreadpoolController()
        self._spare: list[Genes] = []
        self._fitted: tuple[list[int], list[Fit]] = [], []

    def propose(self, rng: np.random.Generator) -> Genes:
        if self._spare:
            return self._spare.pop()
        history = remembered(self.history) if self.under_way <= _MOST_UNDER_WAY else self.history
        table = history.table(_MOST_TRIALS)
        if table is None:
            return self.uniform(rng)
        with self._threads.limit(limits=1):  # The other cores are compiling.
            children, acquisition = self._scored_children(table, self._fits(history), rng)
        ranked = children[np.argsort(-acquisition, kind="stable")]
        # With many trials under way, one generation serves several proposals: none could learn from the others anyway.
        self._spare = list(ranked[1 : 1 + self.under_way // 6])
        return np.asarray(next((c for c in ranked if self.is_new(self.space.repair(c.tobytes()))), ranked[0]))

    @cached_property
    def _names(self) -> list[str]:
        """Of each objective, and then of each limit."""
        count = next(len(each.losses) + len(each.limits) for each in self.history.observations if each.losses)
        return [*self.metrics, *[""] * count][:count]

    @cached_property
    def _surrogates(self) -> list[Surrogate]:
        space, encoding = self.space, self._encoding
        return [Surrogate(encoding, prior_for(space, encoding, name), space.noise.get(name, 0)) for name in self._names]

    def _scored_children(self, table: Table, fits: list[Fit], rng: np.random.Generator) -> tuple[Genes, Floats]:
        objectives, passed = table.losses.shape[1], np.isfinite(table.excess)
        genes, points = table.genes[passed], self._encoding.points(table.genes[passed])
        columns = zip(self._surrogates, fits, _figures(table), strict=True)
        models = [Posterior(surrogate, fit, genes, points, values) for surrogate, fit, values in columns]
        figures = np.column_stack([model.smoothed for model in models])
        inside = table.excess[passed] <= 0
        aims, weights = (
            _aim(rng, objectives)
            if inside.any() or len(models) == objectives
            else ([objectives + int(figures[:, objectives:].min(0).argmax())], np.ones(1))
        )
        incumbents: Indices = np.flatnonzero(inside) if inside.any() else np.arange(len(genes))
        scores = (figures[:, aims] - figures[incumbents][:, aims].min(0)) @ weights
        for_size = np.array([KINDS.get(self._names[aim]) == "size" for aim in aims])
        pool, short_incumbents = incumbents, incumbents[self._trimmer.is_short(genes[incumbents])]
        # Only the ends of a front are shortened in full afterwards, so the points between them are proposed short.
        short = self.space.most_flags is not None or len(aims) > 1 or rng.random() < _FOR_SHORT
        if short and len(short_incumbents):
            pool, incumbents = short_incumbents if rng.random() < _SHORT_PARENT else incumbents, short_incumbents
        pool = pool[np.argsort((genes[pool] > 0).sum(1), kind="stable")]
        _, distinct = np.unique(scores[pool].round(4), return_index=True)
        parents = pool[distinct[:_PARENTS]]
        if keep_level := for_size.all() and rng.random() < _SAME_LEVEL:
            small = self._encoding.small[genes[parents, 0]]
            parents = parents[small == small[0]]
        favour = 1 / np.arange(1, len(parents) + 1) ** 2
        chosen = rng.choice(parents, p=favour / favour.sum())
        parent, moves = genes[chosen], self._breeder.neighbours(genes[chosen], rng)
        steps = self._encoding.steps(parent, *moves)
        means, spreads = np.stack([models[aim].changes(parent, points[chosen], steps) for aim in aims], axis=1)
        changes = weights @ means, np.sqrt(weights**2 @ spreads**2)
        children = self._breeder.children(parent, *moves, changes, genes[parents], rng)
        if short:
            children = self._trimmer.trimmed(children, parent, moves, changes, rng)
        moved = rng.random(len(children)) < (0 if keep_level else 0.05)
        children[moved, 0] = rng.integers(self.sizes[0], size=moved.sum())
        for option, gene in self.history.failing_settings():
            children[children[:, option] == gene, option] = parent[option]
        children = self.avoidance.steered(children)
        child_points = self._encoding.points(children)
        predictions = [models[aim].predict(children, child_points) for aim in aims]
        margin = rng.choice(_MARGINS) * min(1, 30 * float(np.median(predictions[0][1])))
        acquisition = _gain(
            figures[incumbents][:, aims] - margin * np.where(for_size, _MARGIN_FOR_SIZE, 1), predictions
        )
        for model in models[objectives:] if inside.any() else ():
            acquisition *= probability_below(0, model.predict(children, child_points))
        return children, np.where(
            self.avoidance.is_forbidden(children), -1, acquisition * self._chance_of_passing(table, child_points)
        )

    def _chance_of_passing(self, table: Table, children: Points) -> Floats:
        """By the changes that are in recent failures more often than in the other trials."""
        failed = np.isinf(table.excess)
        if not failed.any():
            return np.ones(len(children))
        has = self._encoding.points(table.genes) > 0
        risk = np.maximum(has[failed].sum(0) / (has.sum(0) + 2) - failed.mean(), 0)
        return np.asarray(1 - ((children > 0) * risk).max(1))

    def _fits(self, history: History) -> list[Fit]:
        """Fitted to a round number of trials, so that a resumed study gets the same."""
        seen = history.observations
        every = _REFIT_EVERY * max(1 if len(seen) < 100 else 3, self.under_way // 32 * 12)
        upto = len(seen) // every * every
        numbers = [each.number for each in seen[:upto]]
        if numbers != self._fitted[0] or not self._fitted[1]:
            # Equal binaries share one measurement, and their agreement would pass for a lack of noise.
            distinct = History.of({each.binary or each.number: each for each in seen[:upto]}.values())
            table, start = distinct.table(_MOST_TRIALS), self._relevance(seen[:upto])
            fits = [each.unfitted(start) for each in self._surrogates]
            if table and upto > _REFIT_EVERY:
                genes = table.genes[np.isfinite(table.excess)]
                fits = [each.fit(genes, y, start) for each, y in zip(self._surrogates, _figures(table), strict=True)]
            self._fitted = numbers, fits
        return self._fitted[1]

    def _relevance(self, seen: list[Observation]) -> Floats:
        """For each coordinate, 1; but less each time that two candidates which differ in it gave one binary."""
        latest: dict[str, Genome] = {}
        same_binary = []
        for each in seen[-1000:]:
            if each.binary:
                same_binary += [latest[each.binary], each.genome] if each.binary in latest else []
                latest[each.binary] = each.genome
        points = self._encoding.points(np.frombuffer(b"".join(same_binary), np.uint8).reshape(-1, len(self.sizes)))
        return np.asarray(np.maximum(0.15 ** np.abs(points[::2] - points[1::2]).sum(0, dtype=float), 0.003))


def _aim(rng: np.random.Generator, objectives: int) -> tuple[list[int], Floats]:
    """One objective or two, and their weights in choosing a parent."""
    if objectives == 1 or rng.random() < _FOR_AN_END:
        favour = np.array([2.5, *[1.0] * (objectives - 1)])
        return [int(rng.choice(objectives, p=favour / favour.sum()))], np.ones(1)
    return sorted(rng.choice(objectives, 2, replace=False).tolist()), rng.dirichlet((1.5, 1.5))


def _gain(incumbents: Floats, predictions: list[Prediction]) -> Floats:
    if len(predictions) == 1:
        return expected_improvement(float(incumbents.min()), predictions[0])
    front = np.unique(incumbents[moocore.is_nondominated(incumbents)], axis=0)
    return hypervolume_gain(front, front.max(0) + _REFERENCE_MARGIN, *predictions)


def _figures(table: Table) -> list[Floats]:
    """Of the trials that passed: each objective, and then each limit's excess, on about the scale of a logarithm."""
    passed = np.isfinite(table.excess)
    return [*map(on_log_scale, table.losses[passed].T), *np.arcsinh(table.limits[passed].T)]
