"""Firmware cannot boot without its peripherals, so its objects are linked a second time, with a driver to call them.

The firmware's own main and start-up code stay in that link, and never run. Without them, link-time optimisation
would take whatever only they write for a constant, and time code that the real image does not have.
"""

import io
import re
from collections.abc import Sequence
from pathlib import Path
from string import Template

from elftools.elf.elffile import ELFFile

from flagopt.compiler.commands import Link, Unit
from flagopt.compiler.linker import FirmwareLinker
from flagopt.compiler.runtime.program import c_library, start_up_object, stored
from flagopt.compiler.steps import StepFailed, Steps
from flagopt.compiler.toolchain import Toolchain
from flagopt.host import elf
from flagopt.host.files import scratch_folder
from flagopt.host.site import HOST
from flagopt.model.command_line import CXX_SUFFIXES, LINKER, CommandLine
from flagopt.model.errors import InputError
from flagopt.model.flags import NO_LTO
from flagopt.workload.recipe import Recipe

_SCRIPT = Template(Path(__file__).with_name("driver.ld").read_text())
_MAIN = "driver_main"
_MIB = 2**20
_SECONDS = 600
# Without LTO the driver stays apart, so that no candidate can win by working out its answer while compiling.
_DRIVER_FLAGS = ("-O2", NO_LTO, "-fhosted", "-g0", "-w")
_NO_C_LIBRARY = ("-nostdinc", "-nostdinc++")
_PRINTS_FLOATS = re.compile(rb"%[-+ #\d.*]*l?[aefgAEFG]")
_MAY_NOT_PRINT = re.compile(rb"%[-+ #\d.*]*(?:[zjt]|ll)[diuxX]")
_STRICTNESS = ("fatal-warnings", "orphan-handling")


class Driver:
    """With no sources, the firmware's own main is run."""

    def __init__(self, recipe: Recipe, toolchain: Toolchain, link: Link | None, folder: Path) -> None:
        """`link` makes the real image, if it can be replayed. `folder` is the recipe's, where that build has it."""
        if link is None:
            raise InputError(
                "the build's compile and link commands alone do not give its image, so a driver cannot be linked in",
                "Give a command and an artifact that stop at the linker's output, before any signing or patching. "
                "Or tune for size alone, with --target none.",
            )
        runtime = recipe.runtime
        assert runtime
        self._toolchain, self._linker, self._entry = toolchain, FirmwareLinker(toolchain), runtime.entry
        self._sources = recipe.driver
        self._cxx = link.cxx or any(name.endswith(CXX_SUFFIXES) for name in recipe.driver)
        like = _most_like("main.c", link)
        objects = [start_up_object(runtime, toolchain, like.flags, like.cwd)]
        for name in recipe.driver:
            source = folder / name if (folder / name).exists() else recipe.folder / name
            objects.append(self._compile(source, _most_like(name, link), folder))
        self._objects = [str(stored(f"flagopt-driver-{i}.o", data)) for i, data in enumerate(self._renamed(objects))]
        # Newlib-nano would print nothing for a float, and every candidate's output would match.
        self._wanted = ["main", *(["_printf_float"] if any(map(_PRINTS_FLOATS.search, objects[1:])) else [])]
        self._doubtful = next(filter(None, map(_MAY_NOT_PRINT.search, objects[1:])), None)

    @property
    def note(self) -> str:
        note = (
            f"What runs is {', '.join(self._sources) or 'main'}, linked with the firmware's objects and flagopt's "
            "start-up code. Sizes are those of the real image. With -flto each link compiles anew, so the timed code "
            "is then not byte for byte the shipped code."
        )
        if self._doubtful:
            note += (
                f" The driver prints with {self._doubtful[0].decode()}, for which a small C library writes letters "
                "and no number, so that value may go unchecked. Print it as unsigned long."
            )
        return note

    def link(self, argv: Sequence[str], cwd: Path, image: bytes, steps: Steps) -> bytes:
        """`argv` linked `image`, the real one."""
        line = CommandLine.parse(argv[len(self._toolchain.driver()) :]).without(_STRICTNESS, LINKER)
        # The first definition wins: the driver's over the firmware's, and the runtime's system calls too.
        first = [*self._objects, "-Wl,--allow-multiple-definition", *(f"-Wl,-u,{name}" for name in self._wanted)]
        if line.linker_scripts:
            code = ELFFile(io.BytesIO(image))["e_entry"] // _MIB * _MIB + 8 * _MIB
            first += ["-Xlinker", f"--script={stored('driver.ld', _SCRIPT.substitute(code=hex(code)).encode())}"]
        last = [*c_library(cxx=False), f"-Wl,-e,{self._entry}", "-Xlinker", f"-Map={steps.folder / 'driven.map'}"]
        argv = [*self._toolchain.driver(self._cxx), *first, *line.words, *last]
        return self._linker.link(argv, cwd, steps.folder / "driven", steps).image

    def _compile(self, source: Path, like: Unit, folder: Path) -> bytes:
        flags = [flag for flag in like.flags if flag not in _NO_C_LIBRARY]
        flags += [
            *_DRIVER_FLAGS,
            f"-I{folder}",
            f"-I{(like.cwd / like.source).parent}",
            f"-fmacro-prefix-map={folder}/=",
        ]
        with scratch_folder() as scratch:
            try:
                argv = [*self._toolchain.driver(), *flags, "-c", str(source), "-o", str(scratch / "driver.o")]
                Steps(HOST, scratch, _SECONDS).run(argv, like.cwd)
            except StepFailed as stop:
                raise InputError(
                    f"the driver does not compile:\n{stop.failure.diagnostic.replace(f'{folder}/', '')}",
                    f"It gets the flags of {like.name}. Add any others to cflags under [build].",
                ) from None
            return (scratch / "driver.o").read_bytes()

    def _renamed(self, objects: list[bytes]) -> list[bytes]:
        """With another name for main, which the runtime then calls."""
        if not self._sources:
            return objects
        if not any(symbol.name == "main" for data in objects for symbol in elf.symbols(data)):
            raise InputError(
                f"the driver {', '.join(self._sources)} has no main",
                "Give it one that calls the code to be timed, and prints the result.",
            )
        objcopy = self._toolchain.tool("objcopy")
        if not objcopy:
            raise InputError(f"there is no objcopy beside {self._toolchain.cc}", "Install the toolchain's binutils.")
        with scratch_folder() as scratch:
            paths = [scratch / f"{index}.o" for index in range(len(objects))]
            for path, data in zip(paths, objects, strict=True):
                path.write_bytes(data)
                Steps(HOST, scratch, _SECONDS).run([objcopy, f"--redefine-sym=main={_MAIN}", path], scratch)
            return [path.read_bytes() for path in paths]


def _most_like(source: str, link: Link) -> Unit:
    """The file whose flags a driver's source gets. The firmware's main sees the headers that a driver needs."""
    if not link.units:
        raise InputError("the firmware is linked from prebuilt objects alone", "Have its build compile its sources.")

    def likeness(unit: Unit) -> tuple[bool, bool, bool, int]:
        same_language = unit.source.endswith(CXX_SUFFIXES) == source.endswith(CXX_SUFFIXES)
        path = Path(unit.source)
        return path.suffix.lower() != ".s", same_language, path.stem.lower() == "main", len(unit.flags)

    return max(link.units, key=likeness)
