"""The host's side of the runner (runner.c): sending it files, and running commands through it."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from flagopt.host.files import digest
from flagopt.model.errors import FlagoptError, TargetDown
from flagopt.targets.runner.link import REPLY_TIMEOUT, Link

SOURCE = Path(__file__).with_name("runner.c")
_CHUNK = 2**18


@dataclass(frozen=True)
class RunResult:
    """A number that the machine could not give is -1."""

    outputs: list[bytes | None]
    """Standard output, standard error, then each file that was asked for."""
    written: dict[str, bytes]
    """The other files of a fresh run."""
    code: int
    timed_out: int
    nanoseconds: int
    cpu_microseconds: int
    peak_bytes: int
    cycles: int
    instructions: int
    microjoules_before: int
    microjoules_after: int
    mean_microwatts: int
    free_bytes: int


class RunnerClient:
    def __init__(self, name: str, link: Link) -> None:
        self.name = name
        self.link = link
        _, (_, core, folder) = link.receive()
        self.core = int(core)
        """The last core that it may use. The first takes most interrupts."""
        self.folder = Path(os.fsdecode(folder))
        self._placed: dict[Path, str] = {}
        self._code: dict[str, bytes] = {}
        self._outputs: dict[tuple[str, ...], list[tuple[bytes, bytes]]] = {}

    @contextmanager
    def locked(self) -> Iterator[None]:
        self.link.ask("lock")
        try:
            yield
        except BaseException:
            self.link.close(clean_up=True)  # Answers may still be on their way, so this link cannot be used again.
            raise
        with suppress(TargetDown):  # The measurements so far are still valid.
            self.link.ask("unlock")

    def put(self, path: str | Path, data: bytes, start: int = 0) -> None:
        """Each chunk is sent before the previous one is acknowledged, so that the link is never idle."""
        offsets = range(start, len(data) or 1, _CHUNK)
        for index, offset in enumerate(offsets):
            self.link.send("put", str(path), offset, data[offset : offset + _CHUNK])
            if index:
                self.link.receive(4 * REPLY_TIMEOUT)
        if offsets:
            self.link.receive(4 * REPLY_TIMEOUT)

    def place_code(self, path: str, image: bytes) -> None:
        if image != self._code.get(path):
            self.put(path, image)
            self._code[path] = image

    def place_data(self, source: Path) -> str:
        """Send a dataset, unless it is there. An upload that a dropped link cut goes on where it stopped."""
        if source not in self._placed:
            data = source.read_bytes()
            path = f"data/{digest(data)}"
            if (present := self.size(path)) < len(data):
                self.put(path, data, max(present, 0))
            self._placed[source] = path
        return self._placed[source]

    def lost_code(self) -> bool:
        return any(self.size(path) < 0 for path in self._code)

    def size(self, path: str | Path) -> int:
        return int(self.link.ask("size", str(path))[0])

    def read(self, paths: Iterable[str | Path]) -> list[bytes]:
        return self.link.ask("read", *map(str, paths))

    def run(
        self, argv: Iterable[str | Path], seconds: float, settings: Sequence[str], files: tuple[str, ...] = ()
    ) -> list[RunResult]:
        """An output that is the same as last time does not cross the link again."""
        last = self._outputs.setdefault(files, [(b"", b"")] * (2 + len(files)))
        self.link.send(
            "run",
            f"timeout-ms={max(1, round(seconds * 1000))}",
            *(f"arg={word}" for word in argv),
            *(f"output={name}" for name in files),
            *(b"known=" + known for known, _ in last),
            *settings,
        )
        results, written = [], dict[str, bytes]()
        while (reply := self.link.receive(seconds + REPLY_TIMEOUT))[0] in ("wrote", "ran"):
            if reply[0] == "wrote":
                written[os.fsdecode(reply[1][0])] = reply[1][1]
                continue
            numbers, *fields = reply[1]
            for index, (mark, data) in enumerate(zip(fields[::2], fields[1::2], strict=True)):
                if mark != last[index][0]:
                    last[index] = mark, data
            outputs = [data if mark else None for mark, data in last]
            results.append(RunResult(outputs, written, *map(int, numbers.split())))
            written = {}
        if results[-1].free_bytes < 2**16:
            raise FlagoptError(
                f"{self.name} has no room left in {self.folder.parent}",
                "Free some space there or set TMPDIR, then run the command again. No finished trial is lost.",
            )
        return results

    def shell(self, script: str, *arguments: str) -> str:
        ran = self.run(["sh", "-c", script, "sh", *arguments], REPLY_TIMEOUT, ["cwd=.", "keep-env=1"])[0]
        return os.fsdecode(ran.outputs[0] or b"")
