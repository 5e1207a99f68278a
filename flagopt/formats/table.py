"""A study as one tidy table, which pandas and Optuna's storage are both filled from."""

import re
import shlex
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from flagopt.formats.for_builds.point import Point
from flagopt.host.extras import needs_extra
from flagopt.model.candidate import Flag, Setting, Variable
from flagopt.model.flags import LEVEL, PARAM, stem
from flagopt.model.report import Report
from flagopt.model.trial import Trial

if TYPE_CHECKING:
    import pandas

Value = bool | int | float | str
Column = list[Value | None]
"""An option's value in each trial. `None` where the trial leaves it to the level."""


def varied_options(trials: Sequence[Trial]) -> dict[str, Column]:
    """The values of one option are all switches, all numbers or all text."""
    given = [dict(map(option_of, trial.candidate.settings)) for trial in trials]
    columns = {}
    for name in sorted({name for each in given for name in each}):
        column = [each.get(name) for each in given]
        if len({int if type(each) is float else type(each) for each in column if each is not None}) > 1:
            column = [None if each is None else in_words(each) for each in column]
        if len(set(column)) > 1:
            columns[name] = column
    return columns


@lru_cache(maxsize=8192)
def option_of(setting: Setting) -> tuple[str, Value]:
    """Its name, and the value that this setting gives it."""
    text = str(setting) if isinstance(setting, Variable) else setting.text
    source = f" for {setting.source}" if isinstance(setting, Flag) and setting.source else ""
    if stem(text) == LEVEL:
        return LEVEL + source, text
    if not (match := re.fullmatch(rf"(?s)((?:{PARAM})?[^=]+)=(.*)", text)):
        return stem(text) + source, text == stem(text)
    is_number = re.fullmatch(r"-?(0|[1-9][0-9]{0,14})(\.[0-9]+)?", match[2])
    return match[1] + source, (float if is_number[2] else int)(match[2]) if is_number else match[2]


def in_words(value: Value) -> str:
    return "on" if value is True else "off" if value is False else str(value)


def described(report: Report, trial: Trial) -> dict[str, Any]:
    """All that the table says of a trial, but for its figures, its times and its options."""
    is_measured_here = bool(report.baselines) and report.study.goal.covers(trial.values)
    return {
        "number": trial.number,
        "uid": trial.uid,
        "origin": str(trial.origin),
        "parent": trial.parent,
        "status": str(trial.status),
        "on_front": any(trial.uid == each.uid for each in report.points),
        "confirmed": trial.ok and is_measured_here and not report.unconfirmed(trial),
        "checked": trial.is_checked(report.study.goal),
        "length": trial.length,
        "flags": shlex.join(trial.flags),
        "extras": "; ".join(Point(report, trial).extras),
        "caveats": " ".join(report.caveats(trial)),
    }


def dataframe(report: Report, trials: Sequence[Trial]) -> "pandas.DataFrame":
    with needs_extra("pandas", "a dataframe"):
        import pandas

    def row(trial: Trial) -> dict[str, Any]:
        start, end = trial.span or (None, None)
        figures = dict.fromkeys(metric.name for metric in report.study.goal.objectives) | dict(trial.values)
        return {
            **described(report, trial),
            "datetime_start": datetime.fromtimestamp(start, UTC) if start else None,
            "duration": timedelta(seconds=end - start) if start and end else None,
            **{f"values_{name}": value for name, value in figures.items()},
            **{f"low_{name}": low for name, (low, _) in trial.intervals.items()},
            **{f"high_{name}": high for name, (_, high) in trial.intervals.items()},
        }

    kinds = {"parent": "Int64", "datetime_start": "datetime64[us, UTC]", "duration": "timedelta64[us]"}
    kinds |= {f"values_{metric.name}": "float64" for metric in report.study.goal.objectives}
    table = pandas.DataFrame(list(map(row, trials)), columns=None if trials else list(kinds)).astype(kinds)
    options = {f"params_{name}": pandas.array(column) for name, column in varied_options(trials).items()}
    return pandas.concat([table, pandas.DataFrame(options)], axis="columns")
