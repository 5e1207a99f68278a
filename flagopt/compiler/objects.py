"""Compiling one source file, and not compiling it again."""

import codecs
import os
import re
import threading
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from cachetools import LRUCache

from flagopt.compiler import placeless
from flagopt.compiler.built import BuildRequest
from flagopt.compiler.command_lines import compile_lines
from flagopt.compiler.commands import Unit
from flagopt.compiler.steps import StepFailed, Steps
from flagopt.compiler.toolchain import Toolchain
from flagopt.host.files import digest
from flagopt.host.site import HOST, Host
from flagopt.model.candidate import Flags, unpack_counts
from flagopt.model.command_line import CXX_SUFFIXES
from flagopt.model.flags import uses_lto

CALL_GRAPH = "-fcallgraph-info=su"
_REMEMBERED_BYTES = 48 * 2**20


class Object(NamedTuple):
    data: bytes
    size: int
    """Its share of `object-size`."""
    cpu_seconds: float
    call_graph: bytes
    said: str = ""


class Objects:
    def __init__(
        self, toolchain: Toolchain, mode: str, call_graphs: bool, remember: bool, is_size_judged: bool
    ) -> None:
        """Where the objects' size is judged, it is worth a second compile to have it the same in every folder."""
        self._toolchain, self._mode, self._is_size_judged = toolchain, mode, is_size_judged
        self._always: Flags = (CALL_GRAPH,) if call_graphs else ()
        self._remembered = LRUCache[object, Object](
            _REMEMBERED_BYTES if remember else 0, lambda each: len(each.data) + 4096
        )
        self._lock = threading.Lock()

    def make(self, unit: Unit, request: BuildRequest, output: Path, cwd: Path, steps: Steps) -> Object:
        """Leave the object at `output`."""
        candidate = request.candidate
        flags = (*unit.arguments(candidate), *self._always)
        counts = candidate.profile.get(unit.name) if unit.tuned and not unit.keeps_level else None
        patched = candidate.patches.get(unit.name)
        key = unit, flags, counts, patched
        with self._lock:
            known = self._remembered.get(key)
        if known and not request.afresh:
            steps.site.write(output, known.data)
            steps.cpu_seconds += known.cpu_seconds
            steps.said.append(known.said)
            return known
        if counts:
            steps.site.write(output.with_suffix(".gcda"), unpack_counts(counts))
        before, heard = steps.cpu_seconds, len(steps.said)
        if patched is None:
            source = (None if request.afresh else self._preprocessed(unit, flags, output, cwd, steps)) or unit.source
        else:
            source = _in_place_of(unit, patched, output, steps)
            flags = ("-iquote", str(Path(unit.source).parent), *flags)
        seeded = (f"-frandom-seed={output.name}", *flags)
        holds_folder = uses_lto(flags) and self._toolchain.name == "gcc" and isinstance(steps.site, Host)
        hides_folder = holds_folder and not self._toolchain.bare_metal  # Findings name a firmware's real sources.
        self._compile(unit, source, seeded, output, cwd, steps, hides_folder)
        data, graph = steps.site.read(output), steps.site.read(output.with_suffix(".ci")) if self._always else b""
        made = Object(data, len(data), steps.cpu_seconds - before, graph, "\n".join(steps.said[heard:]))
        if holds_folder and self._is_size_judged:
            words = (unit.source if patched is None else source, *seeded)
            if (respelled := placeless.respelled(words, cwd)) != words or not hides_folder:
                with suppress(StepFailed):  # That would be no fault of the candidate's.
                    self._compile(unit, respelled[0], respelled[1:], output, cwd, steps.uncounted(), True)
                    made = made._replace(size=len(steps.site.read(output)))
                steps.site.write(output, data)
        self._remember(key, made)
        return made

    def _compile(
        self, unit: Unit, source: str, flags: Flags, output: Path, cwd: Path, steps: Steps, hides_folder: bool
    ) -> None:
        flags += (placeless.folder_map(unit.cwd),) if hides_folder else ()
        for argv in compile_lines(self._toolchain, self._mode, replace(unit, source=source), flags, output):
            steps.run(argv, cwd, placeless.ENVIRONMENT if hides_folder else None)

    def _preprocessed(self, unit: Unit, flags: Flags, output: Path, cwd: Path, steps: Steps) -> str | None:
        """C++ is preprocessed once for each set of predefined macros. For C, asking for those costs what it saves."""
        # Warnings are laxer inside macros, and these options read files that are then read twice.
        unfit = any(flag.startswith(("-Werror", "-pedantic-errors", "-x", "-include", "-imacros")) for flag in flags)
        usual = self._toolchain.name == "gcc" and self._mode == "objects" and steps.site is HOST
        if unfit or not (usual and self._remembered.maxsize and unit.source.endswith(CXX_SUFFIXES)):
            return None
        compiler, text = [*self._toolchain.driver(unit.cxx), *flags, "-E"], output.with_suffix(".ii")
        steps.run([*compiler, "-dM", "-xc++", os.devnull, "-o", text], cwd)
        key = unit, digest(b"".join(sorted(text.read_bytes().splitlines())))
        with self._lock:
            known = self._remembered.get(key)
        if known:
            text.write_bytes(known.data)
        else:
            steps.run([*compiler, unit.source, "-o", text], cwd)
            self._remember(key, Object(text.read_bytes(), 0, 0, b""))
        return str(text)

    def _remember(self, key: object, made: Object) -> None:
        with self._lock:
            if self._remembered.getsizeof(made) <= self._remembered.maxsize:
                self._remembered[key] = made


def _in_place_of(unit: Unit, text: bytes, output: Path, steps: Steps) -> str:
    """Writes a copy beside the object. `__FILE__` stays the original's, since its length is part of the size."""
    copy, name = output.with_suffix(Path(unit.source).suffix), re.sub(rb'["\\]', rb"\\\g<0>", os.fsencode(unit.source))
    steps.site.write(copy, b'#line 1 "%s"\n%s' % (name, text.removeprefix(codecs.BOM_UTF8)))
    return str(copy)
