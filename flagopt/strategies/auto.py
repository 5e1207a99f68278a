"""The default strategy: breed many children of the best trials, and compile the one that a surrogate favours."""

import numpy as np
from threadpoolctl import ThreadpoolController

from flagopt.space.space import Genome, Space
from flagopt.strategies.base import Strategy
from flagopt.strategies.encoding import Encoding
from flagopt.strategies.history import Floats, Genes, Table
from flagopt.strategies.surrogate import expected_improvement, fit_relevance

_FIRST_CANDIDATES = 16
_CHILDREN = 300
_PARENTS = 8
_REMEMBERED = 160
_REFIT_EVERY = 10
_MUTATIONS = (3, 6, 12, 24, 48)
_MARGINS = (0.005, 0.01, 0.02, 0.04)


class Auto(Strategy):
    def __init__(self, space: Space, seed: int) -> None:
        super().__init__(space, seed)
        self._encoding = Encoding(space)
        self._threads = ThreadpoolController()
        self._fitted: tuple[list[int], list[Floats]] = [], []

    def propose(self, rng: np.random.Generator) -> Genes:
        table = self.history.table(_REMEMBERED)
        if table is None:
            return self.uniform(rng)
        weights = _aim(rng, table.losses.shape[1])
        scores = _scores(table, weights)
        if self.history.candidates < _FIRST_CANDIDATES:
            return self._from_prior(rng, table.genes[rng.choice(np.argsort(scores, kind="stable")[:2])])
        with self._threads.limit(limits=1):  # The other cores are compiling.
            relevance = weights @ np.array(self._relevances())
            children = self._children(rng, table, scores, relevance)
            points = self._encoding.points
            margin = rng.choice(_MARGINS) * min(1, 10 * float(scores.std()))
            gains = expected_improvement(points(table.genes), scores, relevance, points(children), margin)
        ranked = children[np.argsort(-gains, kind="stable")]
        return np.asarray(next((c for c in ranked if self.is_new(self.space.repair(c.tobytes()))), ranked[0]))

    def _from_prior(self, rng: np.random.Generator, baseline: Genes) -> Genes:
        """Most changes do nothing to a given program, so a first candidate makes many."""
        level = baseline[0] if rng.random() < 0.75 else _draw(rng, self._encoding.odds[0, :1])[0]
        genes = _draw(rng, self._encoding.odds[level])
        kept = (baseline > 0) & (rng.random(len(genes)) < 0.9)
        genes[kept] = baseline[kept]
        genes[0] = level
        return genes

    def _relevances(self) -> list[Floats]:
        """For each objective. Fitted to a round number of trials, so that a resumed study gets the same."""
        seen = self.history.observations
        upto = max(len(seen) // _REFIT_EVERY * _REFIT_EVERY, min(len(seen), _REFIT_EVERY))
        numbers = [each.number for each in seen[:upto]]
        if numbers != self._fitted[0]:
            table = self.history.table(_REMEMBERED, upto) or self.history.table(_REMEMBERED)
            assert table
            points = self._encoding.points(table.genes)
            start = (0.01 * self._promise(upto))[self._encoding.column_option]
            aims = np.eye(table.losses.shape[1])
            self._fitted = numbers, [fit_relevance(points, _scores(table, aim), start) for aim in aims]
        return self._fitted[1]

    def _promise(self, upto: int) -> Floats:
        """For each option, about 1: more if the prior likes it, less if changing it has left a binary as it was."""
        changed = 1 - self._encoding.odds[:, :, 0].min(axis=0)
        first: dict[str, Genome] = {}
        idle = np.zeros(len(self.sizes))
        for each in self.history.observations[max(0, upto - 1000) : upto]:
            if each.binary and (twin := first.setdefault(each.binary, each.genome)) is not each.genome:
                idle += np.frombuffer(twin, np.uint8) != np.frombuffer(each.genome, np.uint8)
        promise: Floats = np.maximum(changed, 0.06) / 0.06 / (1 + 2 * idle)
        return promise

    def _children(self, rng: np.random.Generator, table: Table, scores: Floats, relevance: Floats) -> Genes:
        _, distinct = np.unique(scores, return_index=True)
        parents = table.genes[distinct[:_PARENTS]]
        favour = 1 / np.arange(1, len(parents) + 1)
        mothers, fathers = parents[rng.choice(len(parents), (2, _CHILDREN), p=favour / favour.sum())]
        crossed = rng.random(mothers.shape) < rng.choice([0, 0.5], (_CHILDREN, 1))
        children: Genes = np.where(crossed, fathers, mothers)

        matters = np.zeros(len(self.sizes))
        np.maximum.at(matters, self._encoding.column_option, relevance)
        matters *= self.sizes > 1
        chance = rng.choice(_MUTATIONS, (_CHILDREN, 1)) * matters / (matters.sum() or 1)
        rows, options = np.nonzero(rng.random(children.shape) < np.minimum(chance, 0.3))
        odds = np.sqrt(self._encoding.odds[children[rows, 0], options])
        odds[np.arange(len(rows)), children[rows, options]] *= 1e-6
        children[rows, options] = _draw(rng, odds)
        for option, gene in self.history.culprits():
            children[children[:, option] == gene, option] = parents[0, option]
        return children


def _aim(rng: np.random.Generator, objectives: int) -> Floats:
    """Weights for one proposal: often one objective alone, since the ends of a front are what users pick."""
    if rng.random() < 0.7:
        favour = np.array([2.0, *[1.0] * (objectives - 1)])
        return np.asarray(np.eye(objectives)[rng.choice(objectives, p=favour / favour.sum())])
    return rng.dirichlet(np.ones(objectives))


def _scores(table: Table, weights: Floats) -> Floats:
    """One number for each trial, roughly its relative distance from the best. The worst quarter count alike."""
    losses = table.losses
    one_sign = (losses > 0).all(0) | (losses < 0).all(0)
    logs = np.sign(losses) * np.log(np.maximum(np.abs(losses), 1e-300))
    scaled = np.where(one_sign, logs, losses / np.maximum(np.ptp(losses, axis=0), 1e-300))
    inside = table.excess <= 0
    weighted = (scaled - scaled[inside if inside.any() else slice(None)].min(0)) * weights
    scores = 0.7 * weighted.max(1, where=weights > 0, initial=-np.inf) + 0.3 * weighted.sum(1)
    failed = np.isinf(table.excess)
    outside = ~inside & ~failed
    if outside.any():
        base = np.maximum(scores[outside], np.median(scores[inside])) if inside.any() else 0
        scores[outside] = base + np.log1p(table.excess[outside])
    ceiling = np.quantile(scores[~failed], 0.75)
    ceiling = ceiling if ceiling > scores[~failed].min() else scores[~failed].max() + 0.01
    clipped: Floats = np.where(failed, ceiling, np.minimum(scores, ceiling))
    return clipped


def _draw(rng: np.random.Generator, odds: Floats) -> Genes:
    """One column for each row, in proportion to `odds`."""
    totals = odds.cumsum(1)
    drawn: Genes = (totals < (1 - rng.random((len(odds), 1))) * totals[:, -1:]).sum(1).astype(np.uint8)
    return drawn
