"""Setting points against baselines, and picking one."""

import math
from collections.abc import Iterable, Sequence

from flagopt.analysis.front import beats
from flagopt.model.errors import FlagoptError, InputError, unknown
from flagopt.model.flags import Role
from flagopt.model.goal import Goal, Metric
from flagopt.model.report import Gain
from flagopt.model.trial import Origin, Trial
from flagopt.model.trust import SecondModel

PICKS = ("fastest", "smallest", "balanced")
_FOR_BEING_LONG = 0.15
_MEANT_BY = {"fastest": ("time", "cycles", "instructions"), "smallest": ("size", "file-size", "object-size")}


def best(trials: Iterable[Trial], metric: Metric) -> Trial | None:
    measured = [trial for trial in trials if trial.ok and metric.name in trial.values]
    return min(measured, key=lambda trial: metric.loss(trial.values[metric.name]), default=None)


def ends(front: Sequence[Trial], goal: Goal) -> dict[Metric, Trial]:
    """The best point for each objective. One that is the best for several is listed for the first."""
    found: dict[Metric, Trial] = {}
    for metric in goal.objectives:
        if (end := best(front, metric)) and end not in found.values():
            found[metric] = end
    return found


def best_baseline(baselines: Sequence[Trial], metric: Metric, goal: Goal) -> Trial | None:
    """One that breaks a constraint counts only if they all do. A repaired one is flagopt's work, and never counts."""
    baselines = [trial for trial in baselines if not trial.breakages]
    return best((trial for trial in baselines if goal.admits(trial.values)), metric) or best(baselines, metric)


def levels(baselines: Sequence[Trial]) -> list[Trial]:
    """Those with a level and nothing else, but for the defines that every baseline has."""
    usual = next((trial.candidate.defines for trial in baselines if trial.origin is Origin.BASELINE), {})
    given = ((t, t.candidate.options) for t in baselines if t.candidate.defines == usual and not t.candidate.extras)
    return [trial for trial, flags in given if len(flags) == 1 and Role.LEVEL.matches(flags[0])]


def gain(trial: Trial, baseline: Trial, metric: Metric, noisy: bool, comparisons: int) -> Gain:
    """On a `noisy` metric, a figure that was not confirmed is never significant. Nor is a tiny gain, on any."""
    ratio = metric.ratio(trial.values[metric.name], baseline.values[metric.name])
    reported = trial.origin in (Origin.IMPORTED, Origin.EXTERNAL) and metric.name not in trial.estimates
    trusted = not noisy or (metric.name in trial.estimates and metric.name in baseline.estimates)
    matters = ratio is None or ratio >= 1 + metric.least_gain
    better = matters and beats(trial, baseline, metric, comparisons)
    second = SecondModel.of(trial.values, baseline.values) if metric.modelled and better else None
    return Gain(baseline, ratio, trusted and better, reported and better and not trusted, second)


def pick(front: Sequence[Trial], goal: Goal, choice: str) -> Trial:
    """`choice` is one of `PICKS`, an objective's name, or the start of a point's UID."""
    choice = choice.lower()
    by_name = {metric.name.lower(): metric for metric in goal.objectives}
    of_code = [region.metric.lower() for region in goal.regions if region.holds_code]
    by_uid = [trial for trial in front if len(choice) >= 4 and trial.uid.startswith(choice)]
    if choice not in (*PICKS, *by_name) and len(by_uid) != 1:
        raise unknown("pick", choice, [*PICKS, *by_name, *(trial.uid[:8] for trial in front[:12])])
    if not front:
        raise FlagoptError("the study has no point that meets its constraints", "Resume it, or loosen them.")
    if choice == "balanced":
        return _balanced(front, goal)
    if choice not in (*PICKS, *by_name):
        return by_uid[0]
    meant = (*_MEANT_BY.get(choice, (choice,)), *(of_code if choice == "smallest" else ()))
    metric = next((by_name[name] for name in meant if name in by_name), None)
    if metric is None:
        raise InputError(
            f"there is no {choice} point: the study's objectives are {', '.join(by_name)}",
            "Pick 'balanced', or an objective by its name.",
        )
    return best(front, metric) or front[0]


def was_shortened(front: Sequence[Trial]) -> bool:
    """Shortening measures the worth of an end's flags. An imported or interrupted study may have none."""
    return any(trial.worth for trial in front)


def _balanced(front: Sequence[Trial], goal: Goal) -> Trial:
    """The point nearest to the best of everything, with each objective scaled to the front's own range.

    A short point that is nearly as near goes before one that has not been shortened.
    """
    losses = [goal.losses(trial.values) for trial in front]
    ranges = [(min(column), (max(column) - min(column)) or 1) for column in zip(*losses, strict=True)]
    distances = [math.hypot(*((x - low) / span for x, (low, span) in zip(row, ranges, strict=True))) for row in losses]
    distances = [each + _FOR_BEING_LONG * (not trial.is_reduced) for each, trial in zip(distances, front, strict=True)]
    return front[distances.index(min(distances))]
