"""Leaving a slow build of `init` for the study that follows it, which then need not configure and build again."""

import json
import os
import shutil
import tempfile
from collections.abc import Iterable, Mapping
from contextlib import ExitStack, suppress
from pathlib import Path

from flagopt.host.files import KEPT_SCRATCH, digest, held_scratch
from flagopt.project.private_copy import BuildTools, PrivateCopy
from flagopt.project.tree import entries
from flagopt.workload.recipe import OwnBuild

LEAST_SECONDS = 10.0
"""A quicker build is not worth a folder that outlives its command."""
_NOTE = "saved-build.json"
_INCIDENTAL = ("_", "PWD", "OLDPWD", "SHLVL", "KMP_DUPLICATE_LIB_OK")
"""Variables that a shell or a library sets by itself. threadpoolctl does so on import."""

Dates = Mapping[str, tuple[int, int]]


def dates(root: Path, names: Iterable[Path]) -> Dates:
    """Each file's size and time."""
    found = {str(name): (root / name).stat() for name in names if (root / name).is_file()}
    return {name: (status.st_size, status.st_mtime_ns) for name, status in found.items()}


def inputs_digest(own: OwnBuild, ours: tuple[Path, ...]) -> str:
    """A digest of all that a build is given. `ours` are flagopt's own files, with those that `init` writes."""
    environment = {name: value for name, value in os.environ.items() if name not in _INCIDENTAL}
    given = str(own.root), own.configure, own.command, environment, dates(own.root, entries(own.root, ours))
    return digest(json.dumps(given, sort_keys=True).encode())


def save_build(copy: PrivateCopy, given: str, ours: tuple[Path, ...]) -> None:
    """`given` is its `inputs_digest`. A recording holds paths, so `restore_build` gives the folder its name back."""
    with suppress(OSError):
        (copy.folder / _NOTE).write_text(json.dumps({"given": given, "ours": list(map(str, ours)), "env": copy.env}))
        copy.folder.rename(f"{copy.folder}{KEPT_SCRATCH}")
        copy.folder.mkdir()


def restore_build(own: OwnBuild, ours: tuple[Path, ...], tools: BuildTools, stack: ExitStack) -> PrivateCopy | None:
    """The copy that `init` built from the same inputs. It is removed with `stack`."""
    for kept in Path(tempfile.gettempdir()).resolve().glob(f"flagopt-*{KEPT_SCRATCH}"):
        with suppress(OSError, ValueError), ExitStack() as attempt:
            note = json.loads((kept / _NOTE).read_text()) if kept.stat().st_uid == os.getuid() else None
            if not note or note["given"] != inputs_digest(own, (*ours, *map(Path, note["ours"]))):
                continue
            os.utime(kept)  # So that nothing sweeps it away before it is held.
            folder = kept.rename(str(kept).removesuffix(KEPT_SCRATCH))
            attempt.callback(shutil.rmtree, folder, ignore_errors=True)
            attempt.enter_context(held_scratch(folder))
            stack.enter_context(attempt.pop_all())
            return PrivateCopy(folder, own, own.root, tools, ours, note["env"])
    return None
