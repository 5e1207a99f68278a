"""The shared objects of a project that its program loads while it runs."""

import fnmatch
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from flagopt.host import elf
from flagopt.model.errors import unknown
from flagopt.model.run import Plugin
from flagopt.project.invocations import Invocation
from flagopt.project.private_copy import PrivateCopy
from flagopt.project.tracing import Tracer

_LOADS = re.compile(
    rb"\0(dlm?open|g_module_open\w*|lt_dlopen\w*|apr_dso_load|uv_dlopen|SDL_LoadObject|\w*QPluginLoader\w*)\0"
)
_FOR_TESTS = re.compile(r"(?i)(?<![a-z])(test|example|sample|demo)")


def find_plugins(
    copy: PrivateCopy, program: Path, invocations: Sequence[Invocation], named: Sequence[str] | None = None
) -> list[Path]:
    """Unless `named` by patterns: those that nothing links against, and that are not for others or for tests."""
    tracer, image = Tracer(copy, invocations), program.read_bytes()
    modules = {each.output(): each for each in invocations if each.links and each.line.has("-shared")}
    if named is not None:
        return _matching(named, {os.path.relpath(path, copy.cwd): path for path in modules if path.is_file()})
    if not (modules and image.startswith(elf.MAGIC)):
        return []
    libraries = tracer.libraries(image)
    loaders = b"".join([image, *(path.read_bytes() for path in libraries.values())])
    if not _LOADS.search(loaders):
        return []
    made = (each.made() for each in invocations if each.links)
    needed = {Path(name).name for each in made if each.startswith(elf.MAGIC) for name in elf.dynamic(each, "needed")}
    own = {unit.name for unit in tracer.link(program, "").units}

    def found() -> Iterator[Path]:
        for path, link in modules.items():
            if not path.is_file() or path.resolve() in (program, *libraries.values()):
                continue
            soname = next(iter(elf.dynamic(path.read_bytes(), "soname")), path.name)
            sources = {unit.name for unit in tracer.any_link(link)[0].units}
            is_twin = 2 * len(sources & own) > len(sources)  # The same code as the program has linked in.
            is_library = soname in needed or ".so." in soname
            is_named = os.fsencode(path.name.partition(".so")[0] + ".so") in loaders
            if not is_twin and (is_named or not (is_library or _FOR_TESTS.search(os.path.relpath(path, copy.cwd)))):
                yield path

    return sorted(found())


def _matching(patterns: Sequence[str], made: Mapping[str, Path]) -> list[Path]:
    matches = {pattern: fnmatch.filter(made, os.path.normpath(pattern)) for pattern in patterns}
    if stray := next((pattern for pattern, names in matches.items() if not names), None):
        raise unknown("shared object", stray, made, "under 'plugins' in [build]")
    return sorted({made[name] for names in matches.values() for name in names})


def as_plugin(path: Path, copy: PrivateCopy, program: Path) -> Plugin:
    return Plugin(*(os.path.relpath(path, start) for start in (copy.tree, copy.cwd, program.parent)))


def by_name(plugins: Sequence[Plugin]) -> dict[str, Plugin]:
    """By the names of their files, where those differ."""
    named: dict[str, Plugin] = {}
    for each in plugins:
        name = Path(each.in_tree).name
        named[each.in_tree.replace("/", "-") if name in named else name] = each
    return named
