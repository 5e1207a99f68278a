"""Commands that users hand to flagopt."""

import shlex
import shutil
from pathlib import Path

from flagopt.model.errors import InputError


def portable_command(text: str, what: str) -> list[str]:
    """The words of `text`, with the files among them named in full, so that it runs from any folder."""
    try:
        program, *arguments = shlex.split(text)
    except ValueError:
        raise InputError(
            f"cannot read {what}: '{text}'", "Give a program and its arguments, with quotes closed."
        ) from None
    if not shutil.which(program):
        raise InputError(f"{what}, '{program}', is not a program that can be run", "Check its path, and chmod +x it.")

    def in_full(word: str) -> str:
        return str(Path(word).absolute()) if len(word) < 256 and Path(word).is_file() else word

    return [in_full(program) if "/" in program else program, *map(in_full, arguments)]
