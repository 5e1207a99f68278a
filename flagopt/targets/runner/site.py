"""Compiling on a board, through its runner."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from flagopt.host import process
from flagopt.host.mirroring import Mirror
from flagopt.targets.runner.agent import Agent

_USUAL = process.Limits()


class BoardSite:
    """A `Site`. Callers take turns, as they do to run on the board."""

    def __init__(self, name: str, agent: Callable[[], Agent]) -> None:
        self.name = name
        self._agent = agent
        self._mirrored: tuple[Agent, Path, Mirror] | None = None

    def which(self, program: str) -> str | None:
        return self._agent().shell('command -v -- "$1"', program).strip() or None

    def identity(self, path: str) -> object:
        return "board", path, self._agent().size(path)

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        agent = self._agent()
        agent.link.ask("remove", "scratch")
        agent.put("scratch/.keep", b"")
        yield agent.folder / "scratch"

    def mirror(self, folder: Path, files: Callable[[], Iterable[Path]]) -> Path:
        agent = self._agent()

        if self._mirrored is None or self._mirrored[:2] != (agent, folder):
            paths = list(files())
            mirror = Mirror(agent.folder / "data/project", paths)
            agent.put(mirror.twin(folder) / ".keep", b"")
            for file in paths:
                if agent.size(mirror.twin(file)) != file.stat().st_size:
                    agent.put(mirror.twin(file), file.read_bytes())
            self._mirrored = agent, folder, mirror
        return self._mirrored[2].twin(folder)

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
        ran = self._agent().run(argv, limits.seconds, settings)[0]
        stdout, stderr = (data or b"" for data in ran.outputs)
        return process.Finished(
            ran.code, bool(ran.timed_out), stdout, stderr, ran.nanoseconds / 1e9, ran.cpu_microseconds / 1e6
        )

    def write(self, path: Path, data: bytes) -> None:
        self._agent().put(path, data)

    def read(self, path: Path) -> bytes:
        return self._agent().read([path])[0]

    def size(self, path: Path) -> int:
        return max(0, self._agent().size(path))
