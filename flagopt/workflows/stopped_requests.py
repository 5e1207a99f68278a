"""A study is stored only with its baselines. Until then, `resume` needs its request to begin it again."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from flagopt.harness.request import Request
from flagopt.model.errors import FlagoptError
from flagopt.model.settings import Budget, keywords_of
from flagopt.store.store import Store
from flagopt.store.submissions import SubmissionState, enqueue, withdraw


@contextmanager
def remembered_if_stopped(store: Store, name: str, request: Request, budget: Budget) -> Iterator[None]:
    """The request is stored beforehand, against `kill -9`. Bad input must leave nothing, so not in a new database."""

    def remember() -> None:
        keywords = keywords_of(request.anywhere, budget) | {"study": name, "jobs": request.resources.jobs}
        workloads = [request.anywhere.workload, *request.anywhere.more_workloads]
        store.database.create()
        enqueue(store.database, name, keywords | {"workload": workloads}, SubmissionState.STOPPED)

    if store.has(name):
        yield
        return
    if is_stored := store.database.exists():
        remember()
    try:
        yield
    except KeyboardInterrupt:
        if not store.has(name):
            remember()
        is_stored = False
        raise
    finally:
        if is_stored:
            with suppress(FlagoptError):
                withdraw(store.database, name)
