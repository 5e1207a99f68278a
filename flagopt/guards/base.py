"""What a guard looks at, and what it finds."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Set
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple, Protocol

from flagopt.firmware.code import Code
from flagopt.firmware.image import Image
from flagopt.firmware.layout import Input, Layout

REPORT_INLINING = "-fopt-info-inline-optimized"
NO_LIBRARY_CALLS = "-fno-tree-loop-distribute-patterns"
KEEP_VARIABLES = "-fno-toplevel-reorder"
"""With it, GCC keeps the variables that nothing refers to, under LTO too."""
_INLINED = re.compile(r"optimized: +Inlin(?:ed|ing) (.+?)/\d+ into (.+?)/\d")

AskLinker = Callable[[Iterable[Input]], Set[Input]]
"""Which of these input sections the link keeps, even if nothing refers to them."""


class Breach(NamedTuple):
    harm: str
    """What the build does, as in: moves erase() out of RAM."""
    remedy: str
    """A sentence that says how to make such a build sound."""
    cures: tuple[str, ...] = ()
    """Flags that may do so too, with no change to the project."""
    loses_code: bool = False
    """Then the build is smaller than a sound one with its flags would be."""
    symbols: tuple[str, ...] = ()
    """Those at fault."""
    attribute: str = ""
    """What would cure it, if it were put on those: `used` or `noinline`."""

    def __str__(self) -> str:
        return f"the build {self.harm}. {self.remedy}"


@dataclass(frozen=True)
class Evidence:
    """What a build left. Only the image is always there."""

    layout: Layout
    objects: Mapping[str, bytes] = field(default_factory=dict)
    inlining: str | None = None
    """GCC's report of the calls that it inlined."""
    overflows_ram: bool = False

    @property
    def image(self) -> Image:
        return self.layout.image

    @property
    def code(self) -> Code:
        return self.layout.code

    def inlined(self, name: str) -> bool | None:
        """Whether a function was inlined anywhere. `None` if the compiler did not say."""
        if self.inlining is None:
            return None
        if name.startswith("_Z"):  # The report has C++ names as the source does.
            return any(f"{len(each)}{each}" in name for each in self._inlined)
        return name in self._inlined

    @cached_property
    def _inlined(self) -> set[str]:
        calls = (map(_bare_name, each) for each in _INLINED.findall(self.inlining or ""))
        return {callee for callee, caller in calls if callee != caller}


class Guard(Protocol):
    def breaches(self, build: Evidence) -> Iterator[Breach]:
        """None for the build that the guard was made from. Several threads call this at once."""


def without_inlining(said: str) -> str:
    return "\n".join(line for line in said.split("\n") if not _INLINED.search(line)) or said


def _bare_name(declaration: str) -> str:
    """`erase` for erase.constprop, and for void Flash<1>::erase(int)."""
    return re.split(r"[\s:*&]", re.sub(r"<.*>|\..*", "", declaration.partition("(")[0]))[-1]
