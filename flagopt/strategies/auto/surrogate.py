"""A Gaussian process over candidates, which starts from the prior and learns what matters to this program."""

from typing import NamedTuple

import numpy as np

from flagopt.strategies.history import Floats, Genes
from flagopt.strategies.prior.encoding import Encoding, Points, Steps
from flagopt.strategies.prior.table import Prior

_STEPS = 20
_AMPLITUDE, _NOISE = 0.15**2, 0.004**2
_DOUBT, _SHARED_DOUBTS = 1.4, (2.0, 2.0, 2.5)
"""Before any trial, of the logarithm of each relevance; and of their common scale, the amplitude and the noise."""
_DOUBT_OF_KNOWN_NOISE = 0.2
_JITTER = 1e-7
_SHARED = 0.9
_TRUST = 0.8
"""How much of the prior's mean to expect of a new program."""
_HEIGHTS, _RATES = np.array([1, 0.1, 0.01]), np.array([0.2, 4, 60])
"""Of the kernel's terms. Part of a change's effect holds in any company, and part only near by. The rest is
the luck of register allocation and scheduling, which almost any other change draws afresh."""


class Fit(NamedTuple):
    relevance: Floats
    """For each coordinate, the variance of its effect here against that in the prior."""
    amplitude: float = _AMPLITUDE
    noise: float = _NOISE


class Surrogate:
    def __init__(self, encoding: Encoding, prior: Prior, noise: float = 0.0) -> None:
        """`noise` is the standard deviation that was measured on the target, as a fraction."""
        self._encoding = encoding
        self._noise = max(noise**2, _NOISE)
        self._doubts = (*_SHARED_DOUBTS[:-1], _DOUBT_OF_KNOWN_NOISE) if noise**2 > _NOISE else _SHARED_DOUBTS
        self._mean, self._spread = (_TRUST * prior.mean).astype(np.float32), prior.spread.astype(np.float32)

    def features(self, genes: Genes, points: Points) -> tuple[Points, Floats]:
        """Coordinates in units of their likely effect, and the figure that the prior expects."""
        regime = self._encoding.small[genes[:, 0]].astype(int)
        return points * self._spread[regime], (points @ self._mean.T)[np.arange(len(genes)), regime].astype(float)

    def step_features(self, parent: Genes, steps: Steps) -> tuple[Points, Points]:
        """How far each step moves those two."""
        place = int(self._encoding.small[parent[0]]), steps.coordinate
        return steps.length * self._spread[place], steps.length * self._mean[place]

    def unfitted(self, relevance: Floats) -> Fit:
        return Fit(relevance, noise=self._noise)

    def fit(self, genes: Genes, values: Floats, start: Floats) -> Fit:
        """Climb the marginal likelihood from the relevances `start`, which are also their prior."""
        scaled, expected = self.features(genes, self._encoding.points(genes))
        varied = np.flatnonzero(np.ptp(scaled, axis=0))
        x, y = scaled[:, varied], values - expected
        y, origin = y - y.mean(), np.log([*start[varied], 1, _AMPLITUDE, self._noise])
        position, momentum, power = origin.copy(), np.zeros(len(origin)), np.zeros(len(origin))
        doubt = np.array([*[_DOUBT] * len(varied), *self._doubts])
        for step in range(1, _STEPS + 1):
            slope = likelihood_gradient(position, x, y) - (position - origin) / doubt**2
            # Adam, with a shared floor, so that weak evidence moves an option little.
            momentum, power = 0.6 * momentum + 0.4 * slope, 0.9 * power + 0.1 * slope**2
            position += 0.35 * momentum / (np.sqrt(power / (1 - 0.9**step)) + 0.3)
        *_, scale, amplitude, noise = np.exp(position)
        fitted = start.copy()
        fitted[varied] = np.exp(position[:-3])
        return Fit(scale * fitted, amplitude, max(noise, _JITTER))


def likelihood_gradient(position: Floats, x: Points | Floats, y: Floats) -> Floats:
    """Of the log marginal likelihood, by the logarithms of each relevance, their scale, the amplitude and the noise."""
    *_, scale, amplitude, noise = np.exp(position)
    relevance = scale * np.exp(position[:-3])
    stretched = x * np.sqrt(relevance / amplitude / 2)
    terms = _terms(_distances(stretched, stretched), amplitude)
    kernel = terms.sum(0)
    inverse = np.linalg.inv(kernel + amplitude + noise * np.eye(len(y)))
    alpha = inverse @ y
    surprise = (np.outer(alpha, alpha) - inverse) / 2
    pull = (surprise * np.tensordot(_RATES, terms, 1)).astype(np.float32)
    each = relevance / amplitude * ((x * (pull @ x)).sum(0) - pull.sum(1) @ x**2)
    return np.array(
        [*each, each.sum(), (surprise * (kernel + amplitude)).sum() - each.sum(), noise * np.trace(surprise)]
    )


class Posterior:
    def __init__(self, surrogate: Surrogate, fit: Fit, genes: Genes, points: Points, values: Floats) -> None:
        self._surrogate, self.fit = surrogate, fit
        self._stretch = np.sqrt(fit.relevance / fit.amplitude / 2)
        self._known, expected = self._features(genes, points)
        self._offset = float((values - expected).mean())
        kernel = self._kernel(self._known) + fit.amplitude
        # Equal binaries share one measurement, and so its error: meeting one again does not confirm it.
        errors = fit.noise * (np.eye(len(values)) * (1 - _SHARED) + (values[:, None] == values) * _SHARED)
        self._inverse = np.linalg.inv(kernel + errors)
        self._alpha = self._inverse @ (values - expected - self._offset)
        self.smoothed: Floats = values - errors @ self._alpha
        """The trials' own figures, less what is likely to be noise."""

    def predict(self, genes: Genes, points: Points) -> tuple[Floats, Floats]:
        """The mean and the standard deviation."""
        scaled, expected = self._features(genes, points)
        across = self._kernel(scaled) + self.fit.amplitude
        variance = (1 + _HEIGHTS.sum()) * self.fit.amplitude - ((across @ self._inverse) * across).sum(1)
        return expected + self._offset + across @ self._alpha, np.sqrt(np.maximum(variance, 1e-10))

    def changes(self, parent: Genes, point: Points, steps: Steps) -> tuple[Floats, Floats]:
        """The same, of how each change moves the figure of `parent`."""
        start, _ = self._features(parent[None], point[None])
        lengths, expected = self._surrogate.step_features(parent, steps)
        moved = (lengths * self._stretch[steps.coordinate]).astype(np.float32)[:, None]
        away = np.ascontiguousarray((start - self._known).T, np.float32)[steps.coordinate]
        further = steps.summed(moved * (moved + 2 * away))
        here = _terms(_distances(start, self._known), self.fit.amplitude).astype(np.float32)
        # More than 80 overflows, where the term is 0.
        shift = (here * np.expm1(np.minimum(-_RATES.astype(np.float32)[:, None, None] * further, 80))).sum(0)
        apart, mean = steps.summed(moved[:, 0] ** 2), steps.summed(expected)
        variance = -2 * self.fit.amplitude * _HEIGHTS @ np.expm1(-np.outer(_RATES, apart))
        variance -= ((shift @ self._inverse) * shift).sum(1)
        return mean + shift @ self._alpha, np.sqrt(np.maximum(variance, 1e-12))

    def _features(self, genes: Genes, points: Points) -> tuple[Floats, Floats]:
        scaled, expected = self._surrogate.features(genes, points)
        return self._stretch * scaled, expected

    def _kernel(self, scaled: Floats) -> Floats:
        return np.asarray(_terms(_distances(scaled, self._known), self.fit.amplitude).sum(0))


def _terms(distances: Floats, amplitude: float) -> Floats:
    terms: Floats = np.exp(np.log(amplitude * _HEIGHTS)[:, None, None] - _RATES[:, None, None] * distances)
    return terms


def _distances(left: Floats, right: Floats) -> Floats:
    lefts, rights = (np.einsum("ij,ij->i", each, each) for each in (left, right))
    squares: Floats = np.maximum(lefts[:, None] + rights - 2 * (left @ right.T), 0)
    return squares
