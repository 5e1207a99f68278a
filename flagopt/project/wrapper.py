"""Installing the wrapper that records a build's compiler calls and adds flags, and the library that leads to it."""

import os
import re
import shlex
import shutil
from functools import cache
from pathlib import Path

from flagopt.compiler.toolchain import Toolchain, find_toolchain
from flagopt.host.files import file_digest
from flagopt.model.candidate import Flags
from flagopt.model.errors import InputError

INTERPOSER_SOURCES = (Path(__file__).with_name("interposer.c"), Path(__file__).with_name("programs.h"))
INTERPOSER_FLAGS = ("-O1", "-shared", "-fPIC", "-Wl,--no-as-needed", "-ldl")
INTERPOSER = "lib/interposer.so"
NO_PRELOAD = "FLAGOPT_NO_PRELOAD"
_DRIVER = re.compile(r"(.*-)?(gcc|g\+\+|cc|c\+\+|clang|clang\+\+)(-[\d.]+)?")
_INSPECTED = Path(__file__).with_name("inspected.sh")
_SCRIPTS = ("wrapper.sh", "response_files.awk")


def build_environment(folder: Path) -> dict[str, str]:
    """Makes the folder `bin`, and returns what every build in a private copy is given: that first on its PATH."""
    (folder / "bin").mkdir()
    return {"PATH": f"{folder / 'bin'}:{_users_path()}", "CCACHE_DISABLE": "1", "MAKEFLAGS": "", "FLAGOPT_OFF": "1"}


def _users_path() -> str:
    return os.environ.get("PATH", os.defpath)


def install_wrapper(
    folder: Path, toolchain: Toolchain | None, cflags: Flags = (), ldflags: Flags = (), inspected: bool = False
) -> None:
    """`cflags` and `ldflags` go to `toolchain` alone, and not to the compiler of a cross build's host tools."""
    for name in _SCRIPTS:
        shutil.copy(Path(__file__).with_name(name), folder)
    drivers = (toolchain.cc, toolchain.cxx) if toolchain else ()
    is_ours = " || ".join(f'[ "$compiler" -ef {shlex.quote(driver)} ]' for driver in drivers) or "false"
    prefix = toolchain.prefix if toolchain else ()
    # A build that names Clang by its path has chosen its target too.
    without_target = tuple(word for word in prefix if not word.startswith("--target="))
    (folder / "settings.sh").write_text(
        f"is_study_compiler() {{ {is_ours}; }}\n"
        f'with_cflags() {{ tuned "$@" {shlex.join(cflags)}; }}\n'
        f'with_ldflags() {{ tuned "$@" {shlex.join((*cflags, *ldflags))}; }}\n'
        f"run_compiler() {{\n{_INSPECTED.read_text() if inspected else ''}"
        f'    if [ "$FLAGOPT_WRAPPED" ] && is_study_compiler; then "$compiler" {shlex.join(prefix)} "$@"\n'
        f'    elif is_study_compiler; then "$compiler" {shlex.join(without_target)} "$@"\n'
        '    else "$compiler" "$@"; fi\n'
        "}\n",
        errors="surrogateescape",
    )


def watch_compilers(folder: Path) -> dict[str, str]:
    """Returns the variables that lead a build's compilers to the wrapper, if the folder `bin` is first on its PATH."""
    library = None if os.environ.get(NO_PRELOAD) else built_interposer()
    if library is None or re.search(r"[\s:]", str(folder)):  # These characters end a path in LD_PRELOAD.
        _stand_in_for_all(folder)
        return {}
    (folder / INTERPOSER).parent.mkdir()
    shutil.copy(library, folder / INTERPOSER)
    return {
        "LD_PRELOAD": ":".join(filter(None, (os.environ.get("LD_PRELOAD"), str(folder / INTERPOSER)))),
        # A tool that is built with AddressSanitizer would refuse to start after another library.
        "ASAN_OPTIONS": f"verify_asan_link_order=0:{os.environ.get('ASAN_OPTIONS', '')}",
    }


def _stand_in_for_all(folder: Path) -> None:
    """This sees only the compilers that a build finds on PATH."""
    names = {path.name for each in os.get_exec_path() for path in Path(each).glob("*[cg+]*")}
    for name in filter(_DRIVER.fullmatch, names):
        if (driver := shutil.which(name)) and not (folder / "bin" / name).exists():
            stand_in(folder / "bin" / name, folder, driver)


def built_interposer() -> Path | None:
    """None on a machine that has only a cross compiler."""
    source, header = INTERPOSER_SOURCES
    try:
        # The header's digest makes the cache notice a change in it.
        return host_toolchain().build_tool(source, (*INTERPOSER_FLAGS, f"-DHEADER_{file_digest(header)}"))
    except InputError:
        return None


@cache
def host_toolchain() -> Toolchain:
    return find_toolchain(None)


def stand_in(path: Path, folder: Path, driver: str) -> str:
    """Write a program for PATH that calls `driver` through the wrapper."""
    wrapper = shlex.join(["/bin/sh", str(folder / "wrapper.sh"), driver])
    return write_script(path, f'FLAGOPT_WRAPPED=yes exec {wrapper} "$@"')


def write_script(path: Path, body: str, own_path: bool = True) -> str:
    """With `own_path`, the tool finds its real helpers, and not these scripts again."""
    path.write_text(
        f"#!/bin/sh\n{f'PATH={shlex.quote(_users_path())}' if own_path else ''}\n{body}\n", errors="surrogateescape"
    )
    path.chmod(0o755)
    return str(path)
