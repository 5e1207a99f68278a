"""Putting short sets in the place of the long ones on a front, and choosing the few points that really differ."""

from collections.abc import Iterable, Sequence

from flagopt.analysis.allowance import Allowance, Allowances, behind
from flagopt.analysis.gains import ends, pick, was_shortened
from flagopt.model.goal import Goal
from flagopt.model.study import Study
from flagopt.model.trial import Origin, Trial

MOST_SHOWN = 8
_NEARLY_EQUAL = 0.005
_CLEARLY_DIFFERENT = 0.02


def with_short_forms(
    front: Sequence[Trial], pairs: Sequence[tuple[Trial, Trial]], baselines: Sequence[Trial], study: Study
) -> list[Trial]:
    """`pairs` has each long point with its short form.

    A short form may be a little worse than its long one. Longer points that fall into that gap are left out, since
    a pick would otherwise go to one of them. One that trades an objective for another is a point of its own.
    """
    points, objectives = [*front, *(short for _, short in pairs)], study.goal.objectives
    known = [*points, *(long for long, _ in pairs)]
    allowances = Allowances(study, baselines, known)

    def stands_for(point: Trial, long: Trial, short: Trial) -> bool:
        lost = {metric: behind(short.values, long.values, metric) for metric in objectives}
        much = (lost[m] > short.allowance.get(m.name, _NEARLY_EQUAL) for m in objectives)
        if (min(lost.values()) < 0 and any(much)) or point.origin is Origin.BASELINE:
            return False
        in_the_gap = all(behind(point.values, (long if lost[m] > 0 else short).values, m) >= 0 for m in objectives)
        return point.number == long.number or (in_the_gap and point.length > short.length)

    outdone = [
        short
        for long, short in pairs
        if any(allowances.outdoes(each.values, short) and not stands_for(each, long, short) for each in known)
    ]
    standing = [pair for pair in pairs if pair[1] not in outdone]
    kept = [t for t in points if t not in outdone and not any(stands_for(t, *pair) for pair in standing)]
    # What outdoes a short form mostly serves as well. The long one must not come back with its needless flags.
    for long, short in (pair for pair in pairs if pair[1] in outdone):
        allowed = Allowance(long.values, {metric: short.allowance.get(metric.name, 0) for metric in objectives})
        others = [each for each in kept if each.number != long.number]
        if any(each.ok and study.goal.admits(each.values) and allowed.admits(each.values) for each in others):
            kept = others
    return sorted(kept, key=lambda point: (point.origin is not Origin.BASELINE, point.length))


def short_equivalent(point: Trial, trials: Iterable[Trial], allowance: Allowance) -> Trial:
    """The shortest of `trials` that is within the point's allowance, or else the point.

    A profile is worth much on one input and little on another, so it is never gained or lost this way.
    """
    alike = (t for t in trials if t.origin is not Origin.BASELINE and bool(t.profile) == bool(point.profile))
    return min(
        (each for each in alike if each.length < point.length and allowance.admits(each.values)),
        key=lambda each: (each.length, sum(behind(each.values, allowance.figures, m) for m in allowance.shares)),
        default=point,
    )


def distinct_points(front: Sequence[Trial], goal: Goal) -> list[Trial]:
    """Those to show. Once a front has been shortened, a point that is still long is shown only if it has a name."""
    chosen = differing_points(front, goal)
    if not was_shortened(front):
        return chosen
    named = (*ends(front, goal).values(), pick(front, goal, "balanced"))
    return [each for each in chosen if each.is_reduced or each in named]


def differing_points(front: Sequence[Trial], goal: Goal) -> list[Trial]:
    """The ends, the balanced point, and then those furthest from any that is chosen, short ones first."""
    points = [each for each in front if each.ok and goal.covers(each.values)]
    if not points:
        return list(front)

    def distance(point: Trial) -> float:
        return min(
            max(abs(behind(point.values, other.values, metric)) for metric in goal.objectives) for other in chosen
        )

    chosen = list(ends(points, goal).values())
    chosen += [each for each in [pick(points, goal, "balanced")] if distance(each) > _NEARLY_EQUAL]
    for group in ([each for each in points if each.is_reduced], points):
        while (
            group and len(chosen) < MOST_SHOWN and distance(furthest := max(group, key=distance)) > _CLEARLY_DIFFERENT
        ):
            chosen.append(furthest)
    return [point for point in points if point in chosen]
