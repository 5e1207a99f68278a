"""Linking against a candidate's shared libraries, as the project's build does, and not against the recorded ones.

Flags decide which functions a library exports, and the linker's output follows those.
"""

from collections.abc import Mapping
from pathlib import Path

from flagopt.compiler.steps import Steps
from flagopt.host import elf


def linking_against(libraries: Mapping[str, bytes], argv: list[str], steps: Steps) -> list[str]:
    """`libraries` are by the names that they are loaded by."""
    for name, image in libraries.items():
        stem = name.partition(".so")[0]
        path = steps.folder / f"{stem}.so"
        steps.site.write(path, image)
        if elf.dynamic(image, "soname"):  # Otherwise the program would note this path.
            argv = [str(path) if _is_file_of(word, stem) else word for word in argv]
    return [argv[0], f"-L{steps.folder}", *argv[1:]] if libraries else argv


def _is_file_of(word: str, stem: str) -> bool:
    name = Path(word).name
    return not word.startswith("-") and (name == f"{stem}.so" or name.startswith(f"{stem}.so.")) and name[-2:] != ".o"
