"""The files, functions and variables that shrink or grow from one build to another."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from flagopt.firmware.breakdown import Breakdown, Sizes
from flagopt.firmware.firmware import Firmware
from flagopt.harness.building import CandidateBuilder
from flagopt.model.candidate import Candidate, Flag
from flagopt.model.errors import FlagoptError
from flagopt.model.memory import STACK
from flagopt.model.trial import Failure

WITH_A_LINE_TABLE = Flag(("-g1",))


@dataclass(frozen=True)
class SizeChange:
    name: str
    before: int
    after: int


@dataclass(frozen=True)
class RegionChanges:
    region: SizeChange
    files: list[SizeChange]
    symbols: list[SizeChange]
    """In both, the greatest change comes first."""


@dataclass(frozen=True)
class Contents:
    files: Sizes
    symbols: Sizes

    @classmethod
    def of(cls, images: Sequence[Breakdown], sources: Mapping[str, str], in_totals: bool = False) -> "Contents":
        """With `in_totals`, an image without regions has `size` and `ram` in their place, and not its sections."""
        found = cls(Sizes(), Sizes())
        for image in images:
            for total, sizes in ((found.files, image.by_file(sources)), (found.symbols, image.by_symbol())):
                for (region, name), size in sizes.items():
                    total.update(
                        {(each, name): size for each in (image.totals_holding(region) if in_totals else [region])}
                    )
        return found

    def changes(self, after: "Contents", region: str) -> tuple[list[SizeChange], list[SizeChange]]:
        return _changes(region, self.files, after.files), _changes(region, self.symbols, after.symbols)


def region_changes(builder: CandidateBuilder, point: Candidate) -> Iterator[RegionChanges]:
    """Of a point, against the project's own build."""
    for workload in builder.builds if builder.toolchain.bare_metal else ():
        own = builder.candidate(builder.reference_flags)
        builds = [_inspected(builder, workload, candidate) for candidate in (own, point)]
        images = list(map(Breakdown, builds))
        sources = images[1].sources() | images[0].sources()
        before, after = (Contents.of([each], sources) for each in images)
        files = before.files, after.files
        totals = [{each.name: each.used for each in build.regions} for build in builds]
        for region in totals[0] or sorted({region for sizes in files for region, _ in sizes}):
            # A script with no regions has its sections in their place.
            used = (t.get(region, _total(sizes, region)) for t, sizes in zip(totals, files, strict=True))
            name = f"{region} of {workload}" if len(builder.builds) > 1 else region
            found = RegionChanges(SizeChange(name, *used), *before.changes(after, region))
            if found.region.before or found.region.after:
                yield found
        if stacks := builder.guards[workload].reference.stacks:
            name = f"{STACK} of {workload}" if len(builder.builds) > 1 else STACK
            yield RegionChanges(SizeChange(name, *(stacks.use(each.layout).values[STACK] for each in builds)), [], [])


def _inspected(builder: CandidateBuilder, workload: str, candidate: Candidate) -> Firmware:
    builder.require_trusted(candidate)
    built = builder.unguarded(workload, candidate.plus(WITH_A_LINE_TABLE), inspect=True)
    if isinstance(built, Failure):
        raise FlagoptError(f"{workload} does not build now:\n{built.diagnostic}", "Try: flagopt replay")
    assert built.firmware
    return built.firmware


def _total(sizes: Sizes, region: str) -> int:
    return sum(size for (its, _), size in sizes.items() if its == region)


def _changes(region: str, before: Sizes, after: Sizes) -> list[SizeChange]:
    keys = [key for key in sorted({*before, *after}) if key[0] == region and before[key] != after[key]]
    changes = [SizeChange(key[1], before[key], after[key]) for key in keys]
    return sorted(changes, key=lambda each: -abs(each.after - each.before))
