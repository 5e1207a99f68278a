"""When nothing fits: what takes the room in the closest build, and what `--allow` would save of it."""

from collections.abc import Iterator
from dataclasses import replace

from flagopt.analysis.fit import bytes_over, constrained_regions
from flagopt.firmware.breakdown import Breakdown
from flagopt.guards.rejected import Rejected, image_of
from flagopt.harness.harness import Harness
from flagopt.model.candidate import Candidate
from flagopt.model.flags import ALLOWABLE
from flagopt.model.memory import Part, Region, Saving, Shortfall
from flagopt.model.trial import Failure, Status, Trial
from flagopt.search.study_space import study_space

_LARGEST = 8
_OFTEN_SMALLER = (
    "--specs=nano.specs",
    "-Wl,--icf=all",
    "-fmerge-all-constants",
    "-fno-exceptions",
    "-fno-rtti",
    "-fno-threadsafe-statics",
    "-fno-unwind-tables",
    "-fno-asynchronous-unwind-tables",
    "-fno-stack-protector",
    "-fno-math-errno",
    "-ffast-math",
    "-fsingle-precision-constant",
)


def shortfall(harness: Harness, closest: Trial) -> Shortfall | None:
    """`None` if it fits, and some other constraint is what no trial meets."""
    regions = constrained_regions(harness.goal)
    over = [region for region in regions if region.use(closest.values).over > 0]
    if not over and closest.status is not Status.OVERFLOW:
        return None
    excess = "; ".join(str(region.use(closest.values)) for region in over) or closest.diagnostic
    region = max(over or regions, key=lambda each: each.excess(closest.values), default=None)
    if region is None:
        return Shortfall(closest.uid, excess, "")
    builder = harness.builder
    built = builder.unguarded(region.workload or next(iter(builder.builds)), closest.candidate, inspect=True)
    found = Shortfall(closest.uid, excess, region.name, savings=tuple(_savings(harness, closest, region)))
    if isinstance(built, Failure) or not built.firmware:
        return found
    breakdown = Breakdown(built.firmware)
    symbols = [Part(name, size) for (its, name), size in breakdown.by_symbol().most_common() if its == region.name]
    members = [Part(*member) for member, _ in zip(breakdown.members(region.name), range(_LARGEST), strict=False)]
    return replace(found, symbols=tuple(symbols[:_LARGEST]), members=tuple(members))


def _savings(harness: Harness, closest: Trial, region: Region) -> Iterator[Saving]:
    """For each class that the study does not allow, its flags are added one by one, and kept if they help."""
    whole = study_space(replace(harness, settings=replace(harness.settings, allow=ALLOWABLE)))
    allowed = {name.lower() for name in harness.settings.allow}
    for safety in (each for each in ALLOWABLE if each not in allowed):
        kept, values = list[str](), closest.values
        for flag in (each for each in _OFTEN_SMALLER if whole.gene_of(each) and whole.caveats.get(each) == safety):
            result = harness.builder.build(closest.candidate.plus(*Candidate.of([*kept, flag]).settings))
            built = None if isinstance(result, Rejected) and result.breaches else image_of(result)
            if built and region.use(built.values).used < region.use(values).used:
                kept, values = [*kept, flag], built.values
        if kept:
            saved = region.use(closest.values).used - region.use(values).used
            yield Saving(safety, tuple(kept), saved, not bytes_over(constrained_regions(harness.goal), values))
