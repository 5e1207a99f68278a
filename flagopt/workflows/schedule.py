"""How a command that tunes shares out its time: between the search and what follows it, and before a deadline."""

import math
import threading
import time
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from dataclasses import replace
from typing import Self

from flagopt.host.process import Children
from flagopt.model.events import Event, Notify, Stage, Step, TrialFinished
from flagopt.model.study import Study

_MARGIN_SECONDS, _MARGIN = 2.5, 0.02
"""Of a deadline, for starting, cleaning up and printing."""
_LEAST_CLOSING_SECONDS = 60
_CLOSING_BUILDS = 45
"""What shortening typically takes for each objective."""
_MOST_CLOSING_SHARE = 0.45
_LAST_BUILDS = 2.5
"""The time that is kept back for work that is under way, and for checking a short set, in trials."""


class DeadlinePassed(Exception):
    """Its text says what was under way."""


class Schedule:
    """It stands between a study and whoever watches it, and so learns what trials cost."""

    def __init__(self, notify: Notify, deadline: float | None) -> None:
        self._notify, self._doing = notify, "preparing"
        self.has_deadline = deadline is not None
        self._end = time.monotonic() + (math.inf if deadline is None else deadline * (1 - _MARGIN) - _MARGIN_SECONDS)
        self._children = Children()
        self._alarm = threading.Timer(min(self.seconds_left, threading.TIMEOUT_MAX), self._children.cancel)
        self._study: Study | None = None
        self._search_began, self._finished, self._slots, self._trial_seconds = 0.0, 0, 1, 0.0
        self._cut_the_search = False

    def __enter__(self) -> Self:
        if self.has_deadline:
            self._alarm.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._alarm.cancel()

    def __call__(self, event: Event) -> None:
        if isinstance(event, Stage) and event.step is not Step.OTHER:
            self._doing = event.text.partition(":")[0]
        if isinstance(event, TrialFinished) and self._study:
            self._finished += 1
            searched = time.monotonic() - self._search_began
            self._trial_seconds = searched / math.ceil(self._finished / self._slots)
            left = math.inf if event.seconds_left is None else event.seconds_left
            # With no budget and no noise, the search drops flags itself, and has counted those trials.
            closing = self._closing_estimate(searched + left) if self._study.budget or self._study.noisy_metrics else 0
            left = min(left + closing, self.seconds_left)
            event = replace(event, seconds_left=None if left == math.inf else left)
        self._notify(event)

    @property
    def seconds_left(self) -> float:
        return max(0.0, self._end - time.monotonic())

    @contextmanager
    def enforced(self) -> Iterator[None]:
        """At the deadline, every process that the block has started is ended, and it raises `DeadlinePassed`."""
        try:
            with self._children.adopting_thread():
                yield
        except CancelledError:
            if not self._children.cancelled:
                raise
            raise DeadlinePassed(self._doing) from None

    def begin_search(self, study: Study, slots: int, trial_seconds: float) -> None:
        """`trial_seconds` is a guess at how long one takes from start to finish."""
        self._study, self._slots, self._trial_seconds = study, slots, trial_seconds
        self._search_began = time.monotonic()

    def has_time_for_a_trial(self) -> bool:
        searched = time.monotonic() - self._search_began
        closing = min(self._closing_estimate(searched), _MOST_CLOSING_SHARE * (searched + self.seconds_left))
        self._cut_the_search |= self.seconds_left < closing + (1 + _LAST_BUILDS) * self._trial_seconds
        return not self._cut_the_search

    def until_share(self, share: float) -> float:
        """When a step has had `share` of the time before the deadline, on the monotonic clock."""
        return time.monotonic() + share * max(0.0, self.seconds_left - _LAST_BUILDS * self._trial_seconds)

    def until(self, study: Study) -> float:
        """When shortening begins no more builds."""
        return min(time.monotonic() + _most_closing_seconds(study, study.seconds), self.until_share(1))

    def _closing_estimate(self, search_seconds: float) -> float:
        assert self._study
        study, objectives = self._study, len(self._study.goal.objectives)
        builds = _CLOSING_BUILDS * objectives / min(objectives, self._slots)
        shortening = min(builds * self._trial_seconds, _most_closing_seconds(study, study.seconds + search_seconds))
        return shortening + (search_seconds / 4 if study.noisy_metrics else 0)


def _most_closing_seconds(study: Study, search_seconds: float) -> float:
    """In proportion to the search's own cost. `flagopt minimize` finishes what this leaves."""
    if study.budget.seconds:
        return study.budget.seconds / 4
    return max(_LEAST_CLOSING_SECONDS, 2 * search_seconds)
