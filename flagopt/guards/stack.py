"""No stack needs more than the room that it has, or where that is unknown, more than it did.

The call graph covers all the code, but not recursion or alloca(). The boots cover those, where they get to.
"""

import re
import sys
from collections.abc import Iterator, Sequence

from flagopt.boot.emulator import Stack as BootedStack
from flagopt.firmware.stack import StackUse
from flagopt.guards.base import Evidence, Guard, Reference
from flagopt.guards.calls import OwnCalls
from flagopt.model.goal import BUILD_METRICS, parse_goal
from flagopt.model.guards import Breach
from flagopt.model.memory import STACK

_SMALLER_FRAMES = ("-fconserve-stack", "-fno-inline-functions-called-once", "-fno-inline")
_MORE_ROOM = "Make more room for that stack."


class Stack(Guard):
    name = "stack"

    @classmethod
    def applies_to(cls, reference: Reference) -> bool:
        return reference.stacks is not None

    def __init__(self, reference: Reference) -> None:
        own, stacks = reference.evidence, reference.stacks
        assert stacks
        self._stacks, self._own, self._bound = stacks, stacks.use(own.layout), _bound(reference)
        self._own_code, room = own.code, self._own.room
        # Calls through pointers may inflate the figure beyond the room, for firmware that works. So much is then taken
        # off every build's, as brings the project's own down to the deepest nesting of such calls that fits.
        fitting = [each for each in self._own.by_nesting if room is not None and each <= room]
        self._excused = 0 if room is None or own.overflows_ram else self._own.main - max(fitting, default=room)

    def breaches(self, build: Evidence) -> Iterator[Breach]:
        if not build.overflows_ram:  # That is refused anyway, and leaves the stack no room to speak of.
            use = self._stacks.use(build.layout)
            yield from self._of_main(use, build)
            yield from self._of_tasks(use)

    def _of_main(self, use: StackUse, build: Evidence) -> Iterator[Breach]:
        needs, bound = f"needs {use.main:,} bytes of stack", self._bound or 0
        against, allow = self._against(self._own.main), _to_allow(max(use.main, use.values[STACK]))
        if use.room is None:
            if use.main > max(self._own.main, bound):
                yield self._breach(f"{needs}, whose room is unknown, {against}", use, build, allow)
        elif not self._excused:
            if use.main > use.room:
                yield self._breach(f"{needs}, and has room for {use.room:,}", use, build, _MORE_ROOM)
        elif use.main > max(use.room + self._excused, bound):
            yield self._breach(f"{needs} by the call graph, {against}", use, build, allow)

    def _of_tasks(self, use: StackUse) -> Iterator[Breach]:
        for task, need in use.tasks.items():
            before, room = self._own.tasks.get(task, need), self._stacks.task_rooms.get(task, 0)
            harm = f"needs {need:,} bytes of stack in the task {task}"
            if before <= room < need:
                yield Breach(f"{harm}, and has room for {room:,}", _MORE_ROOM, _SMALLER_FRAMES)
            elif need > max(before, room, self._bound or 0):
                yield Breach(f"{harm}, {self._against(before)}", _to_allow(use.values[STACK]), _SMALLER_FRAMES)

    def _against(self, own: int) -> str:
        return f"where your build needs {own:,}" if self._bound is None else f"where the bound is {self._bound:,}"

    def _breach(self, harm: str, use: StackUse, build: Evidence, remedy: str) -> Breach:
        """With the frame that has grown most, which is nearly always for what was inlined into it."""
        own_frames = {
            each.name: self._own_code.body(each).frame for each, *_ in self._own_code.image.functions.values()
        }
        grown = max(use.frames, key=lambda each: use.frames[each] - own_frames.get(each.name, 0), default=None)
        growth, lost_room = use.main - self._own.main, (self._own.room or 0) - (use.room or 0)
        if use.room is not None and lost_room > growth:
            return Breach(f"{harm}: its variables take {lost_room:,} bytes more", remedy)
        if not grown or 4 * (use.frames[grown] - own_frames.get(grown.name, 0)) <= max(0, growth):
            return Breach(harm, remedy, _SMALLER_FRAMES)
        harm += f": the frame of {grown.label} has grown to {use.frames[grown]:,} bytes"
        gone = (each for each, *_ in self._own_code.image.functions.values() if not build.image.named(each.name))
        large = (each for each in gone if each.name != "main" and 4 * own_frames[each.name] >= use.frames[grown])
        inlined = [each for each in large if grown in OwnCalls(self._own_code).holders(each, build.code)[0]]
        if not inlined:
            return Breach(harm, remedy, _SMALLER_FRAMES)
        remedy = f"Mark {' and '.join(each.label for each in inlined)} noinline."
        return Breach(harm, remedy, _SMALLER_FRAMES, symbols=tuple(each.name for each in inlined), attribute="noinline")


class LowWaterMarks:
    """The same rules, for how deep the stacks got in the boots. The guard that boots an image asks this."""

    def __init__(self, reference: Reference, own: Sequence[BootedStack]) -> None:
        """The main stack is first. Builds that behave alike start their tasks in the same order."""
        assert reference.stacks
        self._stacks, self._own, self._bound = reference.stacks, own, _bound(reference) or 0
        self._estimate = self._stacks.use(reference.layout)
        room = None if reference.evidence.overflows_ram else self._estimate.room
        self._excused = max(0, own[0].depth - room) if own and room is not None else 0

    def breaches(self, build: Evidence, booted: Sequence[BootedStack]) -> Iterator[Breach]:
        pairs = list(zip(self._own, booted, strict=False))[: None if len(booted) == len(self._own) else 1]
        for index, (own, stack) in enumerate(() if build.overflows_ram else pairs):
            room = self._stacks.room_of_task(build.layout, stack.top) if index else self._stacks.use(build.layout).room
            excused = max(0, own.depth - (room or 0)) if index else self._excused
            harm = f"takes {stack.depth:,} bytes of stack{' in a task' * bool(index)} when it is booted"
            if room is not None and stack.depth > room + excused:
                yield Breach(f"{harm}, and has room for {room:,}", _MORE_ROOM, _SMALLER_FRAMES)
            elif room is None and stack.depth > max(own.depth, self._bound):
                allow = _to_allow(max(stack.depth, self._stacks.use(build.layout).values[STACK]))
                yield Breach(f"{harm}, where your build takes {own.depth:,}", allow, _SMALLER_FRAMES)

    def findings(self) -> Iterator[str]:
        if self._own and self._own[0].depth > self._estimate.main:
            yield (
                f"Your build takes {self._own[0].depth:,} bytes of stack when it is booted. The figure of "
                f"{self._estimate.main:,} bytes counts a recursion only once, and leaves out alloca()."
            )


def _to_allow(need: int) -> str:
    return f"If there is room for that, add --constraint 'stack<={need}'."


def _bound(reference: Reference) -> int | None:
    """What the constraints allow a stack whose room is unknown. In capitals, that name may be a region's."""
    if reference.workload.recipe.runtime:  # The emulator's stack is megabytes deep, and stops a program that leaves it.
        return sys.maxsize
    firmware = reference.evidence.built.firmware
    named = "stack" if firmware and any(each.name.upper() == "STACK" for each in firmware.regions) else "(?i:stack)"
    bounds = [text for text in reference.settings.constraints if re.match(rf"\s*{named}\s*<", text)]
    return min((int(limit.bound) for limit in parse_goal(["stack"], bounds, BUILD_METRICS, {}).limits), default=None)
