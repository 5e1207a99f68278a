"""Files that flagopt needs, and that someone may delete while it works: its cached tools and its scratch folders."""

import os
import threading
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from flagopt.model.errors import FlagoptError

T = TypeVar("T")
_TRIES = 4


class NeededFiles:
    def __init__(self) -> None:
        self._held: dict[Path, int] = {}
        """An open file keeps its contents when its name is deleted."""
        self._lock = threading.Lock()
        self._count, self._latest = 0, Path()

    def hold(self, path: Path) -> Path:
        """From now on, `restore` brings this file back."""
        with self._lock:
            if path not in self._held:
                self._held[path] = os.open(path, os.O_RDONLY)
        return path

    def note_deletion(self, path: Path) -> None:
        with self._lock:
            self._count, self._latest = self._count + 1, path

    def restore(self) -> int:
        """Put back each held file that is gone, and return the number of deletions so far."""
        with self._lock:
            for path in [each for each in self._held if not each.exists()]:
                self._count, self._latest = self._count + 1, path
                _put_back(self._held[path], path)
            return self._count

    def retry_on_deletion(self, work: Callable[[], T]) -> T:
        """If a needed file was deleted during `work`, do it again, since it may have gone wrong unnoticed."""
        for _ in range(_TRIES):
            before = self.restore()
            try:
                result = work()
            except (OSError, FlagoptError):
                if self.restore() == before:
                    raise
            else:
                if self.restore() == before:
                    return result
        raise FlagoptError(
            f"files that flagopt needs keep being deleted, such as {self._latest}",
            "Stop whatever cleans that folder, or move it with FLAGOPT_CACHE or TMPDIR. No finished trial is lost.",
        )


def _put_back(held: int, path: Path) -> None:
    status, draft = os.fstat(held), path.with_name(f".{path.name}.{os.getpid()}")
    path.parent.mkdir(parents=True, exist_ok=True)
    draft.write_bytes(os.pread(held, status.st_size, 0))
    draft.chmod(status.st_mode)
    os.utime(draft, ns=(status.st_atime_ns, status.st_mtime_ns))
    draft.replace(path)


NEEDED_FILES = NeededFiles()
