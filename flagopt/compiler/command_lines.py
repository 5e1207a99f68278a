"""The command lines that build a candidate. Trials, scripts, messages and bug reports all get theirs here."""

from collections.abc import Callable
from pathlib import PurePath

from flagopt.compiler.commands import Archive, Link, Unit
from flagopt.compiler.toolchain import Toolchain
from flagopt.model.candidate import Flags
from flagopt.model.flags import uses_lto


def compile_lines(toolchain: Toolchain, mode: str, unit: Unit, flags: Flags, output: PurePath) -> list[list[str]]:
    """One line, or two in a build mode that stops at assembler or bitcode on the way."""
    compiler = [*toolchain.driver(unit.cxx), *flags]
    if mode == "objects" or unit.source.endswith((".s", ".S")):
        return [[*compiler, "-c", unit.source, "-o", str(output)]]
    if mode == "bitcode":
        stage, suffix = ["-c", "-emit-llvm", "-Xclang", "-disable-llvm-passes"], ".bc"
    else:
        is_ir = toolchain.name == "clang" and uses_lto(flags)
        stage, suffix = ["-S"], ".ll" if is_ir else ".s"
    between = str(output.with_suffix(suffix))
    return [[*compiler, *stage, unit.source, "-o", between], [*compiler, "-c", between, "-o", str(output)]]


def link_line(
    toolchain: Toolchain, link: Link, flags: Flags, file_of: Callable[[Unit | Archive], str], first: Flags = ()
) -> list[str]:
    """Without its `-o`. `flags` are the candidate's, and `first` goes before every input."""
    words = (word if isinstance(word, str) else file_of(word) for word in (*link.before, *flags, *link.after))
    return [*toolchain.driver(link.cxx), *first, *words]
