"""Which of a build's commands kept an export from giving the measured binary."""

import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path
from typing import NamedTuple

from flagopt.compiler.commands import Link, Unit
from flagopt.compiler.steps import StepFailed, Steps
from flagopt.host.files import scratch_folder
from flagopt.host.site import HOST
from flagopt.model.candidate import Candidate, Flags
from flagopt.model.command_line import join_params
from flagopt.model.flags import Role, stem, uses_lto
from flagopt.project.invocations import Invocation
from flagopt.project.private_copy import PrivateCopy

_LONGEST_LINE = 700


class RecordedCopy(NamedTuple):
    copy: PrivateCopy
    invocations: Sequence[Invocation]


class Cause(Enum):
    MISSED = auto()
    """The command lacks the point's flags."""
    OVERRIDDEN = auto()
    """It has a flag of the point's that the trial left out, because the project sets that option for its meaning."""
    OTHER_TEXT = auto()
    """It has the flags, and was given something else to compile."""


class Difference(NamedTuple):
    text: str
    cause: Cause


@dataclass(frozen=True)
class Comparison:
    candidate: Candidate
    own: RecordedCopy
    """The project's build as it stands."""
    keys: Mapping[Unit | Link, str]
    exported: RecordedCopy
    timeout: float

    def first_difference(self) -> Difference | None:
        """Compiles come first, since a link has to differ once its objects do."""
        pairs = sorted(self._pairs(), key=lambda pair: isinstance(pair[0], Link))
        for part, own, exported in pairs:
            wanted, given = (*own.options, *part.added(self.candidate)), self._as_in_own(exported.options)
            flaw, cause = _flaw(wanted, given, part), Cause.MISSED
            if left_out := [flag for flag in given if stem(flag) in part.pinned and flag not in wanted]:
                flaw, cause = f"has {left_out[0]}, which the trial left out", Cause.OVERRIDDEN
            if flaw and (isinstance(part, Link) or self._changes_object(part, own, wanted, given)):
                return Difference(f"This command {flaw}:\n  {self._line(exported)}", cause)
        for part, own, exported in pairs:
            if isinstance(part, Unit) and (change := self._changed_text(part, own, exported)):
                return Difference(
                    f"After preprocessing, {change}\nin this command:\n  {self._line(exported)}", Cause.OTHER_TEXT
                )
        return None

    def _pairs(self) -> Iterator[tuple[Unit | Link, Invocation, Invocation]]:
        own = {each.key: each for each in self.own.invocations}
        exported = {self._as_in_own((each.key,))[0]: each for each in self.exported.invocations}
        for part, key in self.keys.items():
            # The launcher takes a source with flags of its own out of a command that has several.
            if key in exported and (isinstance(part, Link) or part.source in self._as_in_own(exported[key].argv)):
                yield part, own[key], exported[key]

    def _as_in_own(self, words: Sequence[str]) -> Flags:
        return tuple(word.replace(str(self.exported.copy.folder), str(self.own.copy.folder)) for word in words)

    def _changes_object(self, unit: Unit, own: Invocation, wanted: Flags, given: Flags) -> bool:
        """A rule for an assembler file may ignore the flags to no effect."""
        made = [self._output(own, (*flags, "-g0", "-frandom-seed=0", "-c", unit.source)) for flags in (wanted, given)]
        return made[0] != made[1]

    def _changed_text(self, unit: Unit, own: Invocation, exported: Invocation) -> str | None:
        source = unit.source.replace(str(self.own.copy.folder), str(self.exported.copy.folder))
        ours = self._output(own, (*own.options, *unit.added(self.candidate), "-E", "-P", unit.source))
        theirs = self._output(exported, (*exported.options, "-E", "-P", source))
        lines = (self._as_in_own(text.decode(errors="replace").splitlines()) for text in (ours, theirs))
        for before, now in zip(*lines, strict=False):
            if before != now:
                return f"{unit.name} now has the line\n  {now.strip()[:200]}\nwhere it had\n  {before.strip()[:200]}"
        return None

    def _output(self, command: Invocation, arguments: Flags) -> bytes:
        with scratch_folder() as folder:
            try:
                Steps(HOST, folder, self.timeout).run([command.compiler, *arguments, "-o", folder / "out"], command.cwd)
            except StepFailed as stop:
                return stop.failure.diagnostic.encode(errors="replace")
            return (folder / "out").read_bytes() if (folder / "out").exists() else b""

    def _line(self, command: Invocation) -> str:
        words = (word.replace(f"{self.exported.copy.tree}/", "") for word in command.argv)
        line = shlex.join([Path(command.compiler).name, *words])
        return line if len(line) < _LONGEST_LINE else f"{line[:300]} ... {line[-400:]}"


def _flaw(wanted: Flags, given: Flags, part: Unit | Link) -> str | None:
    winning, actual = _winning(wanted), _winning(given)
    # Without LTO, a link has no use for the flags that shape code.
    compiles = isinstance(part, Unit) or uses_lto(wanted)
    for name, flag in winning.items():
        for_the_link = any(role.matches(flag) for role in (Role.LINK_ONLY, Role.LINKER_CHOICE, Role.MACHINE))
        redefined = flag.startswith("-D") and name in actual  # By the build itself, which shows in the text.
        if (compiles or for_the_link) and actual.get(name) != flag and not redefined:
            return f"has {actual[name]} where the point has {flag}" if name in actual else f"lacks {flag}"
    return None


def _winning(argv: Flags) -> Mapping[str, str]:
    return {stem(flag): flag for flag in join_params(argv)}
