"""Restarts: a search that has stagnated ignores its earlier trials for a while, to escape a local optimum."""

import numpy as np

from flagopt.strategies.history import History, Observation

_FIRST, _PERIOD, _LENGTH = 60, 70, 35
"""Counts of candidates: when the first restart may begin, the time between two, and how long each lasts."""
_STAGNATION_WINDOW = 20
_PROGRESS = 0.01


def remembered(history: History) -> History:
    """All of `history`; but during a restart, only the baselines and the trials since it began."""
    since = (history.candidates - _FIRST) % _PERIOD
    if history.candidates < _FIRST or since >= _LENGTH:
        return history
    began = len(history.observations) - since
    if not _has_stagnated(history.observations[:began]):
        return history
    fresh = History.of(each for index, each in enumerate(history.observations) if each.baseline or index >= began)
    return fresh if any(each.losses for each in fresh.observations) else history


def _has_stagnated(seen: list[Observation]) -> bool:
    """Whether each of the latest trials was nearly matched, in every objective, by one before them."""
    earlier, latest = (
        np.array([each.losses for each in part if each.losses and each.excess <= 0])
        for part in (seen[:-_STAGNATION_WINDOW], seen[-_STAGNATION_WINDOW:])
    )
    return len(earlier) > 0 and all((earlier <= each + _PROGRESS * np.abs(each)).all(1).any() for each in latest)
