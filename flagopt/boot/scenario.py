"""What decides a run of an image. It names no address in the image, so it holds for every build."""

from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

EVERY_ADDRESS = 0


class Policy(IntEnum):
    """How reads are answered. machine/peripherals.c has the meanings."""

    MIXED = 1
    CONSTANT = 2
    READ_BACK = 3
    BELOW = 4
    ONE_BIT = 5
    TEXT = 6
    RISING = 7
    MOSTLY_ZERO = 8
    MOSTLY_READ_BACK = 9


class Answer(NamedTuple):
    address: int
    """A register, an interrupt's number, a word behind an argument, or `EVERY_ADDRESS`."""
    policy: int
    parameter: int


class Step(NamedTuple):
    """After `at` events, the answers change, or the firmware is set aside and a function is called."""

    at: int
    answers: tuple[Answer, ...] = ()
    function: str = ""
    seed: int = 0
    """For what the arguments point at."""
    arguments: tuple[int, ...] = ()


@dataclass(frozen=True)
class Scenario:
    """The events from its last step until `end`. Those before are another scenario's."""

    steps: tuple[Step, ...]
    end: int
    ignored: tuple[int, ...] = ()
    """The events whose values are chance, counted from the last step."""
    gain: int = 0
    """The bytes of the reference's code that no earlier scenario reaches."""

    @property
    def start(self) -> int:
        return self.steps[-1].at

    @property
    def function(self) -> str:
        return self.steps[-1].function

    def follows(self, other: "Scenario", event: int) -> bool:
        """Whether it builds on what `other` does at that event of its own."""
        shared = len(other.steps)
        if self.steps[:shared] != other.steps or len(self.steps) == shared:
            return False
        return self.steps[shared].at > other.start + event


class Chance(NamedTuple):
    """What a sound firmware's accesses do not depend on."""

    pattern: int = 0xA5A5A5A5
    """In memory that has not been set."""
    phase: int = 0
    """Where in an idle loop an interrupt arrives."""
