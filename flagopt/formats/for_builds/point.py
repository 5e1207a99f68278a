"""One point as a build must apply it: the flags for each kind of command."""

import re
import shlex
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from flagopt.formats.exports.base import profile_folder
from flagopt.host.files import with_tilde
from flagopt.model.candidate import Candidate, Flags, Setting
from flagopt.model.errors import InputError
from flagopt.model.export_form import ExportForm
from flagopt.model.report import Report
from flagopt.model.study import Context
from flagopt.model.trial import Trial
from flagopt.model.units import format_some

_LINE_BREAK = re.compile(r"[\0\n\r]")
_QUIET = "-Qunused-arguments"


class FileRule(NamedTuple):
    ending: str
    """Of the source's absolute path."""
    flags: Flags
    """In place of those for all files."""
    profile: str | None
    """Relative to the export, without its suffix."""


class ManifestFlags(NamedTuple):
    cflags: Flags
    ldflags: Flags


@dataclass(frozen=True)
class Point:
    report: Report
    trial: Trial

    @classmethod
    def of(cls, report: Report) -> "Point":
        """The report's only point."""
        (trial,) = report.points
        point = cls(report, trial)
        require_one_line((*point.link_flags, *(word for rule in point.rules for word in (rule.ending, *rule.flags))))
        return point

    @property
    def context(self) -> Context:
        return self.report.study.context

    @property
    def form(self) -> ExportForm | None:
        """The one that its study found. Someone else's could name any command."""
        return None if self.context.imported else self.context.export_form

    @cached_property
    def candidate(self) -> Candidate:
        """With the project's own flags that must follow the point's."""
        return self.context.kept.applied(self.trial.candidate)

    @property
    def compile_flags(self) -> Flags:
        return self._quiet((*self._carried.cflags, *self.candidate.compile_flags))

    @property
    def link_flags(self) -> Flags:
        return self._quiet(self.whole_line)

    @property
    def whole_line(self) -> Flags:
        """For a command that compiles and links."""
        return (*self._carried.cflags, *self._carried.ldflags, *self.candidate.flags)

    @cached_property
    def manifest_flags(self) -> ManifestFlags:
        """The `cflags` and `ldflags` that the trials added to a project's own build."""
        return ManifestFlags(self.context.built_with.cflags, self.context.built_with.ldflags)

    @property
    def _carried(self) -> ManifestFlags:
        """Someone else's manifest could name any plugin or file."""
        return ManifestFlags((), ()) if self.context.imported else self.manifest_flags

    def changed_sources(self, folder: Path) -> dict[str, bytes]:
        """By their paths from the manifest's `folder`, if the point is a source remedy."""
        remedy = self.report.remedy(self.trial)
        return remedy.sources(folder) if remedy else {}

    def flags_of(self, source: str) -> Flags:
        return self._quiet((*self._carried.cflags, *self.context.kept.flags_of(self.trial.candidate, source)))

    @cached_property
    def file_flags(self) -> dict[str, Flags]:
        """For the sources that differ from the rest, what they get in place of `compile_flags`."""
        own = {source: self.flags_of(source) for source in sorted({*self.context.kept.levels, *self.candidate.files})}
        return {source: flags for source, flags in own.items() if flags != self.compile_flags}

    def file_groups(self, form: ExportForm) -> dict[Flags, list[str]]:
        """`file_flags` turned round: for each set of flags, the form's names of the files that get it."""
        groups: dict[Flags, list[str]] = {}
        for source, flags in self.file_flags.items():
            groups.setdefault(flags, []).extend(form.objects[source])
        return {flags: names for flags, names in groups.items() if names}

    def after_the_usual(self, flags: Flags) -> Flags | None:
        """What a file's `flags` add to `compile_flags`, or None if they do not begin with those."""
        usual, own = (tuple(word for word in each if word != _QUIET) for each in (self.compile_flags, flags))
        return own[len(usual) :] if own[: len(usual)] == usual else None

    @cached_property
    def rules(self) -> list[FileRule]:
        """For the sources that differ from the rest. The first that matches counts, so longer paths come first."""
        candidate = self.trial.candidate
        profiles = {source: f"{profile_folder(self.trial)}/{n}" for n, source in enumerate(candidate.profile)}

        def rule(source: str) -> FileRule:
            ending = "/" + re.sub(r"^([.~]{0,2}/)+", "", with_tilde(Path(source)) if source[0] == "/" else source)
            return FileRule(ending, self.flags_of(source), profiles.get(source))

        own = {rule(source) for source in (*self.file_flags, *profiles)}
        endings = tuple(each.ending for each in own)
        own |= {each for each in map(rule, self.context.built_with.namesakes) if each.ending.endswith(endings)}
        return sorted(own, key=lambda each: (-each.ending.count("/"), each.ending))

    @property
    def extras(self) -> list[str]:
        """In words, all that it needs besides the trial's own flags."""
        added = self.manifest_flags._asdict()
        return [
            *self.trial.candidate.extras,
            *(f"the manifest's {name}: {shlex.join(flags)}" for name, flags in added.items() if flags),
            *(["with a profile"] if self.trial.profile else []),
            *(f"then the project's own {each}" for each in self.restated),
            *(f"{source}: stays at {level}, without LTO" for source, level in self.kept_levels.items()),
        ]

    @property
    def restated(self) -> tuple[Setting, ...]:
        """The project's flags that the point's would undo, and that therefore follow them."""
        return self.candidate.settings[len(self.trial.candidate.settings) :]

    @property
    def kept_levels(self) -> Mapping[str, str]:
        return {} if self.trial.is_own_build else self.context.kept.levels

    @property
    def fitting_format(self) -> str:
        """The one to suggest."""
        system = self.context.built_with.system
        if system in ("make", "cmake", "meson", "shell"):
            return system
        return "make" if any(self.beyond_flags()) else "flags"

    def beyond_flags(self) -> Iterator[str]:
        """In words, what one command line for the whole program cannot hold."""
        if self.trial.variables:
            yield f"the variables {', '.join(f'{name}={value}' for name, value in self.trial.variables.items())}"
        if own := [rule.ending[1:] for rule in self.rules if rule.flags != self.compile_flags]:
            yield f"other flags for {format_some(own, 4)}"
        if self.trial.profile:
            yield "a profile"
        if self._carried != self.manifest_flags:
            yield "the flags of an imported manifest"

    @property
    def triple(self) -> str:
        """Of the compiler, or empty if that is not known."""
        stored = self.context.built_with.triple
        return stored if re.fullmatch(r"\w+(-[\w.]+)+", stored, re.ASCII) else ""

    @property
    def cpus(self) -> list[str]:
        """Those that the measured code was built for, or else the one that it ran on."""
        chosen = [flag.removeprefix("-mcpu=") for flag in self.trial.flags if flag.startswith("-mcpu=")]
        named = (name.partition("+")[0] for name in (*chosen, *(self.context.built_with.cpus or [self.context.cpu])))
        return [name for name in dict.fromkeys(named) if re.fullmatch(r"[a-z][a-z0-9.-]*", name)]

    @property
    def compiler(self) -> str:
        """As in `gcc 12.2.0 for arm-none-eabi`."""
        return " for ".join(filter(None, (f"{self.context.compiler} {self.context.compiler_version}", self.triple)))

    def _quiet(self, flags: Flags) -> Flags:
        """As in the trials, Clang must not warn of a flag that a step leaves unused: -Werror would stop there."""
        return (*flags, _QUIET) if flags and self.context.compiler == "clang" else flags


def require_one_line(words: Flags) -> None:
    if broken := next(filter(_LINE_BREAK.search, words), None):
        raise InputError(f"{broken[:80]!r} has a line break, which a build cannot pass on", "Use --format json.")
