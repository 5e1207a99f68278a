"""All the guards of one workload. Every command asks them through this."""

from flagopt.compiler.built import Built
from flagopt.guards.base import REPORT_INLINING, Evidence, Guard, Occasion, Reference
from flagopt.guards.behaviour import Behaviour
from flagopt.guards.constructors import Constructors
from flagopt.guards.exports import Exports
from flagopt.guards.floating_point import FloatingPoint
from flagopt.guards.hardening import Hardening
from flagopt.guards.instruction_set import InstructionSet
from flagopt.guards.kept import KeptByTheLinker, KeptByTheManifest
from flagopt.guards.orphans import Orphans
from flagopt.guards.own_tests import OwnTests
from flagopt.guards.placement import PlacedCode, PlacedData
from flagopt.guards.ram_code import RamCode
from flagopt.guards.recursion import Recursion
from flagopt.guards.stack import Stack
from flagopt.guards.start_up import StartUp
from flagopt.guards.vectors import Overrides, Vectors
from flagopt.guards.wrapping import Wrapping
from flagopt.model.guards import Breach, GuardRecord
from flagopt.model.run import PROGRAM

GUARDS: tuple[type[Guard], ...] = (
    InstructionSet,
    FloatingPoint,
    Exports,
    Hardening,
    Vectors,
    Overrides,
    PlacedCode,
    PlacedData,
    RamCode,
    Orphans,
    Recursion,
    StartUp,
    Constructors,
    Wrapping,
    KeptByTheLinker,
    Stack,
    KeptByTheManifest,
    Behaviour,
    OwnTests,
)
"""In the order in which their reasons are told."""


class Guards:
    def __init__(self, reference: Reference) -> None:
        self.reference = reference
        self._guards = [kind(reference) for kind in GUARDS if kind.applies_to(reference)]
        self.apply = bool(self._guards)
        self.are_new = any(guard.is_new or guard.name not in reference.stored for guard in self._guards)
        """Whether a stored study's points were held to less than this."""
        libraries = [reference.of_library(name) for name in reference.evidence.files if name != PROGRAM]
        kinds = [kind for kind in GUARDS if kind.for_each_library]
        self._of_libraries = [(each.file, kind(each)) for each in libraries for kind in kinds if kind.applies_to(each)]
        self.flags = tuple(dict.fromkeys(flag for guard in self._guards for flag in guard.flags))
        self.need_symbols = any(
            each.needs_symbols for each in (*self._guards, *(guard for _, guard in self._of_libraries))
        )
        self.last_occasion = max((guard.occasion for guard in self._guards), default=Occasion.EVERY_BUILD)
        self._by_binary: dict[str, list[Breach]] = {}

    def breaches(self, built: Built, occasion: Occasion) -> list[Breach]:
        """Of the guards for just that occasion. Equal binaries share a contender's verdict."""
        if occasion is not Occasion.CONTENDER:
            return self._ask(built, occasion)
        if built.binary.hash not in self._by_binary:
            self._by_binary[built.binary.hash] = self._ask(built, occasion)
        return self._by_binary[built.binary.hash]

    def rule_out(self, flag: str) -> bool:
        return any(guard.rules_out(flag) for guard in self._guards)

    def must_not_fuse(self, flag: str) -> bool:
        return any(guard.must_not_fuse(flag) for guard in self._guards)

    def records(self) -> dict[str, GuardRecord]:
        return {guard.name: guard.record() for guard in self._guards}

    def _ask(self, built: Built, occasion: Occasion) -> list[Breach]:
        evidence = Evidence(built, REPORT_INLINING in self.flags)
        every = [
            *((guard, evidence) for guard in self._guards),
            *((g, evidence.files[n]) for n, g in self._of_libraries),
        ]
        due = ((guard, file) for guard, file in every if guard.occasion is occasion)
        found = (breach._replace(guard=guard.name) for guard, file in due for breach in guard.breaches(file))
        return list(dict.fromkeys(found))
