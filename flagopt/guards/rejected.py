"""A build that cannot be used, and why."""

from dataclasses import dataclass

from flagopt.compiler.built import Built
from flagopt.guards.base import Breach
from flagopt.guards.undefined import undefined_breaches
from flagopt.model.trial import Failure


@dataclass(frozen=True)
class Rejected(Failure):
    """Firmware that was built, but overflows a region or breaks a guard."""

    built: Built
    breaches: tuple[Breach, ...] = ()


def image_of(result: Built | Failure) -> Built | None:
    """What was built, whether or not it can be used."""
    return result.built if isinstance(result, Rejected) else None if isinstance(result, Failure) else result


def breaches_in(result: Built | Failure) -> tuple[Breach, ...]:
    """What a build of firmware does wrong, of the things that its flags can be blamed for."""
    if isinstance(result, Rejected):
        return result.breaches
    return undefined_breaches(result.diagnostic) if isinstance(result, Failure) else ()
