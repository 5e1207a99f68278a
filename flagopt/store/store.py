"""The studies in one database."""

import os
import re
import shlex
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import asdict, dataclass

import sqlalchemy as sa

from flagopt.model.candidate import Flags
from flagopt.model.errors import InputError, unknown
from flagopt.model.snapshot import Snapshot
from flagopt.model.study import State, Study, checked_name
from flagopt.model.trial import Status, Trial
from flagopt.store.database import Database, Row
from flagopt.store.locks import study_lock
from flagopt.store.records import FinishedTrial, StudyRecords
from flagopt.store.rows import study_from
from flagopt.store.schema import known_failures, studies, submissions, tallies
from flagopt.store.states import submitted_state, with_current_state
from flagopt.store.submissions import Submission, SubmissionState, every_submission, submission_of

_ALL_BUT_THE_SPACE = [column for column in studies.c if column.name != "space"]


@dataclass(frozen=True)
class Summary:
    study: Study
    trials: int
    failures: int
    updated: float


@dataclass(frozen=True)
class KnownFailure:
    program: str
    """A digest of the sources and the compiler."""
    workload: str
    flags: Flags


class Store:
    def __init__(self, database: Database) -> None:
        self.database = database

    def find(self, name: str) -> StudyRecords | None:
        return self._first(name)

    def has(self, name: str) -> bool:
        """Even if it was only submitted to a server, and has no results."""
        return bool(submission_of(self.database, name) or self.find(name))

    def get(self, name: str | None) -> StudyRecords:
        """The study of that name, or else the one that was last worked on."""
        if records := self._first(name or None):
            return records
        if name and (submission := submission_of(self.database, name)):
            state = submitted_state(self.database, submission)
            is_active = state in (State.QUEUED, State.RUNNING)
            again = "" if is_active else f"To begin it again: flagopt resume {shlex.quote(name)}"
            raise InputError(f"the study '{name}' has no results: its state is {state}", submission.error or again)
        if name and (names := [summary.study.name for summary in self.summaries()]):
            raise unknown("study", name, names, f"in {self.database.name}")
        raise InputError(
            f"there is no study {f'{name!r} ' if name else ''}in {self.database.name}",
            "Start one with 'flagopt tune susan', or point --db at the right database.",
        )

    def not_begun(self, name: str | None) -> Submission | None:
        """The request for a study that has no results. With no name, the last to be stopped, if it is the latest."""
        if name:
            return None if self.find(name) else submission_of(self.database, name)
        summaries = self.summaries()
        begun, since = {each.study.name for each in summaries}, max((each.updated for each in summaries), default=0)
        stopped = (each for each in every_submission(self.database) if each.state is SubmissionState.STOPPED)
        later = [each for each in stopped if each.name not in begun and each.queued > since]
        return later[-1] if later else None

    def summaries(self) -> list[Summary]:
        if not self.database.exists():
            return []

        def count(*conditions: sa.ColumnElement[bool]) -> sa.ScalarSelect[int]:
            total = sa.func.coalesce(sa.func.sum(tallies.c.trials), 0)
            return sa.select(total).where(tallies.c.study_id == studies.c.id, *conditions).scalar_subquery()

        counts = count().label("done"), count(tallies.c.status != Status.OK).label("failed")
        submitted = {each.name: each for each in every_submission(self.database)}
        rows = self.database.rows(sa.select(*_ALL_BUT_THE_SPACE, *counts).order_by(studies.c.updated))
        return [Summary(self._study(row, submitted.get(row.name)), row.done, row.failed, row.updated) for row in rows]

    def lock(self, name: str, on_lost: Callable[[], None] = lambda: None) -> AbstractContextManager[None]:
        return study_lock(self.database, name, on_lost)

    def create(self, study: Study, space: str, baselines: Sequence[FinishedTrial]) -> StudyRecords:
        """A study and its baselines are stored together, or not at all."""
        self.database.create()
        with self.database.writing(study.name) as connection:
            records = self._insert(connection, study, space)
            for baseline in baselines:
                records.write_finished(connection, baseline)
        return records

    def add_snapshots(self, snapshots: Sequence[Snapshot]) -> None:
        """All of them, or none."""
        if taken := next((each.study.name for each in snapshots if self.has(each.study.name)), None):
            raise InputError(
                f"there is a study '{taken}' in {self.database.name} already", "Choose a name with --study."
            )
        self.database.require_writable()
        self.database.create()
        with self.database.writing() as connection:
            for snapshot in snapshots:
                self._insert(connection, snapshot.study, snapshot.space).write_snapshot(connection, snapshot)

    def point(self, uid: str, study: str | None) -> tuple[StudyRecords, Trial]:
        """By its UID, or the start of it."""
        if not re.fullmatch(r"[0-9a-f]{4,16}", uid := uid.lower()):
            raise InputError(f"'{uid}' is not a UID", "Give 4 to 16 hex digits, as 'flagopt show' prints them.")
        names = [study] if study else [summary.study.name for summary in self.summaries()] or [""]
        found = [(records, trial) for records in map(self.get, names) for trial in records.with_uid(uid)]
        if not found:
            raise InputError(f"no point has the UID {uid} in {study or self.database.name}", "Check it, and --db.")
        if len(owners := dict.fromkeys(records.study.name for records, _ in found)) > 1:
            raise InputError(f"the UID {uid} is in several studies: {', '.join(owners)}", "Choose one with --study.")
        if len(found) > 1:
            raise InputError(f"several UIDs begin with {uid}", "Give more of its digits.")
        return found[0]

    def known_failures(self) -> list[KnownFailure]:
        if not self.database.exists():
            return []
        rows = self.database.rows(sa.select(known_failures).order_by(known_failures.c.id))
        return [KnownFailure(row.compiler, row.workload, tuple(row.flags)) for row in rows]

    def note_failure(self, failure: KnownFailure) -> None:
        if failure not in self.known_failures():
            self.database.create()
            row = {"compiler": failure.program, "workload": failure.workload, "flags": failure.flags}
            self.database.write(known_failures.insert().values(row))

    def _insert(self, connection: sa.Connection, study: Study, space: str) -> StudyRecords:
        insert = studies.insert().values(**asdict(study), space=space, updated=time.time())
        return StudyRecords(self.database, connection.scalar(insert.returning(studies.c.id)) or 0, study)

    def delete(self, name: str) -> None:
        self._require(name)
        with self.lock(name):
            self.database.write(
                *(table.delete().where(table.c.name == name) for table in (studies, submissions)), study=name
            )

    def rename(self, name: str, new_name: str) -> None:
        self._require(name)
        taken = InputError(f"there is a study '{new_name}' already", "Choose another name, or delete that one.")
        if self.has(checked_name(new_name)):
            raise taken
        with self.lock(name), self.lock(new_name):
            submission = submission_of(self.database, name)
            if submission and submission.is_active:
                raise InputError(f"the study '{name}' is in a server's queue", "Stop it there first.")
            with self.database.writing(name) as connection:
                connection.execute(studies.update().where(studies.c.name == name).values(name=new_name))
                if submission:
                    renamed = {"name": new_name, "request": submission.request | {"study": new_name}}
                    connection.execute(submissions.update().where(submissions.c.name == name).values(renamed))

    def _require(self, name: str) -> None:
        if not self.has(checked_name(name)):
            self.get(name)

    def _first(self, name: str | None) -> StudyRecords | None:
        if not self.database.exists():
            return None
        query = sa.select(*_ALL_BUT_THE_SPACE).order_by(studies.c.updated.desc()).limit(1)
        # In this order, a study that has just finished is never taken for an interrupted one.
        submission = submission_of(self.database, name) if name else None
        with self.database.reading() as connection:
            row = connection.execute(query if name is None else query.where(studies.c.name == name)).first()
        if row and name is None:
            submission = submission_of(self.database, row.name)
        return StudyRecords(self.database, row.id, self._study(row, submission)) if row else None

    def _study(self, row: Row, submission: Submission | None) -> Study:
        return with_current_state(self.database, study_from(row), row.updated, submission)


@contextmanager
def open_store(location: str | os.PathLike[str] | None = None) -> Iterator[Store]:
    database = Database(location)
    try:
        yield Store(database)
    finally:
        database.close()
