"""What a project meant by its own flags, which holds whatever a candidate says."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from flagopt.model.candidate import Candidate, Define, Flag, Flags
from flagopt.model.flags import LTO, NO_LTO, Role

_SWITCH = re.compile(r"-f[a-z-]+|-f(fp-contract|fp-model|excess-precision)=[a-z0-9-]+")


@dataclass(frozen=True)
class Restated:
    """A flag of the project's that is given again after a candidate's, where those would undo it."""

    flag: str
    after: str
    """How the flags that undo it begin."""
    source: str | None = None
    """The one file that has it, if not all do."""

    def is_undone_by(self, flags: Flags) -> bool:
        return any(flag.startswith(self.after) for flag in flags)


@dataclass(frozen=True)
class Kept:
    levels: Mapping[str, str] = field(default_factory=dict)
    """The source files that stay at a level of their own, without LTO. Of a candidate they get only the defines."""
    restated: tuple[Restated, ...] = ()
    options: tuple[str, ...] = ()
    """Those that are not searched because they imply one that the project sets, or are implied by it."""

    def __post_init__(self) -> None:
        # An imported study brings these along, and an export hands them to a compiler.
        switches = (each.flag for each in self.restated)
        if not (all(map(Role.LEVEL.matches, self.levels.values())) and all(map(_SWITCH.fullmatch, switches))):
            raise ValueError("only -O levels and -f switches can be kept")

    def __bool__(self) -> bool:
        return bool(self.levels or self.restated or self.options)

    @classmethod
    def of_all(cls, parts: Iterable["Kept"]) -> "Kept":
        parts = list(parts)
        return cls(
            {source: level for part in parts for source, level in part.levels.items()},
            tuple(dict.fromkeys(each for part in parts for each in part.restated)),
            tuple(sorted({option for part in parts for option in part.options})),
        )

    def leaves_out_of_lto(self, source: str) -> bool:
        """While the other files may have it."""
        return Restated(NO_LTO, LTO, source) in self.restated

    def applied(self, candidate: Candidate) -> Candidate:
        """With the restated flags after its own. Ask `flags_of` about the files in `levels`."""
        again = []
        for each in self.restated:
            if each.is_undone_by(candidate.flags_of(each.source) if each.source else candidate.flags):
                again.append(Flag((each.flag,), each.source))
            if not each.source:  # One file's own level comes after the flags for all files.
                again += [Flag((each.flag,), name) for name, own in candidate.files.items() if each.is_undone_by(own)]
        return candidate.plus(*again) if again else candidate

    def flags_of(self, candidate: Candidate, source: str) -> Flags:
        """Everything that follows the project's own flags when `source` is compiled."""
        if source not in self.levels:
            return self.applied(candidate).flags_of(source)
        passed = (
            each for each in candidate.build_settings if isinstance(each, Define) or Role.DEBUG.matches(each.text)
        )
        given = tuple(each.text for each in passed)
        if not candidate.files and all(map(Role.DEBUG.matches, candidate.options)):
            return given  # This is the project's build as it stands.
        return (*given, *self.applied(Candidate.of([self.levels[source]])).flags_of(source), NO_LTO)


NOTHING_KEPT = Kept()
