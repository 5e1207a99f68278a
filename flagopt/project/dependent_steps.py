"""The steps of a build that shape its artifact without being one of its compiles or links."""

import os
import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path

from flagopt.compiler.commands import BuildCommands, Link, Unit
from flagopt.project.invocations import Invocation
from flagopt.project.private_copy import PrivateCopy
from flagopt.project.tracing import Tracer

_READ_BY_A_COMPILER = re.compile(r"(?i)\.(c|cc|cpp|cxx|s|asm|h|hh|hpp|inc|def|lds?|x|sym|bin|rsp|opt)$")
_OF_ONE_TARGET = (".dir", ".p")
"""How CMake and Meson end the name of a target's own folder."""


class DependentSteps:
    def __init__(
        self, copy: PrivateCopy, invocations: Sequence[Invocation], tracer: Tracer, commands: BuildCommands
    ) -> None:
        """`tracer` has traced `commands`."""
        self._copy, self._invocations, self._tracer, self._commands = copy, invocations, tracer, commands
        self._units = [part for part in tracer.keys if isinstance(part, Unit)]
        keys = {tracer.keys.get(part) for part in commands.parts}
        self._own = [each for each in invocations if each.key in keys]

    def precompiled_headers(self) -> list[Unit]:
        """A compiler refuses one that was built with other flags, or ignores it."""
        words = "\0".join(word for each in self._own for word in each.argv)

        def is_anothers(header: Invocation) -> bool:
            folders = (each.name for each in header.output().parents if each.suffix in _OF_ONE_TARGET)
            return any(name not in words for name in folders)

        keys = {each.key for each in self._invocations if each.line.precompiles and not is_anothers(each)}
        return [unit for unit in self._units if self._tracer.keys[unit] in keys]

    def earlier_links(self, is_firmware: bool) -> Iterator[Link]:
        """Of the same program, as to find its addresses. Firmware may have stubs for some files in such a pass."""
        last = max((each for each in self._own if each.links), key=lambda each: each.ended, default=None)
        units = self._commands.links[0].units
        for call in (each for each in self._invocations if last and each.links and each.ended < last.ended):
            link = self._tracer.any_link(call)[0]
            written = {unit.name for unit in units if _date(unit.cwd / unit.source) < call.ended}
            lacking = written - {unit.name for unit in link.units}
            if written and len(lacking) <= is_firmware * len(written) // 3:
                self._tracer.keys[link] = call.key
                yield link

    def assembler_outputs(self) -> list[Unit]:
        """The compiles that stop at assembler, other than for a listing of a file that is compiled anyway."""
        return [unit for unit in self._units if unit.stops_at_assembler and unit not in self.listings]

    def assembles(self, name: str) -> bool:
        """Whether that object, which may be named as `lib.a(member.o)`, is made from the compiler's assembler."""
        return Path(name.rpartition("(")[2]).stem in {Path(unit.source).stem for unit in self.assembler_outputs()}

    @cached_property
    def listings(self) -> set[Unit]:
        compiled = {unit.name for unit in self._units if not unit.stops_at_assembler}
        return {unit for unit in self._units if unit.stops_at_assembler and unit.name in compiled}

    def generates_between(self) -> bool:
        """Whether the build wrote something that a later compile or link may read, once it had code to look at."""
        ends = sorted(each.ended for each in self._own)
        walked = os.walk(self._copy.tree) if ends else ()
        files = (Path(top, name) for top, _, names in walked for name in filter(_READ_BY_A_COMPILER.search, names))
        return any(ends[0] <= _date(path) < ends[-1] for path in files)


def _date(path: Path) -> float:
    """A file that is gone was the build's own, and counts as its latest."""
    return path.stat().st_mtime_ns if path.exists() else float("inf")
