"""Building one candidate by running its build's compile and link commands."""

import os
import re
import threading
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import replace
from pathlib import Path

from cachetools import LRUCache
from elftools.common.exceptions import ELFError

from flagopt.compiler.built import BuildRequest, Built
from flagopt.compiler.command_lines import link_line
from flagopt.compiler.commands import Archive, BuildCommands, Link, Unit
from flagopt.compiler.linker import FirmwareLinker
from flagopt.compiler.objects import CALL_GRAPH, Object, Objects
from flagopt.compiler.runtime.driver import Driver
from flagopt.compiler.stack import deepest_stack
from flagopt.compiler.steps import StepFailed, Steps
from flagopt.compiler.toolchain import Toolchain
from flagopt.firmware.firmware import Firmware
from flagopt.firmware.linking import LinkReport, overflow_in, watched_link
from flagopt.host import elf
from flagopt.host.files import digest
from flagopt.host.needed_files import NEEDED_FILES
from flagopt.host.site import Site
from flagopt.model.candidate import Flags
from flagopt.model.command_line import CommandLine, join_params
from flagopt.model.flags import Role
from flagopt.model.run import PROGRAM, Program
from flagopt.model.trial import Binary, Failure, Status

_PADDING = Path(__file__).with_name("padding.s")
_PROFILER = Path(__file__).with_name("profiler.c")
_REMEMBERED_BYTES = 24 * 2**20


class Builder:
    def __init__(
        self,
        toolchain: Toolchain,
        commands: BuildCommands,
        metrics: Collection[str] = (),
        files: Callable[[], Iterable[Path]] = tuple,
        driver: Driver | None = None,
    ) -> None:
        """`metrics` are those that the study needs. `files` are what a compiler elsewhere must be sent."""
        self.toolchain, self.commands, self._files, self._driver = toolchain, commands, files, driver
        self._stack = "stack" in metrics and not toolchain.has_readable_frames
        self._remember = "compile-time" not in metrics
        self._objects = Objects(toolchain, commands.mode, self._stack, self._remember, "object-size" in metrics)
        self._linked = LRUCache[object, tuple[LinkReport, float]](_REMEMBERED_BYTES, lambda e: e[0].size + 4096)
        self._firmware_linker = FirmwareLinker(toolchain) if toolchain.bare_metal else None
        self._lock = threading.Lock()

    def build(self, request: BuildRequest, site: Site | None = None) -> Built | Failure:
        return NEEDED_FILES.retry_on_deletion(lambda: self._build_once(request, site or self.toolchain.site))

    def _build_once(self, request: BuildRequest, site: Site) -> Built | Failure:
        with site.scratch() as folder:
            steps = Steps(site, folder, request.timeout, self.commands.writable)
            try:
                with self._prepared(request, steps) as commands:
                    return self._run(commands, request, steps)
            except StepFailed as stop:
                return stop.failure
            except ELFError:
                return Failure(Status.COMPILE_ERROR, "the compiler wrote no ELF program")

    def compile(self, units: Iterable[Unit], request: BuildRequest) -> dict[Unit, bytes]:
        """Their objects, or nothing if one fails."""
        site = self.toolchain.site
        with site.scratch() as folder, suppress(StepFailed):
            steps = Steps(site, folder, request.timeout, self.commands.writable)
            return {
                unit: self._objects.make(
                    unit, request, folder / f"{n}.o", site.mirror(unit.cwd, self._files), steps
                ).data
                for n, unit in enumerate(units)
            }
        return {}

    @property
    def parts(self) -> list[Unit | Link]:
        """The commands that get a candidate's flags."""
        return self.commands.parts

    @property
    def units(self) -> list[Unit]:
        return [part for part in self.parts if isinstance(part, Unit)]

    def _prepared(self, request: BuildRequest, steps: Steps) -> AbstractContextManager[BuildCommands]:
        return nullcontext(self.commands)

    def _run(self, commands: BuildCommands, request: BuildRequest, steps: Steps) -> Built:
        site, folder = steps.site, steps.folder
        paths = {unit: folder / f"{index}.o" for index, unit in enumerate(commands.units) if commands.mode != "direct"}
        objects = {
            unit: self._objects.make(unit, request, path, site.mirror(unit.cwd, self._files), steps)
            for unit, path in paths.items()
        }
        profiler: Flags = ()
        if request.sampled:
            site.write(folder / _PROFILER.name, _PROFILER.read_bytes())
            steps.run([*self.toolchain.driver(), "-std=gnu99", "-O1", "-fPIC", "-c", _PROFILER.name], folder)
            profiler = (str(folder / "profiler.o"),)
        reports: dict[Link, LinkReport] = {}
        for link in reversed(commands.links):  # Each comes before the libraries that it needs.
            libraries = {each.name: report.image for each, report in reports.items()}
            first = profiler if link.name == PROGRAM else ()
            reports[link] = (
                self._collected(link.ready, commands)
                if link.ready
                else self._link(link, request, objects, paths, steps, first, libraries)
            )
        images = {link: reports[link].image for link in commands.links}
        built = describe(images, commands.tree, None if commands.refusals.get("object-size") else objects)
        values = {**built.values, "compile-time": round(steps.cpu_seconds, 4)}
        if self._stack:
            graphs = [each.call_graph for each in objects.values()]
            graphs += [path.read_bytes() for path in folder.glob("*.ltrans*.ci")]
            present = {symbol.name for image in images.values() for symbol in elf.symbols(image)}
            values["stack"] = deepest_stack(graphs, present)
        seconds, named = steps.seconds, {unit.name: each.data for unit, each in objects.items()}
        firmware = Firmware(reports[commands.links[0]], named, "\n".join(steps.said)) if self._firmware_linker else None
        if self._driver:
            link = commands.links[0]
            argv, cwd = self._link_line(link, request, paths, steps), site.mirror(link.cwd, self._files)
            driven = self._driver.link(argv, cwd, images[link], steps)
            built = replace(built, programs=(replace(built.programs[0], driven=driven),))

        def padded(size: int) -> tuple[Program, ...]:
            site.write(folder / "padding.s", _PADDING.read_bytes().replace(b"SIZE", b"%d" % size))
            padding, steps.seconds = (str(folder / "padding.s"), "-Wl,-u,flagopt_padding"), 0
            try:
                relinked = (link for link in images if not link.ready)
                moved = {link: self._link(link, request, objects, paths, steps, padding, {}) for link in relinked}
            except StepFailed:
                return built.programs  # Flash may have no room to spare.
            if any(overflow_in(report.said) for report in moved.values()):
                return built.programs
            return describe(images | {link: each.image for link, each in moved.items()}, commands.tree, None).programs

        return replace(
            built,
            values=values,
            seconds=seconds,
            layouts=tuple(padded(size) if size and not self._driver else built.programs for size in request.paddings),
            objects=named if request.inspect else {},
            profile=request.candidate.profile,
            firmware=firmware,
        )

    def _collected(self, made: Path, commands: BuildCommands) -> LinkReport:
        """The report for a file that the project's own build has linked."""
        image, above = made.read_bytes(), commands.tree.parents if self._firmware_linker and commands.tree else ()
        place = next((each for each in above if (each / "link-reports").is_dir()), None)
        return watched_link(place, image) if place else LinkReport(image=image)

    def _link(
        self,
        link: Link,
        request: BuildRequest,
        objects: Mapping[Unit, Object],
        paths: Mapping[Unit, Path],
        steps: Steps,
        first: Flags,
        libraries: Mapping[str, bytes],
    ) -> LinkReport:
        added, key = link.added(request.candidate), None
        if self._remember and objects and not (first or request.inspect or request.afresh or self._stack):
            whole = any(map(Role.LTO.matches, (*link.words, *added)))
            relevant = tuple(flag for flag in join_params(added) if whole or not Role.COMPILE_ONLY.matches(flag))
            key = (
                link,
                relevant,
                tuple(digest(objects[unit].data) for unit in link.units),
                *map(digest, libraries.values()),
            )
            with self._lock:
                known = self._linked.get(key)
            if known:
                steps.cpu_seconds += known[1]
                steps.said.append(known[0].said)
                return known[0]
        cwd, output, before = steps.site.mirror(link.cwd, self._files), steps.folder / "linked", steps.cpu_seconds
        argv = _linking_against(libraries, self._link_line(link, request, paths, steps, first), steps)
        if request.inspect or self._stack:
            argv = list(CommandLine.parse(argv).keeping_symbols().words)
        argv += [CALL_GRAPH] if self._stack else []
        if self._firmware_linker:
            report = self._firmware_linker.link(argv, cwd, output, steps)
        else:
            steps.run([*argv, "-o", output], cwd)
            report = LinkReport(image=steps.site.read(output))
        if key and report.size < _REMEMBERED_BYTES // 2:
            with self._lock:
                self._linked[key] = report, steps.cpu_seconds - before
        return report

    def _link_line(
        self, link: Link, request: BuildRequest, paths: Mapping[Unit, Path], steps: Steps, first: Flags = ()
    ) -> list[str]:
        """The command, after making the archives that it names."""

        def file_of(item: Unit | Archive) -> str:
            if isinstance(item, Unit):
                return str(paths.get(item, item.source))
            archive = steps.folder / f"{self.commands.links.index(link)}-{(*link.before, *link.after).index(item)}.a"
            members = (paths[unit] for unit in item.members)
            steps.run([self.toolchain.tool("ar") or "ar", "rcs", archive, *members], steps.folder)
            return str(archive)

        return link_line(self.toolchain, link, link.added(request.candidate), file_of, first)


def describe(images: Mapping[Link, bytes], tree: Path | None, objects: Mapping[Unit, Object] | None) -> Built:
    """Every private copy has a path of the same length, which is blanked so that equal code hashes equally."""
    path = os.fsencode(tree or "")
    files = {link.name: elf.movable(image, path) if tree else image for link, image in images.items()}
    plugins = {link.name: link.plugin for link in images if link.plugin}
    for plugin in plugins.values() if tree else ():
        files = {name: _without_folder(image, path, plugin.in_tree) for name, image in files.items()}
    facts = {
        link: elf.loaded(files[link.name].replace(path, bytes(len(path))) if tree else image)
        for link, image in images.items()
    }
    counted = [link for link in images if link.counted]
    binary = Binary(
        digest(" ".join(each.hash for each in facts.values()).encode()),
        sum(facts[link].size for link in counted),
        sum(len(images[link]) for link in counted),
        None if objects is None else sum(each.size for unit, each in objects.items() if unit.tuned),
    )
    values = {"size": binary.size, "file-size": binary.file_size, "ram": sum(facts[link].ram for link in counted)}
    values |= {} if binary.object_size is None else {"object-size": binary.object_size}
    return Built((Program(files.pop(PROGRAM), files, plugins=plugins),), binary, values, 0.0)


def _without_folder(image: bytes, tree: bytes, plugin: str) -> bytes:
    """A path into the private copy would load the recorded plug-in. So it becomes one to the run's own folder."""
    folder, name = os.path.split(os.path.join(tree, os.fsencode(plugin)))  # noqa: PTH118 (bytes)
    ending = rb"(?=/?\0|/%%|/%b\0)" % re.escape(name)
    return re.sub(re.escape(folder) + ending, b".".ljust(len(folder), b"/"), image)


def _linking_against(libraries: Mapping[str, bytes], argv: list[str], steps: Steps) -> list[str]:
    """`argv` with the candidate's shared libraries in place of the recorded ones, whose exports may differ.

    `libraries` are by the names that they are loaded by.
    """
    for name, image in libraries.items():
        stem = name.partition(".so")[0]
        path = steps.folder / f"{stem}.so"
        steps.site.write(path, image)
        if elf.dynamic(image, "soname"):  # Otherwise the program would note this path.
            argv = [str(path) if _is_file_of(word, stem) else word for word in argv]
    return [argv[0], f"-L{steps.folder}", *argv[1:]] if libraries else argv


def _is_file_of(word: str, stem: str) -> bool:
    name = Path(word).name
    return not word.startswith("-") and (name == f"{stem}.so" or name.startswith(f"{stem}.so.")) and name[-2:] != ".o"
