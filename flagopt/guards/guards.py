"""All the guards, made once from the project's own build."""

from collections.abc import Iterator, Sequence

from flagopt.firmware.firmware import Firmware
from flagopt.firmware.layout import Layout
from flagopt.guards.base import REPORT_INLINING, Breach, Evidence, Guard
from flagopt.guards.orphans import Orphans
from flagopt.guards.placement import PlacedCode, PlacedData
from flagopt.guards.reach import Reach
from flagopt.guards.recursion import Recursion
from flagopt.guards.start_up import StartUp
from flagopt.guards.vectors import Overrides, Vectors
from flagopt.model.candidate import Flags


class Guards:
    def __init__(self, layout: Layout, own: Firmware, keep: Sequence[str], reports_inlining: bool) -> None:
        """`keep` are the names that the manifest lists. If the compiler `reports_inlining`, `own` has its report."""
        evidence = Evidence(own.report.image, own.objects, own.remarks if reports_inlining else None)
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
            StartUp(layout),
            _Declared(keep),
        ]

    def breaches(self, build: Firmware) -> list[Breach]:
        evidence = Evidence(build.report.image, build.objects, build.remarks if self.flags else None)
        return list(dict.fromkeys(breach for guard in self._guards for breach in guard.breaches(evidence)))


class _Declared:
    def __init__(self, names: Sequence[str]) -> None:
        self._names = names

    def breaches(self, build: Evidence) -> Iterator[Breach]:
        for name in self._names:
            if not (name in build.image.sections or build.image.named(name)):
                yield Breach(f"has lost {name}, which must be kept", "Mark it used.", loses_code=True)
