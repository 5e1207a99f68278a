"""The options that are open to one firmware, before the safety classes are applied."""

import re
from dataclasses import replace

from flagopt.compiler.commands import Link
from flagopt.harness.building import CandidateBuilder
from flagopt.model.command_line import CommandLine
from flagopt.model.flags import GC_SECTIONS, LTO, OWN_SECTIONS, stem
from flagopt.model.platform import Platform
from flagopt.space.definition import Definition
from flagopt.space.resolve import fitted_space
from flagopt.space.space import Space

_FOR_EVERY_COMMAND = (*OWN_SECTIONS, LTO)
_NANO = "--specs=nano.specs"
# GCC refuses nano.specs twice, and it means nothing beside another C library or none.
_HAS_CHOSEN_A_LIBRARY = re.compile(r".*(nano|picolibc\w*|redlib)\.specs$|-nostdlib$|-nodefaultlibs$|-nolibc$|-lc_nano$")


def firmware_space(builder: CandidateBuilder, definition: Definition, platform: Platform) -> Space:
    own = builder.own_flags
    linker = tuple(word for word in own if stem(word) == "-fuse-ld")
    space = builder.executor.with_compiler(
        lambda toolchain: fitted_space(
            definition.for_bare_metal(), replace(toolchain, prefix=(*toolchain.prefix, *linker)), platform
        )
    )
    # The chip is the project's business, and there is no CPU to ask.
    closed = [
        flag for each in space.options if each.group == "target" for flag in each.flags if flag != platform.cpu_flag
    ]
    closed += [_NANO] if any(map(_HAS_CHOSEN_A_LIBRARY.match, own)) else []
    closed += _given_already(builder)
    return replace(space.without(dict.fromkeys(closed)), name=definition.name)


def _given_already(builder: CandidateBuilder) -> list[str]:
    """The search expects much of these, and would spend trials to learn that the project has them."""
    units = [unit for unit in builder.units if not (unit.is_assembler or unit.keeps_level)]
    links = [part.words for build in builder.builds.values() for part in build.builder.parts if isinstance(part, Link)]
    # Under LTO it is the link that compiles, so a flag that only the files have is still worth giving.
    commands = [*(unit.flags for unit in units), *links]
    given = [flag for flag in _FOR_EVERY_COMMAND if links and all(flag in words for words in commands)]
    collects = links and all(CommandLine.parse(words).linker_values("gc-sections") for words in links)
    return [*given, GC_SECTIONS] if collects else given
