"""For each build system: how its export is applied to a clean copy, and what to do about a command that it misses."""

import shlex
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from pathlib import Path

from flagopt.project.tool_overrides import ToolOverrides
from flagopt.workflows.verify.difference import Cause


@dataclass(frozen=True)
class _ByName(ToolOverrides):
    """Users' builds mostly find their compiler on PATH, and an export may work there but not with a path."""

    variables: tuple[tuple[str, str], ...] = ()
    before_commands: tuple[str, ...] = ()

    def install(self, place: Path) -> dict[str, str]:
        env = super().install(place)
        return env | {name: Path(env[name]).name for name in ("CC", "CXX") if name in env} | dict(self.variables)

    def redirected(self, command: str, place: Path) -> str:
        command = super().redirected(command, place)
        if not self.before_commands:
            return command
        return shlex.join([*self.before_commands, "/bin/sh", "-ec", command])


class BuildSystem(ABC):
    format: str
    when_missed: str
    """Advice for a command that lacks the export's flags."""
    when_recorded = "Have the build leave that out."
    """Advice for a build that writes its own flags into the program."""
    when_refused = "The export also gives its flags to programs that were not measured. Build only the measured target."
    """Advice for a build that fails with the export."""

    @abstractmethod
    def applying(self, tools: ToolOverrides, export: Path) -> ToolOverrides:
        """The tools for a build that uses `export` as docs/exports.md says."""

    def advice(self, cause: Cause) -> str:
        return {
            Cause.MISSED: self.when_missed,
            Cause.OTHER_TEXT: self.when_recorded,
            Cause.OVERRIDDEN: "The project sets that option for its meaning. Measure the point again without it.",
        }[cause]


class Make(BuildSystem):
    format = "make"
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

    def applying(self, tools: ToolOverrides, export: Path) -> ToolOverrides:
        return _ByName(**vars(tools), variables=(("MAKEFILES", str(export)),))


class CMake(BuildSystem):
    format = "cmake"
    when_missed = (
        "The export reaches the commands of this project's targets. In add_custom_command, write ${FLAGOPT_LAUNCHER} "
        "before the compiler. To ExternalProject_Add, give CMAKE_ARGS -DCMAKE_PROJECT_INCLUDE=${CMAKE_PROJECT_INCLUDE}"
        ". Both are empty without the export."
    )

    def applying(self, tools: ToolOverrides, export: Path) -> ToolOverrides:
        return replace(tools, cmake_arguments=(f"-DCMAKE_PROJECT_INCLUDE={export}",))


class Meson(BuildSystem):
    format = "meson"
    when_missed = (
        "The export reaches the compiler that Meson has chosen. In that custom_target or generator, "
        "start it as meson.get_compiler('c').cmd_array() and not by its name."
    )

    def applying(self, tools: ToolOverrides, export: Path) -> ToolOverrides:
        return replace(tools, meson_file=export)


class AnyCommand(BuildSystem):
    format = "shell"
    when_missed = (
        "The export reaches a compiler that is found on the PATH that the build is given. Have the build pass PATH "
        "on, as SCons does with Environment(ENV=os.environ), or put the variable FLAGOPT_LAUNCHER from the "
        "environment before the compiler. It is empty without the export."
    )

    def applying(self, tools: ToolOverrides, export: Path) -> ToolOverrides:
        return _ByName(**vars(tools), before_commands=("/bin/sh", str(export)))


SYSTEMS = {each.format: each for each in (Make(), CMake(), Meson(), AnyCommand())}
