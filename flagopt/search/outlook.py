"""Whether more trials are likely to pay. A plateau is no proof, so the likely changes must have been tried too."""

import statistics
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from flagopt.model.trial import Trial
from flagopt.preflight.baseline_choice import QUICK_BUILD_SECONDS
from flagopt.strategies.base import Strategy
from flagopt.strategies.engine.learner import Learner
from flagopt.strategies.history import Genes, History, as_genes, on_log_scale

MOST_TRIALS = 400
_USUAL_TRIALS = 60
"""For each objective, until the likely changes have been tried."""
_WHILE_QUICK = 160
"""Trials. Where each takes a moment, even small gains are worth the wait."""
_UNSCOUTED = 70
"""Trials for each objective that no part was searched for. It takes so many to tell the changes' effects apart."""
_MOST_DEARNESS = 2.5
_UNTRIED = 0.3
"""The share of what the prior expects from all changes that may be left untried."""
_PROGRESS, _PROGRESS_WHILE_QUICK = 0.04, 0.1
"""The share of the gain so far that the latest trials may have added. A quick study has had many more by then."""
_LATEST, _LATEST_SHARE = 10, 0.2
"""How many trials are the latest: so many for each objective, or this share of all."""
_FROM_DOUBLING = 1 / 8
"""In the recorded runs, twice the trials add about this share to the gain."""


class Effort(NamedTuple):
    least_trials: int = 0
    is_quick: bool = False
    dearness: float = 1.0
    """How many times a build's cost a trial has, with its runs. A dear trial must promise more."""


def trial_seconds(baselines: Sequence[Trial]) -> float:
    """What a build and one run of it cost."""
    return _median(each.values.get("compile-time") for each in baselines) + _median(t.seconds for t in baselines)


def effort_for(baselines: Sequence[Trial], noisy: bool) -> Effort:
    """It rests on measured times only coarsely, so that a seed gives the same study again."""
    build = _median(each.values.get("compile-time") for each in baselines)
    if (build if not noisy else trial_seconds(baselines)) < QUICK_BUILD_SECONDS:
        return Effort(_WHILE_QUICK, is_quick=True)
    return Effort(dearness=min(_MOST_DEARNESS, trial_seconds(baselines) / max(build, 1e-3)) if noisy else 1)


def _median(figures: Iterable[float | None]) -> float:
    return statistics.median([each for each in figures if each] or [0])


class Prospect(NamedTuple):
    """For one objective. Gains are in the logarithm of its figure, against the best baseline."""

    gain: float
    latest_gain: float
    untried: float

    @property
    def might_win(self) -> float:
        return self.gain * max(_FROM_DOUBLING, self.untried)


class Outlook:
    def __init__(self, strategy: Strategy, effort: Effort) -> None:
        self._learner, self._history, self._effort = strategy.learner, strategy.history, effort
        self._unscouted = Learner(replace(strategy.space, scouted={}), History(), strategy.avoidance)

    @property
    def _objectives(self) -> int:
        return next((len(each.losses) for each in self._history.observations if each.losses), 1)

    @property
    def latest(self) -> int:
        return max(_LATEST * self._objectives, round(_LATEST_SHARE * self._history.candidates))

    @property
    def _least_trials(self) -> float:
        space = self._learner.space
        unscouted = sum(name not in space.scouted for name in space.metrics[: self._objectives])
        return self._effort.least_trials or _UNSCOUTED * unscouted / self._effort.dearness

    @property
    def expected_trials(self) -> int:
        """While it is unsettled: a gain just now would have to leave the latest trials before the search could end."""
        is_tried = all(each.untried <= _UNTRIED * self._effort.dearness for each in self.prospects())
        usual = max(self._least_trials, 0 if is_tried else _USUAL_TRIALS * self._objectives)
        return round(min(MOST_TRIALS, max(usual, self._history.candidates + self.latest)))

    @property
    def is_at_the_limit(self) -> bool:
        return self._history.candidates >= MOST_TRIALS

    def is_settled(self) -> bool:
        return not self.unsettled()

    def unsettled(self) -> list[int]:
        """The numbers of the objectives for which more trials are likely to pay."""
        dearness = self._effort.dearness
        if self._history.candidates < max(self._least_trials, self.latest):
            return list(range(self._objectives))
        progress = _PROGRESS_WHILE_QUICK if self._effort.is_quick else _PROGRESS * dearness
        return [
            column
            for column, each in enumerate([] if self.is_at_the_limit else self.prospects())
            if each.untried > _UNTRIED * dearness or each.latest_gain > progress * each.gain
        ]

    def prospects(self) -> list[Prospect]:
        """Empty if no trial has passed."""
        seen = self._history.observations
        if not (passed := [(place, each) for place, each in enumerate(seen) if each.losses]):
            return []
        places, genes = np.array([place for place, _ in passed]), as_genes([each.genome for _, each in passed])
        excess, is_baseline = np.array([(each.excess, each.baseline) for _, each in passed]).T
        found = []
        for column, losses in enumerate(np.array([each.losses for _, each in passed], float).T):
            # Until a trial meets the limits, getting nearer to them is the progress.
            figures = (
                excess if excess.min() > 0 else np.where(excess > 0, np.inf, on_log_scale(np.nan_to_num(losses, nan=1)))
            )
            best, first = figures.argmin(), figures[np.isfinite(figures)][0]
            start = min(first, figures[is_baseline > 0].min(initial=np.inf))
            before = figures[places < len(seen) - self.latest].min(initial=np.inf)
            found.append(Prospect(start - figures[best], before - figures[best], self._untried(genes[best], column)))
        return found

    def _untried(self, best: Genes, column: int) -> float:
        learner, encoding = self._learner, self._learner.encoding
        small = bool(encoding.small[best[0]])
        is_open = ((encoding.coordinates[best[0]] > 0) & (learner.trust(best) > 0.5)[encoding.owner]).any(1)
        is_open &= encoding.owner > 0
        if not is_open.any():
            return 0
        # What the scouting has ruled out needs no trial.
        at_first, now = (each.of_changes(small, column).expected_gain()[is_open] for each in (self._unscouted, learner))
        # Neither an option with many values nor one huge change stands for all the rest.
        most, weight = np.quantile(at_first, 0.98), np.bincount(encoding.owner)[encoding.owner[is_open]] ** -0.5
        left = np.minimum(now, most) * ~learner.tried(small)[is_open]
        if (scouted := learner.space.scouted.get(learner.metric(column))) and scouted.small == small:
            left *= np.where([name in scouted.effects for name in encoding.names], scouted.doubt, 1)[is_open]
        return min(1.0, float(left @ weight / (np.minimum(at_first, most) @ weight)))
