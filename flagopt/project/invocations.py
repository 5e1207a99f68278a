"""The compiler's command lines that the wrapper recorded."""

import os
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path

from flagopt.model.candidate import Flags
from flagopt.model.command_line import CommandLine


@dataclass(frozen=True)
class Invocation:
    compiler: str
    key: str
    cwd: Path
    argv: Flags
    """With the words of its response files in their place."""
    copies: tuple[Path, ...]
    """Of what it wrote."""
    failed: bool = False
    in_a_sub_make: bool = False

    @property
    def ended(self) -> int:
        """As a file's date. The wrapper copies what a call made as soon as that has ended."""
        return max((each.stat().st_mtime_ns for each in self.copies), default=0)

    @property
    def cxx(self) -> bool:
        return "++" in Path(self.compiler).name

    @cached_property
    def line(self) -> CommandLine:
        return CommandLine.parse(self.argv)

    @cached_property
    def replayed(self) -> CommandLine:
        """As flagopt runs it again, with outputs of its own."""
        return self.line.without_outputs()

    @property
    def target(self) -> str:
        """The triple that Clang is given."""
        return self.line.last("--target") or ""

    @property
    def options(self) -> Flags:
        return self.replayed.options

    @property
    def sources(self) -> list[str]:
        return self.line.sources

    @property
    def links(self) -> bool:
        return bool(self.copies) and self.line.links

    @property
    def compiles(self) -> bool:
        return (self.line.has("-c", "-S") or self.line.precompiles) and bool(self.sources)

    def output(self, source: str = "") -> Path:
        implied = f"{Path(source).stem}.{'s' if self.line.has('-S') else 'o'}" if source else "a.out"
        name = self.line.last("-o") or (f"{source}.gch" if self.line.precompiles else implied)
        return Path(os.path.normpath(self.cwd / name))

    def made(self, source: str = "") -> bytes:
        copy = next((each for each in self.copies if each.name == f"made-{self.output(source).name}"), None)
        return copy.read_bytes() if copy else b""


@dataclass(frozen=True)
class Started:
    """A program that a build started, or tried to."""

    path: Path
    argv: Flags
    cwd: Path
    stdin: Path | None
    """The file that it was given to read, if not a pipe."""


def read_invocations(record: Path) -> list[Invocation]:
    """In the order in which they finished."""
    commands = []
    for path in sorted(record.glob("*/command"), key=lambda each: each.stat().st_mtime_ns):
        if fields := os.fsdecode(path.read_bytes()).split("\0")[:-1]:  # A build that was killed may leave one empty.
            status, compiler, key, cwd, *argv = fields
            copies = tuple(path.parent.glob("made-*"))
            compiler = os.path.normpath(Path(cwd, compiler))
            nested = path.with_name("in-a-sub-make").exists()
            commands.append(Invocation(compiler, key, Path(cwd), tuple(argv), copies, status != "0", nested))
    return commands


def read_started(record: Path) -> list[Started]:
    path = record / "started"
    fields = iter(os.fsdecode(path.read_bytes()).split("\0")[:-1] if path.exists() else ())
    started = []
    for count in fields:
        cwd, program, given, *argv = islice(fields, int(count) + 3)
        stdin = Path(given) if given.startswith("/") else None
        started.append(Started(Path(os.path.normpath(Path(cwd, program))), tuple(argv), Path(cwd), stdin))
    return started
