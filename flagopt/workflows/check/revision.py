"""One state of a project's sources, built once with the flags that it ships."""

import os
import re
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from flagopt.compiler.base import Build
from flagopt.compiler.built import BuildRequest, Built
from flagopt.compiler.commands import Unit
from flagopt.compiler.toolchain import Compilers
from flagopt.firmware.breakdown import Breakdown, is_plain_object
from flagopt.firmware.firmware import Firmware
from flagopt.firmware.linking import LinkReport
from flagopt.firmware.stack import Stacks
from flagopt.formats.flags_file import FlagsFile
from flagopt.harness.building import completed, default_defines
from flagopt.harness.opening import recorded_for_targets
from flagopt.harness.request import Request
from flagopt.host import elf
from flagopt.model.candidate import Candidate
from flagopt.model.errors import InputError
from flagopt.model.flags import uses_lto
from flagopt.model.goal import STANDARD_METRICS
from flagopt.model.memory import MAIN_STACK, STACK, STACK_ROOM, Region
from flagopt.model.trial import Failure
from flagopt.project.merged_exports import find_exports
from flagopt.project.project import Project
from flagopt.project.provenance import link_of
from flagopt.project.shipped_build import ShippedBuild
from flagopt.space.imported_flags import require_harmless
from flagopt.targets.base import Target
from flagopt.workflows.firmware.changes import WITH_A_LINE_TABLE, Contents

_DEFINITION = re.compile(r"(?m)^(?:[ \t]+static\b|(?!extern\b)[\w}])[^={\n]*")


@dataclass(frozen=True)
class BuiltRevision:
    request: Request
    targets: list[Target]
    """Opened, and not yet prepared."""
    compilers: Compilers
    built: Built
    flags: str
    """In words."""
    regions: tuple[Region, ...]
    values: Mapping[str, float]
    limits: Mapping[str, float]
    """Both are by metric. A limit is a region's length, or the room of the stack."""
    contents: Contents


def built_as_shipped(request: Request, file: FlagsFile | None, stack: ExitStack) -> BuiltRevision:
    """`file` has the flags, unless the build has merged an export and so applies them itself."""
    (workload,) = request.workloads
    recipe = workload.recipe
    if merged := bool(recipe.own and find_exports(recipe.own, request.ours).merged):
        # An export brings the manifest's flags with it.
        recipe = recipe if recipe.sources else replace(recipe, cflags=(), ldflags=())
    point = file.point.candidate if file and not merged else Candidate()
    require_harmless(point, workload.manifest.variable, f"the point in {file and file.path.name}")
    as_shipped = bool(recipe.own and not point.build_settings)
    request = replace(request, workloads=(replace(workload, recipe=recipe),), as_shipped=as_shipped)
    request, names, targets, recorded = recorded_for_targets(request, stack)
    build = (
        ShippedBuild(*recorded.projects[workload.name], stack)
        if as_shipped
        else recorded.builds((), stack)[workload.name]
    )
    fixed, defaults = (*recipe.cflags, *recipe.ldflags), default_defines([workload.manifest])
    candidate = Candidate() if as_shipped else completed(point, recorded.toolchain, fixed, defaults)
    if not as_shipped and (uses_lto((*recipe.cflags, *point.flags)) or recipe.own or recipe.mode == "direct"):
        candidate = candidate.plus(WITH_A_LINE_TABLE)
    built = build.builder.build(BuildRequest(candidate, request.build_timeout, inspect=True))
    if isinstance(built, Failure):
        raise InputError(f"{workload.name} does not build:\n{built.diagnostic}", "Fix that first.")
    values, limits, regions = dict(built.values), dict[str, float](), []
    for name, used, length in built.firmware.regions if built.firmware else ():
        regions.append(region := Region(name, name.upper() if name in STANDARD_METRICS else name, length))
        values[region.metric], limits[region.metric] = used, length
    if built.firmware and (layout := built.firmware.layout).code.has_frames and layout.image.functions:
        values |= Stacks(layout).use(layout).values
        if STACK_ROOM in values:
            limits[MAIN_STACK if MAIN_STACK in values else STACK] = values.pop(STACK_ROOM)
    flags = "its merged export" if merged else point.description if point.settings else "its own flags"
    return BuiltRevision(
        replace(request, settings=replace(request.settings, targets=names)),
        targets,
        recorded.compilers(None),
        built.with_variables(file.point.variables if file else {}),
        flags,
        tuple(regions),
        values,
        limits,
        _contents(build, built),
    )


def _contents(build: Build, built: Built) -> Contents:
    units = [each for each in build.parts() if isinstance(each, Unit)] if isinstance(build, Project) else []
    objects = {unit.name: built.objects.get(unit.name, b"") for unit in units or build.builder.units}
    outputs, files = dict[str, str](), built.programs[0].files
    images = [files[link.name] for link in build.builder.commands.links if link.counted]
    if isinstance(build, Project) and not built.objects.keys() >= objects.keys():
        recorded = {each.key: each for each in build.invocations}
        for unit in units:
            if (call := recorded[build.parts()[unit]]).compiles:
                outputs[os.path.relpath(call.output(unit.source), build.copy.cwd)] = unit.name
                objects[unit.name] = call.made(unit.source) if isinstance(build, ShippedBuild) else b""
        # The build may have stripped what it linked.
        linked = (elf.is_stripped(image) and link_of(image, build.invocations) for image in images)
        images = [call.made() if call else image for call, image in zip(linked, images, strict=True)]
    reports = [built.firmware.report] if built.firmware else [LinkReport(image=image) for image in images]
    declared: dict[str, str] = {}
    for unit in (each for each in units or build.builder.units if not is_plain_object(objects[each.name])):
        declared |= dict.fromkeys(_defined_in(unit.cwd / unit.source), unit.name)
    parts = [Breakdown(Firmware(report, objects), outputs) for report in reports]
    return Contents.of(parts, declared | parts[0].sources(), in_totals=True)


def _defined_in(source: Path) -> list[str]:
    """The names of its variables, among others. An LTO object hides the static ones, and a source may leave none."""
    with suppress(OSError):
        lines = "\n".join(_DEFINITION.findall(source.read_text(errors="replace")))
        return re.findall(r"\w+", re.sub(r"\([^()\n]*\)|\[[^\]\n]*\]|/[/*].*", "", lines))
    return []
