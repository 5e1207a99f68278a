"""What a candidate is expected to add, if its figures are normally distributed."""

import math

import numpy as np

from flagopt.strategies.history import Floats

Prediction = tuple[Floats, Floats]
"""The mean and the standard deviation, for each candidate."""

_erfc = np.frompyfunc(math.erfc, 1, 1)  # SciPy's takes longer to import than a study spends here.


def probability_below(bound: Floats | float, prediction: Prediction) -> Floats:
    mean, spread = prediction
    chance: Floats = np.asarray(_erfc((mean - bound) / spread / math.sqrt(2)), float) / 2
    return chance


def expected_improvement(bound: Floats | float, prediction: Prediction) -> Floats:
    """How far below `bound` each is expected to land."""
    mean, spread = prediction
    z = (bound - mean) / spread
    expected: Floats = spread * (z * probability_below(bound, prediction) + np.exp(-z * z / 2) / math.sqrt(2 * math.pi))
    return np.maximum(expected, 0)


def hypervolume_gain(front: Floats, reference: Floats, first: Prediction, second: Prediction) -> Floats:
    """Exact, for two objectives: what the front leaves free is a row of strips. `front` is sorted by the first."""
    edges, heights = np.append(front[:, 0], reference[0]), np.insert(front[:, 1], 0, reference[1])
    widths = np.diff(expected_improvement(edges[:, None], first), axis=0, prepend=0)
    gain: Floats = (widths * expected_improvement(heights[:, None], second)).sum(0)
    return gain
