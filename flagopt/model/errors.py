"""Errors that users are meant to read: what happened, where, and what to do."""

from collections.abc import Iterable
from difflib import get_close_matches

from flagopt.model.redaction import without_passwords


class FlagoptError(Exception):
    """A failure with a known cause."""

    exit_status = 1
    problem: str
    fix: str

    def __init__(self, problem: str, fix: str = "") -> None:
        self.problem, self.fix = without_passwords(problem), without_passwords(fix)
        super().__init__(self.problem, self.fix)

    def __str__(self) -> str:
        return f"{self.problem}\n{self.fix}".rstrip()


class InputError(FlagoptError):
    """The request cannot work as it was given. Nothing was changed."""

    exit_status = 2


class BadTargetName(InputError):
    """What `--target` says names no target at all, as against one that does not work."""


class TargetDown(FlagoptError):
    """A target failed in a way that may pass, such as a dropped link. The work is tried again."""


def unknown(kind: str, name: str, known: Iterable[str], where: str = "") -> InputError:
    """The error for a name that is not among `known`, with the likeliest correction."""
    names = sorted(set(known))
    close = get_close_matches(name.lower(), names, n=1) or get_close_matches(name, names, n=1)
    if close:
        fix = f"Did you mean '{close[0]}'?"
    elif names:
        fix = f"Choose from: {', '.join(names[:24])}{', ...' if len(names) > 24 else ''}"
    else:
        fix = "There are none yet."
    return InputError(f"unknown {kind} '{name}'{f' {where}' if where else ''}", fix)
