"""The external studies that a server has open. Each is locked only while it runs."""

import threading
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from flagopt.search.external import ExternalStudy
from flagopt.store.locks import LockLost
from flagopt.store.store import Store


class ExternalStudies:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._open: dict[str, tuple[ExternalStudy, ExitStack]] = {}
        self._locks: dict[str, threading.RLock] = defaultdict(threading.RLock)
        self._locks_lock = threading.Lock()

    @contextmanager
    def exclusive(self, name: str) -> Iterator[None]:
        """No other thread uses the study meanwhile."""
        with self._locks_lock:
            lock = self._locks[name]
        with lock:
            yield

    @contextmanager
    def using(self, name: str) -> Iterator[ExternalStudy]:
        with self.exclusive(name):
            if name not in self._open:
                with ExitStack() as stack:
                    stack.enter_context(self._store.lock(name))
                    self._open[name] = ExternalStudy(self._store.get(name)), stack.pop_all()
            study = self._open[name][0]
            try:
                yield study
                study.finish_if_spent()
            except LockLost:
                self.close(name)
                raise
            finally:
                if not study.is_running:
                    self.close(name)

    def finish_if_spent(self, name: str) -> None:
        with self.using(name):
            pass  # Every use ends by looking at the budget.
        self.close(name)

    def close_expired(self) -> None:
        for name, (study, _) in list(self._open.items()):
            if study.is_out_of_time:
                self.close(name)

    def close(self, name: str) -> None:
        with self.exclusive(name):
            if opened := self._open.pop(name, None):
                opened[1].close()

    def close_all(self) -> None:
        for name in list(self._open):
            self.close(name)
