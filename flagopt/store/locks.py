"""One process to a study. A lock dies with its process, and children do not inherit it."""

import fcntl
import hashlib
import os
import struct
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

import sqlalchemy as sa

from flagopt.model.errors import FlagoptError, InputError
from flagopt.model.study import State
from flagopt.store.database import SERVER_LOCK, Database
from flagopt.store.schema import studies

_WATCH_SECONDS, _GRACE_SECONDS = 0.4, 3
"""For so long after PostgreSQL starts, the locks that it dropped are left to those who held them."""
_HOLDER = sa.text(
    "SELECT pid FROM pg_locks JOIN pg_database d ON d.oid = database WHERE locktype = 'advisory' "
    "AND d.datname = current_database() AND (classid::bigint << 32 | objid::bigint) = :key"
)
_UPTIME = sa.text("SELECT extract(epoch FROM clock_timestamp() - pg_postmaster_start_time())")


class LockLost(FlagoptError):
    pass


def study_lock(database: Database, name: str, on_lost: Callable[[], None]) -> AbstractContextManager[None]:
    """`on_lost` is called, from any thread, if the lock was dropped and another process has used that."""
    return _byte_lock(database.path, name) if database.path else _AdvisoryLock(database, name, on_lost).held()


def is_locked(database: Database, name: str) -> bool:
    if not database.path:
        with database.reading() as connection:
            return bool(connection.scalar(_HOLDER, {"key": _key(name)}) or _grace_left(connection, name))
    if not _lock_file(database.path).exists():
        return False
    with _lock_file(database.path).open("rb") as file:
        return bool(struct.unpack_from("h", fcntl.fcntl(file, fcntl.F_OFD_GETLK, _byte_of(name)))[0] != fcntl.F_UNLCK)


@contextmanager
def _byte_lock(database: Path, name: str) -> Iterator[None]:
    with _lock_file(database).open("ab") as file:
        try:
            fcntl.fcntl(file, fcntl.F_OFD_SETLK, _byte_of(name))
        except BlockingIOError:
            raise _busy(name) from None
        yield


class _AdvisoryLock:
    """PostgreSQL's dies with its connection, while the process lives on. So it is watched, and taken again."""

    def __init__(self, database: Database, name: str, on_lost: Callable[[], None]) -> None:
        self._database, self._name, self._on_lost = database, name, on_lost
        self._connection: sa.Connection | None = None
        self._pid, self._is_lost = 0, False
        self._as_left: object = None
        """The study's row after the last write here. If it is otherwise, the study has had another writer."""
        self._mutex, self._released = threading.RLock(), threading.Event()

    @contextmanager
    def held(self) -> Iterator[None]:
        with self._database.reading() as connection:
            grace = _grace_left(connection, self._name)
        time.sleep(grace)
        with self._database.explained():
            if not self._take():
                raise _busy(self._name)
        try:
            with self._database.reading() as connection:
                self._as_left = self._row(connection)
            self._database.write_guards[self._name] = self._guarding
            threading.Thread(target=self._watch, name="lock", daemon=True).start()
            yield
        finally:
            with self._mutex:
                self._released.set()
                self._database.write_guards.pop(self._name, None)
                self._drop()

    @contextmanager
    def _guarding(self, writer: sa.Connection) -> Iterator[None]:
        with self._mutex:
            if not self._is_kept(writer):
                what = "the database" if self._name == SERVER_LOCK else f"the study '{self._name}'"
                raise LockLost(
                    f"PostgreSQL dropped the lock on {what}, and another flagopt process has used it since",
                    "This one stops, so that the two do not mix their work. 'flagopt list' shows how things stand.",
                )
            yield
            self._as_left = self._row(writer)

    def _watch(self) -> None:
        while not (self._is_lost or self._released.wait(_WATCH_SECONDS)):
            with self._mutex, suppress(FlagoptError):  # The server may still be down.
                if not self._released.is_set():
                    with self._database.reading() as connection:
                        self._is_kept(connection)

    def _is_kept(self, connection: sa.Connection) -> bool:
        if not self._is_lost and connection.scalar(_HOLDER, {"key": _key(self._name)}) != self._pid:
            self._drop()
            if not (self._take() and self._connection and self._row(self._connection) == self._as_left):
                self._is_lost = True
                self._drop()
                self._on_lost()
        return not self._is_lost

    def _take(self) -> bool:
        self._connection = self._database.engine.connect().execution_options(isolation_level="AUTOCOMMIT")
        taking = sa.select(sa.func.pg_try_advisory_lock(_key(self._name)), sa.func.pg_backend_pid())
        is_taken, self._pid = self._connection.execute(taking).one()
        if not is_taken:
            self._drop()
        return bool(is_taken)

    def _drop(self) -> None:
        if connection := self._connection:
            # Closing alone would release it a moment later, when the next taker may have been refused.
            with suppress(sa.exc.SQLAlchemyError):
                connection.execute(sa.select(sa.func.pg_advisory_unlock_all()))
            connection.invalidate()
            connection.close()
        self._connection = None

    def _row(self, connection: sa.Connection) -> object:
        return connection.execute(
            sa.select(studies.c.id, studies.c.updated).where(studies.c.name == self._name)
        ).first()


def _grace_left(connection: sa.Connection, name: str) -> float:
    left = max(0.0, _GRACE_SECONDS - float(connection.scalar(_UPTIME)))
    running = sa.select(studies.c.id).where(studies.c.name == name, studies.c.state == State.RUNNING)
    return left if left and (name == SERVER_LOCK or connection.scalar(running)) else 0


def _busy(name: str) -> InputError:
    return InputError(
        f"the study '{name}' is in use by another flagopt process",
        "Wait for it, stop it with Ctrl-C, or give this one another name with --study.",
    )


def _lock_file(path: Path) -> Path:
    return Path(f"{path.resolve()}-lock")


def _key(name: str) -> int:
    return int.from_bytes(hashlib.sha256(os.fsencode(name)).digest()[:7])


def _byte_of(name: str) -> bytes:
    """A `struct flock` for one byte of the lock file, so that one file serves every study."""
    return struct.pack("hhqqi4x", fcntl.F_WRLCK, os.SEEK_SET, _key(name), 1, 0)
