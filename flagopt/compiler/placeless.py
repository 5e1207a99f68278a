"""Compiling for LTO so that an object's size does not depend on where it is built.

GCC compresses the names of the folder and of the sources into such an object, so a private copy's random name would
move its size. The names that stand in for the copy's are as long as it is.
"""

import os
from pathlib import Path

from flagopt.host.files import enclosing_scratch
from flagopt.model.candidate import Flags

_ANY_FOLDER = "/proc/self/cwd"
ENVIRONMENT = {"PWD": _ANY_FOLDER}


def folder_map(folder: Path) -> str:
    """The option that goes with `ENVIRONMENT`, and gives the debugging data a folder."""
    name = str(folder)
    for copy in map(str, enclosing_scratch(folder)[:1]):
        name = "/".ljust(len(os.fsencode(copy)), "_") + name.removeprefix(copy)
    return f"-fdebug-prefix-map={_ANY_FOLDER}={name}"


def respelled(words: Flags, cwd: Path) -> Flags:
    """With each path into the copy going by way of `cwd`. That changes `__FILE__`, so it serves only for measuring."""
    for copy in map(str, enclosing_scratch(cwd)[:1]):
        by_way_of_cwd = f"{_ANY_FOLDER}/{os.path.relpath(copy, cwd)}".ljust(len(os.fsencode(copy)), "/")
        words = tuple(word.replace(copy, by_way_of_cwd) for word in words)
    return words
