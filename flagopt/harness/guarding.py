"""What the project's own build tells of a workload: what every other build must keep, and a firmware's regions."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from flagopt.compiler.built import Built
from flagopt.guards.base import REPORT_INLINING, Evidence, Reference
from flagopt.guards.guards import Guards
from flagopt.harness.building import CandidateBuilder
from flagopt.harness.request import Request
from flagopt.model.candidate import Candidate
from flagopt.model.errors import InputError
from flagopt.model.goal import STANDARD_METRICS
from flagopt.model.memory import Region
from flagopt.targets.base import Target
from flagopt.workload.readings import declared_metrics

_WITH_A_LEVEL = (("-Os",), ("-O2",))
_FIRST_WITH_A_REPORT = 9


def guarded(builder: CandidateBuilder, request: Request, target: Target) -> CandidateBuilder:
    """A builder that holds every build to the project's own, and knows the regions."""
    stored = request.earlier.guards if request.earlier else {}
    references = [
        Reference(
            workload,
            builder.builds[workload.name],
            builder.toolchain,
            target,
            request.settings,
            partial(_own_build, builder, workload.name),
            partial(_built_as, builder, workload.name),
            stored.get(workload.name, {}),
        )
        for workload in request.workloads
    ]
    guards = {each.workload.name: Guards(each) for each in references}
    return replace(builder, guards=guards, regions=tuple(_regions(references)) if builder.toolchain.bare_metal else ())


def _regions(references: list[Reference]) -> Iterator[Region]:
    declared = (metric.name for each in references for metric in declared_metrics(each.workload.manifest))
    taken = {*STANDARD_METRICS, *declared}
    for reference in references:
        layout, firmware = reference.layout, reference.evidence.built.firmware
        owner = reference.workload.name if len(references) > 1 else ""
        for name, _, length in firmware.regions if firmware else ():
            holds_code = layout.region(layout.text_output or "") == name
            yield Region(name, name.upper() if name in taken else name, length, holds_code, owner)


def _built_as(builder: CandidateBuilder, workload: str, candidate: Candidate) -> Evidence | None:
    built = builder.unguarded(workload, candidate, inspect=True)
    return Evidence(built) if isinstance(built, Built) else None


def _own_build(builder: CandidateBuilder, workload: str) -> Evidence:
    """Sources that name no level may need one to compile."""
    toolchain, failures = builder.toolchain, []
    reports = toolchain.bare_metal and toolchain.name == "gcc" and toolchain.major >= _FIRST_WITH_A_REPORT
    for flags in (builder.reference_flags, *_WITH_A_LEVEL):
        built = builder.unguarded(workload, builder.candidate((*flags, *[REPORT_INLINING] * reports)), inspect=True)
        if isinstance(built, Built):
            return Evidence(built, reports)
        failures.append(built.diagnostic)
    advice = builder.advice(builder.candidate(builder.reference_flags))
    raise InputError(f"{workload} does not build:\n{failures[0]}", f"Fix that first. {advice}")
