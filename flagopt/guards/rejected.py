"""A build that cannot be used, and why."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from flagopt.compiler.built import Built
from flagopt.guards.base import NO_LIBRARY_CALLS
from flagopt.model.guards import Breach
from flagopt.model.trial import Failure


@dataclass(frozen=True)
class Rejected(Failure):
    """A build that breaks a guard, or overflows a region."""

    built: Built
    breaches: tuple[Breach, ...] = ()


def image_of(result: Built | Failure) -> Built | None:
    """What was built, whether or not it can be used."""
    return result.built if isinstance(result, Rejected) else None if isinstance(result, Failure) else result


def unshipped(result: Built | Failure) -> Built | Failure:
    """For a build that is only profiled or examined. A Linux program runs here whatever the guards say of it."""
    built = image_of(result)
    return built if built and not any(part.firmware for part in built.parts or (built,)) else result


def breaches_in(result: Built | Failure) -> tuple[Breach, ...]:
    """What a build does wrong, of the things that its flags can be blamed for."""
    if isinstance(result, Rejected):
        return result.breaches
    return tuple(_undefined(result.diagnostic)) if isinstance(result, Failure) else ()


def _undefined(diagnostic: str) -> Iterator[Breach]:
    """A link may fail only with a candidate's flags: LTO drops what only assembly or the C library refers to."""
    for name in dict.fromkeys(re.findall(r"undefined reference to `([^\n']+)'", diagnostic)):
        breach = Breach(f"leaves {name} undefined", "Mark it used.", symbols=(name,), attribute="used", guard="link")
        is_emitted = name.startswith(("mem", "str", "__aeabi_mem"))
        yield (
            breach._replace(remedy="Define it, and mark it used.", cures=(NO_LIBRARY_CALLS,)) if is_emitted else breach
        )
