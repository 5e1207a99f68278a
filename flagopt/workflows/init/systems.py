"""The build systems that `init` knows: how to recognise each, build with it, and ask it for its tests."""

import os
import re
import shlex
from dataclasses import dataclass
from pathlib import Path

from flagopt.workflows.init import cross_files
from flagopt.workflows.init.cross_files import CrossFile, in_order_of_trying
from flagopt.workflows.init.project_folder import ProjectFolder, is_auxiliary
from flagopt.workflows.init.project_tests import ProjectTest, ctest_tests, meson_tests

BUILD_FOLDER = "build-flagopt"
_CMAKE_BUILD = f"cmake --build {BUILD_FOLDER}"
_MESON_LEVEL = re.compile(r"buildtype'?\s*[=:]\s*'?(minsize|debugoptimized)|optimization'?\s*[=:]\s*'?[1-3s]")
_CMAKE_LEVEL = re.compile(r"(?m)^(?!.*(?i:debug|release|minsizerel|relwithdeb))[^#\n]*(?<![\w-])-O[0-3sgz]\b")
_USUAL_COMMANDS = {
    "platformio.ini": "pio run",
    "SConstruct": "scons",
    "build.ninja": "ninja",
    "wscript": "./waf configure build",
    "xmake.lua": "xmake",
    "build.sh": "sh build.sh",
    "make.sh": "sh make.sh",
    "compile.sh": "sh compile.sh",
}
_DEEPEST = 3


@dataclass(frozen=True)
class Commands:
    configure: str | None
    command: str

    def __str__(self) -> str:
        return " && ".join(filter(None, (self.configure, self.command)))

    @property
    def options(self) -> str:
        """As `init` takes them."""
        return shlex.join([*(["--configure", self.configure] if self.configure else []), "--command", self.command])


class BuildSystem:
    name: str
    marks: tuple[str, ...] = ()
    """The files at the top of a project that show it."""
    merit = ""
    """Why it is preferred to those that come after it."""
    test_commands: tuple[str, ...] = ()

    def mark_in(self, project: ProjectFolder) -> str | None:
        return next((name for name in self.marks if (project.root / name).is_file()), None)

    def attempts(self, project: ProjectFolder) -> list[Commands]:
        """Ways to build the project, the likeliest first."""
        raise NotImplementedError

    def cross_builds(self, project: ProjectFolder) -> dict[Path, Commands]:
        """The way to build with each of the project's toolchain files or cross files."""
        return {}

    def commands_for(self, artifact: str) -> list[str]:
        """Commands that may build `artifact` and do nothing else."""
        return []

    def tests(self, tree: Path) -> list[ProjectTest]:
        """Those of a copy that has been built."""
        return []


class CMake(BuildSystem):
    name, marks, merit = "cmake", ("CMakeLists.txt",), "it can list the project's tests"
    test_commands = (f"cd {BUILD_FOLDER} && ctest",)

    def attempts(self, project: ProjectFolder) -> list[Commands]:
        toolchains = in_order_of_trying(cross_files.cmake_toolchain_files(project), project)
        attempts = [self._commands(project, each) for each in toolchains]
        if toolchains[0] and (preset := cross_files.cmake_cross_preset(project)):
            return [Commands(shlex.join(["cmake", "--preset", preset, "-B", BUILD_FOLDER]), _CMAKE_BUILD), *attempts]
        return attempts

    def cross_builds(self, project: ProjectFolder) -> dict[Path, Commands]:
        return {each.name: self._commands(project, each) for each in cross_files.cmake_toolchain_files(project)}

    def _commands(self, project: ProjectFolder, toolchain: CrossFile | None) -> Commands:
        words = ["cmake", "-S", ".", "-B", BUILD_FOLDER]
        words += [f"-DCMAKE_TOOLCHAIN_FILE={toolchain.name}"] if toolchain else []
        if not self._chooses_its_level(project.text("CMakeLists.txt"), toolchain):
            words.append("-DCMAKE_BUILD_TYPE=Release")
        return Commands(shlex.join(words), _CMAKE_BUILD)

    def _chooses_its_level(self, rules: str, toolchain: CrossFile | None) -> bool:
        """Release would put -O3 over the level that such a project ships with."""
        rules += toolchain.text if toolchain else ""
        own_type = re.search(r"(?i)set\s*\(\s*CMAKE_BUILD_TYPE\s+\"?(MinSizeRel|RelWithDebInfo)", rules)
        is_firmware = "none-eabi" in rules or (toolchain and toolchain.bare_metal)
        return bool(own_type or (is_firmware and _CMAKE_LEVEL.search(rules)))

    def commands_for(self, artifact: str) -> list[str]:
        names = dict.fromkeys((Path(artifact).name, Path(artifact).stem))
        return [shlex.join(["cmake", "--build", BUILD_FOLDER, "--target", name]) for name in names]

    def tests(self, tree: Path) -> list[ProjectTest]:
        return ctest_tests(tree / BUILD_FOLDER)


class Meson(BuildSystem):
    name, marks, merit = "meson", ("meson.build",), "it can list the project's tests"
    test_commands = (f"meson test -C {BUILD_FOLDER}",)

    def attempts(self, project: ProjectFolder) -> list[Commands]:
        files = in_order_of_trying(cross_files.meson_cross_files(project), project)
        return [self._commands(project, each) for each in files]

    def cross_builds(self, project: ProjectFolder) -> dict[Path, Commands]:
        return {each.name: self._commands(project, each) for each in cross_files.meson_cross_files(project)}

    def _commands(self, project: ProjectFolder, cross: CrossFile | None) -> Commands:
        has_level = _MESON_LEVEL.search(project.text("meson.build") + (cross.text if cross else ""))
        words = ["meson", "setup", BUILD_FOLDER, *([] if has_level else ["--buildtype=release"])]
        words += [f"--cross-file={cross.name}"] if cross else []
        return Commands(shlex.join(words), f"meson compile -C {BUILD_FOLDER}")

    def commands_for(self, artifact: str) -> list[str]:
        return [shlex.join(["ninja", "-C", BUILD_FOLDER, os.path.relpath(artifact, BUILD_FOLDER)])]

    def tests(self, tree: Path) -> list[ProjectTest]:
        return meson_tests(tree / BUILD_FOLDER)


class Make(BuildSystem):
    name = "make"
    marks: tuple[str, ...] = ("GNUmakefile", "makefile", "Makefile")
    test_commands = ("make check", "make test")

    def mark_in(self, project: ProjectFolder) -> str | None:
        mark = super().mark_in(project)
        generated = mark and re.search(r"generated by automake|CMAKE generated file", project.text(mark)[:200])
        return None if generated else mark

    def attempts(self, project: ProjectFolder) -> list[Commands]:
        return [Commands(None, "make")]

    def commands_for(self, artifact: str) -> list[str]:
        targets = dict.fromkeys((artifact, Path(artifact).name, "all", "build", "compile"))
        return [shlex.join(["make", target]) for target in targets]


class Autotools(Make):
    name, marks, merit = "autotools", ("configure", "configure.ac", "configure.in"), "a Makefile comes from it"

    def attempts(self, project: ProjectFolder) -> list[Commands]:
        ready = [Commands("sh ./configure", "make")] if (project.root / "configure").is_file() else []
        has_source = any((project.root / name).is_file() for name in self.marks[1:])
        return ready + ([Commands("autoreconf -i && ./configure", "make")] if has_source else [])


class GivenCommands(BuildSystem):
    """What the user gave as --command and --configure."""

    name = "command"

    def __init__(self, commands: Commands) -> None:
        self._commands = commands
        self.test_commands = Make.test_commands if re.match(r"make( |$)(?!.*-[Cf])", commands.command) else ()

    def attempts(self, project: ProjectFolder) -> list[Commands]:
        return [self._commands]

    def tests(self, tree: Path) -> list[ProjectTest]:
        """The command may well have run CMake or Meson."""
        for mark, read in (("CMakeCache.txt", ctest_tests), ("meson-info", meson_tests)):
            if found := min(tree.rglob(mark), key=lambda path: len(path.parts), default=None):
                return read(found.parent)
        return []


SYSTEMS = (CMake(), Meson(), Autotools(), Make())


@dataclass(frozen=True)
class OtherBuild:
    """A build that `init` does not run unasked."""

    mark: Path
    """The file that shows it."""
    commands: Commands


def other_build(project: ProjectFolder) -> OtherBuild | None:
    """One of an unknown kind at the top, or else one of a known kind in a folder below."""
    for mark, command in _USUAL_COMMANDS.items():
        if (project.root / mark).is_file():
            return OtherBuild(Path(mark), Commands(None, command))
    below = (name for name in project.files if 1 < len(name.parts) <= _DEEPEST and not is_auxiliary(str(name.parent)))
    found = (OtherBuild(name, commands) for name in below if (commands := _commands_below(name)))
    return min(found, key=lambda each: (len(each.mark.parts), "release" not in str(each.mark).lower()), default=None)


def _commands_below(mark: Path) -> Commands | None:
    folder = shlex.quote(str(mark.parent))
    match mark.name:
        case "CMakeLists.txt":
            configure = f"cmake -S {folder} -B {BUILD_FOLDER} -DCMAKE_BUILD_TYPE=Release"
            return Commands(configure, f"cmake --build {BUILD_FOLDER}")
        case "meson.build":
            configure = f"meson setup {BUILD_FOLDER} {folder} --buildtype=release"
            return Commands(configure, f"meson compile -C {BUILD_FOLDER}")
        case "GNUmakefile" | "makefile" | "Makefile":
            return Commands(None, f"make -C {folder}")
    return None
