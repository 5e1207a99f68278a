"""Pareto fronts: the running one of a search, and the one that is reported."""

from collections.abc import Iterable, Sequence

from flagopt.measure.statistics import differ
from flagopt.model.goal import Goal, Metric, Values
from flagopt.model.trial import Origin, Trial

_MUCH_WORSE = 0.05


def _covers(ours: Sequence[float], theirs: Sequence[float]) -> bool:
    return all(a <= b for a, b in zip(ours, theirs, strict=True))


class Front:
    """Of trials with equal figures, the first stays. Other threads may call `admits` while one adds."""

    def __init__(self, goal: Goal, trials: Iterable[Trial] = ()) -> None:
        self._goal = goal
        self._members: tuple[tuple[tuple[float, ...], Trial], ...] = ()
        for trial in trials:
            self.add(trial)

    @property
    def trials(self) -> list[Trial]:
        return [trial for _, trial in sorted(self._members, key=lambda member: member[0])]

    @property
    def best(self) -> Values:
        return {
            metric.name: min((trial.values[metric.name] for _, trial in self._members), key=metric.loss)
            for metric in self._goal.objectives
            if self._members
        }

    def admits(self, values: Values) -> bool:
        """Whether a trial with these figures would join."""
        if not self._goal.admits(values):
            return False
        losses = self._goal.losses(values)
        return not any(_covers(member, losses) for member, _ in self._members)

    def displaced_by(self, trial: Trial) -> list[int] | None:
        """`None` if the trial would not join; else the numbers of those that would leave."""
        if not (trial.ok and (trial.checked or not self._goal.checks) and self.admits(trial.values)):
            return None
        losses = self._goal.losses(trial.values)
        return [other.number for member, other in self._members if _covers(losses, member)]

    def add(self, trial: Trial) -> list[int] | None:
        if (displaced := self.displaced_by(trial)) is not None:
            kept = (member for member in self._members if member[1].number not in displaced)
            self._members = (*kept, (self._goal.losses(trial.values), trial))
        return displaced


def beats(trial: Trial, other: Trial, metric: Metric, comparisons: int = 1) -> bool:
    """Whether `trial` is measurably better on `metric`."""
    if metric.loss(trial.values[metric.name]) >= metric.loss(other.values[metric.name]):
        return False
    ours, theirs = trial.estimates.get(metric.name), other.estimates.get(metric.name)
    return differ(ours, theirs, comparisons) if ours and theirs else True


def _is_vaguer(found: Trial, other: Trial, metric: Metric) -> bool:
    """Whether `found` may well be much worse. To be too imprecise to tell from `other` is no reason to replace it."""
    ours, theirs = found.intervals.get(metric.name), other.intervals.get(metric.name)
    if not (ours and theirs) or found.origin is Origin.BASELINE:
        return False
    worst, their_worst = (max(map(metric.loss, interval)) for interval in (ours, theirs))
    return worst > their_worst + _MUCH_WORSE * abs(their_worst)


def count_comparisons(trials: Iterable[Trial]) -> int:
    return len({trial.binary for trial in trials if trial.estimates and trial.origin is not Origin.BASELINE})


def distinct_front(trials: Sequence[Trial], goal: Goal) -> list[Trial]:
    """The front of confirmed trials. Of points that cannot be told apart it keeps one, a baseline if it can."""
    comparisons = count_comparisons(trials)

    def adds_to(trial: Trial, other: Trial) -> bool:
        return any(beats(trial, other, m, comparisons) or _is_vaguer(other, trial, m) for m in goal.objectives)

    def preference(trial: Trial) -> tuple[object, ...]:
        exact = [m.loss(trial.values[m.name]) for m in goal.objectives if m.name not in trial.estimates]
        return exact, trial.origin is not Origin.BASELINE, goal.losses(trial.values), trial.number

    kept: list[Trial] = []
    for trial in sorted((each for each in trials if each.ok and goal.admits(each.values)), key=preference):
        if all(adds_to(trial, other) for other in kept):
            kept = [*(other for other in kept if adds_to(other, trial)), trial]
    return sorted(kept, key=lambda trial: goal.losses(trial.values))
