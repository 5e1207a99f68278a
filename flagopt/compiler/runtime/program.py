"""An ordinary program, or a library with its driver, linked with a target's runtime."""

from dataclasses import replace
from pathlib import Path

from flagopt.compiler.commands import Link
from flagopt.compiler.steps import StepFailed, Steps
from flagopt.compiler.toolchain import Toolchain
from flagopt.host.files import cache_folder, cached, digest, scratch_folder, write_files, write_whole
from flagopt.host.needed_files import NEEDED_FILES
from flagopt.host.packages import BARE_METAL_PACKAGES, install_command
from flagopt.host.site import HOST
from flagopt.model.bare_metal import SCRIPT, START_UP, Runtime
from flagopt.model.candidate import Flags
from flagopt.model.command_line import CommandLine
from flagopt.model.errors import InputError
from flagopt.model.flags import Role

_OWN_FLAGS = ("-std=gnu99", "-O2", "-ffunction-sections", "-fdata-sections")
_LIBRARY = "library.a"
_SECONDS = 120


def with_runtime(link: Link, runtime: Runtime | None, toolchain: Toolchain) -> Link:
    if runtime is None:
        return link
    if link.cxx and "/" not in toolchain.ask("-print-file-name=libstdc++.a"):
        raise InputError(
            f"the sources include C++, but {toolchain.cc} has no C++ library",
            f"Install it: {install_command(['libstdc++-arm-none-eabi-newlib'])}",
        )
    start_up = stored("flagopt-start.o", start_up_object(runtime, toolchain, link.words, link.cwd))
    library = stored("libflagopt.a", _built(runtime, toolchain, link.words, link.cwd, _LIBRARY))
    first = str(start_up), "-nostartfiles", "-T", str(stored(SCRIPT, runtime.files[SCRIPT])), *runtime.ldflags
    return replace(link, after=(*first, *link.after, *c_library(link.cxx, str(library))))


def c_library(cxx: bool, *ours: str) -> Flags:
    """As one group, since its parts call each other. g++ would move a plain -lc out of that."""
    return "-Wl,--start-group", *ours, f"-Wl,{'-lstdc++,' if cxx else ''}-lm,-lc,-lgcc,--end-group"


def start_up_object(runtime: Runtime, toolchain: Toolchain, flags: Flags, cwd: Path) -> bytes:
    return _built(runtime, toolchain, flags, cwd, f"{START_UP}.o")


def _built(runtime: Runtime, toolchain: Toolchain, flags: Flags, cwd: Path, wanted: str) -> bytes:
    """For the machine and the C library that `flags` choose. It is the same code in every trial."""
    line = CommandLine.parse(flags)
    chosen = [*dict.fromkeys(line.machine_flags), *Role.LIBRARY_INTERFACE.among(line.texts)]
    sources = [name for name in runtime.files if name.endswith(".c") and (name != START_UP) == (wanted == _LIBRARY)]

    def build() -> bytes:
        with scratch_folder() as folder:
            write_files(folder, runtime.files)
            steps, compiler = Steps(HOST, folder, _SECONDS), [*toolchain.driver(), *chosen, *_OWN_FLAGS]
            try:
                for name in sources:
                    steps.run([*compiler, "-c", folder / name, "-o", folder / f"{name}.o"], cwd)
                if wanted == _LIBRARY:
                    steps.run(
                        [toolchain.tool("ar") or "ar", "rcsD", wanted, *(f"{name}.o" for name in sources)], folder
                    )
            except StepFailed as stop:
                raise InputError(
                    f"{toolchain.cc} cannot build flagopt's start-up code with '{' '.join(chosen)}':\n"
                    + stop.failure.diagnostic,
                    f"Check those flags. The C library must be newlib: {install_command(BARE_METAL_PACKAGES)}",
                ) from None
            return (folder / wanted).read_bytes()

    return cached("runtime", (toolchain.identity, chosen, sorted(runtime.files.items()), wanted), build).read_bytes()


def stored(name: str, data: bytes) -> Path:
    """A file in the cache with that name, by which a linker script or a message can know it."""
    path = cache_folder() / "linked" / digest(data) / name
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        write_whole(path, data)
    return NEEDED_FILES.hold(path)
