"""The comment that an export begins with."""

import shlex
from collections.abc import Iterator

from flagopt.formats.exports.base import comment, profile_folder
from flagopt.formats.for_builds.point import Point
from flagopt.model.instruction_set import raising_lines
from flagopt.model.redaction import Redactor
from flagopt.model.report import Report
from flagopt.model.trial import Trial
from flagopt.model.units import format_quantity


def header(point: Point, *usage: str) -> str:
    study, trial = point.report.study, point.trial
    measured = [metric for metric in study.goal.objectives if metric.name in trial.values]
    redacted = Redactor.of(study.settings.workload).text
    lines = [
        f"flagopt study {study.name}, point {trial.uid}",
        f"{point.compiler} on {point.context.target}",
        "; ".join(f"{m.label} {format_quantity(trial.values[m.name], m.unit)}" for m in measured),
        *map(redacted, point.report.warnings(trial)),
        *point.report.trust_lines(trial),
        f"Flags: {shlex.join(trial.flags) or 'none beyond those of the project'}",
        *(f"  {redacted(extra)}" for extra in point.extras),
        *(f"Relies on --allow {caveat}." for caveat in point.report.caveats(trial)),
        *left_to_the_user(point.report, trial),
        redacted(point.report.held_to(trial)),
        *usage,
    ]
    return comment(lines)


def left_to_the_user(report: Report, trial: Trial) -> Iterator[str]:
    """What the point needs that no build can see to."""
    yield from raising_lines(report.study, trial)
    for name, value in trial.variables.items():
        yield f"Run the program with {name}={shlex.quote(value)}"
    if report.study.context.imported and any(own := Point(report, trial).manifest_flags):
        yield f"The study was imported, so its manifest's flags are left for you to add: {shlex.join(sum(own, ()))}"
    if trial.profile:
        yield f"Needs GCC 11 or later, and the folder {profile_folder(trial)} beside the export."
