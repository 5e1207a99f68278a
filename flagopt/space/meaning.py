"""Which of a project's own flags are there for their meaning, and so must never be overridden."""

from collections.abc import Iterable

from flagopt.model.candidate import Candidate, Flags, Variable
from flagopt.model.flags import Role, stem

_ONE_CHOICE = (
    {"-fwrapv", "-ftrapv", "-fstrict-overflow", "-fwrapv-pointer"},
    {"-fpic", "-fPIC", "-fpie", "-fPIE", "-pie", "-static-pie", "-no-pie"},
    {"-marm", "-mthumb"},
)


def pinned_by(flags: Iterable[str]) -> frozenset[str]:
    """The stems of the flags that would undo one of these."""
    stems = {stem(flag) for flag in Role.DELIBERATE.among(flags)}
    stems |= {"-march", "-mcpu", "-mfpu"} if stems & {"-march", "-mcpu"} else set()
    return frozenset(stems.union(*(group for group in _ONE_CHOICE if group & stems)))


def respecting(pinned: frozenset[str], flags: Flags) -> Flags:
    return tuple(flag for flag in flags if stem(flag) not in pinned) if pinned else flags


def respecting_in(pinned: frozenset[str], candidate: Candidate) -> Candidate:
    if not pinned:
        return candidate
    return candidate.with_build_settings(
        each for each in candidate.settings if not isinstance(each, Variable) and stem(each.text) not in pinned
    )
