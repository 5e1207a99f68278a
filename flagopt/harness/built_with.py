"""Reading from a study's builds what its exports must know of them."""

import re
import shlex
import shutil
from collections.abc import Collection, Iterator
from dataclasses import replace
from pathlib import Path, PurePath

from flagopt.compiler.base import Build
from flagopt.compiler.toolchain import Toolchain
from flagopt.model.built_with import BuiltWith
from flagopt.model.candidate import Flags
from flagopt.project.project import Project

_COMPILER_RULE = re.compile(r"(?m)^rule (c|cpp)_COMPILER\n command = (.*?) \$ARGS")
_LEFT_BEHIND = {"cmake": "CMakeCache.txt", "meson": "meson-private"}


def built_with(toolchain: Toolchain, builds: Collection[Build]) -> BuiltWith:
    units = [unit for build in builds for unit in build.builder.units]
    cpus = {flag.removeprefix("-mcpu=") for unit in units for flag in unit.flags if flag.startswith("-mcpu=")}
    drivers = {"c": _driver(toolchain, cxx=False), "cpp": _driver(toolchain, cxx=True)}
    for build in builds:
        drivers |= _named_to_meson(build, drivers) if isinstance(build, Project) else ()
    facts = BuiltWith(toolchain.triple, tuple(sorted(cpus)), drivers, _namesakes({unit.name for unit in units}))
    if project := next((build for build in builds if isinstance(build, Project)), None):
        tools = project.tools
        return replace(facts, system=build_systems(project)[0], cflags=tools.cflags, ldflags=tools.ldflags)
    return facts


def build_systems(project: Project) -> list[str]:
    """The export formats that may serve for the project, the likeliest first."""
    tree, commands = project.copy.tree, f"{project.own.configure} {project.own.command}"
    found = [name for name, mark in _LEFT_BEHIND.items() if any(tree.rglob(mark))]
    if named := [name for name in found if name in commands]:
        return named[-1:]
    has_makefile = any(any(tree.rglob(name)) for name in ("[Mm]akefile", "GNUmakefile"))
    uses_make = re.search(r"\bg?make\b", commands) or (has_makefile and "scons" not in commands)
    return [*found, *(["make"] if uses_make else []), "shell"]


def _driver(toolchain: Toolchain, cxx: bool) -> Flags:
    """By its name alone where that finds it, so that the export serves on other machines too."""
    path, *prefix = toolchain.driver(cxx)
    return (PurePath(path).name if shutil.which(PurePath(toolchain.cc).name) == toolchain.cc else path, *prefix)


def _named_to_meson(project: Project, usual: dict[str, Flags]) -> Iterator[tuple[str, Flags]]:
    """A machine file may give the compiler a launcher before it, and flags after it."""
    copy = project.copy
    for marker in copy.tree.rglob("meson-private"):
        rules = marker.with_name("build.ninja")
        for language, command in _COMPILER_RULE.findall(
            rules.read_text(errors="surrogateescape") if rules.exists() else ""
        ):
            given = shlex.split(re.sub(r"\$(.)", r"\1", command))
            words = (word.replace(str(copy.tree), str(project.own.root)) for word in given)
            ours = (usual[language] if Path(word).is_relative_to(copy.folder) else (word,) for word in words)
            yield language, tuple(word for each in ours for word in each)


def _namesakes(sources: set[str]) -> tuple[str, ...]:
    parts = {name: tuple(part for part in PurePath(name).parts if part not in ("..", "/")) for name in sources}
    whole = set(parts.values())
    return tuple(sorted(name for name, own in parts.items() if any(own[n:] in whole for n in range(1, len(own)))))
