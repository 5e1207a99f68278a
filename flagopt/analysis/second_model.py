"""Preferring the points whose gain in modelled cycles belongs to the program, and not only to one model."""

from collections.abc import Callable, Sequence

from flagopt.analysis.front import Front
from flagopt.analysis.gains import best_baseline, gain
from flagopt.model.goal import Goal
from flagopt.model.trial import Trial

_MODEL_ERROR = 0.02
"""Times that are closer than this are not told apart: a model's error against a board is no smaller."""


def preferring_survivors(
    front: Sequence[Trial], baselines: Sequence[Trial], goal: Goal, others: Callable[[], Sequence[Trial]]
) -> list[Trial]:
    """Replace each point whose gain does not survive by a near-equal one whose gain does, if there is one.

    A replacement from `others` must be short, since shortening it would heed only the first model.
    """

    time = next((metric for metric in goal.objectives if metric.modelled), None)
    if not (time and (baseline := best_baseline(baselines, time, goal))):
        return list(front)

    def survives(trial: Trial) -> bool | None:
        second = gain(trial, baseline, time, False, 1).second_model
        return second.survives if second else None

    doubtful = [point for point in front if survives(point) is False]
    if not doubtful:
        return list(front)
    usable = (each for each in others() if each.ok and each.checked and each.is_short and goal.admits(each.values))
    survivors = [each for each in (*front, *usable) if survives(each)]
    parents = {each.parent for each in survivors}
    survivors = sorted(survivors, key=lambda each: (each.number in parents, each.values["time"], each.length))
    points = list(front)
    # The slowest first, so that a doubtful point does not keep out the replacement of a faster one.
    for point in sorted(doubtful, key=lambda each: -each.values["time"]):
        rest = Front(goal, (each for each in points if each is not point))
        for rival in (each for each in survivors if _is_near(each, point, goal)):
            if rival in rest.trials or rest.add(rival) is not None:
                points = rest.trials
                break
    return points


def _is_near(rival: Trial, point: Trial, goal: Goal) -> bool:
    """Whether it loses no more time than the model's error, and next to nothing else."""
    return all(
        metric.loss(rival.values[metric.name] - point.values[metric.name])
        <= (_MODEL_ERROR if metric.modelled else metric.least_gain) * abs(point.values[metric.name])
        for metric in goal.objectives
    )
