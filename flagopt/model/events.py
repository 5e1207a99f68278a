"""What a running study tells whoever is watching. The logic itself never prints."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass, field
from enum import Enum, auto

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


class Step(Enum):
    PREPARE = auto()
    BASELINES = auto()
    SEARCH = auto()
    CONFIRM = auto()
    MINIMISE = auto()
    VALIDATE = auto()
    OTHER = auto()
    EXAMINE = auto()
    SCOUT = auto()


@dataclass(frozen=True)
class Stage:
    """A step of the work has begun, or has got further. `text` is for people, and `step` for programs."""

    text: str
    step: Step = field(default=Step.OTHER, compare=False)
    reached: int | None = field(default=None, compare=False)
    out_of: int | None = field(default=None, compare=False)
    """These two count the step's builds or rounds. Programs tell a `TrialFinished` by its `done` and `total`."""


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


def counter(notify: Notify, text: str, step: Step, total: int | None = None) -> Callable[[], None]:
    """Any thread may call the result, once for each piece of work that is done."""
    numbers = itertools.count(1)

    def count() -> None:
        done = next(numbers)
        notify(Stage(f"{text}: {done} {f'of {total}' if total else 'done'}", step, done, total))

    return count
