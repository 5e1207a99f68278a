"""A Gaussian process that learns which options matter."""

import math

import numpy as np
from numpy.typing import NDArray

from flagopt.strategies.history import Floats

Points = NDArray[np.float32]
_NOISE = 0.02
_STEPS = 20


def _kernel(left: Points, right: Points, relevance: Floats) -> Floats:
    scale = np.sqrt(relevance, dtype=np.float32)
    left, right = left * scale, right * scale
    squares = (left**2).sum(1)[:, None] + (right**2).sum(1) - 2 * left @ right.T
    similarity: Floats = np.exp(-np.maximum(squares, 0), dtype=float)
    return similarity


def fit_relevance(points: Points, scores: Floats, start: Floats) -> Floats:
    """Climb the marginal likelihood from `start`, which is also the prior."""
    varied = np.flatnonzero(np.ptp(points, axis=0))
    x, y = points[:, varied], (scores - scores.mean()) / (scores.std() or 1)
    origin = np.log(start[varied])
    position, momentum, power = origin.copy(), np.zeros(len(varied)), np.zeros(len(varied))
    for step in range(1, _STEPS + 1):
        relevance = np.exp(position)
        kernel = _kernel(x, x, relevance)
        inverse = np.linalg.inv(kernel + _NOISE * np.eye(len(y)))
        alpha = inverse @ y
        amplitude = max(y @ alpha / len(y), 1e-9)
        pull = ((np.outer(alpha, alpha) / amplitude - inverse) * kernel).astype(np.float32)
        slope = relevance * ((x * (pull @ x)).sum(0) - pull.sum(1) @ x**2) - 0.05 * (position - origin)
        # Adam, with one scale for all options, so that weak evidence moves an option little.
        momentum = 0.7 * momentum + 0.3 * slope
        power = 0.9 * power + 0.1 * slope**2
        spread = np.sqrt(power / (1 - 0.9**step))
        position = np.minimum(position + 0.3 * momentum / (spread + spread.mean() + 1e-9), 0)
    fitted = start.copy()
    fitted[varied] = np.exp(position)
    return fitted


def expected_improvement(points: Points, scores: Floats, relevance: Floats, children: Points, margin: float) -> Floats:
    """How far below the best score, less `margin`, each child is expected to land."""
    inverse = np.linalg.inv(_kernel(points, points, relevance) + _NOISE * np.eye(len(scores)))
    centred = scores - scores.mean()
    alpha = inverse @ centred
    across = _kernel(children, points, relevance)
    variance = np.maximum(1 - ((across @ inverse) * across).sum(1), 1e-9) * max(centred @ alpha / len(scores), 1e-12)
    spread = np.sqrt(variance)
    z = np.maximum((centred.min() - margin - across @ alpha) / spread, -30)
    below = np.array([math.erfc(-value / math.sqrt(2)) / 2 for value in z])
    gain: Floats = spread * (z * below + np.exp(-z * z / 2) / math.sqrt(2 * math.pi))
    return gain
