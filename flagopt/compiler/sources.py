"""A build from a manifest's `sources`."""

import shlex
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path, PurePath

from flagopt.compiler.base import Build
from flagopt.compiler.builder import Builder
from flagopt.compiler.command_lines import compile_lines, link_line
from flagopt.compiler.commands import BuildCommands, Link, Unit
from flagopt.compiler.dependencies import build_inputs, project_files
from flagopt.compiler.kept_flags import find_kept, kept_notes
from flagopt.compiler.runtime.driver import Driver
from flagopt.compiler.runtime.program import with_runtime
from flagopt.compiler.toolchain import Toolchain
from flagopt.model.candidate import Candidate
from flagopt.model.command_line import CommandLine
from flagopt.model.errors import InputError
from flagopt.model.run import PROGRAM
from flagopt.workload.recipe import Recipe

_OUT = "@OUT@"
_OBJECTS = "That needs --build-mode objects."
_INFLATE = "import base64, sys, zlib; sys.stdout.buffer.write(zlib.decompress(base64.b64decode(input())))"


class SourceBuild(Build):
    def __init__(self, recipe: Recipe, toolchain: Toolchain, metrics: Collection[str]) -> None:
        self.recipe, self._toolchain = recipe, toolchain
        plain = [Unit(source, recipe.folder, source, recipe.cflags) for source in recipe.sources]
        link = Link(PROGRAM, recipe.folder, recipe.cflags, recipe.ldflags, recipe.has_cxx)
        self.kept = find_kept(recipe, [*plain, link], toolchain.name)
        self.notes, pinned = kept_notes(self.kept, recipe), frozenset(self.kept.options)
        if self.kept.levels and recipe.mode == "direct":
            raise InputError("the build mode direct compiles all files at once, so none can be pinned", _OBJECTS)
        self._units = [replace(unit, pinned=pinned, kept=self.kept) for unit in plain]
        link = replace(link, after=(*self._units, *recipe.ldflags), pinned=pinned, kept=self.kept)
        is_firmware = recipe.runtime and CommandLine.parse(recipe.ldflags).linker_scripts
        driver = Driver(recipe, toolchain, link, recipe.folder) if is_firmware else None
        self._link = link if driver else with_runtime(link, recipe.runtime, toolchain)
        self.notes = [*self.notes, driver.note] if driver else self.notes
        lacking: tuple[str, ...] = () if recipe.mode == "objects" else ("stack", "--pgo")
        lacking += ("object-size", "--per-file") if recipe.mode == "direct" else ()
        refusals = dict.fromkeys(lacking, _OBJECTS)
        commands = BuildCommands((self._link,), recipe.mode, refusals=refusals, writable=recipe.writable)
        self.builder = Builder(toolchain, commands, metrics, lambda: project_files(recipe), driver)

    def inputs(self, toolchain: Toolchain) -> dict[str, Path]:
        return build_inputs(toolchain, replace(self.recipe, sources=(*self.recipe.sources, *self.recipe.driver)))

    def script(self, candidate: Candidate) -> list[str]:
        lines = [f"cd {shlex.quote(str(self.recipe.folder))}", 'export SOURCE_DATE_EPOCH="${SOURCE_DATE_EPOCH:-0}"']
        inputs = list(self.recipe.sources)
        for index, unit in enumerate(self._units if self.recipe.mode != "direct" else ()):
            output = PurePath(_OUT, f"{index}.o")
            if counts := candidate.profile.get(unit.name):
                gcda = _in_shell([str(output.with_suffix(".gcda"))])
                lines.append(f"echo {shlex.quote(counts)} | python3 -c '{_INFLATE}' >{gcda}")
            flags = unit.arguments(candidate)
            lines += map(_in_shell, compile_lines(self._toolchain, self.recipe.mode, unit, flags, output))
            inputs[index] = str(output)
        return [*lines, _in_shell([*self._linking(candidate, inputs), "-o", f"{_OUT}/{PROGRAM}"])]

    def advice(self, candidate: Candidate) -> str:
        objects = {unit: f"{unit.source}.o" for unit in self._units if unit.keeps_level}
        lines = [
            argv
            for unit, name in objects.items()
            for argv in compile_lines(self._toolchain, "objects", unit, unit.arguments(candidate), PurePath(name))
        ]
        lines.append(self._linking(candidate, [objects.get(unit, unit.source) for unit in self._units]))
        line = " && ".join(map(shlex.join, lines))
        return f"To build it yourself:\n  cd {shlex.quote(str(self.recipe.folder))} && {line}"

    def link_for_report(self, candidate: Candidate, objects: Sequence[str]) -> list[str]:
        return [*self._linking(candidate, objects), "-o", PROGRAM]

    def _linking(self, candidate: Candidate, inputs: Sequence[str]) -> list[str]:
        files: dict[object, str] = dict(zip(self._units, inputs, strict=True))
        return link_line(self._toolchain, self._link, self._link.added(candidate), files.__getitem__)


def _in_shell(argv: list[str]) -> str:
    return " ".join(f'"$out"{word.removeprefix(_OUT)}' if word.startswith(_OUT) else shlex.quote(word) for word in argv)
