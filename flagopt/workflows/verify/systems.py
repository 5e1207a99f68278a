"""For each build system: how its export is applied to a clean copy, and what to do about a command that it misses."""

import shlex
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from pathlib import Path

from flagopt.host.files import write_files
from flagopt.project.checkouts import hide_from_git
from flagopt.project.tool_overrides import ToolOverrides
from flagopt.workflows.verify.difference import Cause


@dataclass(frozen=True)
class Merging(ToolOverrides):
    """The tools for a copy that has an export."""

    files: tuple[tuple[Path, bytes], ...] = ()
    """To write before the copy is configured, by their paths from its folder."""
    by_name: bool = False
    """Users' builds mostly find their compiler on PATH, and an export may work there but not with a path."""
    before_commands: tuple[str, ...] = ()

    def install(self, place: Path) -> dict[str, str]:
        for path, _ in self.files:
            hide_from_git(place, path)
            (place / path).unlink(missing_ok=True)  # A link may lead out of the copy.
        write_files(place, {str(path): content for path, content in self.files})
        env = super().install(place)
        return env | {name: Path(env[name]).name for name in ("CC", "CXX") if name in env and self.by_name}

    def redirected(self, command: str, place: Path) -> str:
        command = super().redirected(command, place)
        if not self.before_commands:
            return command
        return shlex.join([*self.before_commands, "/bin/sh", "-ec", command])


class BuildSystem(ABC):
    format: str
    is_included = False
    """Whether its header tells the user to include it from the build's own files."""
    when_missed: str
    """Advice for a command that lacks the export's flags."""
    when_recorded = "Have the build leave that out."
    """Advice for a build that writes its own flags into the program."""
    when_refused = "If that command makes a program that was not measured, build only the one that was."
    """Advice for a build that fails with the export."""

    @abstractmethod
    def applying(self, tools: Merging, export: Path) -> Merging:
        """The tools for a build that uses `export` as its header says."""

    def advice(self, cause: Cause) -> str:
        return {
            Cause.MISSED: self.when_missed,
            Cause.OTHER_TEXT: self.when_recorded,
            Cause.OVERRIDDEN: "The project sets that option for its meaning. Measure the point again without it.",
        }[cause]


class Make(BuildSystem):
    format = "make"
    is_included = True
    when_missed = (
        "The export reaches a compiler that is found on PATH, or whose path is a variable's first word. "
        "In that rule, write $(FLAGOPT_LAUNCHER) before the compiler, or in a script $FLAGOPT_LAUNCHER. "
        "It is empty without the export."
    )
    when_recorded = (
        "The build seems to put CFLAGS or LDFLAGS into the program. Add the line 'FLAGOPT_VARIABLES =' to the "
        "Makefile, or give it to make, and the export will leave those variables alone."
    )
    when_refused = (
        "If that command is no compiler, but is given CFLAGS or LDFLAGS, add the line 'FLAGOPT_VARIABLES =' to the "
        "Makefile. If it makes a program that was not measured, have make build only the one that was."
    )

    def applying(self, tools: Merging, export: Path) -> Merging:
        return replace(tools, by_name=True)


class CMake(BuildSystem):
    format = "cmake"
    when_missed = (
        "The export reaches the commands of this project's targets. In add_custom_command, write ${FLAGOPT_LAUNCHER} "
        "before the compiler. To ExternalProject_Add, give CMAKE_ARGS -DCMAKE_PROJECT_INCLUDE=${CMAKE_PROJECT_INCLUDE}"
        ". Both are empty without the export."
    )

    def applying(self, tools: Merging, export: Path) -> Merging:
        return replace(tools, cmake_arguments=(f"-DCMAKE_PROJECT_INCLUDE={export}",))


class Meson(BuildSystem):
    format = "meson"
    when_missed = (
        "The export reaches the compiler that Meson has chosen. In that custom_target or generator, "
        "start it as meson.get_compiler('c').cmd_array() and not by its name."
    )

    def applying(self, tools: Merging, export: Path) -> Merging:
        return replace(tools, meson_file=export)


class AnyCommand(BuildSystem):
    format = "shell"
    when_missed = (
        "The export reaches a compiler that is found on the PATH that the build is given. Have the build pass PATH "
        "on, as SCons does with Environment(ENV=os.environ), or put the variable FLAGOPT_LAUNCHER from the "
        "environment before the compiler. It is empty without the export."
    )

    def applying(self, tools: Merging, export: Path) -> Merging:
        return replace(tools, by_name=True, before_commands=("/bin/sh", str(export)))


SYSTEMS = {each.format: each for each in (Make(), CMake(), Meson(), AnyCommand())}
