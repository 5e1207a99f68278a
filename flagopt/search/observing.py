"""A finished trial, as a strategy sees it."""

import math
from collections.abc import Sequence

from flagopt.model.goal import Goal
from flagopt.model.trial import Status, Trial
from flagopt.space.space import Genome
from flagopt.store.records import TrialSummary
from flagopt.strategies.history import Observation

_NEARLY_FULL = 0.85
_BARELY = 1e-6


class Observer:
    """A memory region that is nearly full counts as one more limit."""

    def __init__(self, goal: Goal, baselines: Sequence[Trial]) -> None:
        self._goal, self._baselines = goal, len(baselines)
        self._tight = []
        for region in goal.regions:
            used = {region.use(trial.values).used for trial in baselines if region.key in trial.values}
            # A region that every build fills alike, as a stack's does, limits nothing.
            if max(used, default=0) > region.length * (_NEARLY_FULL if len(used) > 1 else 1):
                self._tight.append(region)

    @property
    def metric_names(self) -> tuple[str, ...]:
        """A lower bound has no name, since what is known of a metric is about making it smaller."""
        goal = self._goal
        limited = (limit.metric.name if "<" in limit.operator else "" for limit in goal.limits)
        names = (*(metric.name for metric in goal.objectives), *limited, *(each.metric for each in self._tight))
        return tuple(map(goal.standard_name, names))

    def observation(self, trial: TrialSummary, genome: Genome) -> Observation:
        goal, baseline = self._goal, trial.number < self._baselines
        if trial.status not in (Status.OK, Status.OVERFLOW):
            return Observation(trial.number, genome, None, 0.0, trial.binary, baseline)
        known = {**trial.guesses, **trial.values} if trial.guesses else trial.values
        overflows = trial.status == Status.OVERFLOW
        if overflows:  # It was not run, so it has only its sizes.
            known = {**{metric.name: math.nan for metric in goal.metrics}, **known}
        limits = goal.excesses(known)
        excess = sum(each for each in limits if each > 0)
        if overflows:
            excess += _BARELY + sum(max(0.0, region.excess(known)) for region in goal.regions)
        limits += tuple(region.excess(known) for region in self._tight)
        seconds = known.get("compile-time", 0)
        return Observation(trial.number, genome, goal.losses(known), excess, trial.binary, baseline, limits, seconds)
