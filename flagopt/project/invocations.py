"""The compiler's command lines that the wrapper recorded."""

import os
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path

from flagopt.model.candidate import Flags
from flagopt.workload.recipe import SOURCE_SUFFIXES

_TAKE_A_WORD = set(
    "-o -x -I -D -U -L -l -T -u -z -e -B -MF -MT -MQ -include -imacros -isystem -iquote -idirafter -isysroot "
    "-Xlinker -Xassembler -Xclang -Xpreprocessor -mllvm -target --param --sysroot -specs -dumpbase -dumpdir "
    "--specs --config -iprefix -iwithprefix -iwithprefixbefore -include-pch -aux-info -MJ".split()
)
# Where the results and by-products go is flagopt's business when it replays a command.
_OUTPUTS = ("-o", "-MF", "-MT", "-MQ", "-Wp,-MD,", "-Wp,-MMD,", "-Wl,-Map", "-Wl,--Map", "-Wl,--dependency-file")
_ALSO_OUTPUTS = ("-c", "-MD", "-MMD", "-MP", "-save-temps", "-fstack-usage")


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

    @property
    def cxx(self) -> bool:
        return "++" in Path(self.compiler).name

    @property
    def target(self) -> str:
        """The triple that Clang is given."""
        named = (each for each in reversed(self.arguments) if each[0].startswith(("--target=", "-target")))
        return next(named, ("",))[-1].removeprefix("--target=")

    @cached_property
    def arguments(self) -> list[Flags]:
        """Each option with its value, and each input."""
        words = iter(self.argv)
        return [(word, next(words, "")) if word in _TAKE_A_WORD else (word,) for word in words]

    @property
    def kept(self) -> list[Flags]:
        return [each for each in self.arguments if not (each[0].startswith(_OUTPUTS) or each[0] in _ALSO_OUTPUTS)]

    @property
    def options(self) -> Flags:
        """Without inputs, outputs and libraries."""
        return tuple(w for each in self.kept if each[0][:1] == "-" and each[0][:2] != "-l" for w in each)

    @property
    def sources(self) -> list[str]:
        if "-c" in self.argv and any(word.startswith("-x") for word in self.argv):  # Then any suffix will do.
            return [each[0] for each in self.arguments if not each[0].startswith("-")]
        return [each[0] for each in self.arguments if is_source(each)]

    @property
    def links(self) -> bool:
        return bool(self.copies) and not {"-c", "-S", "-E", "-M", "-MM"}.intersection(self.argv)

    @property
    def compiles(self) -> bool:
        return "-c" in self.argv and bool(self.sources)

    def output(self, source: str = "") -> Path:
        named = ("".join(each)[2:] for each in reversed(self.arguments) if each[0].startswith("-o"))
        return Path(os.path.normpath(self.cwd / next(named, f"{Path(source).stem}.o" if source else "a.out")))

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


def is_source(argument: Flags) -> bool:
    return not argument[0].startswith("-") and argument[0].endswith(SOURCE_SUFFIXES)


def read_invocations(record: Path) -> list[Invocation]:
    """In the order in which they finished."""
    commands = []
    for path in sorted(record.glob("*/command"), key=lambda each: each.stat().st_mtime_ns):
        if fields := os.fsdecode(path.read_bytes()).split("\0")[:-1]:  # A build that was killed may leave one empty.
            status, compiler, key, cwd, *argv = fields
            copies = tuple(path.parent.glob("made-*"))
            compiler = os.path.normpath(Path(cwd, compiler))
            commands.append(Invocation(compiler, key, Path(cwd), tuple(argv), copies, failed=status != "0"))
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
