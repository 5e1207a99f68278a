"""Putting short sets in the place of the long ones on a front, and choosing the few points that really differ."""

from collections.abc import Mapping, Sequence

from flagopt.analysis.gains import ends, pick, was_shortened
from flagopt.model.goal import Goal, Metric
from flagopt.model.trial import Origin, Trial

MOST_SHOWN = 8
_NEARLY_EQUAL = 0.005
_CLEARLY_DIFFERENT = 0.02


def with_short_forms(front: Sequence[Trial], short_forms: Mapping[int, tuple[Trial, Trial]], goal: Goal) -> list[Trial]:
    """`short_forms` has each long point and its short form, by the number of the first.

    A short form may be a little worse than its long one. Longer points that fall into that gap are left out, since
    a pick would otherwise go to one of them.
    """
    points = [*front, *(short for _, short in short_forms.values())]
    firsts = [*front, *(long for long, _ in short_forms.values())]

    def is_replaced(point: Trial, long: Trial, short: Trial) -> bool:
        ahead = [_advantage(point, short, metric) for metric in goal.objectives]
        if point.number == long.number:
            return not (max(ahead) > _NEARLY_EQUAL and min(ahead) < -_NEARLY_EQUAL)
        if point.origin is Origin.BASELINE or point.length <= short.length:
            return False
        led = [m for m in goal.objectives if all(_advantage(long, other, m) >= 0 for other in firsts)]
        takes_its_end = any(_advantage(point, short, m) > 0 and _advantage(long, point, m) >= 0 for m in led)
        is_better = all(_advantage(point, long, metric) > 0 for metric in goal.objectives)
        return takes_its_end or (min(ahead) >= 0 and not is_better and long.number in on_front)

    on_front = {point.number for point in front}
    kept = (point for point in points if not any(is_replaced(point, *pair) for pair in short_forms.values()))
    return sorted(kept, key=lambda point: (point.origin is not Origin.BASELINE, point.length))


def short_equivalent(point: Trial, short_trials: Sequence[Trial], allowance: Mapping[Metric, float]) -> Trial | None:
    """The best of `short_trials` that is behind `point` by no more than `allowance`, a fraction for each objective."""
    alike = (each for each in short_trials if each.variables == point.variables and not (each.profile or point.profile))
    near = [
        each for each in alike if all(_advantage(each, point, metric) >= -share for metric, share in allowance.items())
    ]
    return max(
        near, key=lambda each: sum(_advantage(each, point, m) / (allowance[m] or 1) for m in allowance), default=None
    )


def distinct_points(front: Sequence[Trial], goal: Goal) -> list[Trial]:
    """Those to show. Once a front has been shortened, a point that is still long is shown only if it is an end."""
    chosen, best = differing_points(front, goal), ends(front, goal).values()
    return [each for each in chosen if each.is_short or each in best] if was_shortened(front) else chosen


def differing_points(front: Sequence[Trial], goal: Goal) -> list[Trial]:
    """The ends, the balanced point, and then those furthest from any that is chosen, short ones first."""
    points = [each for each in front if each.ok and goal.covers(each.values)]
    if not points:
        return list(front)

    def distance(point: Trial) -> float:
        return min(max(abs(_advantage(point, other, metric)) for metric in goal.objectives) for other in chosen)

    chosen = list(ends(points, goal).values())
    chosen += [each for each in [pick(points, goal, "balanced")] if distance(each) > _NEARLY_EQUAL]
    for group in ([each for each in points if each.is_short], points):
        while (
            group and len(chosen) < MOST_SHOWN and distance(furthest := max(group, key=distance)) > _CLEARLY_DIFFERENT
        ):
            chosen.append(furthest)
    return [point for point in points if point in chosen]


def _advantage(point: Trial, other: Trial, metric: Metric) -> float:
    """By what fraction `point` is the better."""
    ours, theirs = point.values[metric.name], other.values[metric.name]
    return metric.loss(theirs - ours) / (abs(theirs) or 1)
