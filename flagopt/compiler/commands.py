"""A build as compile and link commands, which trials, scripts and bug reports fill in with a candidate's flags."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from flagopt.model.candidate import Candidate, Flags
from flagopt.model.kept import Kept
from flagopt.model.run import Plugin
from flagopt.space.pinning import without_pinned


@dataclass(frozen=True)
class Unit:
    """One source file to compile."""

    name: str
    """Relative to the manifest."""
    cwd: Path
    source: str
    flags: Flags
    cxx: bool = False
    tuned: bool = True
    pinned: frozenset[str] = frozenset()
    """Options that the project sets for their meaning."""
    kept: Kept = field(default=Kept(), compare=False)
    key: str = ""
    """Of its recorded command, which tells apart two targets that compile one source alike."""

    @property
    def is_assembler(self) -> bool:
        return self.source.lower().endswith((".s", ".sx", ".asm"))

    @property
    def stops_at_assembler(self) -> bool:
        return "-S" in self.flags

    @property
    def keeps_level(self) -> bool:
        return self.name in self.kept.levels

    def added(self, candidate: Candidate) -> Flags:
        return self.kept.flags_of(without_pinned(candidate, self.pinned), self.name) if self.tuned else ()

    def arguments(self, candidate: Candidate) -> Flags:
        """The candidate's flags come last, so that they win."""
        return (*self.flags, *self.added(candidate))


@dataclass(frozen=True)
class Archive:
    members: tuple[Unit, ...]


@dataclass(frozen=True)
class Link:
    name: str
    """`PROGRAM`, or the name that a shared library is loaded by."""
    cwd: Path
    before: tuple[str | Unit | Archive, ...] = ()
    after: tuple[str | Unit | Archive, ...] = ()
    """The words on either side of the candidate's flags."""
    cxx: bool = False
    tuned: bool = True
    counted: bool = True
    """Whether its size is part of the program's."""
    pinned: frozenset[str] = frozenset()
    ready: Path | None = None
    """A file to take as it is, instead of linking."""
    kept: Kept = field(default=Kept(), compare=False)
    plugin: Plugin | None = None

    @property
    def words(self) -> Flags:
        return tuple(word for word in (*self.before, *self.after) if isinstance(word, str))

    def added(self, candidate: Candidate) -> Flags:
        return self.kept.applied(without_pinned(candidate, self.pinned)).flags if self.tuned else ()

    @property
    def units(self) -> list[Unit]:
        inputs = [word for word in (*self.before, *self.after) if not isinstance(word, str)]
        return [unit for word in inputs for unit in (word.members if isinstance(word, Archive) else [word])]


@dataclass(frozen=True)
class BuildCommands:
    links: tuple[Link, ...]
    mode: str = "objects"
    tree: Path | None = None
    """The private copy of a project that the commands run in."""
    refusals: Mapping[str, str] = field(default_factory=dict)
    """What cannot be done with such a build, and why."""
    writable: tuple[Path, ...] = ()

    @property
    def units(self) -> list[Unit]:
        return list(dict.fromkeys(unit for link in self.links for unit in link.units))

    @property
    def parts(self) -> list[Unit | Link]:
        return [*self.units, *self.links]
