"""Taking a point away from a page: a file in each format, and the command that measures it again."""

import io
import re
import shlex
import zipfile
from dataclasses import dataclass, replace
from pathlib import PurePath

from pydantic import Field

from flagopt.api.result import Result, to_export
from flagopt.formats.document import View
from flagopt.formats.exports.registry import export_format, format_names
from flagopt.model.errors import FlagoptError, InputError
from flagopt.model.report import Report
from flagopt.model.study import Study
from flagopt.model.trial import Trial
from flagopt.web.wording import Wording
from flagopt.workload.workload import bundled_names, read_manifest


@dataclass(frozen=True)
class ExportFile:
    name: str
    media_type: str
    content: bytes


class Download(View):
    format: str
    file: str | None = None
    refusal: str | None = Field(default=None, description="Why this format cannot hold the point.")


class Reproduction(View):
    arguments: str = Field(description="What follows 'flagopt replay UID'.")
    note: str


def is_withheld(report: Report, trial: Trial) -> bool:
    """A page builds nothing. A study from before there were guards still offers the points that it ran."""
    study = report.study
    is_unchecked = (study.goal.checks and not trial.checked) or (study.guard_records and not trial.guarded)
    return bool(is_unchecked and study.fingerprint and not study.context.imported)


def require_checked(report: Report, trial: Trial) -> None:
    if is_withheld(report, trial):
        command = shlex.join(["flagopt", "export", report.study.name, "--pick", trial.uid])
        raise InputError(f"this trial is unchecked, so it is exported only by a command that checks it: {command}")


def export_file(report: Report, trial: Trial, format: str) -> ExportFile:
    """A zip, if the export needs a profile or a launcher beside it."""
    chosen = export_format(format)
    if not trial.ok:
        raise InputError(f"the trial {trial.uid[:8]} failed ({trial.status})", "Choose a point that passed.")
    require_checked(report, trial)
    result, stem = Result(replace(report, study=_with_compiler_on_path(report.study), points=(trial,))), trial.uid[:8]
    name = f"flags-{stem}{chosen.suffix}"
    files = chosen.files(to_export(result, format, trial.uid), name)
    if len(files) == 1:
        return ExportFile(name, chosen.media_type, files[name])
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return ExportFile(f"flags-{stem}-{format.lower()}.zip", "application/zip", packed.getvalue())


def _with_compiler_on_path(study: Study) -> Study:
    """A download is for another machine, where only a compiler that is installed for all users has the same path."""
    context = study.context
    drivers = {
        language: words if words[0].startswith(("/usr/", "/opt/")) else (PurePath(words[0]).name, *words[1:])
        for language, words in context.built_with.drivers.items()
    }
    return replace(study, context=replace(context, built_with=replace(context.built_with, drivers=drivers)))


def export_files(report: Report, trial: Trial, wording: Wording) -> dict[str, ExportFile | str]:
    """By format: the file, or why that format cannot hold the point."""

    def attempt(format: str) -> ExportFile | str:
        try:
            return export_file(report, trial, format)
        except FlagoptError as error:
            return wording.error(error.problem)

    formats = {name: export_format(name) for name in format_names() if trial.ok}
    return {name: attempt(name) for name, each in formats.items() if each.suffix and not each.reads_project}


def reproduction(study: Study, db: str) -> Reproduction:
    """What follows `flagopt replay UID`, and what to know before running it."""
    context, words, notes = study.context, ["--study", study.name], []
    if context.imported:
        words += [*_sources_of_an_import(study), "--drop-unknown"]
        notes += ["Run it in the folder that has the program's flagopt.toml."] if "." in words[2:] else []
        notes.append(
            f"This point was built by {context.compiler} {context.compiler_version}, which you can name with --cc. "
            "Flags that another compiler lacks are named and left out."
        )
    return Reproduction(arguments=shlex.join([*words, "--db", db]), note=" ".join(notes))


def _sources_of_an_import(study: Study) -> list[str]:
    if study.settings.workload in bundled_names():
        return []
    # Collective Knowledge calls susan cbench-automotive-susan.
    name = next((word for word in re.split(r"\W+", study.context.workload) if word in bundled_names()), None)
    if name is None or study.settings.workload:
        return ["--workload", "."]
    return ["--workload", name, *(["--run", study.context.run] * (study.context.run in read_manifest(name)[1].runs))]
