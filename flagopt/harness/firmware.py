"""What the project's own build tells of its firmware: the regions, and what every other build must keep."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from flagopt.compiler.base import Build
from flagopt.compiler.built import Built
from flagopt.compiler.commands import Link
from flagopt.compiler.linker_scripts import kept_patterns
from flagopt.firmware.firmware import Firmware
from flagopt.firmware.layout import Layout
from flagopt.guards.base import REPORT_INLINING
from flagopt.guards.guards import Guards
from flagopt.harness.building import CandidateBuilder
from flagopt.model.errors import InputError, unknown
from flagopt.model.goal import STANDARD_METRICS
from flagopt.model.memory import Region
from flagopt.workload.readings import declared_metrics
from flagopt.workload.workload import Workload

_WITH_A_LEVEL = (("-Os",), ("-O2",))
_FIRST_WITH_A_REPORT = 9


def guarded_firmware(builder: CandidateBuilder, workloads: Sequence[Workload]) -> CandidateBuilder:
    """For a bare-metal compiler, a builder that knows the regions and holds every build to the project's own."""
    toolchain = builder.toolchain
    if not toolchain.bare_metal:
        return builder
    reports = toolchain.name == "gcc" and toolchain.major >= _FIRST_WITH_A_REPORT
    taken = {*STANDARD_METRICS, *(metric.name for each in workloads for metric in declared_metrics(each.manifest))}
    guards, regions = {}, list[Region]()
    for workload in workloads:
        own = _own_build(builder, workload.name, (REPORT_INLINING,) if reports else ())
        layout = Layout(own.report.image, own.report.map, list(_kept(builder.builds[workload.name])))
        present = {*layout.image.sections, *layout.image.by_name}
        if missing := set(workload.recipe.keep) - present:
            raise unknown("symbol or section", min(missing), present, f"under 'keep' in {workload.path}")
        guards[workload.name] = Guards(layout, own, workload.recipe.keep, reports)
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


def _kept(build: Build) -> Iterator[str]:
    for link in (part for part in build.builder.parts if isinstance(part, Link)):
        yield from kept_patterns(link.words, link.cwd)
