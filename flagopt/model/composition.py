"""The terms in which a point is put together from the flags that suit each file."""

from typing import NamedTuple

from flagopt.model.candidate import BuildSetting, Candidate, Flag, Flags
from flagopt.model.goal import TIMED, Goal, Metric
from flagopt.model.kept import LEVEL_FLAG, NO_LTO

FileFlags = tuple[Flag, ...]
"""A level, and then flags that one file can have alone."""
_LTO = ("-flto", "--param=lto-", "-fwhole-program", NO_LTO)
_WHOLE_PROGRAM: Flags = (*_LTO, "-mcpu", "-march", "-mfpu", "-fno-pie", "-ffunction-sections", "-fdata-sections")
_WHOLE_PROGRAM += ("-ftree-parallelize-loops", "-fprofile-use", "--specs", "-fuse-ld")


class Cost(NamedTuple):
    """One file's part of a build."""

    time: float
    """In the unit of the study's timed metric, or 0 if it has none."""
    size: int


def timed_metric(goal: Goal) -> Metric | None:
    return next((metric for metric in goal.metrics if metric.name in TIMED), None)


def suits_one_file(setting: object) -> bool:
    return isinstance(setting, Flag) and not setting.text.startswith(_WHOLE_PROGRAM)


def is_for_lto(setting: BuildSetting) -> bool:
    return setting.text.startswith(_LTO)


def flags_for(candidate: Candidate, source: str | None) -> FileFlags:
    """Those that `source` gets, or that a file without any of its own does. Empty if there is no level among them."""
    flags = (each for each in candidate.build_settings if isinstance(each, Flag) and suits_one_file(each))
    given = list(dict.fromkeys(Flag(each.words) for each in flags if each.source in (None, source)))
    levels = [each for each in given if LEVEL_FLAG.fullmatch(each.text)]
    return (levels[-1], *(each for each in given if each not in levels)) if levels else ()
