"""The terms in which a point is put together from the flags that suit each file."""

from typing import NamedTuple

from flagopt.model.candidate import BuildSetting, Candidate, Flag
from flagopt.model.flags import Role
from flagopt.model.goal import TIMED, Goal, Metric

FileFlags = tuple[Flag, ...]
"""A level, and then flags that one file can have alone."""


class Cost(NamedTuple):
    """One file's part of a build."""

    time: float
    """In the unit of the study's timed metric, or 0 if it has none."""
    size: int


def timed_metric(goal: Goal) -> Metric | None:
    return next((metric for metric in goal.metrics if metric.name in TIMED), None)


def suits_one_file(setting: object) -> bool:
    return isinstance(setting, Flag) and not Role.WHOLE_PROGRAM.matches(setting.text)


def is_for_lto(setting: BuildSetting) -> bool:
    return Role.LTO.matches(setting.text)


def flags_for(candidate: Candidate, source: str | None) -> FileFlags:
    """Those that `source` gets, or that a file without any of its own does. Empty if there is no level among them."""
    flags = (each for each in candidate.build_settings if isinstance(each, Flag) and suits_one_file(each))
    given = list(dict.fromkeys(Flag(each.words) for each in flags if each.source in (None, source)))
    levels = [each for each in given if Role.LEVEL.matches(each.text)]
    return (levels[-1], *(each for each in given if each not in levels)) if levels else ()
