"""What a running study tells whoever is watching. The logic itself never prints."""

from collections.abc import Callable
from dataclasses import dataclass

from flagopt.model.goal import Goal, Values
from flagopt.model.study import Context
from flagopt.model.trial import Trial


@dataclass(frozen=True)
class Started:
    study: str
    context: Context
    goal: Goal


@dataclass(frozen=True)
class Notice:
    text: str


@dataclass(frozen=True)
class Stage:
    """Work other than the search itself has begun, such as measuring the baselines."""

    text: str


@dataclass(frozen=True)
class TrialFinished:
    trial: Trial
    improved: bool
    done: int
    total: int | None
    failures: int
    seconds_left: float | None
    best: Values


Event = Started | Notice | Stage | TrialFinished
Notify = Callable[[Event], None]


def ignore(event: Event) -> None:
    """The `Notify` of a caller who is not watching."""
