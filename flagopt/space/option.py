"""One dimension of a space."""

from dataclasses import dataclass

from flagopt.model.candidate import Flags
from flagopt.model.flags import LEVEL, Safety, negation

_STEPS = 7


@dataclass(frozen=True)
class Range:
    low: int
    high: int
    default: int | None = None
    power_of_two: bool = False

    def __contains__(self, value: int) -> bool:
        return self.low <= value <= self.high and not (self.power_of_two and value.bit_count() != 1)

    def steps(self) -> list[int]:
        """The values that are searched: evenly spread on a logarithmic scale, as their effects tend to be."""
        if self.power_of_two:
            return [1 << power for power in range(self.high.bit_length()) if 1 << power in self]
        if self.high - self.low < _STEPS + 2:
            return list(range(self.low, self.high + 1))
        shift = max(0, 1 - self.low)
        ratio = (self.high + shift) / (self.low + shift)
        inner = {round((self.low + shift) * ratio ** (i / (_STEPS - 1))) - shift for i in range(1, _STEPS - 1)}
        return sorted({self.low, *inner, self.high})

    @classmethod
    def around(cls, default: int, least: int | None, most: int | None) -> "Range":
        """A range wide enough to matter and narrow enough to compile, inside the compiler's own bounds."""
        # Zero is often a divisor or means "no limit", so it is kept only beside a default of 0 or 1.
        low = max(default // 4, 1) if default > 1 else 0
        high = 4 * default if default > 0 else 16
        return cls(low, high, default).within(least, most)

    def within(self, least: int | None, most: int | None) -> "Range":
        low = self.low if least is None else max(self.low, least)
        high = self.high if most is None else min(self.high, most)
        return Range(low, high, self.default, self.power_of_two)


@dataclass(frozen=True)
class Option:
    name: str
    flags: Flags
    """The settings that are searched. Each is one word of argv."""
    group: str = "other"
    safety: Safety = Safety.SAFE
    range: Range | None = None
    required: bool = False
    """Whether one of `flags` is always given. Otherwise the option may be left to the level."""
    arch: tuple[str, ...] = ()
    on_at: tuple[str, ...] | None = None
    """For a switch, the levels at which the compiler lists it as on. A hint: listings are not exact."""

    @classmethod
    def switch(cls, name: str) -> "Option":
        return cls(name, (name, negation(name)))

    @classmethod
    def ranged(cls, name: str, values: Range) -> "Option":
        return cls(name, tuple(f"{name}={value}" for value in values.steps()), range=values)

    @property
    def settings(self) -> tuple[str | None, ...]:
        """What each value of this option's gene stands for."""
        return self.flags if self.required else (None, *self.flags)

    @property
    def is_switch(self) -> bool:
        return self.flags == (self.name, negation(self.name))

    @property
    def kind(self) -> str:
        if self.name == LEVEL:
            return "level"
        return "number" if self.range else "switch" if self.is_switch else "choice"

    def admits(self, flag: str) -> bool:
        if flag in self.flags:
            return True
        value = number_in(flag)
        return bool(self.range and flag == f"{self.name}={value}" and value is not None and value in self.range)


def number_in(flag: str) -> int | None:
    value = flag.rpartition("=")[2]
    return int(value) if value.removeprefix("-").isdecimal() else None
