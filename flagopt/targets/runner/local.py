"""The target `local`."""

import fcntl
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager
from pathlib import Path
from typing import IO

from flagopt.host import process
from flagopt.host.files import scratch_folder
from flagopt.host.needed_files import NEEDED_FILES
from flagopt.host.packages import host_architecture
from flagopt.targets.base import TargetRequest, Tools
from flagopt.targets.runner.client import SOURCE
from flagopt.targets.runner.link import Link
from flagopt.targets.runner.machine import Machine
from flagopt.targets.runner.sensors import ISOLATED, sysfs

# The runner locks these two files, which every Linux has. Holding the first keeps new compiles out while it waits.
_TURNSTILE, _TIMING = Path("/proc/version"), Path("/proc/cpuinfo")


class LocalTarget(Machine):
    names = ("local",)
    is_host = True

    def __init__(self, request: TargetRequest) -> None:
        super().__init__("local", host_architecture(), _TIMING.read_text(), request.cpu, _isolated())
        self._runner: Path
        self._scratch, self._writable = ExitStack(), request.writable

    @property
    def facts(self) -> Mapping[str, str]:
        return {"target": self.name, **super().facts}

    def prepare(self, tools: Tools) -> None:
        self._runner = tools.build_for_host(SOURCE, ["-O1"])
        self._find_metrics()

    def _connect(self) -> Link:
        NEEDED_FILES.restore()
        self._scratch.close()
        folder = self._scratch.enter_context(scratch_folder())
        # In /proc, each program makes itself the first to be killed when memory runs out.
        return Link(self.name, [str(self._runner), str(folder), "0"], (folder, Path("/proc"), *self._writable))

    def close(self) -> None:
        super().close()
        self._scratch.close()

    def host_work(self) -> AbstractContextManager[object]:
        return between_timings()


def _isolated() -> str:
    listed = Path(sysfs(), ISOLATED)
    return listed.read_text() if listed.exists() else ""


@contextmanager
def between_timings() -> Iterator[None]:
    with _TIMING.open() as timing:
        with _TURNSTILE.open() as turnstile:
            _wait_for(turnstile, fcntl.LOCK_EX)
            _wait_for(timing, fcntl.LOCK_SH)
        yield


def _wait_for(file: IO[str], kind: int) -> None:
    while True:
        try:
            return fcntl.flock(file, kind | fcntl.LOCK_NB)
        except BlockingIOError:
            process.pause(0.01)
