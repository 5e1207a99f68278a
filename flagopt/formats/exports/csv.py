"""The CSV export: one row for each point."""

import csv
import io
import shlex
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import TYPE_CHECKING

from flagopt.formats.exports.base import Format
from flagopt.formats.for_builds.point import Point
from flagopt.model.report import Report, Swept
from flagopt.model.trial import Trial

if TYPE_CHECKING:
    from flagopt.store.records import StudyRecords


def render(report: Report) -> str:
    return "".join(_lines(report, lambda: report.points))


def render_all(report: Report, records: "StudyRecords") -> Iterator[str]:
    return _lines(report, lambda: chain(report.baselines, records.as_confirmed(records.beyond_baselines())))


def _lines(report: Report, trials: Callable[[], Iterable[Trial]]) -> Iterator[str]:
    """`trials` are gone through twice: for the columns, and for the rows."""
    metrics, noisy = dict.fromkeys(metric.name for metric in report.study.goal.objectives), dict[str, None]()
    marked: list[str] = []
    for trial in trials():
        metrics |= dict.fromkeys(trial.values)
        noisy |= dict.fromkeys(trial.estimates)
        marked = ["unconfirmed"] if report.unconfirmed(trial) else marked
    named = map(_as_text, (*metrics, *(f"{name}-{end}" for name in noisy for end in ("low", "high")), *marked))
    yield _line("uid", "number", "origin", "status", *named, "time-unit", "caveats", "extras", "flags")
    for trial in trials():
        values = [trial.values.get(name, "") for name in metrics]
        values += [end for name in noisy for end in trial.intervals.get(name, ("", ""))]
        values += [_as_text(" ".join(report.unconfirmed(trial)))] if marked else []
        unit = report.study.context.time_unit if "time" in trial.values else ""
        caveats = [*report.caveats(trial), *([] if report.study.goal.checks else ["not-run"])]
        described = (
            unit,
            " ".join(caveats),
            _as_text("; ".join(Point(report, trial).extras)),
            _as_text(shlex.join(trial.flags)),
        )
        yield _line(trial.uid, trial.number, trial.origin, trial.status, *values, *described)


def sweep_lines(points: Iterable[Swept]) -> Iterator[str]:
    for index, point in enumerate(points):
        metrics, trial = point.goal.objectives, point.trial
        if not index:
            yield _line(point.name, "status", *(metric.label for metric in metrics), "flags")
        figures = (trial.values.get(metric.name, "") for metric in metrics)
        yield _line(point.value, trial.status, *figures, _as_text(shlex.join(trial.flags)))


def _line(*cells: object) -> str:
    csv.writer(text := io.StringIO(), lineterminator="\n").writerow(cells)
    return text.getvalue()


def _as_text(cell: str) -> str:
    """A spreadsheet reads `-O2 ...` as a formula. A space in front prevents that, and a shell ignores it."""
    return f" {cell}" if cell.startswith(("=", "+", "-", "@")) else cell


FORMAT = Format(render, ".csv", "text/csv", for_a_build=False, render_all=render_all)
