"""Which baselines are worth their builds. All are, unless builds are slow or the user is in a hurry."""

import math
import shlex
from collections.abc import Sequence

from flagopt.compiler.built import Built
from flagopt.model.candidate import Flags
from flagopt.model.goal import Goal

QUICK_BUILD_SECONDS = 1
"""Of CPU time, which a busy machine does not stretch."""
_SLOW_WALL_SECONDS = 5
# -O0 never wins on speed, but it shows whether a run does any work that flags can change.
_FOR_SPEED, _FOR_SIZE = ("-O2", "-O3", "-O0"), ("-Os",)
_SHARE_OF_A_DEADLINE = 0.25


class BaselineChoice:
    def __init__(self, goal: Goal, standard: Sequence[Flags], skip: bool, build_seconds_left: float = math.inf) -> None:
        """`build_seconds_left` is the time until a deadline, multiplied by the builds that run at once."""
        self._skip, self._room = skip, build_seconds_left * _SHARE_OF_A_DEADLINE
        levels = (*(_FOR_SPEED if goal.needs_run else ()), *_FOR_SIZE)
        if all(metric.needs_run for metric in goal.metrics):
            levels = _FOR_SPEED
        relevant = (flags for flags in standard if flags[0] in levels)
        # The first is the rival that every result is quoted against. Those with LTO are the search's best starts.
        self._ranked = sorted(
            relevant, key=lambda flags: (flags != levels[:1], len(flags) == 1, levels.index(flags[0]))
        )
        self._count = len(standard)
        self._left_out: dict[str, list[Flags]] = {}

    def affordable(self, flags: Flags, reference: Built) -> bool:
        if reason := self._objection(flags, reference.seconds, reference.values["compile-time"]):
            self._left_out.setdefault(reason, []).append(flags)
        return not reason

    @property
    def left_out(self) -> list[Flags]:
        return [flags for group in self._left_out.values() for flags in group]

    @property
    def notes(self) -> list[str]:
        return [
            f"These baselines were not built, {reason}: {', '.join(repr(shlex.join(flags)) for flags in group)}."
            for reason, group in self._left_out.items()
        ]

    def _objection(self, flags: Flags, build_seconds: float, cpu_seconds: float) -> str | None:
        if flags == self._ranked[0]:
            return None
        if self._skip:
            return "because of --skip-baselines"
        if flags in self._ranked:
            return "to meet the deadline" if (self._ranked.index(flags) + 1) * build_seconds > self._room else None
        is_slow = cpu_seconds >= QUICK_BUILD_SECONDS or build_seconds >= _SLOW_WALL_SECONDS
        if is_slow or self._count * build_seconds > self._room:
            return "since builds are slow and they seldom win on these objectives"
        return None
