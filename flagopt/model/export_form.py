"""How a study's exports put flags into its project's build. It is found once, by building, and stored."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum


class Method(StrEnum):
    """From the plainest to the strongest."""

    TARGETS = "targets"
    """The flags are set on the artifact, and the build system passes them to its sources."""
    FILES = "files"
    """They are set on each object."""
    LAUNCHER = "launcher"


@dataclass(frozen=True)
class MakeUse:
    compile_variables: tuple[str, ...] = ("CFLAGS", "CXXFLAGS")
    link_variables: tuple[str, ...] = ("LDFLAGS",)
    override: bool = False
    recursive: bool = False
    """Whether a make that another one starts runs some of the commands."""
    reads_makefile_list: bool = False


@dataclass(frozen=True)
class ExportForm:
    system: str
    method: Method
    targets: tuple[str, ...] = ()
    """As the build system names them. If there are none, the build is not known, and all of it gets the flags.

    A % stands for a version in the name.
    """
    objects: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """For each source that is compiled by itself, the names by which the build system takes flags for it."""
    make: MakeUse = MakeUse()
    build_files: tuple[str, ...] = ()
    """Those that must include the export, relative to the manifest."""
    declared: Mapping[str, Mapping[str, tuple[str, ...]]] = field(default_factory=dict)
    """For Meson: by build file, the artifact's targets that it declares, each with its languages."""
    root: str = "."
    """The project's top folder, relative to the manifest."""
    left_alone: tuple[str, ...] = ()
    """For the launcher: how the paths of the outputs that belong to other images end."""
    forced_by: str = ""
    """For the launcher: why no plainer form serves."""
    verified: tuple[str, ...] = ()
    """The UIDs of the points that gave their measured binary in this form."""
