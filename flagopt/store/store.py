"""The studies in one database."""

import os
import time
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace

import sqlalchemy as sa

from flagopt.model.errors import InputError, unknown
from flagopt.model.study import State, Study
from flagopt.model.trial import Origin, Status
from flagopt.store.database import Database
from flagopt.store.locks import is_locked, study_lock
from flagopt.store.records import Finished, StudyRecords
from flagopt.store.rows import Row, study_columns, study_from
from flagopt.store.schema import studies, trials

_ALL_BUT_THE_SPACE = [column for column in studies.c if column.name != "space"]


@dataclass(frozen=True)
class Summary:
    study: Study
    trials: int
    failures: int
    updated: float


class Store:
    def __init__(self, database: Database) -> None:
        self.database = database

    def find(self, name: str) -> StudyRecords | None:
        return self._first(studies.c.name == name)

    def get(self, name: str | None) -> StudyRecords:
        """The study of that name, or else the one that was last worked on."""
        if records := self.find(name) if name else self._first(sa.true()):
            return records
        if name and (names := [summary.study.name for summary in self.summaries()]):
            raise unknown("study", name, names, f"in {self.database.name}")
        raise InputError(
            f"there is no study {f'{name!r} ' if name else ''}in {self.database.name}",
            "Start one with 'flagopt tune susan', or point --db at the right database.",
        )

    def summaries(self) -> list[Summary]:
        if not self.database.exists():
            return []

        def count(*conditions: sa.ColumnElement[bool]) -> sa.ScalarSelect[int]:
            ours = trials.c.study_id == studies.c.id, trials.c.origin == Origin.SEARCH
            return sa.select(sa.func.count()).where(*ours, *conditions).scalar_subquery()

        counts = (
            count(trials.c.status.is_not(None)).label("done"),
            count(trials.c.status != Status.OK).label("failed"),
        )
        with self.database.reading() as connection:
            rows = connection.execute(sa.select(*_ALL_BUT_THE_SPACE, *counts).order_by(studies.c.updated)).all()
        return [Summary(self._study(row), row.done, row.failed, row.updated) for row in rows]

    def lock(self, name: str) -> AbstractContextManager[None]:
        return study_lock(self.database, name)

    def create(self, study: Study, space: str, baselines: Sequence[Finished]) -> StudyRecords:
        """A study and its baselines are stored together, or not at all."""
        self.database.create()
        with self.database.writing() as connection:
            insert = studies.insert().values(**study_columns(study), space=space, updated=time.time())
            records = StudyRecords(self.database, connection.scalar(insert.returning(studies.c.id)) or 0, study)
            for baseline in baselines:
                records.write_finished(connection, baseline)
        return records

    def delete(self, name: str) -> None:
        self.get(name)
        with self.lock(name), self.database.writing() as connection:
            connection.execute(studies.delete().where(studies.c.name == name))

    def _first(self, condition: sa.ColumnElement[bool]) -> StudyRecords | None:
        if not self.database.exists():
            return None
        query = sa.select(*_ALL_BUT_THE_SPACE).where(condition).order_by(studies.c.updated.desc()).limit(1)
        with self.database.reading() as connection:
            row = connection.execute(query).first()
        return StudyRecords(self.database, row.id, self._study(row)) if row else None

    def _study(self, row: Row) -> Study:
        study = study_from(row)
        killed = study.state is State.RUNNING and not is_locked(self.database, study.name)
        return replace(study, state=State.INTERRUPTED) if killed else study


@contextmanager
def open_store(location: str | os.PathLike[str] | None = None) -> Iterator[Store]:
    database = Database(location)
    try:
        yield Store(database)
    finally:
        database.close()
