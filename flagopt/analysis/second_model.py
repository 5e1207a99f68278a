"""Preferring the points whose gain in modelled cycles belongs to the program, and not only to one model."""

from collections.abc import Callable, Sequence
from functools import cached_property

from flagopt.analysis.allowance import Allowance, behind
from flagopt.analysis.front import Front
from flagopt.analysis.gains import best, best_baseline, gain
from flagopt.model.goal import Goal
from flagopt.model.trial import Trial
from flagopt.model.trust import SecondModel

_MODEL_ERROR = 0.02
"""Times that are closer than this are not told apart: a model's error against a board is no smaller."""


class Survivors:
    """The points whose gain survives under the second model, as rivals of those on a front whose gain does not."""

    def __init__(
        self, front: Sequence[Trial], baselines: Sequence[Trial], goal: Goal, others: Callable[[], Sequence[Trial]]
    ) -> None:
        self._front, self._goal, self._others = front, goal, others
        self._time = next((metric for metric in goal.objectives if metric.modelled), None)
        self._baseline = self._time and best_baseline(baselines, self._time, goal)

    def preferred(self, allowance_of: Callable[[Trial], Allowance]) -> list[Trial]:
        """The front, with a rival in a point's place where that costs no more than dropping flags may."""
        points = list(self._front)
        # The slowest first, so that a doubtful point does not keep out the replacement of a faster one.
        for point in sorted(filter(self._is_doubtful, points), key=lambda each: -each.values["time"]):
            rest, allowance = Front(self._goal, (each for each in points if each is not point)), allowance_of(point)
            for rival in (each for each in self._rivals(point) if allowance.admits(each.values)):
                if rival in rest.trials or rest.add(rival) is not None:
                    points = rest.trials
                    break
        return points

    def notes(self, points: Sequence[Trial]) -> tuple[str, ...]:
        """Of a rival that costs more than that. Only a board can settle which of the two is faster."""
        if not (self._time and (fastest := best(points, self._time)) and self._is_doubtful(fastest)):
            return ()
        if not ((rival := next(iter(self._rivals(fastest)), None)) and (second := self._second_model(rival))):
            return ()
        return (
            f"These flags are {behind(rival.values, fastest.values, self._time):.1%} slower than the fastest point, "
            f"but their gain survives under the model of {second.cpu}, where it is {second.ratio:.2f}×. "
            f"Compare the two on a board with 'flagopt measure': {rival.description}",
        )

    def _second_model(self, trial: Trial) -> SecondModel | None:
        return gain(trial, self._baseline, self._time, False, 1).second_model if self._time and self._baseline else None

    def _is_doubtful(self, trial: Trial) -> bool:
        return bool((second := self._second_model(trial)) and not second.survives)

    @cached_property
    def _sound(self) -> list[Trial]:
        """One that is not on the front must be short, since shortening it would heed only the first model."""
        usable = (t for t in self._others() if t.ok and t.checked and t.is_short and self._goal.admits(t.values))
        found = [each for each in (*self._front, *usable) if (second := self._second_model(each)) and second.survives]
        parents = {each.parent for each in found}
        return sorted(found, key=lambda each: (each.number in parents, each.values["time"], each.length))

    def _rivals(self, point: Trial) -> list[Trial]:
        """Those that lose no more time than the model's error, and next to nothing else."""
        shares = {metric: _MODEL_ERROR if metric.modelled else metric.least_gain for metric in self._goal.objectives}
        return [each for each in self._sound if Allowance(point.values, shares).admits(each.values)]
