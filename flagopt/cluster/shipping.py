"""Files on their way to a worker, which shares no disk with the study."""

import os
import stat
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from flagopt.compiler.dependencies import project_files
from flagopt.host.files import write_whole
from flagopt.model.errors import InputError
from flagopt.project.tree import entries
from flagopt.workload.recipe import Recipe

MAX_SHIPPED_BYTES = 2**29


@dataclass(frozen=True)
class ShippedFile:
    data: bytes
    mode: int
    modified_ns: int
    link: str | None = None


def build_files(recipes: Sequence[Recipe], ours: tuple[Path, ...]) -> dict[Path, ShippedFile]:
    files: dict[Path, ShippedFile] = {}
    for recipe in recipes:
        if own := recipe.own:
            files |= shipped((own.root / name for name in entries(own.root, ours)), own.root)
        else:
            files |= shipped(project_files(recipe))
    return files


def shipped(paths: Iterable[Path], keep_links_in: Path | None = None) -> dict[Path, ShippedFile]:
    files, total = {}, 0
    for path in paths:
        inside = keep_links_in and path.is_symlink() and path.resolve().is_relative_to(keep_links_in)
        status = path.lstat() if inside or not path.exists() else path.stat()
        if (total := total + status.st_size) > MAX_SHIPPED_BYTES:
            raise InputError(
                f"the workload has more than {MAX_SHIPPED_BYTES >> 20} MiB to send to workers",
                "Tune it without --cluster.",
            )
        link = os.path.relpath(path.resolve(), path.parent) if inside or not path.exists() else None
        files[path] = ShippedFile(
            path.read_bytes() if path.is_file() and not link else b"", status.st_mode, status.st_mtime_ns, link
        )
    return files


def unpack(path: Path, file: ShippedFile) -> None:
    if os.path.lexists(path):
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    if file.link:
        path.symlink_to(file.link)
    elif stat.S_ISDIR(file.mode):
        path.mkdir()
    else:
        write_whole(path, file.data)
        path.chmod(stat.S_IMODE(file.mode) | 0o600)
        os.utime(path, ns=(file.modified_ns, file.modified_ns))
