"""The CSV export: one row for each point."""

import csv
import io
import shlex
from collections.abc import Iterable, Iterator

from flagopt.formats.exports.base import Format
from flagopt.formats.for_builds.point import Point
from flagopt.model.report import Report, Swept


def render(report: Report) -> str:
    objectives = report.study.goal.objectives
    metrics = dict.fromkeys([*(m.name for m in objectives), *(name for t in report.points for name in t.values)])
    noisy = dict.fromkeys(name for trial in report.points for name in trial.estimates)
    bounds = [f"{name}-{end}" for name in noisy for end in ("low", "high")]
    marked = ["unconfirmed"] if any(map(report.unconfirmed, report.points)) else []
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(
        [
            "uid",
            "number",
            "origin",
            "status",
            *map(_as_text, (*metrics, *bounds, *marked)),
            "time-unit",
            "caveats",
            "extras",
            "flags",
        ]
    )
    for trial in report.points:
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
        writer.writerow([trial.uid, trial.number, trial.origin, trial.status, *values, *described])
    return text.getvalue()


def sweep_lines(points: Iterable[Swept]) -> Iterator[str]:
    for index, point in enumerate(points):
        metrics, trial, text = point.goal.objectives, point.trial, io.StringIO()
        writer = csv.writer(text, lineterminator="\n")
        if not index:
            writer.writerow([point.name, "status", *(metric.label for metric in metrics), "flags"])
        figures = (trial.values.get(metric.name, "") for metric in metrics)
        writer.writerow([point.value, trial.status, *figures, _as_text(shlex.join(trial.flags))])
        yield text.getvalue()


def _as_text(cell: str) -> str:
    """A spreadsheet reads `-O2 ...` as a formula. A space in front prevents that, and a shell ignores it."""
    return f" {cell}" if cell.startswith(("=", "+", "-", "@")) else cell


FORMAT = Format(render, ".csv", "text/csv", for_a_build=False)
