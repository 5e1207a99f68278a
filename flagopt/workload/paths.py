"""The file names that a manifest gives."""

import glob
import os
from collections.abc import Iterable
from pathlib import Path, PurePosixPath

from flagopt.model.errors import InputError, unknown


def expand(folder: Path, manifest: Path, patterns: Iterable[str], kind: str) -> list[str]:
    found: list[str] = []
    for pattern in patterns:
        # A name is taken as it stands first, since it may hold brackets.
        if (folder / pattern).exists():
            found.append(pattern)
        elif matches := glob.glob(pattern, root_dir=folder, recursive=True):  # noqa: PTH207 (absolute too)
            found += sorted(matches)
        else:
            parent = PurePosixPath(pattern).parent
            nearby = [str(parent / path.name) for path in (folder / parent).glob("*")]
            raise InputError(
                f"the {kind} '{pattern}' in {manifest} matches no file",
                f"Paths are relative to the manifest. {unknown(kind, pattern, nearby).fix}",
            )
    return list(dict.fromkeys(map(os.path.normpath, found)))


def name_in_run(written: str) -> str:
    """A file keeps its relative path in the run's folder; one from outside keeps only its name."""
    path = PurePosixPath(os.path.normpath(written))
    return path.name if path.is_absolute() or ".." in path.parts else str(path)
