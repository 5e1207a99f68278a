"""What every guard is, and what it looks at."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Set
from dataclasses import dataclass, field, replace
from enum import IntEnum, auto
from functools import cached_property
from pathlib import Path
from typing import ClassVar

from flagopt.compiler.base import Build
from flagopt.compiler.built import Built
from flagopt.compiler.commands import Link
from flagopt.compiler.instruction_sets import InstructionSets
from flagopt.compiler.kept_sections import LinkCommand, kept_sections
from flagopt.compiler.toolchain import Toolchain
from flagopt.firmware.code import Code
from flagopt.firmware.image import Image
from flagopt.firmware.layout import Input, Layout
from flagopt.firmware.stack import Stacks
from flagopt.model.candidate import Candidate, Flags
from flagopt.model.command_line import CommandLine, join_params
from flagopt.model.flags import levels_in
from flagopt.model.guards import Breach, GuardRecord
from flagopt.model.run import PROGRAM, Program
from flagopt.model.settings import Settings
from flagopt.targets.base import Target
from flagopt.workload.workload import Workload

REPORT_INLINING = "-fopt-info-inline-optimized"
NO_LIBRARY_CALLS = "-fno-tree-loop-distribute-patterns"
KEEP_VARIABLES = "-fno-toplevel-reorder"
"""With it, GCC keeps the variables that nothing refers to, under LTO too."""
_INLINED = re.compile(r"optimized: +Inlin(?:ed|ing) (.+?)/\d+ into (.+?)/\d")


class Occasion(IntEnum):
    """When a guard is asked. The dearer it is, the fewer builds it sees."""

    EVERY_BUILD = auto()
    CONTENDER = auto()
    """Builds that may reach the front."""
    RESULT = auto()
    """Points that are about to be reported, exported or passed by `check`."""


@dataclass(frozen=True)
class Evidence:
    """What one workload's build left."""

    built: Built
    reports_inlining: bool = False
    """Whether it was built with `REPORT_INLINING`."""

    @cached_property
    def layout(self) -> Layout:
        """Of the program. Firmware has its symbols, even if its build strips them."""
        return self.built.firmware.layout if self.built.firmware else Layout(self.built.programs[0].image)

    @cached_property
    def files(self) -> "Mapping[str, Evidence]":
        """The program, and each of the project's own shared libraries as if that were the program."""
        libraries = self.built.programs[0].libraries.items()
        return {PROGRAM: self} | {
            name: Evidence(replace(self.built, programs=(Program(data),))) for name, data in libraries
        }

    @property
    def overflows_ram(self) -> bool:
        return bool(self.built.firmware and self.built.firmware.overflows_ram)

    @property
    def objects(self) -> Mapping[str, bytes]:
        """By source, where the build gave them."""
        return self.built.firmware.objects if self.built.firmware else self.built.objects

    @property
    def image(self) -> Image:
        return self.layout.image

    @property
    def code(self) -> Code:
        return self.layout.code

    def inlined(self, name: str) -> bool | None:
        """Whether a function was inlined anywhere. `None` if the compiler did not say."""
        if not self.reports_inlining:
            return None
        if name.startswith("_Z"):  # The report has C++ names as the source does.
            return any(f"{len(each)}{each}" in name for each in self._inlined)
        return name in self._inlined

    @cached_property
    def _inlined(self) -> set[str]:
        remarks = self.built.firmware.remarks if self.built.firmware else ""
        calls = (map(_bare_name, each) for each in _INLINED.findall(remarks))
        return {callee for callee, caller in calls if callee != caller}


@dataclass(frozen=True)
class Reference:
    """One workload as the user builds it, which guards are made from."""

    workload: Workload
    build: Build
    toolchain: Toolchain
    target: Target
    settings: Settings
    inspected: Callable[[], Evidence]
    """Builds it, with its symbols and its map. That is put off until a guard asks for the `evidence`."""
    built_as: Callable[[Candidate], Evidence | None]
    """Builds it with other flags, for a guard's own use. `None` if that fails."""
    stored: Mapping[str, GuardRecord] = field(default_factory=dict)
    """What each guard recorded when the study last ran."""

    file: str = PROGRAM
    """The one of the evidence's `files` that this stands for."""

    def of_library(self, name: str) -> "Reference":
        return replace(self, inspected=lambda: self.evidence.files[name], file=name)

    @cached_property
    def instruction_sets(self) -> InstructionSets:
        return InstructionSets(self.toolchain, self.build.builder.units)

    @property
    def has_own_level(self) -> bool:
        """Sources that name none are built with -O0 here, which is no build of the user's."""
        recipe = self.build.recipe
        return self.build.own_rules or bool(levels_in(join_params((*recipe.cflags, *recipe.ldflags))))

    @cached_property
    def evidence(self) -> Evidence:
        return self.inspected()

    @property
    def layout(self) -> Layout:
        return self.evidence.layout

    @cached_property
    def stacks(self) -> Stacks | None:
        """For firmware whose frames can be read."""
        return Stacks(self.layout) if self.toolchain.bare_metal and self.layout.code.has_frames else None

    @property
    def link(self) -> LinkCommand:
        """That of `file`. A build that runs the linker itself has none among its compiler's commands."""
        links = [part for part in self.build.builder.parts if isinstance(part, Link)]
        if link := min(links, key=lambda each: each.name != self.file, default=None):
            return LinkCommand(link.cwd, link.words)
        firmware = self.evidence.built.firmware
        cwd, linker, *words = (firmware and firmware.report.command) or (".", "")
        return LinkCommand(Path(cwd), words, linker)

    @property
    def strips(self) -> bool:
        """Whether a Linux program is linked without its symbols."""
        line = CommandLine.parse(self.link.words)
        return not self.toolchain.bare_metal and line.keeping_symbols() != line

    def kept_by_linker(self, inputs: Iterable[Input]) -> Set[Input]:
        """Which of these input sections the link keeps, even if nothing refers to them."""
        return kept_sections(self.toolchain, self.link, self.layout.image, inputs)


class Guard(ABC):
    """Compares a candidate's build with the reference, and gives a typed reason if it must not ship.

    A guard that `applies_to` a workload is made once, from its reference. It finds no breach in the reference itself.
    An exception means that the guard or its tools failed, and is never held against a candidate.
    """

    name: ClassVar[str]
    """Stored with studies, so it never changes."""
    occasion: ClassVar[Occasion] = Occasion.EVERY_BUILD
    flags: Flags = ()
    """To add to every build. They must leave its code as it is."""
    for_each_library: ClassVar[bool] = False
    """Whether another is made for each of the project's shared libraries, and sees that in place of the program."""
    needs_symbols = False
    """Whether a Linux program must be linked with its symbols kept."""

    is_new = False
    """Whether it asks for something else than its stored record says."""

    @classmethod
    def applies_to(cls, reference: Reference) -> bool:
        return reference.toolchain.bare_metal

    @abstractmethod
    def __init__(self, reference: Reference) -> None: ...

    @abstractmethod
    def breaches(self, build: Evidence) -> Iterable[Breach]:
        """Several threads call this at once."""

    def rules_out(self, flag: str) -> bool:
        """Whether it is known beforehand that a build with `flag` must not ship."""
        return False

    def must_not_fuse(self, flag: str) -> bool:
        """Whether a build with `flag` ships only with -ffp-contract=off."""
        return False

    def record(self) -> GuardRecord:
        return GuardRecord()


def without_inlining(said: str) -> str:
    return "\n".join(line for line in said.split("\n") if not _INLINED.search(line)) or said


def _bare_name(declaration: str) -> str:
    """`erase` for erase.constprop, and for void Flash<1>::erase(int)."""
    return re.split(r"[\s:*&]", re.sub(r"<.*>|\..*", "", declaration.partition("(")[0]))[-1]
