"""Opening a database, making sure that it is ours, and its transactions."""

import os
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from flagopt.model.errors import FlagoptError, InputError
from flagopt.store.schema import REVISION, VERSION_TABLE, metadata

Row = sa.Row[*tuple[Any, ...]]
SERVER_LOCK = "-server"
"""No study can have this name."""
DEFAULT_PATH = "studies/flagopt.db"
_MIGRATIONS = Path(__file__).with_name("migrations")
_ELSEWHERE = "Give --db or FLAGOPT_DB another place."
_ROWS_AT_ONCE = 500
_SETUP_LOCK = 0x666C6167  # For PostgreSQL. SQLite's write lock does the same.


class Database:
    """Nothing is created or changed until `create` is called."""

    def __init__(self, location: str | os.PathLike[str] | None = None) -> None:
        text = os.fspath(location or os.environ.get("FLAGOPT_DB") or DEFAULT_PATH)
        url = _url(text)
        self.path = Path(url.database or "") if url.drivername == "sqlite" else None
        self.location = str(self.path) if self.path else text
        """Opens this database again, from any folder."""
        where = {key: url.query[key] for key in ("host", "port", "user", "dbname") if key in url.query}
        public = sa.URL.create("postgresql", url.username, None, url.host, url.port, url.database, where)
        self.without_password = str(self.path or public.render_as_string())
        self.name = text if self.path else self.without_password
        try:
            self.engine = sa.create_engine(
                url, connect_args={"timeout": 60} if self.path else {}, max_overflow=-1, pool_pre_ping=not self.path
            )
        except ImportError:
            raise InputError("PostgreSQL's driver is missing", "Install it: pip install 'psycopg[binary]'") from None
        if self.path:
            sa.event.listen(self.engine, "connect", _configure_sqlite)
        self._ready = False
        self._frozen: sa.Connection | None = None
        self.write_guards: dict[str, Callable[[sa.Connection], AbstractContextManager[None]]] = {}
        """By name, for each lock that is held and can be lost: what refuses a write once it is."""

    @property
    def files(self) -> tuple[Path, ...]:
        return (self.path,) if self.path else ()

    def exists(self) -> bool:
        """Whether flagopt's tables are there. An older version's are brought up to date."""
        if not self._ready and (revision := self._revision()):
            if revision != REVISION:
                self.migrate()
            self._ready = True
        return self._ready

    def create(self) -> None:
        if self.exists():
            return
        if self.path:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with self.explained(), self.engine.connect() as connection:
                connection.exec_driver_sql("PRAGMA journal_mode=WAL")
        # The migrations give the same tables, as a test checks, but Alembic is slow to import.
        with self._setting_up() as connection:
            if not sa.inspect(connection).has_table(VERSION_TABLE):
                metadata.create_all(connection)
                connection.execute(sa.text(f"CREATE TABLE {VERSION_TABLE} (version_num VARCHAR(32) PRIMARY KEY)"))
                connection.execute(sa.text(f"INSERT INTO {VERSION_TABLE} VALUES ('{REVISION}')"))
        self._ready = True

    def require_writable(self) -> None:
        if self.path:
            nearest = next(path for path in (self.path, *self.path.parents) if os.path.exists(path))  # noqa: PTH110
            if not os.access(nearest, os.W_OK) or not (nearest == self.path or nearest.is_dir()):
                raise InputError(f"cannot write the database {self.name}", _ELSEWHERE)

    @contextmanager
    def reading(self) -> Iterator[sa.Connection]:
        """One consistent view, which keeps no writer waiting."""
        if self._frozen:
            with self.explained():
                yield self._frozen
            return
        with self.explained(), self.engine.begin() as connection:
            connection.exec_driver_sql("BEGIN" if self.path else "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
            yield connection

    def rows(self, query: sa.Executable) -> Sequence[Row]:
        with self.reading() as connection:
            return connection.execute(query).all()

    def streamed(self, query: sa.Executable) -> Iterator[Row]:
        """For any number of rows."""
        with self.reading() as connection:
            yield from connection.execute(query, execution_options={"yield_per": _ROWS_AT_ONCE})

    @contextmanager
    def frozen(self) -> Iterator[None]:
        """Every read inside sees the same moment. Only one thread may use the database meanwhile."""
        with self.reading() as self._frozen:
            try:
                yield
            finally:
                self._frozen = None

    def scalar(self, query: sa.Executable) -> Any:
        with self.reading() as connection:
            return connection.scalar(query)

    def write(self, *statements: sa.Executable, study: str = "") -> None:
        """All of them, or none."""
        with self.writing(study) as connection:
            for statement in statements:
                connection.execute(statement)

    @contextmanager
    def writing(self, study: str = "") -> Iterator[sa.Connection]:
        """`study` names the one that is written to."""
        with self.explained(), ExitStack() as stack:
            connection = stack.enter_context(self.engine.begin())
            for guard in filter(None, map(self.write_guards.get, (SERVER_LOCK, study))):
                stack.enter_context(guard(connection))
            if self.path:
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection

    def close(self) -> None:
        self.engine.dispose()

    def _revision(self) -> str | None:
        if self.path and self.path.is_dir():
            raise InputError(f"the database {self.name} is a folder", f"Name a file, such as {self.path}/flagopt.db.")
        if self.path and not self.path.exists():
            return None
        with self.reading() as connection:
            tables = sa.inspect(connection).get_table_names()
            if tables and VERSION_TABLE not in tables:
                raise InputError(f"{self.name} is not a flagopt database: it has other tables", _ELSEWHERE)
            revision = connection.scalar(sa.text(f"SELECT version_num FROM {VERSION_TABLE}")) if tables else None
        if revision and not any(path.name.startswith(f"{revision}_") for path in _MIGRATIONS.glob("versions/*.py")):
            raise InputError(
                f"{self.name} was written by a newer flagopt (format {revision}; this one knows {REVISION})",
                f"Upgrade flagopt. Or: {_ELSEWHERE}",
            )
        return str(revision) if revision else None

    def migrate(self) -> None:
        from alembic import command
        from alembic.config import Config

        config = Config()
        config.set_main_option("script_location", str(_MIGRATIONS).replace("%", "%%"))
        with self._setting_up() as connection:
            config.attributes["connection"] = connection
            command.upgrade(config, "head")

    @contextmanager
    def _setting_up(self) -> Iterator[sa.Connection]:
        with self.writing() as connection:
            if not self.path:
                connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_SETUP_LOCK)))
            yield connection

    @contextmanager
    def explained(self) -> Iterator[None]:
        try:
            yield
        except sa.exc.DBAPIError as error:
            said = str(error.orig).strip().splitlines()[0]
            code = getattr(error.orig, "sqlite_errorcode", 0) & 0xFF
            if code == sqlite3.SQLITE_NOTADB:
                raise InputError(f"{self.name} is not a flagopt database", _ELSEWHERE) from None
            if code == sqlite3.SQLITE_CORRUPT:
                raise InputError(f"the database {self.name} is damaged: {said}", "Restore it from a copy.") from None
            if code in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR):
                raise FlagoptError(
                    f"cannot write to {self.name}: {said}",
                    "If its disk is full, free some space. Then run the command again: no finished trial is lost.",
                ) from None
            kind = FlagoptError if self._ready else InputError
            raise kind(
                f"cannot use the database {self.name}: {said}", "Check it, then run the command again."
            ) from None


def _url(text: str) -> sa.URL:
    if "://" not in text:
        return sa.URL.create("sqlite", database=str(Path(text).expanduser().absolute()))
    try:
        url = sa.make_url(text)
    except (sa.exc.ArgumentError, ValueError):
        url = sa.URL.create("unreadable")
    if "@" in f"{url.host}{url.database}" and url.get_backend_name() != "sqlite":
        raise InputError("the database URL has more than one @", "In a password, write @ as %40.")
    if url.get_backend_name() in ("postgresql", "postgres"):
        return url.set(drivername="postgresql+psycopg")
    if url.get_backend_name() == "sqlite" and url.database:
        return _url(url.database)
    raise InputError("cannot use that database URL", "Give a file's path, or postgresql://user@host/name.")


def _configure_sqlite(connection: sqlite3.Connection, _: Any) -> None:
    connection.isolation_level = None  # Transactions are begun by hand.
    connection.execute("PRAGMA foreign_keys=ON")
