"""Text from users, compilers and programs, made safe to show."""

import re
import shlex
from collections.abc import Collection
from pathlib import PurePath

from flagopt.model.redaction import without_passwords


def printable(text: str) -> str:
    """Without passwords, and without control characters, which could drive the terminal."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "?", without_passwords(text))


def with_short_names(text: str, sources: Collection[str]) -> str:
    """A source outside the project, as one from a package is, goes by its file's name if no other has that."""
    names = [PurePath(source).name for source in sources]
    for source, name in zip(sources, names, strict=True):
        text = text.replace(source, name) if source.startswith("/") and names.count(name) == 1 else text
    return text


def command(*words: str, db: str | None = None) -> str:
    """A command to paste, which reaches the same database. A URL may hold a password, so it is not repeated."""
    place = [] if not db else ["--db", "URL" if "://" in db else db]
    return shlex.join(["flagopt", *words, *place])
