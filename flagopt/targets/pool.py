"""Sharing work among targets of one kind, and retrying it when one goes down."""

import os
import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from flagopt.host import process
from flagopt.model.errors import FlagoptError, TargetDown
from flagopt.model.events import Notice, Notify
from flagopt.model.units import format_duration, parse_duration
from flagopt.targets.base import Target

_LONGEST_BACK_OFF = 60.0
T = TypeVar("T")


class Throttled(TargetDown):
    """The target works, but needs to cool down."""


@dataclass
class _Member:
    target: Target
    busy: bool = False
    failures: int = 0
    retry_at: float = 0.0


def default_retry_seconds() -> float:
    return parse_duration(os.environ.get("FLAGOPT_RETRY_FOR") or "1h")


class Pool:
    def __init__(
        self, targets: Sequence[Target], jobs: int, notify: Notify, retry_seconds: float | None = None
    ) -> None:
        self.targets, self.jobs = tuple(targets), jobs
        self._members = [_Member(target) for target in targets for _ in range(jobs if target.exact else 1)]
        self._notify = notify
        self._retry_seconds = retry_seconds or default_retry_seconds()
        self._changed = threading.Condition()
        self._queue: deque[object] = deque()

    @property
    def target(self) -> Target:
        """The first. All have the same platform and metrics."""
        return self.targets[0]

    def work(self, task: Callable[[Target], T]) -> T:
        """Do `task` on a free target. If that goes down, the task is tried again, there or on another."""
        first_failure = None
        while True:
            member = self._borrow()
            try:
                result = _reserved(member.target, task)
                member.failures = 0
                return result
            except TargetDown as down:
                first_failure = first_failure or time.monotonic()
                if time.monotonic() - first_failure > self._retry_seconds:
                    raise FlagoptError(
                        f"gave up after {format_duration(self._retry_seconds)} of retrying: {down.problem}",
                        "See to the target, then run the command again. No finished trial is lost.",
                    ) from None
                self._back_off(member, down)
            finally:
                with self._changed:
                    member.busy = False
                    self._changed.notify_all()

    def _back_off(self, member: _Member, down: TargetDown) -> None:
        hot = isinstance(down, Throttled)
        delay = min(_LONGEST_BACK_OFF, self._retry_seconds / 4, (2.0 if hot else 0.1) * 2 ** min(member.failures, 12))
        member.retry_at = time.monotonic() + delay
        member.failures += 1
        if member.failures == 1 or member.failures % 10 == 0:
            plan = "The sample is discarded, and retaken after a cool-down." if hot else "Trying again."
            self._notify(Notice(f"{down.problem.rstrip('.')}. {plan}"))

    def _borrow(self) -> _Member:
        """First come, first served, so that no trial starves."""
        ticket = object()
        with self._changed:
            self._queue.append(ticket)
            try:
                while True:
                    ready = [m for m in self._members if not m.busy and m.retry_at <= time.monotonic()]
                    if ready and self._queue[0] is ticket:
                        member = min(ready, key=lambda each: each.failures)
                        member.busy = True
                        return member
                    self._changed.wait(0.05)
                    process.pause(0)
            finally:
                self._queue.remove(ticket)
                self._changed.notify_all()


def _reserved(target: Target, task: Callable[[Target], T]) -> T:
    with target.reserved():
        try:
            return task(target)
        except Throttled as throttled:
            hot = throttled  # The link is sound, so it is released in the ordinary way.
    raise hot
