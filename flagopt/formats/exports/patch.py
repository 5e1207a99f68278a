"""One point as a diff for `git apply`: its export, and the lines that include it in the project's own build files."""

import difflib
import io
import os
import shlex
from collections.abc import Iterator
from pathlib import Path

from flagopt.formats.exports.base import Format, comment
from flagopt.formats.exports.registry import export_format
from flagopt.formats.for_builds.forms import form_for
from flagopt.formats.for_builds.header import remarks, title
from flagopt.formats.for_builds.point import Point
from flagopt.formats.for_builds.wiring import merged_files
from flagopt.model.errors import InputError
from flagopt.model.export_form import ExportForm
from flagopt.model.report import Report
from flagopt.model.trial import Trial
from flagopt.workload.workload import read_manifest


def render(report: Report) -> str:
    point = Point.of(report)
    form = _form(point)
    folder = read_manifest(report.study.settings.workload)[0].parent
    files = merged_files(report, folder) | point.changed_sources(folder)
    diffs = (_diff(folder / name, os.path.relpath(folder / name, folder / form.root), files[name]) for name in files)
    where = "the manifest's folder" if form.root == "." else f"{form.root} from the manifest's folder"
    lines = [title(point), f"Use: git apply THIS_FILE, in {where}.", *_left_to_do(point)]
    return comment(lines) + "".join(diffs)


def _form(point: Point) -> ExportForm:
    if point.context.imported or not point.context.built_with.system:
        raise InputError("flagopt knows no build files of this study's to patch", "Use --format make, cmake or meson.")
    if point.trial.profile:
        raise InputError("a patch cannot hold the point's profile", f"Use --format {point.fitting_format}.")
    if point.form is None:
        raise InputError("flagopt has not yet tried an export in this project's build", "Add --verify.")
    return form_for(point, point.form.system)


def _left_to_do(point: Point) -> Iterator[str]:
    if not (form := _form(point)).build_files:
        export = f"flags{export_format(form.system).suffix}"
        yield f"No build file can include {export}, so use it as its own header says."
    if point.report.remedy(point.trial):
        name = shlex.quote(point.report.study.name)
        yield f"It changes the source, so the study will not resume. Go on with: flagopt tune --warm-start {name}"


def _diff(path: Path, name: str, after: bytes) -> str:
    """Without git's own header, so that its paths count from the folder where it is applied."""
    before = path.read_bytes() if path.is_file() else None
    old, new = (list(map(os.fsdecode, io.BytesIO(text))) for text in (before or b"", after))
    names = "/dev/null" if before is None else f"a/{name}\t", f"b/{name}\t" if after else "/dev/null"
    lines = difflib.unified_diff(old, new, *names)
    return "".join(line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n" for line in lines)


def _remarks(report: Report, trial: Trial) -> Iterator[str]:
    yield from remarks(report, trial)
    yield from _left_to_do(Point(report, trial))


FORMAT = Format(render, ".patch", one_point=True, remarks=_remarks, reads_project=True)
