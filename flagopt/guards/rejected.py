"""A build that cannot be used, and why."""

from dataclasses import dataclass

from flagopt.compiler.built import Built
from flagopt.guards.undefined import undefined_breaches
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


def breaches_in(result: Built | Failure) -> tuple[Breach, ...]:
    """What a build does wrong, of the things that its flags can be blamed for."""
    if isinstance(result, Rejected):
        return result.breaches
    return undefined_breaches(result.diagnostic) if isinstance(result, Failure) else ()
