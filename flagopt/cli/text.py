"""Text from users, compilers and programs, made safe to show."""

import re
import shlex


def printable(text: str) -> str:
    """Control characters could drive the terminal."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "?", text)


def command(*words: str, db: str | None = None) -> str:
    """A command to paste, which reaches the same database. A URL may hold a password, so it is not repeated."""
    place = [] if not db else ["--db", "URL" if "://" in db else db]
    return shlex.join(["flagopt", *words, *place])
