"""Mutation that favours the changes which have paid, in other programs and then in this one."""

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import ThreadpoolController

from flagopt.space.space import Space
from flagopt.strategies.history import Floats, Genes, History, on_log_scale
from flagopt.strategies.prior.effects import regress
from flagopt.strategies.prior.encoding import Encoding
from flagopt.strategies.prior.table import Prior, prior_for

_CHANGES = (2, 4, 8, 16)
"""Gains often need several changes together, and the regression tells their effects apart."""
_SHARPNESS = 1.5
_LEAST_GAIN = 1e-6
_OTHER_LEVEL = 0.04
_DROPPED = 0.35
"""For each change, the chance of dropping the parent's least useful flag too, which keeps candidates short."""
_LEAST_EFFECT = 0.003
_NEUTRAL_RATES = (0.0, 0.03, 0.1, 0.2)
_REMOVAL_BIAS = 4
"""How much likelier a flag that seems inert is to be removed than added."""
_MOST_TRIALS = 200
_ROUNDS, _INITIAL_SPREAD = 5, 0.02
"""Of the regression."""


class Mutation:
    def __init__(self, space: Space, history: History) -> None:
        self._space, self._history, self._encoding = space, history, Encoding(space)
        self._optional = np.array([not option.required for option in space.options])
        self._priors: dict[str, Prior] = {}
        self._threads = ThreadpoolController()

    def mutated(self, parent: Genes, aim: int, rng: np.random.Generator) -> Genes:
        """`aim` is the number of the objective that the changes are to improve."""
        child, changes = parent.copy(), int(rng.choice(_CHANGES))
        if rng.random() < _OTHER_LEVEL:
            child[0] = rng.integers(len(self._encoding.small))
        effect, variance = self._effects(int(child[0]), aim)
        given = np.flatnonzero(child * self._optional)
        harm = (effect + np.sqrt(variance) * rng.standard_normal(effect.shape))[given, child[given]]
        child[given[np.argsort(-harm)[: rng.binomial(changes, _DROPPED)]]] = 0
        allowed = np.ones(effect.shape, bool)
        for setting in self._history.failing_settings():
            allowed[setting] = False
        self._mutate_neutrally(child, allowed & (np.abs(effect) + np.sqrt(variance) < _LEAST_EFFECT), rng)
        chances = allowed * self._chances(child[0], parent, effect, variance)
        if count := min(changes, int(np.count_nonzero(chances))):
            drawn = rng.choice(chances.size, count, replace=False, p=chances.ravel() / chances.sum())
            options, genes = np.unravel_index(drawn, chances.shape)
            child[options] = genes
        return child

    def _mutate_neutrally(self, child: Genes, inert: NDArray[np.bool_], rng: np.random.Generator) -> None:
        """Make a share of the changes that are predicted to do nothing: that is free if the prediction is right."""
        inert = inert & self._encoding.real[child[0]]
        free = self._optional & inert.any(1) & ((child == 0) | inert[np.arange(len(child)), child])
        share = rng.choice(_NEUTRAL_RATES) * np.where(child, _REMOVAL_BIAS, 1)
        for option in np.flatnonzero(free & (rng.random(len(child)) < share)).tolist():
            child[option] = 0 if child[option] else rng.choice(np.flatnonzero(inert[option]))

    def _chances(self, level: int, parent: Genes, effect: Floats, variance: Floats) -> Floats:
        """By option and gene, in proportion to the gain that is expected of that change to `parent`."""
        own = np.arange(len(parent)), parent
        mean, spread = effect - effect[own][:, None], np.sqrt(variance + variance[own][:, None])
        # Softplus is close to the expected gain of a normal effect.
        expected_gain = 0.58 * spread * np.logaddexp(0, -mean / (0.58 * spread + 1e-9))
        real = self._encoding.real[level].copy()
        real[:, 0] |= self._optional & real[own]
        chances = (
            (expected_gain + _LEAST_GAIN) ** _SHARPNESS * real / np.sqrt(np.maximum(real.sum(1, keepdims=True), 1))
        )
        chances[0] = chances[own] = 0
        return np.asarray(chances)

    def _effects(self, level: int, aim: int) -> tuple[Floats, Floats]:
        """By option and gene: what a setting does to the objective at `level`, and the variance of that."""
        encoding, metric = self._encoding, self._metric(aim)
        if metric not in self._priors:
            self._priors[metric] = prior_for(self._space, encoding, metric)
        mean, spread = (each[int(encoding.small[level])] for each in self._priors[metric])
        mean, variance = mean.copy(), spread**2
        if table := self._history.table(_MOST_TRIALS):
            # A flag means something else at another kind of level.
            alike = np.isfinite(table.excess) & (encoding.small[table.genes[:, 0]] == encoding.small[level])
            if alike.sum() > 1:
                points, figures = encoding.points(table.genes[alike]), on_log_scale(table.losses[alike, aim])
                tried = np.ptp(points, axis=0) > 0
                with self._threads.limit(limits=1):  # The other cores are compiling.
                    mean[tried], variance[tried] = regress(
                        points[:, tried], figures, mean[tried], spread[tried], _ROUNDS, _INITIAL_SPREAD
                    )
        lengths = encoding.coordinates[level]
        effect, variances = np.zeros((2, *encoding.real.shape[1:]))
        np.add.at(effect, encoding.owner, lengths * mean[:, None])
        np.add.at(variances, encoding.owner, lengths**2 * variance[:, None])
        return effect, variances

    def _metric(self, aim: int) -> str:
        return self._space.metrics[aim] if aim < len(self._space.metrics) else ""


def nearest_objective(losses: Floats, parent: Floats) -> int:
    """The objective in which `parent`, a row of `losses`, is nearest to the best."""
    return int(((parent - losses.min(0)) / np.maximum(np.ptp(losses, axis=0), 1e-12)).argmin())
