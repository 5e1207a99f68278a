"""Telling the flags that moved a figure from those that only seem to, among hundreds."""

from collections.abc import Mapping, Sequence
from statistics import NormalDist

import numpy as np

from flagopt.strategies.history import Floats
from flagopt.strategies.prior.encoding import Points

FALSE_ALARMS = 0.02
"""The share of studies whose figures owe nothing to their flags, but which would name one."""


def beyond_chance(points: Points, figures: Floats, suspects: Mapping[int, float], given: Sequence[int]) -> list[int]:
    """Those `suspects` that stand out. Each is a column of `points` with its effect, and the likeliest comes first.

    Each is tested on what the `given` columns and those that have passed leave unexplained. The bar allows for every
    column, by Bonferroni's rule. Ranks are used, so that one wild trial proves nothing of the flags that it had.
    """
    x, passed = points.astype(float), list[int]()
    bar = NormalDist().inv_cdf(1 - FALSE_ALARMS / 2 / x.shape[1])

    def scores(known: Sequence[int], columns: Sequence[int]) -> Floats:
        design = np.column_stack([np.ones(len(x)), x[:, known]])
        explain = np.linalg.pinv(design)
        left = _normal_scores(figures - design @ (explain @ figures))
        left, own = (each - design @ (explain @ each) for each in (left, x[:, columns]))
        spread = np.sqrt((own**2).sum(0) * (left @ left))
        freedom = max(0, len(x) - design.shape[1])
        return np.asarray(np.sqrt(freedom) * (left @ own) / np.where(spread > 1e-6, spread, np.inf))

    while rest := [each for each in suspects if each not in passed and each not in given]:
        signed = scores([*given, *passed], rest) * np.sign([suspects[each] for each in rest])
        if not (signed > bar).any():
            break
        passed.append(rest[int((signed > bar).argmax())])
    passed += [each for each in given if each in suspects and abs(scores(passed, [each])[0]) > bar]
    return [each for each in suspects if each in passed]


def _normal_scores(values: Floats) -> Floats:
    _, group, counts = np.unique(values.round(9), return_inverse=True, return_counts=True)
    middles = (np.cumsum(counts) - counts / 2) / len(values)
    return np.array([NormalDist().inv_cdf(each) for each in middles])[group]
