"""Trying the forms of one point's export on clean copies of a project, the plainest first."""

import os
import re
import textwrap
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from flagopt.compiler.built import BuildRequest, Built
from flagopt.compiler.steps import StepFailed
from flagopt.formats.exports.registry import export_format
from flagopt.formats.for_builds.forms import beyond, form_for
from flagopt.formats.for_builds.point import Point
from flagopt.formats.for_builds.wiring import merged_files, unmerged_files
from flagopt.harness.building import CandidateBuilder
from flagopt.harness.built_with import build_systems
from flagopt.host.files import scratch_folder, write_files
from flagopt.model.errors import FlagoptError, InputError
from flagopt.model.export_form import ExportForm, Method
from flagopt.model.report import Report
from flagopt.model.trial import Failure, Status
from flagopt.project.private_copy import PrivateCopy
from flagopt.project.project import Project
from flagopt.workflows.verify.difference import Comparison, Difference, RecordedCopy
from flagopt.workflows.verify.images import Compared, OtherImages
from flagopt.workflows.verify.likely_forms import LikelyForms
from flagopt.workflows.verify.systems import SYSTEMS, Merging

_OUT_OF_REACH = "the build system has no plain name for some of the artifact's files."


@dataclass(frozen=True)
class Attempt:
    form: ExportForm
    built: Built | Failure
    images: Compared = field(default_factory=Compared)
    recorded: RecordedCopy | None = None


class Attempts:
    def __init__(
        self, builder: CandidateBuilder, project: Project, report: Report, system: str, as_patch: bool = False
    ) -> None:
        """`report` has one point. With `as_patch`, the export is merged as its patch would, and no option names it."""
        self._builder, self._project, self._report, self._as_patch = builder, project, report, as_patch
        self._system, self._point = SYSTEMS[system], Point.of(report)
        self._images = OtherImages(project, self._point.trial.candidate)
        self.is_the_studys = len(builder.builds) == 1 and system == build_systems(project)[0] and not builder.imported
        """Whether a form that is found here is the one for the study to keep."""

    def first_exact(self) -> Attempt:
        """Or the launcher's attempt, whatever came of it."""
        forms, known = self._likely.plain() if self.is_the_studys else [], self._point.form
        forms.sort(key=lambda form: not known or form != replace(known, verified=()))
        reason, last = _OUT_OF_REACH * (self.is_the_studys and self._system.format != "shell"), None
        for form in forms:
            if not (reason := beyond(form, self._point) or ""):
                last = self._tried(form, record=True)
                if self._is_exact(last):
                    return last
        return self._tried(replace(self._likely.launcher, forced_by=self._flaw(last) if last else reason), False)

    def found(self, attempt: Attempt) -> ExportForm:
        """The attempt's form, as the study is to keep it."""
        known, form = self._point.form, attempt.form
        if not self._is_exact(attempt):
            return form
        if known and known.method is not Method.LAUNCHER and beyond(known, self._point):
            form = known  # Only this point needs the launcher.
        earlier = known.verified if known and replace(known, verified=()) == replace(form, verified=()) else ()
        return replace(form, verified=tuple(dict.fromkeys((*earlier, self._point.trial.uid))))

    def difference(self, form: ExportForm) -> Difference | None:
        """Builds once more, to record the commands."""
        return self._difference(self._tried(form, record=True))

    @cached_property
    def _likely(self) -> LikelyForms:
        return LikelyForms(self._project, self._system.format, self._images)

    def _is_exact(self, attempt: Attempt) -> bool:
        return self._gives_the_binary(attempt) and not attempt.images.changed

    def _gives_the_binary(self, attempt: Attempt) -> bool:
        trial, built = self._point.trial, attempt.built
        return isinstance(built, Built) and built.with_variables(trial.variables).binary.hash == trial.binary

    def _flaw(self, attempt: Attempt) -> str:
        """Why a plain form did not serve, in one line."""
        if isinstance(attempt.built, Failure):
            lines = attempt.built.diagnostic.splitlines()
            said = next((line for line in lines if re.search(r"(?i)error|undefined|\*\*\*", line)), "".join(lines[:1]))
            return f"the build fails if the flags are added to its own: {textwrap.shorten(said, 160)}"
        if self._gives_the_binary(attempt):
            return f"the flags would otherwise reach {attempt.images.changed[0]} too."
        found = self._difference(attempt)
        text = " ".join(found.text.split()) if found else "the build gives another binary."
        return f"without one, {text[0].lower()}{text[1:]}"

    def _difference(self, attempt: Attempt) -> Difference | None:
        project, candidate = self._project, self._point.trial.candidate
        if not attempt.recorded:
            return None
        own = RecordedCopy(project.copy, project.invocations)
        return Comparison(candidate, own, project.parts(), attempt.recorded, self._builder.timeout).first_difference()

    def _tried(self, form: ExportForm, record: bool) -> Attempt:
        project = self._project
        try:
            with self._applied(form, record) as copy:
                recorded = RecordedCopy(copy, copy.record(project.steps(copy))) if record else None
                if not record:
                    copy.build(project.steps(copy))
        except StepFailed as stop:
            return Attempt(form, stop.failure)
        if not copy.made(project.own.artifact).is_file():
            return Attempt(form, Failure(Status.COMPILE_ERROR, f"the build did not make {project.own.artifact}"))
        built = project.built_in(copy, BuildRequest(self._point.trial.candidate, self._builder.timeout))
        return Attempt(form, built, self._images.compared_with(copy), recorded)

    @contextmanager
    def _applied(self, form: ExportForm, record: bool) -> Iterator[PrivateCopy]:
        project, format, report = self._project, export_format(form.system), self._report.with_form(form)
        tools = Merging(**vars(replace(project.tools, wrapped=record, with_exports=True)))
        is_included = self._as_patch or self._system.is_included
        is_merged = is_included and bool(form_for(Point.of(report), form.system).build_files)
        if is_merged:
            files = merged_files(report, project.recipe.folder)
        else:  # An export that the project has merged before must not add its flags too.
            files = unmerged_files(form, project.recipe.folder)
        files |= self._point.changed_sources(project.recipe.folder)
        inside = project.copy.cwd.relative_to(project.copy.folder)
        placed = tuple((Path(os.path.normpath(inside / each)), content) for each, content in files.items())
        tools = replace(tools, files=placed)
        with scratch_folder() as folder:
            write_files(folder, format.files(report, export := f"flags{format.suffix}"))
            is_named = not is_merged or self._system.is_included
            yield self._configured(self._system.applying(tools, folder / export) if is_named else tools, form)

    def _configured(self, tools: Merging, form: ExportForm) -> PrivateCopy:
        """Without the manifest's flags, which the user's own build gets from the export alone."""
        keeps_them = self._builder.imported or not (tools.cflags or tools.ldflags)
        try:
            return self._project.new_copy(tools if keeps_them else replace(tools, cflags=(), ldflags=()))
        except InputError as error:
            if keeps_them or form.method is not Method.LAUNCHER:
                raise StepFailed(Failure(Status.COMPILE_ERROR, error.problem)) from None
            raise FlagoptError(
                f"with the export, {error.problem}",
                "An export adds the manifest's cflags and ldflags to the build, but not to its configure step. "
                "Move those that it needs into the configure command, and tune again.",
            ) from None
