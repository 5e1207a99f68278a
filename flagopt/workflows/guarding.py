"""Holding a stored study's points to the guards before they are exported, where that has not been done."""

import shlex
from contextlib import ExitStack

from flagopt.model.errors import InputError
from flagopt.model.events import Notice, Notify
from flagopt.model.trial import Trial
from flagopt.search.finalists import guard_front
from flagopt.store.store import Store
from flagopt.workflows.reopening import reopened


def guard_stored(store: Store, name: str, picked: Trial, notify: Notify) -> None:
    """The front, and `picked`. Where the study cannot be built as it was, they stay unchecked, and exports say so."""
    records = store.get(name)
    with ExitStack() as stack:
        try:
            store.database.require_writable()
            stack.enter_context(store.lock(name))
            evaluator = stack.enter_context(reopened(store, records.study, None, notify)).evaluator()
        except InputError as error:
            then = f"Once that is put right, check it with: flagopt resume {shlex.quote(name)}"
            notify(Notice(f"The point is unchecked, because {error.problem}\n{then}"))
            return
        guard_front(records, evaluator, picked)
