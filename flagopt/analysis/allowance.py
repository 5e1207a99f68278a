"""What dropping flags may cost."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from flagopt.analysis.gains import best, best_baseline
from flagopt.model.goal import Metric, Values
from flagopt.model.study import Study
from flagopt.model.trial import Trial

SHARE_OF_THE_GAIN = 1 / 20


@dataclass(frozen=True)
class Allowance:
    """For each objective, the figure that a short form is held to, and the fraction by which it may be worse."""

    figures: Values
    shares: Mapping[Metric, float]

    def admits(self, values: Values) -> bool:
        return all(behind(values, self.figures, metric) <= share for metric, share in self.shares.items())


class Allowances:
    """A twentieth of a study's gain over its best baseline, or else a `tolerance` that the user gave."""

    def __init__(
        self, study: Study, baselines: Sequence[Trial], measured: Sequence[Trial], tolerance: float | None = None
    ) -> None:
        goal = study.goal
        self._exact = {m for m in goal.objectives if not (m.modelled or m.name in study.noisy_metrics)}
        self._best = {m: found.values[m.name] for m in goal.objectives if (found := best(measured, m))}
        self._tolerance, self._room = tolerance, dict.fromkeys(goal.objectives, 0.0)
        for metric, figure in self._best.items():
            if rival := best_baseline(baselines, metric, goal):
                self._room[metric] = SHARE_OF_THE_GAIN * max(0, metric.loss(rival.values[metric.name] - figure))

    def of(self, *forms: Trial) -> Allowance:
        """For a point, given with the forms that it had before. One that is near an end is held to that end."""
        figures, shares = {}, {}
        for metric, leading in self._best.items():
            own = min((each.values[metric.name] for each in forms), key=metric.loss)
            is_near = abs(own - leading) <= self.share(metric, leading) * abs(leading)
            figures[metric.name] = figure = leading if is_near else own
            keeps_all = metric in self._exact and own == leading and self._tolerance is None
            shares[metric] = 0 if keeps_all else self.share(metric, figure)
        return Allowance(figures, shares)

    def share(self, metric: Metric, figure: float) -> float:
        return self._room[metric] / (abs(figure) or 1) if self._tolerance is None else self._tolerance

    def outdoes(self, values: Values, point: Trial) -> bool:
        """Whether `values` dominate the point by more than the allowance."""
        gaps = {metric: behind(point.values, values, metric) for metric in self._room}
        return min(gaps.values()) >= 0 and any(gap > self.share(m, values[m.name]) for m, gap in gaps.items())

    def beats_an_end(self, values: Values, front: Sequence[Trial]) -> bool:
        """Whether `values` lead the front in an objective by more than the allowance, or at all in an exact one."""
        return any(
            behind(end.values, values, m) > (0 if m in self._exact else self.share(m, values[m.name]))
            for m in self._room
            if (end := best(front, m))
        )


def behind(values: Values, others: Values, metric: Metric) -> float:
    """By what fraction of `others` the first is worse."""
    return metric.loss(values[metric.name] - others[metric.name]) / (abs(others[metric.name]) or 1)
