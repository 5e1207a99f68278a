"""Compiling on a board, through its runner."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from flagopt.host import process
from flagopt.host.site import Mirror
from flagopt.targets.runner.client import RunnerClient

_USUAL = process.Limits()


class BoardSite:
    """A `Site`. Callers take turns, as they do to run on the board."""

    def __init__(self, name: str, client: Callable[[], RunnerClient]) -> None:
        self.name = name
        self._client = client
        self._mirrored: tuple[RunnerClient, Path, Mirror] | None = None

    def which(self, program: str) -> str | None:
        return self._client().shell('command -v -- "$1"', program).strip() or None

    def identity(self, path: str) -> object:
        return "board", path, self._client().size(path)

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        client = self._client()
        client.link.ask("remove", "scratch")
        client.put("scratch/.keep", b"")
        yield client.folder / "scratch"

    def mirror(self, folder: Path, files: Callable[[], Iterable[Path]]) -> Path:
        client = self._client()

        if self._mirrored is None or self._mirrored[:2] != (client, folder):
            paths = list(files())
            mirror = Mirror(client.folder / "data/project", paths)
            client.put(mirror.copy_of(folder) / ".keep", b"")
            for file in paths:
                if client.size(mirror.copy_of(file)) != file.stat().st_size:
                    client.put(mirror.copy_of(file), file.read_bytes())
            self._mirrored = client, folder, mirror
        return self._mirrored[2].copy_of(folder)

    def run(
        self,
        argv: Sequence[str | Path],
        limits: process.Limits = _USUAL,
        *,
        cwd: Path | None = None,
        env: Mapping[str, str],
    ) -> process.Finished:
        settings = [f"cwd={cwd or '.'}", "keep-env=1", f"file-size={limits.file_size}"]
        settings += [f"env={name}={value}" for name, value in env.items()]
        argv = list(map(self._mirrored[2].word, argv)) if self._mirrored else argv
        ran = self._client().run(argv, limits.seconds, settings)[0]
        stdout, stderr = (data or b"" for data in ran.outputs)
        return process.Finished(
            ran.code, bool(ran.timed_out), stdout, stderr, ran.nanoseconds / 1e9, ran.cpu_microseconds / 1e6
        )

    def write(self, path: Path, data: bytes) -> None:
        self._client().put(path, data)

    def read(self, path: Path) -> bytes:
        return self._client().read([path])[0]

    def size(self, path: Path) -> int:
        return max(0, self._client().size(path))
