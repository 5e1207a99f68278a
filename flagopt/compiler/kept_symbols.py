"""Symbols and sections that a build must not lose. LTO can delete a vector table and still link cleanly."""

import re
from fnmatch import fnmatchcase

from flagopt.compiler.built import Built
from flagopt.compiler.commands import BuildCommands
from flagopt.host import elf
from flagopt.model.command_line import CommandLine
from flagopt.model.run import Program


def names_in(program: Program) -> set[str]:
    files = program.files.values()
    return {name for image in files for name in (*elf.sections(image), *(each.name for each in elf.symbols(image)))}


def kept_by_scripts(commands: BuildCommands, inspected: Built) -> set[str]:
    """The symbols in sections that a linker script marks with KEEP."""
    scripts = [link.cwd / name for link in commands.links for name in CommandLine.parse(link.words).linker_scripts]
    text = "".join(path.read_text(errors="replace") for path in scripts if path.is_file())
    patterns = " ".join(re.findall(r"KEEP\s*\([^;\n]*?\(([^()]*)\)", text)).split()
    defined = (symbol for data in inspected.objects.values() for symbol in elf.symbols(data))
    kept = {symbol.name for symbol in defined if any(fnmatchcase(symbol.section, each) for each in patterns)}
    return kept & names_in(inspected.programs[0])
