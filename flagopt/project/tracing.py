"""From a recorded build to commands that can be replayed, and to what got into the artifact by another way."""

import os
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from flagopt.compiler.commands import Archive, Link, Unit
from flagopt.host import elf
from flagopt.host.files import digest
from flagopt.model.command_line import Argument
from flagopt.model.flags import LTO
from flagopt.model.kept import NOTHING_KEPT, Kept
from flagopt.model.run import Plugin
from flagopt.project.archives import members
from flagopt.project.invocations import Invocation
from flagopt.project.private_copy import PrivateCopy
from flagopt.project.provenance import identity, link_of
from flagopt.project.tree import LONG_AGO, is_compiled
from flagopt.space.pinning import pinned_by

Input = str | Unit | Archive


class Tracer:
    def __init__(self, copy: PrivateCopy, commands: Sequence[Invocation], kept: Kept = NOTHING_KEPT) -> None:
        self._copy, self._invocations, self._kept = copy, commands, kept
        self.keys: dict[Unit | Link, str] = {}
        """How the wrapper knows the command of each."""
        self.bypassed: list[str] = []
        """Files that the build made, but not through the wrapper."""
        self.prebuilt: list[str] = []
        self.untraced: list[str] = []
        """Programs and libraries that ld linked, or that were changed after their link."""
        self._by_path: dict[Path, Unit] = {}
        self._by_contents: dict[str, list[tuple[Path, Unit]]] = defaultdict(list)
        for command in commands:
            for source in command.sources if command.compiles else ():
                unit = self._by_path[command.output(source)] = self._unit(command, source)
                self._by_contents[digest(command.made(source))].append((command.output(source), unit))

    def link(self, path: Path, name: str, plugin: Plugin | None = None) -> Link:
        """The command that made the file at `path`, which may have been moved or stripped since."""
        command = link_of(path.read_bytes(), self._invocations)
        if command is None:
            if path.stat().st_mtime <= LONG_AGO:
                self._note_untuned(path)
            else:
                self.untraced.append(name)
            return Link(name, self._copy.cwd, ready=path, plugin=plugin)
        link = replace(self._link(command, name, ["-s"] if elf.is_stripped(path.read_bytes()) else []), plugin=plugin)
        self.keys[link] = command.key
        return link

    def any_link(self, command: Invocation) -> tuple[Link, str]:
        return self._link(command, command.output().name, []), command.key

    def libraries(self, image: bytes) -> dict[str, Path]:
        """The project's own shared libraries that `image` needs, and that they need."""
        found: dict[str, Path] = {}
        waiting = elf.dynamic(image, "needed")
        while waiting:
            name = Path(waiting.pop(0)).name
            if name not in found and (path := self._library(name, elf.machine(image))):
                found[name] = path
                waiting += elf.dynamic(path.read_bytes(), "needed")
        return found

    def archive(self, path: Path) -> list[Input]:
        held = [(name, self._compiled(Path(name), data, path)) for name, data in members(path)]
        if held and all(unit for _, unit in held):
            return [Archive(tuple(unit for _, unit in held if unit))]
        for name in (name for name, unit in held if not unit):
            self._note_untuned(path, name)
        return [str(path)]

    def _link(self, command: Invocation, name: str, more: list[str]) -> Link:
        words = (*(word for argument in command.replayed.arguments for word in self._inputs(command, argument)), *more)
        return Link(name, command.cwd, words, cxx=command.cxx, pinned=self._pinned(command), kept=self._kept)

    def _library(self, name: str, machine: str) -> Path | None:
        named = [path for path in self._copy.tree.rglob(re.sub(r"([*?[])", r"[\1]", name)) if path.is_file()]
        linked = [
            each for each in self._invocations if each.links and each.line.has("-shared") and each.output().is_file()
        ]
        named += [each.output() for each in linked if name in elf.dynamic(each.made(), "soname")]
        usable = [path for path in named if identity(path.read_bytes()) and elf.machine(path.read_bytes()) == machine]
        return max(usable, key=lambda path: path.stat().st_mtime_ns).resolve() if usable else None

    def _unit(self, command: Invocation, source: str) -> Unit:
        name = os.path.relpath(command.cwd / source, self._copy.cwd)
        # A file that keeps its level gets no flags, so what it turns off need not be off for the rest.
        pinned = frozenset() if name in self._kept.levels else self._pinned(command)
        pinned -= {LTO} if self._kept.leaves_out_of_lto(name) else set()
        unit = Unit(name, command.cwd, source, command.options, command.cxx, True, pinned, self._kept, command.key)
        self.keys[unit] = command.key
        return unit

    def _pinned(self, command: Invocation) -> frozenset[str]:
        return pinned_by(command.options).union(self._kept.options)

    def _inputs(self, command: Invocation, argument: Argument) -> Sequence[Input]:
        if argument.is_source:
            return [self._unit(command, argument.value)]
        if argument.name == "-l":
            path = _find_library(command, argument.value)
        else:
            path = None if argument.name else Path(os.path.normpath(command.cwd / argument.value))
        if path is None or not path.is_relative_to(self._copy.tree):
            return argument.words
        if not path.is_file():
            return [self._by_path[path]] if path in self._by_path else argument.words
        data = path.read_bytes()
        if data.startswith(b"!<"):
            return self.archive(path)
        if unit := self._compiled(path, data):
            return [unit]
        if is_compiled(path) and data[16:17] != b"\3":  # A shared library is linked against as it was first built.
            self._note_untuned(path)
        return argument.words

    def _compiled(self, path: Path, data: bytes, archive: Path | None = None) -> Unit | None:
        """Two targets may compile one source alike. CMake and Meson name a folder of objects after its target."""
        target = archive.stem.removeprefix("lib") if archive else ""

        def unlikeness(made: Path) -> tuple[bool, ...]:
            is_its_own = any(part in (f"{target}.dir", f"lib{target}.a.p") for part in made.parts)
            is_beside = archive is not None and made.is_relative_to(archive.parent)
            return made != path, made.name != path.name, not is_its_own, not is_beside

        same = self._by_contents.get(digest(data), [])
        return min(same, key=lambda each: unlikeness(each[0]))[1] if same else None

    def _note_untuned(self, path: Path, member: str = "") -> None:
        name = os.path.relpath(path, self._copy.cwd)
        if path.stat().st_mtime <= LONG_AGO:
            self.prebuilt += [name] if name not in self.prebuilt else []
        else:
            self.bypassed.append(f"{name}({member})" if member else name)


def _find_library(command: Invocation, name: str) -> Path | None:
    folders = [command.cwd / folder for folder in command.line.linker_values("L")]
    kinds = (".a",) if command.line.has("-static") else (".so", ".a")
    names = [name[1:]] if name.startswith(":") else [f"lib{name}{kind}" for kind in kinds]
    return next((path.resolve() for folder in folders for each in names if (path := folder / each).is_file()), None)
