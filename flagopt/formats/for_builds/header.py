"""The comment that an export begins with."""

import shlex
from collections.abc import Iterator

from flagopt.formats.exports.base import comment, profile_folder
from flagopt.formats.for_builds.point import Point
from flagopt.model.export_form import ExportForm, Method
from flagopt.model.instruction_set import raising_lines
from flagopt.model.redaction import Redactor
from flagopt.model.report import Report
from flagopt.model.trial import Trial
from flagopt.model.units import format_quantity


def header(point: Point, form: ExportForm, *usage: str) -> str:
    report, trial = point.report, point.trial
    redacted = Redactor.of(report.study.settings.workload).text
    # A plain form shows its flags in its own lines.
    flags = [f"Flags: {shlex.join(trial.flags) or 'none beyond those of the project'}"]
    flags += [f"  {redacted(extra)}" for extra in point.extras]
    lines = [
        title(point),
        f"{_figures(point)}, with {point.compiler} on {point.context.target}",
        *map(redacted, report.warnings(trial)),
        *report.trust_lines(trial),
        *(flags if form.method is Method.LAUNCHER else ()),
        *(f"Relies on --allow {caveat}." for caveat in report.caveats(trial)),
        *left_to_the_user(report, trial),
        redacted(report.held_to(trial)),
        *([f"It needs a launcher, because {redacted(form.forced_by)}"] if form.forced_by else []),
        *_doubt(point, form),
        *usage,
    ]
    return comment(lines)


def title(point: Point) -> str:
    """flagopt knows its own files by this first line."""
    return f"flagopt study {point.report.study.name}, point {point.trial.uid}"


def _figures(point: Point) -> str:
    values, baselines = point.trial.values, point.report.baselines
    own = baselines[0].values if baselines and baselines[0].is_own_build else {}
    return "; ".join(
        f"{metric.label} {format_quantity(values[metric.name], metric.unit)}"
        + (f" (was {format_quantity(own[metric.name], metric.unit)})" if metric.name in own else "")
        for metric in point.report.study.goal.objectives
        if metric.name in values
    )


def _doubt(point: Point, form: ExportForm) -> Iterator[str]:
    if not point.context.built_with.system and form.method is not Method.LAUNCHER:
        yield "Unverified: flagopt has not seen your build. If its own flags follow these, use --format shell."
    elif not form.verified and form.system != "shell":
        yield "Unverified: export with --verify to try this in your build."


def remarks(report: Report, trial: Trial) -> Iterator[str]:
    """For whoever exports the point. The file itself is the same before and after --verify."""
    yield from left_to_the_user(report, trial)
    if (form := Point(report, trial).form) and form.verified and trial.uid not in form.verified:
        yield "This form of export was exact for another point. To prove it for this one, add --verify."


def left_to_the_user(report: Report, trial: Trial) -> Iterator[str]:
    """What the point needs that no build can see to."""
    yield from raising_lines(report.study, trial)
    for name, value in trial.variables.items():
        yield f"Run the program with {name}={shlex.quote(value)}"
    if report.study.context.imported and any(own := Point(report, trial).manifest_flags):
        yield f"The study was imported, so its manifest's flags are left for you to add: {shlex.join(sum(own, ()))}"
    if trial.profile:
        yield f"Needs GCC 11 or later, and the folder {profile_folder(trial)} beside the export."
