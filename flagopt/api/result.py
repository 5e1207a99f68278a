"""Stored studies: loading one, importing one, and what it found."""

import os
import re
import shlex
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from flagopt.analysis.gains import pick as pick_point
from flagopt.analysis.reports import stored_report, with_confirmation
from flagopt.formats.ck_import import read_experiments
from flagopt.formats.exports.base import profile_files
from flagopt.formats.exports.registry import export_format
from flagopt.formats.json_import import read_export
from flagopt.formats.output import Output
from flagopt.formats.table import dataframe
from flagopt.host.files import scratch_folder
from flagopt.model.errors import FlagoptError, InputError
from flagopt.model.events import Notify, ignore
from flagopt.model.report import Gain, Report
from flagopt.model.study import checked_name
from flagopt.model.trial import DERIVED, Trial
from flagopt.space.imported_flags import require_harmless
from flagopt.store.database import Database
from flagopt.store.records import StudyRecords
from flagopt.store.store import open_store

if TYPE_CHECKING:
    import pandas

    from flagopt.analysis.importance import Importance

Location = str | os.PathLike[str] | None


@dataclass(frozen=True)
class Result:
    """What a study found. `tune`, `resume`, `load` and `measure_flags` return one."""

    report: Report
    db: str | None = None
    """Where the study is stored, or `None` for the result of `measure_flags`."""

    def __repr__(self) -> str:
        """A notebook shows it, and the settings and `db` may hold secrets."""
        return f"<Result of the study {self.name!r}, with {len(self.front)} points on its front>"

    @property
    def name(self) -> str:
        return self.report.study.name

    @property
    def front(self) -> tuple[Trial, ...]:
        """The Pareto front, in order of the first objective. For `measure_flags`, the flag sets as they were given."""
        return self.report.points

    @property
    def baselines(self) -> tuple[Trial, ...]:
        return self.report.baselines

    @property
    def gains(self) -> Mapping[str, Gain]:
        """For each objective, the best point against the best baseline."""
        return self.report.gains

    def trials(self) -> tuple[Trial, ...]:
        """All that was measured besides the baselines, in order: candidates, short forms, and other derived points."""
        if self.db is None:
            return self.front
        with open_store(self.db) as store:
            records = store.get(self.name)
            return tuple(records.as_confirmed(records.beyond_baselines()))

    def candidates(self) -> tuple[Trial, ...]:
        """The trials that the search proposed, and that count against its budget."""
        return tuple(trial for trial in self.trials() if trial.origin not in DERIVED)

    def dataframe(self) -> "pandas.DataFrame":
        """A row for each baseline and trial, and a column for each figure and for each option that varied."""
        return dataframe(self.report, (*self.baselines, *self.trials()))

    def pick(self, choice: str = "balanced") -> Trial:
        """`fastest`, `smallest`, `balanced`, an objective's name, or the UID of a point."""
        for remedy in self.report.study.context.remedies:
            if len(choice) >= 8 and remedy.point.uid.startswith(choice):
                return remedy.point
        if self.db and re.fullmatch("[0-9a-f]{8,16}", choice) and not any(t.uid.startswith(choice) for t in self.front):
            with open_store(self.db) as store:
                records, trial = store.point(choice, self.name)
                if not trial.ok:
                    problem = f"the point {trial.uid} must not be used ({trial.status}): {trial.diagnostic}"
                    raise InputError(problem, "Pick another. 'flagopt show' lists those that are offered.")
                return with_confirmation(trial, records.confirmed_figures())
        return pick_point([trial for trial in self.front if trial.ok], self.report.study.goal, choice)

    def export(self, format: str = "json", *, pick: str | None = None, all: bool = False) -> str:
        """The text that `flagopt export` prints."""
        for_use = not all and (pick or export_format(format).for_a_build)
        result = self.checked(pick) if for_use else self
        return "".join(exported(with_form(result) if export_format(format).one_point else result, format, pick, all))

    def checked(self, pick: str | None = None, *, notify: Notify = ignore) -> "Result":
        """The study once its front and `pick` have been run and held to every guard. Points that fail are gone."""
        study, trial = self.report.study, self.pick(pick or "balanced")
        is_due = not all(each.is_checked(study.goal) for each in (trial, *self.front))
        if not (is_due and self.db and study.fingerprint) or study.context.imported:
            return self
        from flagopt.workflows.guarding import guard_stored

        with open_store(self.db) as store:
            guard_stored(store, self.name, trial, notify)
        return load(self.name, db=self.db)

    def export_optuna(self, path: str | os.PathLike[str], *, force: bool = False) -> None:
        """Write every trial to a new Optuna storage in SQLite."""
        from flagopt.formats.optuna_storage import write_storage

        output = output_file(Path(path), force, self.db)
        important = {each.flag for ranking in self.important_options().values() for each in ranking}
        with scratch_folder() as folder:
            write_storage(self.report, (*self.baselines, *self.trials()), important, folder / "study.db")
            output.write((folder / "study.db").read_bytes())

    def important_options(self) -> dict[str, list["Importance"]]:
        """For each objective, the options that mattered, the greatest effect first."""
        from flagopt.analysis.importance import MOST_TRIALS, ranked_options

        trials = self.front
        if self.db:
            with open_store(self.db) as store:
                trials = store.get(self.name).latest(MOST_TRIALS - len(self.baselines))
        return {m.name: ranked_options((*self.baselines, *trials), m) for m in self.report.study.goal.objectives}

    def export_files(self, pick: str | None = None) -> dict[str, bytes]:
        """What must lie beside a point's export for a build: its profile, if it uses one."""
        return profile_files(self.pick(pick or "balanced"))

    def verify(self, format: str = "make", *, pick: str | None = None, notify: Notify = ignore) -> str:
        """Apply a point's export to a clean copy. Raises `FlagoptError` unless that gives the measured binary."""
        from flagopt.workflows.reopening import reopened
        from flagopt.workflows.verify.stored_form import store_form
        from flagopt.workflows.verify.verifier import Verifier

        report = replace(self.report, points=(self.pick(pick or "balanced"),))
        with (
            open_store(self.db) as store,
            reopened(store, report.study, None, notify, strict=False, runs=False) as opened,
        ):
            verified = Verifier(opened.harness.builder, report, format.lower(), opened.changes, notify).verify()
            if verified.form:
                # What this result exports from now on must be what was verified.
                object.__setattr__(self, "report", self.report.with_form(verified.form))
                if self.db:
                    store_form(store, self.name, verified.form)
        return verified.said


def with_form(result: Result, notify: Notify = ignore) -> Result:
    """A study that was interrupted, or that an earlier release made, finds the form of its exports now."""
    study = result.report.study
    context = study.context
    if context.export_form or context.imported or not (context.built_with.system and result.db and study.fingerprint):
        return result
    from flagopt.workflows.reopening import reopened
    from flagopt.workflows.verify.stored_form import find_form, store_form

    with (
        suppress(FlagoptError),
        open_store(result.db) as store,
        reopened(store, study, None, notify, runs=False) as opened,
    ):
        if form := find_form(result.report, opened.harness):
            store_form(store, study.name, form)
            return replace(result, report=result.report.with_form(form))
    return result


def exported(result: Result, format: str, pick: str | None = None, all: bool = False) -> Iterator[str]:
    """As `Result.export`, but in pieces, and nothing is built: a point that is unchecked stays so."""
    chosen, report = export_format(format), to_export(result, format, pick, all)

    def from_the_store(render: Callable[[Report, StudyRecords], Iterator[str]]) -> Iterator[str]:
        with open_store(result.db) as store, store.database.frozen():
            yield from render(report, store.get(result.name))

    return (
        from_the_store(chosen.render_all) if all and chosen.render_all and result.db else iter([chosen.render(report)])
    )


def to_export(result: Result, format: str, pick: str | None = None, all: bool = False) -> Report:
    """With the points that are asked for, if the format may have them."""
    chosen = export_format(format)
    if all and (pick or chosen.one_point):
        raise InputError(
            f"--all gives every point, but {'--pick' if pick else f'the {format.lower()} format'} takes one",
            "Leave out --all.",
        )
    points = (result.pick(pick or "balanced"),) if pick or chosen.one_point else result.front
    if all and not (chosen.render_all and result.db):
        points = (*result.baselines, *result.trials())
    if chosen.for_a_build and not chosen.reads_project and any(map(result.report.remedy, points)):
        raise InputError("this point needs a change to the source, which only a patch holds", "Use --format patch.")
    if result.report.study.context.imported and chosen.for_a_build:
        for trial in points:
            require_harmless(trial.candidate, trial.variables)
    return replace(result.report, points=points)


def load(study: str | None = None, *, db: Location = None) -> Result:
    """A stored study as it stands, or with no name the latest."""
    with open_store(db) as store:
        return Result(stored_report(store.get(study)), store.database.location)


def first_trials(result: Result, count: int) -> list[Trial]:
    with open_store(result.db) as store:
        return list(islice(store.get(result.name).beyond_baselines(), count))


def output_file(path: Path, force: bool, db: Location) -> Output:
    return Output(path, force, Database(db).files, lambda text: _are_flags_of_trials(text, db))


def _are_flags_of_trials(text: bytes, db: Location) -> bool:
    """The format `flags` has no header. It is ours if each line is what some stored trial would be exported as."""
    lines = set(os.fsdecode(text).replace("\r\n", "\n").splitlines(keepends=True))
    with open_store(db) as store:
        for records in (store.get(each.study.name) for each in store.summaries()):
            report = stored_report(records)
            for trial in records.every():
                if any(all(flag in line for flag in trial.flags if shlex.quote(flag) == flag) for line in lines):
                    with suppress(InputError):
                        lines.discard(export_format("flags").render(replace(report, points=(trial,))))
    return not lines


def import_studies(path: str | os.PathLike[str], *, study: str | None = None, db: Location = None) -> list[Result]:
    """From Collective Knowledge experiments, in a folder or an archive, or from flagopt's JSON export."""
    source = Path(path)
    if not (source.is_dir() or source.is_file()):
        raise InputError(f"there is no file or folder {source}", "Check the path.")
    snapshots = [read_export(source)] if _is_json(source) else read_experiments(source)
    if study is not None and len(snapshots) > 1:
        raise InputError(f"{source} holds {len(snapshots)} experiments, and --study names one", "Leave it out.")
    names = [checked_name(each.study.name if study is None else study) for each in snapshots]
    if len(set(names)) < len(names):
        raise InputError(f"{source} holds two experiments with one name", "Import them one at a time.")
    with open_store(db) as store:
        store.add_snapshots(
            [replace(each, study=replace(each.study, name=n)) for each, n in zip(snapshots, names, strict=True)]
        )
    return [load(name, db=db) for name in names]


def _is_json(path: Path) -> bool:
    if path.is_dir():
        return False
    with path.open("rb") as file:
        return path.suffix.lower() == ".json" or file.read(64).lstrip(b"\xef\xbb\xbf \r\n").startswith(b"{")
