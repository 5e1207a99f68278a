"""A study's one state, from what is stored of it, who holds its lock, and what a server was asked to do."""

import time
from dataclasses import replace

from flagopt.model.study import State, Study
from flagopt.store.database import SERVER_LOCK, Database
from flagopt.store.locks import is_locked
from flagopt.store.submissions import Submission, SubmissionState


def with_current_state(database: Database, study: Study, updated: float, submission: Submission | None) -> Study:
    if study.is_external:
        return _with_elapsed_time(study, updated)
    if study.state is State.RUNNING and is_locked(database, study.name):
        return study
    own = State.INTERRUPTED if study.state is State.RUNNING else study.state
    # A resume that ends before it has changed anything leaves a finished study finished.
    if (
        not submission
        or submission.state is SubmissionState.FINISHED
        or (own is State.FINISHED and not submission.is_active)
    ):
        return replace(study, state=own)
    return replace(study, state=submitted_state(database, submission))


def submitted_state(database: Database, submission: Submission) -> State:
    """What a server was running when it ended waits for the next server."""
    if submission.state is SubmissionState.RUNNING and not is_locked(database, SERVER_LOCK):
        return State.QUEUED
    if submission.state is SubmissionState.STOPPED and is_locked(database, submission.name):
        return State.RUNNING  # A command is measuring its baselines.
    return State(submission.state)


def _with_elapsed_time(study: Study, updated: float) -> Study:
    """A time budget runs down whether or not any process has the external study open."""
    if study.state is not State.RUNNING or (allowed := study.budget.seconds) is None:
        return study
    if (seconds := study.seconds + max(0.0, time.time() - updated)) >= allowed:
        return replace(study, state=State.FINISHED, seconds=max(allowed, study.seconds))
    return replace(study, seconds=seconds)
