"""Writing a file that the user named, with `-o` or through the Python API. Nothing of the user's is lost by it."""

import re
import sqlite3
from collections.abc import Callable, Iterable
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path

from flagopt.host.files import write_whole
from flagopt.model.errors import InputError

_HEAD_BYTES = 2**16
# How each kind of export begins, in every release.
_OURS = re.compile(
    rb"(#!/bin/sh\n)?# (flagopt study .*, point [0-9a-f]{16}\n|Point [0-9a-f]{16} of the flagopt study )"
    rb'|\{\s*"format": ?\d+,\s*"study":'
    rb"|uid,number,origin,status,"
    rb"|<!doctype html>\n(<.*>\n){0,8}<title>.* \xc2\xb7 flagopt</title>\n"
)
_OUR_FIGURE = re.compile(
    rb"(?s)(<\?xml|%PDF|\x89PNG).*(<dc:title>flagopt</dc:title>|/Creator \(flagopt\)|Software\0flagopt)"
)
_OPTUNA_TRIALS_OF_OTHERS = """
    SELECT count(*) FROM studies LEFT JOIN trials USING (study_id)
    WHERE trial_id IS NULL OR trial_id NOT IN (SELECT trial_id FROM trial_user_attributes WHERE key = 'uid')
"""


@dataclass(frozen=True)
class Output:
    """Make it before the work whose result it is to hold: it refuses at once what `write` would refuse."""

    path: Path
    force: bool = False
    databases: tuple[Path, ...] = ()
    """Not even `force` replaces these."""
    is_ours: Callable[[bytes], bool] = lambda text: False
    """For a format that has no header to be known by."""

    def __post_init__(self) -> None:
        self._require_replaceable()

    def write(self, data: bytes | Iterable[bytes], mode: int | None = None) -> None:
        """`mode` is for a new file. One that is replaced keeps its own."""
        self._require_replaceable()
        try:
            write_whole(self.path, data, mode)
        except OSError as error:
            raise self._unwritable(error.strerror) from None

    def _require_replaceable(self) -> None:
        try:
            if any(map(self._belongs_to, self.databases)):
                raise InputError(f"{self.path} is the database itself", "Name another file.")
            if self.path.is_dir() or not self.path.resolve().parent.is_dir():
                raise self._unwritable("Is a directory" if self.path.is_dir() else "No such file or directory")
            if self.path.is_file() and not (self.force or self._holds_an_export()):
                raise InputError(
                    f"{self.path} is there already, and flagopt cannot tell that it is one of its own exports",
                    "Name another file. To replace this one, add --force, or force=True in Python.",
                )
        except OSError as error:
            raise self._unwritable(error.strerror) from None

    def _belongs_to(self, database: Path) -> bool:
        if self.path.exists() and database.exists() and self.path.samefile(database):
            return True
        return re.sub(r"(-wal|-shm|[.-]locks?)$", "", str(self.path.resolve())) == str(database.resolve())

    def _holds_an_export(self) -> bool:
        with self.path.open("rb") as file:
            head = file.read(_HEAD_BYTES)
            if head.startswith(b"SQLite format 3\0"):
                return self._holds_an_optuna_export()
            if not head or _OURS.match(head.removeprefix(b"\xef\xbb\xbf").replace(b"\r\n", b"\n")):
                return True
            if head.startswith(b"%PDF"):  # It names its creator at its end.
                head += file.read(16 * _HEAD_BYTES)
            if _OUR_FIGURE.match(head):
                return True
            return head.startswith(b"-") and self.is_ours(head + file.read())

    def _holds_an_optuna_export(self) -> bool:
        address = f"{self.path.resolve().as_uri()}?immutable=1"
        with suppress(sqlite3.Error), closing(sqlite3.connect(address, uri=True)) as storage:
            return not storage.execute(_OPTUNA_TRIALS_OF_OTHERS).fetchone()[0]
        return False

    def _unwritable(self, reason: str | None) -> InputError:
        return InputError(f"cannot write {self.path}: {reason}", "Name a file in a folder that you can write to.")
