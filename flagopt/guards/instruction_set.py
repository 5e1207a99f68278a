"""A build uses no instructions beyond those of the project's own, unless the CPU was named or a board runs it."""

from collections.abc import Iterator
from functools import cache

from flagopt.compiler.instruction_sets import Features, declared_features
from flagopt.guards.base import Evidence, Guard, Reference
from flagopt.model.candidate import Candidate, Flags
from flagopt.model.flags import Role
from flagopt.model.guards import INSTRUCTION_SET, Breach, GuardRecord
from flagopt.model.instruction_set import features_in_words, names_a_board
from flagopt.model.platform import NATIVE, Platform
from flagopt.space.definition import DEFAULT_SPACE, load_definition

_ATTRIBUTES = ".ARM.attributes"
_WITH_NEON = frozenset({"neon", "d32"})


class InstructionSet(Guard):
    name = INSTRUCTION_SET

    @classmethod
    def applies_to(cls, reference: Reference) -> bool:
        return True

    def __init__(self, reference: Reference) -> None:
        self._sets, self._cpu, target = reference.instruction_sets, reference.settings.cpu, reference.target
        self._platform = reference.toolchain.building_for(target.platform)
        self._is_free = names_a_board(target.name) and self._cpu in (None, NATIVE)
        self._allowed = cache(self._allowed_for)
        self._by_attributes: dict[bytes, Features] = {}
        self._own = {name: self._declared(file) for name, file in reference.evidence.files.items()}
        self._raising: dict[str, list[str]] = {}

    def rules_out(self, flag: str) -> bool:
        return Role.MACHINE.matches(flag) and bool(self._beyond(Candidate.of([flag])))

    def breaches(self, build: Evidence) -> Iterator[Breach]:
        beyond = self._beyond(build.built.candidate)
        for name, file in () if self._is_free else build.files.items():
            if more := self._declared(file) - self._own.get(name, Features()):
                beyond |= more.difference(*map(self._allowed, self._sets.own))
        if beyond and self._cpu:
            yield Breach(
                f"may use instructions that a {self._cpu} lacks ({features_in_words(beyond)})", "", of_the_flags=True
            )
        elif beyond:
            yield Breach(
                f"may use instructions that the project's own does not ({features_in_words(beyond)})",
                f"If every machine that runs it has them, name the CPU, as with --cpu {self._platform.cpu or 'NAME'}.",
                of_the_flags=True,
            )

    def record(self) -> GuardRecord:
        return GuardRecord(state={"cpu": self._cpu or "", "raising": dict(sorted(self._raising.items()))})

    def _beyond(self, candidate: Candidate) -> Features:
        beyond = Features()
        for own, flags in self._sets.options(candidate):
            for flag in flags:
                if added := self._sets.added_by(own, (flag,)):
                    self._raising[flag] = sorted(added.union(self._raising.get(flag, ())))
            if not self._is_free and self._sets.added_by(own, flags) - self._allowed(own):
                beyond |= self._sets.features((*own, *flags)) - self._allowed(own)  # A later flag may take it back.
        return beyond

    def _allowed_for(self, own: Flags) -> Features:
        platform = self._platform
        named = self._sets.added_by(own, _flags_within(platform)) if self._cpu else Features()
        if platform.arch == "arm" and platform.features and "neon" not in platform.features:
            named -= _WITH_NEON  # Compilers take every Cortex-A5 and A9 to have it.
        return self._sets.features(own) | named

    def _declared(self, file: Evidence) -> Features:
        """Few builds differ in their attributes, which are slow to read."""
        image = file.image
        sections = (each for each in image.every_section if each.name == _ATTRIBUTES)
        key = b"".join(image.data[each.offset : each.offset + each.size] for each in sections)
        if key not in self._by_attributes:
            self._by_attributes[key] = declared_features(image.data) if key else Features()
        return self._by_attributes[key]


def _flags_within(platform: Platform) -> Flags:
    """The one that names the CPU, and those for the parts of it that a compiler may have to be told about."""
    needs = (each for _, file in load_definition(DEFAULT_SPACE).layers for each in file.features.items())
    runnable = (flag for flag, features in needs if platform.arch == "arm" and platform.features.issuperset(features))
    return (*filter(None, [platform.cpu_flag]), *Role.INSTRUCTION_SET.among(runnable))
