"""Finding the form of a study's exports at its end, and keeping it, so that pages need build nothing."""

from collections import Counter
from contextlib import suppress
from dataclasses import replace

from flagopt.harness.built_with import build_systems
from flagopt.harness.harness import Harness
from flagopt.model.errors import FlagoptError
from flagopt.model.events import Notice, Stage, Step
from flagopt.model.export_form import ExportForm
from flagopt.model.flags import Role, uses_lto
from flagopt.model.report import Report
from flagopt.model.trial import Trial
from flagopt.project.project import Project
from flagopt.store.store import Store
from flagopt.workflows.verify.attempts import Attempts


def find_form(report: Report, harness: Harness) -> ExportForm | None:
    """With the one point of the front that asks most of a form."""
    project, known = harness.builder.first, report.study.context.export_form
    if not (report.points and isinstance(project, Project)):
        return known
    levels = Counter(Role.LEVEL.among(unit.flags)[-1:] for unit in harness.builder.units)

    def demands(trial: Trial) -> tuple[int, ...]:
        has_other_level = Role.LEVEL.among(trial.flags)[-1:] != levels.most_common(1)[0][0]
        has_link_flags = trial.flags != trial.candidate.compile_flags
        is_typical = bool(trial.flags) and not trial.profile
        return is_typical, has_other_level, bool(trial.files), uses_lto(trial.flags), has_link_flags

    trial = max(report.points, key=demands)
    attempts = Attempts(harness.builder, project, replace(report, points=(trial,)), build_systems(project)[0], True)
    if not attempts.is_the_studys or (known and trial.uid in known.verified):
        return known
    harness.notify(Stage("finding the plainest form of export", Step.EXAMINE))
    try:
        return attempts.found(attempts.first_exact())
    except FlagoptError as error:
        harness.notify(Notice(f"Exports are unverified, because {error.problem}"))
        return known


def store_form(store: Store, name: str, form: ExportForm) -> None:
    """A study that is running or read-only keeps the form that it has."""
    with suppress(FlagoptError):
        store.database.require_writable()
        with store.lock(name):
            records = store.get(name)
            records.save(context=replace(records.study.context, export_form=form))
