"""Requests for studies: a server's queue, and commands that were stopped before their study had any result."""

import time
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

import sqlalchemy as sa

from flagopt.store.database import Database
from flagopt.store.schema import submissions

OFFERED = "offered"


class SubmissionState(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    STOPPED = "stopped"
    FAILED = "failed"
    FINISHED = "finished"


@dataclass(frozen=True)
class Submission:
    name: str
    request: dict[str, Any]
    """Keywords for `tune`. A server keeps under `OFFERED` the names by which its client chose."""
    state: SubmissionState
    error: str
    queued: float

    @property
    def is_active(self) -> bool:
        return self.state in (SubmissionState.QUEUED, SubmissionState.RUNNING)


def every_submission(database: Database, name: str | None = None) -> list[Submission]:
    """In the order of the queue."""
    if not database.exists():
        return []
    query = sa.select(submissions).order_by(submissions.c.queued)
    rows = database.rows(query if name is None else query.where(submissions.c.name == name))
    return [Submission(**{**row._asdict(), "state": SubmissionState(row.state)}) for row in rows]


def submission_of(database: Database, name: str) -> Submission | None:
    return next(iter(every_submission(database, name)), None)


def enqueue(
    database: Database, name: str, request: dict[str, Any], state: SubmissionState = SubmissionState.QUEUED
) -> None:
    row = {"name": name, "request": request, "state": state, "error": "", "queued": time.time()}
    database.write(submissions.delete().where(submissions.c.name == name), submissions.insert().values(row))


def mark(database: Database, name: str, state: SubmissionState, error: str = "") -> None:
    database.write(submissions.update().where(submissions.c.name == name).values(state=state, error=error))


def withdraw(database: Database, name: str) -> None:
    database.write(submissions.delete().where(submissions.c.name == name))


def supersede(database: Database, name: str) -> None:
    """The study goes on without a server, so how the server's last run of it ended no longer counts."""
    if (submission := submission_of(database, name)) and not submission.is_active:
        mark(database, name, SubmissionState.FINISHED)
