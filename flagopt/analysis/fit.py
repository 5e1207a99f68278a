"""How well a study's firmware fits its regions."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from flagopt.model.goal import Goal, Values
from flagopt.model.memory import MAIN_STACK, STACK, STACK_ROOM, Region, RegionUse
from flagopt.model.report import Report
from flagopt.model.trial import Status, Trial


def constrained_regions(goal: Goal) -> list[Region]:
    """The regions, each cut to the length that a constraint leaves of it."""

    def allowed(region: Region) -> int:
        limits = (each for each in goal.limits if each.metric.name == region.key and "<" in each.operator)
        return min([region.length, *(int(each.bound) - (each.excess(int(each.bound)) > 0) for each in limits)])

    return [replace(region, length=allowed(region)) for region in goal.regions]


def bytes_over(regions: Iterable[Region], values: Values) -> int:
    return sum(max(0, region.use(values).over) for region in regions)


def memory_use(goal: Goal, values: Values) -> list[RegionUse]:
    """Of each region, and of each stack whose room is known."""
    stacks = [stack for stack, has_room in _stacks(goal, values) if has_room]
    return [each.use(values) for each in (*constrained_regions(goal), *stacks) if each.key in values]


def fit_in_words(report: Report) -> str | None:
    """For the point that leaves the most room: the regions that are short of it, or the stack and all in use."""
    regions = sorted(constrained_regions(report.study.goal), key=lambda each: not each.holds_code)
    points = [each for each in report.points if each.ok and all(region.key in each.values for region in regions)]
    first = next((each for each in report.baselines if each.number == 0), None)
    own = first.values if first else {}
    # The room in its regions says nothing of a build that has run into a fixed address, or failed its own check.
    refused = first.diagnostic if first and first.status is Status.OVERFLOW and not bytes_over(regions, own) else ""
    tight = [each for each in regions if each.holds_code or each.use(own).over > 0] or regions[:1]
    if not (points and tight):
        return None
    point = min(points, key=lambda each: sum(region.use(each.values).used for region in tight))
    in_use = [each for each in regions if each in tight or each.use(point.values).used or each.use(own).used]
    stacks = list(_stacks(report.study.goal, point.values))
    shown = tight if not stacks else in_use if len(in_use) > 1 else regions[:2]
    parts = [_used(region, point) if refused and region in tight else _against(region, point, own) for region in shown]
    for stack, has_room in stacks:
        use = stack.use(point.values)
        room = f", with room for {use.length:,}" if has_room else ""
        parts.append(str(use) if has_room and use.over <= 0 else f"{use.name} up to {use.used:,} bytes{room}")
    which = f", at the point {point.uid[:8]}" if len(points) > 1 else ""
    return f"Fits: {'; '.join(parts)}{which}" + (f"\nAs your build stands, {refused}" if refused else "")


def _stacks(goal: Goal, values: Values) -> Iterator[tuple[Region, bool]]:
    """Each workload's, as a region, and whether its length is known."""
    for workload in dict.fromkeys(each.workload for each in goal.regions) or [""]:
        stack, main, room = (Region(name, name, 0, workload=workload) for name in (STACK, MAIN_STACK, STACK_ROOM))
        length = int(values.get(room.key, 0))
        if main.key in values:
            yield replace(main, name="main stack", length=length), True
            yield replace(stack, name="a task's stack"), False
        elif stack.key in values:
            yield replace(stack, length=length), room.key in values


def _used(region: Region, point: Trial) -> str:
    use = region.use(point.values)
    return f"{use.name} {use.used:,} bytes"


def _against(region: Region, point: Trial, own: Values) -> str:
    now, before = region.use(point.values), region.use(own)
    if region.key not in own or now == before:
        return str(now)
    return f"{now} (it was {before.over:,} over)" if before.over > 0 else f"{now} (it had {-before.over:,})"
