"""Commands that users hand to flagopt."""

import re
import shlex
import shutil
from collections.abc import Container
from pathlib import Path

from flagopt.model.errors import InputError


def portable_command(text: str, what: str, folder: Path = Path(), leave: Container[str] = ()) -> list[str]:
    """The words of `text`, with the files of `folder` among them named in full, so that it runs from any folder."""
    try:
        program, *arguments = shlex.split(text)
    except ValueError:
        raise InputError(f"cannot read {what}", "Give a program and its arguments, with quotes closed.") from None
    if re.match(r"\w+=", program):
        raise InputError(f"{what} begins with a variable, and no shell runs it", "Put env before the variable.")
    if "/" in program:
        program = str((folder / program).absolute())
    if not shutil.which(program):
        raise InputError(f"{what}, '{program}', is not a program that can be run", "Check its path, and chmod +x it.")

    def in_full(word: str) -> str:
        is_file = len(word) < 256 and word not in leave and (folder / word).is_file()
        return str((folder / word).absolute()) if is_file else word

    return [program, *map(in_full, arguments)]
