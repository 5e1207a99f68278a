"""How a workload is built."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import get_args

from flagopt.host.source_packages import cached_source
from flagopt.model.bare_metal import Runtime
from flagopt.model.candidate import Flags
from flagopt.model.command_line import CXX_SUFFIXES, SOURCE_SUFFIXES
from flagopt.model.errors import InputError, unknown
from flagopt.model.events import Notify
from flagopt.model.flags import Role
from flagopt.model.kept import Kept
from flagopt.model.settings import Settings
from flagopt.workload.manifest import BuildTable, Linkage, Manifest, Mode
from flagopt.workload.paths import expand

_SOURCE = "{source}"

_SHARED_MEMORY = Path("/dev/shm")


@dataclass(frozen=True)
class OwnBuild:
    root: Path
    """The tree to copy. It holds the recipe's folder, where the commands run."""
    command: str
    configure: str | None
    artifact: str
    driver: str | None = None
    """A program of the project's own that exercises the library `artifact`."""
    writable: tuple[Path, ...] = ()
    plugins: tuple[str, ...] | None = None
    """Patterns for the shared objects that the program loads, unless they are to be found out."""

    @property
    def may_write(self) -> tuple[Path, ...]:
        """A generator that uses Python's multiprocessing needs a semaphore, which is a file in shared memory."""
        return self.writable if self.root.is_relative_to(_SHARED_MEMORY) else (*self.writable, _SHARED_MEMORY)


@dataclass(frozen=True)
class Recipe:
    """What the compiler needs besides a candidate's flags."""

    folder: Path
    sources: tuple[str, ...]
    """Relative to `folder`, as the user would type them there. With `own`, those of a library's driver."""
    cflags: Flags = ()
    ldflags: Flags = ()
    mode: str = "objects"
    keep: tuple[str, ...] = ()
    own: OwnBuild | None = None
    pin: Mapping[str, str] = field(default_factory=dict)
    """For each pattern of source files, the level that they keep. Empty means the one that they have."""
    release: tuple[str, ...] = ()
    """Patterns of source files that are tuned although the project builds them at another level."""
    kept: Kept | None = None
    """What a stored study kept, which is then not worked out again."""
    runtime: Runtime | None = None
    """The target's, if it has no operating system."""
    driver: tuple[str, ...] = ()
    """Sources whose main runs in place of a firmware's."""
    writable: tuple[Path, ...] = ()
    """Where its builds, tests and runs may write, besides their own folders."""

    @property
    def has_cxx(self) -> bool:
        return any(source.endswith(CXX_SUFFIXES) for source in self.sources)


def make_recipe(keys: Manifest, folder: Path, manifest: Path, settings: Settings, notify: Notify) -> Recipe:
    build, writable = keys.build, tuple((folder / _with_home(name)).resolve() for name in keys.writable)
    mode = _one_of("build mode", settings.build_mode or build.mode or "objects", get_args(Mode))
    link = _one_of("way to link", settings.link or build.link or "dynamic", get_args(Linkage))
    if build.command and (mode, link) != ("objects", "dynamic"):
        raise InputError(
            f"{manifest} has a build of its own, which decides how to compile and link",
            "Build modes are for manifests with sources. Leave the mode out.",
        )
    tree = str(_source_tree(build, manifest, settings, notify))
    written = [name.replace(_SOURCE, tree) for name in (*build.sources, *build.driver)]
    driver = written.pop() if len(written) == len(build.driver) == 1 and not _names_sources(written[0]) else None
    sources = expand(folder, manifest, written, "source")
    if other := next((source for source in sources if not source.endswith(SOURCE_SUFFIXES)), None):
        raise InputError(
            f"'{other}' in the sources of {manifest} is not a C, C++ or assembler file",
            "Headers are found through #include; libraries and objects go in ldflags.",
        )
    cflags, ldflags = (tuple(flag.replace(_SOURCE, tree) for flag in each) for each in (build.cflags, build.ldflags))
    return Recipe(
        folder,
        # A leading dash or @ would make the compiler read a file's name as an option.
        tuple(f"./{source}" if source[0] in "-@" else source for source in sources),
        cflags,
        (*ldflags, "-static") if link == "static" else ldflags,
        mode,
        build.keep,
        _own_build(build, folder, manifest, driver, writable) if build.command else None,
        {pattern: _level(level, pattern, manifest) for pattern, level in build.pin.items()},
        build.release,
        writable=writable,
    )


def _with_home(name: str) -> Path:
    return Path(re.sub(r"^(~|\$HOME|\$\{HOME\})(?=/|$)", lambda _: str(Path.home()), name))


def _level(given: str, pattern: str, manifest: Path) -> str:
    level = given and f"-O{given.strip().lstrip('-').lstrip('Oo').lower()}"
    if level and not Role.LEVEL.matches(level):
        raise InputError(
            f"'{given}', for {pattern} under 'pin' in {manifest}, is not a level",
            'Give one such as "-O0" or "-Os", or list files that keep the level they have: pin = ["delay.c"]',
        )
    return level


def _names_sources(pattern: str) -> bool:
    return pattern.endswith((*SOURCE_SUFFIXES, "*"))


def _own_build(
    build: BuildTable, folder: Path, manifest: Path, driver: str | None, writable: tuple[Path, ...]
) -> OwnBuild:
    root, artifact = (folder / build.root).resolve(), os.path.normpath(build.artifact or "")
    if not folder.resolve().is_relative_to(root):
        raise InputError(f"root in {manifest} is not a folder that holds the manifest", 'Write it like root = "..".')
    if Path(artifact).is_absolute() or not Path(os.path.normpath(folder.resolve() / artifact)).is_relative_to(root):
        raise InputError(
            f"the artifact '{artifact}' in {manifest} lies outside the project",
            "Builds run in a private copy, so give a relative path, inside the manifest's folder or its root.",
        )
    return OwnBuild(root, build.command or "", build.configure, artifact, driver, writable, build.plugins)


def _source_tree(build: BuildTable, manifest: Path, settings: Settings, notify: Notify) -> Path:
    if not settings.source:
        return cached_source(build.package, notify) if build.package else manifest.parent
    tree = Path(settings.source).expanduser().absolute()
    wanted = [name.replace(_SOURCE, ".") for name in build.sources if _SOURCE in name and "*" not in name]
    if missing := next((name for name in (".", *wanted) if not (tree / name).exists()), None):
        raise InputError(
            f"--source is {tree}, " + (f"which has no {Path(missing)}" if tree.is_dir() else "which is not a folder"),
            f"Name the top folder of {build.package or 'the project'}'s source.",
        )
    return tree


def _one_of(kind: str, name: str, known: tuple[str, ...]) -> str:
    if name.lower() not in known:
        raise unknown(kind, name, known)
    return name.lower()
