"""Where a compiler runs: this machine, or with `--build-on target` a board."""

import os
import re
import shutil
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Protocol

from flagopt.host import process
from flagopt.host.files import file_identity, require_room, scratch_folder

_USUAL = process.Limits()


class Site(Protocol):
    """Paths are the site's own, except for those given to `mirror`."""

    name: str

    def which(self, program: str) -> str | None: ...

    def identity(self, path: str) -> object:
        """Changes when the file does."""

    def scratch(self) -> AbstractContextManager[Path]: ...

    def mirror(self, folder: Path, files: Callable[[], Iterable[Path]]) -> Path:
        """The site's copy of the host's `folder`, from which `files` are found by the same relative names."""

    def run(
        self,
        argv: Sequence[str | Path],
        limits: process.Limits = _USUAL,
        *,
        cwd: Path | None = None,
        env: Mapping[str, str],
    ) -> process.Finished:
        """`env` adds to the site's environment. A full disk raises an error: it is not the command's fault."""

    def write(self, path: Path, data: bytes) -> None: ...

    def read(self, path: Path) -> bytes:
        """Empty if there is no such file."""

    def size(self, path: Path) -> int: ...


class Host:
    name = "this machine"

    def which(self, program: str) -> str | None:
        found = shutil.which(Path(program).expanduser().absolute() if "/" in program else program)
        return str(Path(found).absolute()) if found else None

    def identity(self, path: str) -> object:
        return file_identity(path)

    def scratch(self) -> AbstractContextManager[Path]:
        return scratch_folder()

    def mirror(self, folder: Path, files: Callable[[], Iterable[Path]]) -> Path:
        return folder

    def run(
        self,
        argv: Sequence[str | Path],
        limits: process.Limits = _USUAL,
        *,
        cwd: Path | None = None,
        env: Mapping[str, str],
    ) -> process.Finished:
        finished = process.run(argv, limits, cwd=cwd, env={**os.environ, **env})
        if finished.code and "TMPDIR" in env:
            require_room(Path(env["TMPDIR"]))
        return finished

    def write(self, path: Path, data: bytes) -> None:
        path.write_bytes(data)

    def read(self, path: Path) -> bytes:
        return path.read_bytes() if path.is_file() else b""

    def size(self, path: Path) -> int:
        return path.stat().st_size if path.is_file() else 0


HOST: Site = Host()


class Mirror:
    """A copy of a project's files below `root`, with the layout that they have here."""

    def __init__(self, root: Path, files: Iterable[Path]) -> None:
        self.root = root
        self._paths = {Path(os.path.normpath(path)) for file in files for path in (file, *file.parents[:-2])}

    def copy_of(self, path: Path) -> Path:
        return self.root / os.path.normpath(path).lstrip("/")

    def word(self, word: str | Path) -> str:
        """An argument that names a mirrored file or folder in full is pointed at its copy."""
        match = re.fullmatch(r"(-I|-L|-T|-iquote|-isystem|-include|)(/.*)", str(word))
        is_ours = match and Path(os.path.normpath(match[2])) in self._paths
        return f"{match[1]}{self.copy_of(Path(match[2]))}" if match and is_ours else str(word)
