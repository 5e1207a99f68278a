"""No stack needs more than the room that it has, or where that is unknown, more than it did."""

import re
import sys
from collections.abc import Iterator

from flagopt.firmware.stack import StackUse
from flagopt.guards.base import Evidence, Guard, Reference
from flagopt.guards.calls import OwnCalls
from flagopt.model.goal import BUILD_METRICS, parse_goal
from flagopt.model.guards import Breach

_SMALLER_FRAMES = ("-fconserve-stack", "-fno-inline-functions-called-once", "-fno-inline")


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
        # The figure is an upper estimate. Where the project's own is too much, it cannot say what would fit.
        self._excused = 0 if room is None or own.overflows_ram else max(0, self._own.main - room)

    def breaches(self, build: Evidence) -> Iterator[Breach]:
        use, own = self._stacks.use(build.layout), self._own
        if build.overflows_ram:
            return  # It is refused for that, and its stack has no room to speak of.
        if use.room is None:
            if use.main > max(own.main, self._bound or 0):
                harm = f"needs {use.main:,} bytes of stack, whose room is unknown, {self._against(own.main)}"
                yield self._breach(harm, use, build, self._to_allow(use))
        elif use.main > use.room + self._excused and not (self._excused and use.main <= (self._bound or 0)):
            harm = f"needs {use.main:,} bytes of stack, and has room for {use.room:,}"
            if self._excused:
                yield self._breach(f"{harm}, {self._against(own.main)}", use, build, self._to_allow(use))
            else:
                yield self._breach(harm, use, build, "Make more room for the stack.")
        for task, need in use.tasks.items():
            before, room = own.tasks.get(task, need), self._stacks.task_rooms.get(task, 0)
            harm = f"needs {need:,} bytes of stack in the task {task}"
            if before <= room < need:
                yield Breach(f"{harm}, and has room for {room:,}", "Give it a larger stack.", _SMALLER_FRAMES)
            elif need > max(before, room, self._bound or 0):
                yield Breach(f"{harm}, {self._against(before)}", self._to_allow(use), _SMALLER_FRAMES)

    def _against(self, own: int) -> str:
        return f"where your build needs {own:,}" if self._bound is None else f"where the bound is {self._bound:,}"

    def _to_allow(self, use: StackUse) -> str:
        return f"If there is room for that, add --constraint 'stack<={use.most}'."

    def _breach(self, harm: str, use: StackUse, build: Evidence, remedy: str) -> Breach:
        """With the frame that has grown most, which is nearly always for what was inlined into it."""
        own_frames = {
            each.name: self._own_code.body(each).frame for each, *_ in self._own_code.image.functions.values()
        }
        grown = max(use.frames, key=lambda each: use.frames[each] - own_frames.get(each.name, 0), default=None)
        if not grown or use.frames[grown] <= own_frames.get(grown.name, 0):
            return Breach(harm, remedy, _SMALLER_FRAMES)
        harm += f": the frame of {grown.label} has grown to {use.frames[grown]:,} bytes"
        gone = (each for each, *_ in self._own_code.image.functions.values() if not build.image.named(each.name))
        large = (each for each in gone if each.name != "main" and 4 * own_frames[each.name] >= use.frames[grown])
        inlined = [each for each in large if grown in OwnCalls(self._own_code).holders(each, build.code)[0]]
        if not inlined:
            return Breach(harm, remedy, _SMALLER_FRAMES)
        remedy = f"Mark {' and '.join(each.label for each in inlined)} noinline."
        return Breach(harm, remedy, _SMALLER_FRAMES, symbols=tuple(each.name for each in inlined), attribute="noinline")


def _bound(reference: Reference) -> int | None:
    """What the constraints allow a stack whose room is unknown. In capitals, that name may be a region's."""
    if reference.workload.recipe.runtime:  # The emulator's stack is megabytes deep, and stops a program that leaves it.
        return sys.maxsize
    firmware = reference.evidence.built.firmware
    named = "stack" if firmware and any(each.name.upper() == "STACK" for each in firmware.regions) else "(?i:stack)"
    bounds = [text for text in reference.settings.constraints if re.match(rf"\s*{named}\s*<", text)]
    return min((int(limit.bound) for limit in parse_goal(["stack"], bounds, BUILD_METRICS, {}).limits), default=None)
