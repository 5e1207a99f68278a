"""A microcontroller's memory regions, and how full a build leaves them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

STACK, MAIN_STACK, STACK_ROOM = "stack", "main-stack", "stack-room"
"""Among a trial's values: the stack that it needs; the main one, if that is a task's; and the main one's room."""


class RegionUse(NamedTuple):
    name: str
    used: int
    length: int

    @property
    def over(self) -> int:
        """Below zero, what there is to spare."""
        return self.used - self.length

    def __str__(self) -> str:
        margin = f"{self.over:,} over" if self.over > 0 else f"{-self.over:,} to spare"
        return f"{self.name} {self.used:,} of {self.length:,} bytes, {margin}"


@dataclass(frozen=True)
class Region:
    name: str
    """As the linker script has it."""
    metric: str
    """The same, unless another metric has that name: then it is in capitals."""
    length: int
    holds_code: bool = False
    workload: str = ""
    """Whose it is, in a study of several."""

    @property
    def key(self) -> str:
        """Among a trial's values."""
        return f"{self.metric}@{self.workload}" if self.workload else self.metric

    def use(self, values: Mapping[str, float]) -> RegionUse:
        name = f"{self.name} of {self.workload}:" if self.workload else self.name
        return RegionUse(name, int(values.get(self.key, 0)), self.length)

    def excess(self, values: Mapping[str, float]) -> float:
        """How far a build overflows it, relative to its length."""
        return self.use(values).over / (self.length or 1)


@dataclass(frozen=True)
class Part:
    """A function, a variable or a library's member."""

    name: str
    size: int
    pulled_in_by: str = ""


@dataclass(frozen=True)
class Saving:
    """What the flags of a safety class save, on top of the closest build."""

    allow: str
    flags: tuple[str, ...]
    size: int
    fits: bool


@dataclass(frozen=True)
class Shortfall:
    """How a study stands in which nothing fits."""

    uid: str
    """Of the closest trial."""
    excess: str
    region: str
    """The one that the rest is about."""
    symbols: tuple[Part, ...] = ()
    members: tuple[Part, ...] = ()
    savings: tuple[Saving, ...] = ()


@dataclass(frozen=True)
class FirmwareFindings:
    shortfall: Shortfall | None = None
    advice: tuple[str, ...] = ()
    """How to win back the bytes that the guards cost."""
