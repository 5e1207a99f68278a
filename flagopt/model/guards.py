"""What guards say: of a candidate that they refuse, and of a study."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

INSTRUCTION_SET = "instruction-set"
"""The guard whose `state` has the `cpu` that was named, and the features that each flag in `raising` adds."""


class Breach(NamedTuple):
    """One reason why a build must not ship."""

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
    """One that may cure it if the source gives it to `symbols`, such as `used`."""
    guard: str = ""
    """The name of the guard that found it."""
    of_the_flags: bool = False
    """Whether the flags alone are at fault, so that other flags which give the same code may be sound."""

    def __str__(self) -> str:
        return f"the build {self.harm}. {self.remedy}".strip()


@dataclass(frozen=True)
class GuardRecord:
    """What a study keeps of one guard."""

    coverage: str = ""
    """A sentence on how much a point that passes was held to, or on why this guard could check nothing."""
    findings: tuple[str, ...] = ()
    """Sentences about the project's own source. They refuse no candidate."""
    state: Mapping[str, Any] = field(default_factory=dict)
    """JSON that lets the guard judge alike when the study is opened again."""
