"""All the guards, made once from the project's own build."""

from collections.abc import Iterator, Sequence

from flagopt.firmware.firmware import Firmware
from flagopt.firmware.stack import Stacks
from flagopt.guards.base import REPORT_INLINING, AskLinker, Breach, Evidence, Guard
from flagopt.guards.constructors import Constructors
from flagopt.guards.kept import KeptByTheLinker
from flagopt.guards.orphans import Orphans
from flagopt.guards.placement import PlacedCode, PlacedData
from flagopt.guards.reach import Reach
from flagopt.guards.recursion import Recursion
from flagopt.guards.stack import Stack
from flagopt.guards.start_up import StartUp
from flagopt.guards.vectors import Overrides, Vectors
from flagopt.guards.wrapping import Wrapping
from flagopt.model.candidate import Flags


class Guards:
    def __init__(
        self, own: Firmware, ask_linker: AskLinker, keep: Sequence[str], stack_bound: int | None, reports_inlining: bool
    ) -> None:
        """`keep` are the names that the manifest lists. If the compiler `reports_inlining`, `own` has its report."""
        layout, evidence = own.layout, _evidence(own, reports_inlining)
        self.stacks = Stacks(layout) if layout.code.has_frames else None
        placed_code = PlacedCode(layout, evidence)
        self.flags: Flags = (REPORT_INLINING,) if reports_inlining and placed_code.any else ()
        """To add to every build. They leave its code as it is."""
        self._guards: list[Guard] = [
            Vectors(layout),
            Overrides(layout, evidence),
            placed_code,
            PlacedData(layout),
            Reach(layout),
            Orphans(layout),
            Recursion(layout),
            StartUp(layout, ask_linker),
            Constructors(evidence),
            Wrapping(evidence),
            KeptByTheLinker(evidence, ask_linker),
            *([Stack(self.stacks, evidence, stack_bound)] if self.stacks else []),
            _Declared(keep),
        ]

    def breaches(self, build: Firmware) -> list[Breach]:
        evidence = _evidence(build, bool(self.flags))
        return list(dict.fromkeys(breach for guard in self._guards for breach in guard.breaches(evidence)))


def _evidence(build: Firmware, reports_inlining: bool) -> Evidence:
    return Evidence(build.layout, build.objects, build.remarks if reports_inlining else None, build.overflows_ram)


class _Declared:
    def __init__(self, names: Sequence[str]) -> None:
        self._names = names

    def breaches(self, build: Evidence) -> Iterator[Breach]:
        for name in self._names:
            if not (name in build.image.sections or build.image.named(name)):
                yield Breach(f"has lost {name}, which must be kept", "Mark it used.", loses_code=True)
