"""Building the baselines that can be afforded. For firmware, from the smallest level up, until they overflow."""

from collections.abc import Callable, Sequence

from flagopt.compiler.built import Built
from flagopt.guards.rejected import image_of
from flagopt.harness.building import CandidateBuilder
from flagopt.harness.harness import Harness
from flagopt.model.candidate import Flags
from flagopt.model.command_line import join_params
from flagopt.model.events import Step, counter
from flagopt.model.flags import uses_lto
from flagopt.model.trial import Failure

_RANKS = {"-O1": 1, "-O2": 1, "-O3": 2, "-O0": 2}
"""A level gives more code than those of a lower rank. The rest have rank 0."""
_ALWAYS = -1

Affordable = Callable[[Flags, Built], bool]
"""Whether to build a baseline, given the slowest build so far."""


def any_baseline(flags: Flags, reference: Built) -> bool:
    return True


def built_while_they_fit(
    harness: Harness, wanted: Sequence[Flags], affordable: Affordable = any_baseline
) -> dict[Flags, Built | Failure]:
    """In the order of `wanted`. Its first, and those that the user has given, are always built."""
    builder, always = harness.builder, {wanted[0], *map(join_params, harness.settings.baselines)}
    by_level = _RANKS if builder.regions else {}
    ranks = {flags: _ALWAYS if flags in always else by_level.get(flags[0], 0) for flags in wanted}
    builds: dict[Flags, Built | Failure] = {}
    count = counter(harness.notify, "building the baselines", Step.BASELINES)

    def build(flags: Flags) -> Built | Failure:
        built = builder.build(builder.candidate(flags))
        count()
        return built

    for rank in sorted(set(ranks.values())):
        too_big = [
            flags for flags, built in builds.items() if flags not in always and _has_too_much_code(builder, built)
        ]
        # LTO drops code, so a level that overflows without it may fit with it.
        hopeless = {False} if too_big else set()
        hopeless |= {True} if any(map(uses_lto, too_big)) else set()
        due = [flags for flags in wanted if ranks[flags] == rank and uses_lto(flags) not in hopeless]
        if rank != _ALWAYS:
            images = (image_of(built) for flags, built in builds.items() if flags in always)
            slowest = max(filter(None, images), key=lambda image: image.seconds, default=None)
            due = [flags for flags in due if not slowest or affordable(flags, slowest)]
        builds |= zip(due, harness.workers.each(build, due), strict=True)
    return {flags: builds[flags] for flags in wanted if flags in builds}


def _has_too_much_code(builder: CandidateBuilder, built: Built | Failure) -> bool:
    values = image.values if (image := image_of(built)) else {}
    return any(region.holds_code and region.excess(values) > 0 for region in builder.regions)
