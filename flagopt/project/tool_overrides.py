"""The programs and variables that make Make, CMake, Meson and autotools use the study's compiler."""

import re
import shlex
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from flagopt.compiler.toolchain import Toolchain
from flagopt.firmware.linking import watch_any_link, watch_links
from flagopt.host.packages import host_architecture
from flagopt.model.candidate import Flags
from flagopt.project.wrapper import build_environment, install_wrapper, stand_in, watch_compilers, write_script

_BINUTILS = ("ar", "ranlib", "nm", "strip", "objcopy", "objdump")
_PLAIN_NAMES = {False: ("cc", "gcc", "clang"), True: ("c++", "g++", "clang++")}
_FOR_HOST_TOOLS = {"cc": ("CC_FOR_BUILD", "HOSTCC", "HOST_CC", "BUILD_CC"), "c++": ("CXX_FOR_BUILD", "HOSTCXX")}


@dataclass(frozen=True)
class ToolOverrides:
    toolchain: Toolchain
    cflags: Flags = ()
    ldflags: Flags = ()
    plain_names: bool = True
    """Whether `gcc` and `cc` mean the study's compiler too. Some cross builds keep them for their host tools."""
    wrapped: bool = True
    cmake_arguments: Flags = ()
    meson_file: Path | None = None
    chooses_compiler: bool = True
    """False for a build that names its compiler itself. That is only watched, and none of its tools is replaced."""
    with_exports: bool = False
    """Whether an export applies. One that the project has merged must not, while other flags are measured."""
    inspected: bool = False
    """Whether the recorded build must leave symbols and line tables."""
    is_guess: bool = False
    """Whether the build may well run another compiler, such as one for bare metal."""

    @property
    def cross(self) -> bool:
        return self.toolchain.arch != host_architecture() or self.toolchain.bare_metal

    def watching(self, toolchain: Toolchain) -> "ToolOverrides":
        """For a build that runs `toolchain` of its own accord."""
        return replace(self, toolchain=toolchain, chooses_compiler=False)

    def install(self, folder: Path) -> dict[str, str]:
        """Returns the build's environment."""
        env = build_environment(folder) | ({"FLAGOPT_OFF": ""} if self.with_exports else {})
        install_wrapper(folder, self.toolchain, self.cflags, self.ldflags, self.inspected)
        env |= self._install_tools(folder) if self.chooses_compiler else {}
        env |= watch_compilers(folder) if self._needs_wrapper else {}
        _front_end(folder / "bin", "cmake", self.cmake_arguments, "--build | --install | --version | -E | -P")
        self._install_meson(folder)
        if self.toolchain.bare_metal:
            env |= watch_links(folder, self.toolchain.tool("ld"), env)
        elif self.is_guess:
            env |= watch_any_link(folder, env)
        return env

    def redirected(self, command: str, folder: Path) -> str:
        """With the compiler's path replaced by that of its stand-in."""
        for cxx in (True, False) if self.chooses_compiler else ():
            path = rf"(?<![\w/.-]){re.escape(self.toolchain.driver(cxx)[0])}(?![\w+.-])"
            command = str(self._stand_in(folder, cxx)).join(re.split(path, command))
        return command

    def _install_meson(self, folder: Path) -> None:
        further = [f"--{'cross' if self.cross else 'native'}-file={self.meson_file}"] if self.meson_file else []
        ours = [f"--cross-file={folder / 'cross.ini'}"] if self.cross and self.chooses_compiler else []
        others = "compile | test | install | configure | introspect | --internal | --version"
        _front_end(folder / "bin", "meson", further, others, unless_cross=ours)

    @property
    def _needs_wrapper(self) -> bool:
        return bool(self.wrapped or self.toolchain.prefix or self.cflags or self.ldflags)

    def _stand_in(self, folder: Path, cxx: bool) -> Path:
        return folder / "bin" / f"flagopt-{Path(self.toolchain.driver(cxx)[0]).name}"

    def _install_tools(self, folder: Path) -> dict[str, str]:
        env = {"CC": self._install_compiler(folder, False), "CXX": self._install_compiler(folder, True)}
        for name in _BINUTILS:
            if tool := self.toolchain.tool(name):
                env[name.upper()] = write_script(folder / "bin" / name, f'exec {shlex.quote(tool)} "$@"')
        host = {
            name: path for driver, names in _FOR_HOST_TOOLS.items() if (path := shutil.which(driver)) for name in names
        }
        if self.cross:
            env |= self._cross_files(folder, env)
            env["MAKEFLAGS"] = " ".join(f"{name}={path}" for name, path in host.items())  # Wins over the Makefile.
        return env | host

    def _install_compiler(self, folder: Path, cxx: bool) -> str:
        driver, own = self.toolchain.driver(cxx)[0], self._stand_in(folder, cxx)
        names = {own.name, Path(driver).name, f"{self.toolchain.triple}-{_PLAIN_NAMES[cxx][1]}"}
        names |= set(_PLAIN_NAMES[cxx]) if self.plain_names else set()
        for name in names:
            if self._needs_wrapper:
                stand_in(folder / "bin" / name, folder, driver)
            else:
                (folder / "bin" / name).symlink_to(driver)
        return str(own)

    def _cross_files(self, folder: Path, tools: Mapping[str, str]) -> dict[str, str]:
        toolchain = self.toolchain
        cmake = {"SYSTEM_NAME": "Generic" if toolchain.bare_metal else "Linux", "SYSTEM_PROCESSOR": toolchain.arch}
        cmake |= {"C_COMPILER": tools["CC"], "CXX_COMPILER": tools["CXX"]}
        cmake |= {name.upper(): tools[name.upper()] for name in _BINUTILS if name.upper() in tools}
        cmake |= {"TRY_COMPILE_TARGET_TYPE": "STATIC_LIBRARY"} if toolchain.bare_metal else {}
        lines = (f'set(CMAKE_{name} "{value}" CACHE STRING "")\n' for name, value in cmake.items())
        (folder / "toolchain.cmake").write_text("".join(lines))
        meson = {"c": "CC", "cpp": "CXX", "ar": "AR", "strip": "STRIP", "objcopy": "OBJCOPY"}
        machine = {"system": "none" if toolchain.bare_metal else "linux", "endian": "little"}
        machine |= {"cpu_family": toolchain.arch, "cpu": toolchain.arch}
        (folder / "cross.ini").write_text(
            "[binaries]\n"
            + "".join(f"{key} = '{tools[name]}'\n" for key, name in meson.items() if name in tools)
            + "[host_machine]\n"
            + "".join(f"{key} = '{value}'\n" for key, value in machine.items())
        )
        (folder / "config.site").write_text(f"host_alias={toolchain.triple}\ncross_compiling=yes\n")
        linker = toolchain.tool("ld")
        files = {"CMAKE_TOOLCHAIN_FILE": str(folder / "toolchain.cmake"), "CONFIG_SITE": str(folder / "config.site")}
        return files | ({"LD": linker} if linker else {})


def _front_end(
    folder: Path, name: str, arguments: Sequence[str], other_commands: str, unless_cross: Sequence[str] = ()
) -> None:
    """Add `arguments` when `name` is asked to configure, after `unless_cross` if it is given no cross file."""
    if (arguments or unless_cross) and (real := shutil.which(name)):
        run = f'exec {shlex.quote(real)} "$@"'
        lines = [
            f'case "$1" in {other_commands}) {run} ;; esac',
            f'case " $*" in *" --cross-file"*) {run} {shlex.join(arguments)} ;; esac',
            f"{run} {shlex.join((*unless_cross, *arguments))}",
        ]
        write_script(folder / name, "\n".join(lines), False)
