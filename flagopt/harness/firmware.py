"""What the project's own build tells of its firmware: the regions, and what every other build must keep."""

import re
import sys
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from flagopt.compiler.built import Built
from flagopt.compiler.commands import Link
from flagopt.compiler.kept_sections import kept_sections
from flagopt.firmware.firmware import Firmware
from flagopt.guards.base import REPORT_INLINING
from flagopt.guards.guards import Guards
from flagopt.harness.building import CandidateBuilder
from flagopt.model.errors import InputError, unknown
from flagopt.model.goal import BUILD_METRICS, STANDARD_METRICS, parse_goal
from flagopt.model.memory import Region
from flagopt.workload.readings import declared_metrics
from flagopt.workload.workload import Workload

_WITH_A_LEVEL = (("-Os",), ("-O2",))
_FIRST_WITH_A_REPORT = 9


def guarded_firmware(
    builder: CandidateBuilder, workloads: Sequence[Workload], constraints: Sequence[str]
) -> CandidateBuilder:
    """For a bare-metal compiler, a builder that knows the regions and holds every build to the project's own."""
    toolchain = builder.toolchain
    if not toolchain.bare_metal:
        return builder
    reports = toolchain.name == "gcc" and toolchain.major >= _FIRST_WITH_A_REPORT
    taken = {*STANDARD_METRICS, *(metric.name for each in workloads for metric in declared_metrics(each.manifest))}
    guards, regions = {}, list[Region]()
    for workload in workloads:
        own = _own_build(builder, workload.name, (REPORT_INLINING,) if reports else ())
        layout = own.layout
        present = {*layout.image.sections, *layout.image.by_name}
        if missing := set(workload.recipe.keep) - present:
            raise unknown("symbol or section", min(missing), present, f"under 'keep' in {workload.path}")
        link = next(part for part in builder.builds[workload.name].builder.parts if isinstance(part, Link))
        ask_linker = partial(kept_sections, toolchain, link, layout.image)
        bound = _stack_bound(constraints, [region.name for region in own.regions])
        if workload.recipe.runtime:  # The emulator's stack is megabytes deep, and stops a program that leaves it.
            bound = sys.maxsize
        guards[workload.name] = Guards(own, ask_linker, workload.recipe.keep, bound, reports)
        for name, _, length in own.regions:
            metric = name.upper() if name in taken else name
            holds_code = layout.region(layout.code_home or "") == name
            regions.append(Region(name, metric, length, holds_code, workload.name if len(workloads) > 1 else ""))
    return replace(builder, firmware_guards=guards, regions=tuple(regions))


def _own_build(builder: CandidateBuilder, workload: str, extra: tuple[str, ...]) -> Firmware:
    """Sources that name no level may need one to compile."""
    failures = []
    for flags in (builder.reference_flags, *_WITH_A_LEVEL):
        built = builder.unguarded(workload, builder.candidate((*flags, *extra)), inspect=True)
        if isinstance(built, Built):
            assert built.firmware
            return built.firmware
        failures.append(built.diagnostic)
    advice = builder.advice(builder.candidate(builder.reference_flags))
    raise InputError(f"{workload} does not build:\n{failures[0]}", f"Fix that first. {advice}")


def _stack_bound(constraints: Sequence[str], regions: Sequence[str]) -> int | None:
    """The most that the constraints allow of the stack. In capitals, that name may be a region's."""
    named = "stack" if "STACK" in map(str.upper, regions) else "(?i:stack)"
    bounds = [text for text in constraints if re.match(rf"\s*{named}\s*<", text)]
    return min((int(limit.bound) for limit in parse_goal(["stack"], bounds, BUILD_METRICS, {}).limits), default=None)
