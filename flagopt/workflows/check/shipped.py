"""Building a project with its merged export, to see that what it ships is the point."""

import os
import shlex
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from flagopt.compiler.built import BuildRequest, Built
from flagopt.compiler.commands import Unit
from flagopt.compiler.steps import StepFailed
from flagopt.harness.harness import Harness
from flagopt.model.candidate import Candidate, Flags
from flagopt.model.command_line import join_params
from flagopt.model.errors import InputError
from flagopt.model.events import Stage, Step
from flagopt.model.flags import Role, stem, uses_lto
from flagopt.model.trial import Failure, Trial
from flagopt.model.units import format_some
from flagopt.project.invocations import Invocation
from flagopt.project.merged_exports import find_exports
from flagopt.project.private_copy import PrivateCopy
from flagopt.project.project import Project

_MOST_NAMED, _MOST_GROUPS = 12, 8
_FIX = "Export the same point again, and wire it into each make of the build: flagopt export --format patch"


@dataclass(frozen=True)
class Shipped:
    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def judge_shipped(harness: Harness, point: Trial) -> Shipped:
    """`point` is today's source, built by flagopt with the point's flags."""
    project = harness.builder.first
    if not (isinstance(project, Project) and point.ok):
        return Shipped()
    exports = find_exports(project.own, project.ours)
    unmerged = Shipped(notes=["Your build includes no export, so it was not checked that it applies these flags."])
    if not exports.files:
        return unmerged
    harness.notify(Stage("building the project as it ships", Step.BASELINES))
    tools = replace(project.tools, with_exports=True)
    try:
        # An export brings the manifest's flags with it.
        copy = project.new_copy(replace(tools, cflags=(), ldflags=()) if exports.merged else tools)
        calls = copy.record(project.steps(copy))
        built = _collected(project, copy, harness.builder.timeout).with_variables(point.variables)
    except (InputError, StepFailed) as error:
        said = error.failure.diagnostic if isinstance(error, StepFailed) else error.problem
        return Shipped([f"Your build fails with its export, though it passes with the point's flags:\n{said}"])
    if built.binary.hash == point.binary:
        return Shipped(notes=["Your build, as it stands, gives the same binary as these flags."])
    if not exports.merged and _options(calls, copy) == _options(project.copy.invocations(), project.copy):
        return unmerged
    differences = list(_differences(project, point.candidate, copy, calls))
    if not (differences or project.has_repeatable_rules()):
        return Shipped(notes=["Your build has these flags, but never gives the same binary twice."])
    sizes = f"{built.binary.size:,} bytes, and these flags give {point.values['size']:,.0f}"
    lines = differences or ["Every command has the flags, so look for another step that the export changes."]
    summary = f"Your build does not ship these flags: as it stands it gives another binary, of {sizes}."
    return Shipped(["\n".join([summary, *lines[:_MOST_GROUPS], _FIX])])


def _collected(project: Project, copy: PrivateCopy, timeout: float) -> Built:
    built = project.built_in(copy, BuildRequest(Candidate(), timeout))
    if isinstance(built, Failure):
        raise StepFailed(built)
    return built


def _portable(words: Sequence[object], copy: PrivateCopy) -> Flags:
    return tuple(str(word).replace(str(copy.folder), "") for word in words)


def _options(calls: Sequence[Invocation], copy: PrivateCopy) -> set[Flags]:
    return {_portable(each.options, copy) for each in calls if not each.failed and (each.compiles or each.links)}


def _differences(project: Project, point: Candidate, copy: PrivateCopy, calls: Sequence[Invocation]) -> Iterator[str]:
    """The files whose commands differ from the point's, with those that differ alike on one line."""
    recorded = {each.key: each for each in project.invocations}
    names: dict[str, list[str]] = defaultdict(list)
    for part, key in project.parts().items():
        own, source = recorded[key], part.source if isinstance(part, Unit) else ""
        if (isinstance(part, Unit) and part.is_assembler) or not (
            call := _same_step(own, source, project, copy, calls)
        ):
            continue
        wanted = _portable((*own.options, *part.added(point)), project.copy)
        given = _portable(call.options, copy)
        if not (source or uses_lto(wanted) or uses_lto(given)):  # Such a link has no use for flags that shape code.
            wanted, given = (tuple(filter(_is_for_the_link, each)) for each in (wanted, given))
        if flaw := _flaw(wanted, given):
            output = os.path.relpath(own.output(), project.copy.cwd)
            names[flaw].append(part.name if isinstance(part, Unit) else f"the link of {output}")
    return (f"  {format_some(each, _MOST_NAMED)}: {flaw}" for flaw, each in names.items())


def _same_step(
    own: Invocation, source: str, project: Project, copy: PrivateCopy, calls: Sequence[Invocation]
) -> Invocation | None:
    """The call that does what `own` does. A source may be compiled for several images, so its output decides."""
    output, path = _portable((own.output(source), own.cwd / source), project.copy)
    if source:
        calls = [each for each in calls if path in _portable([each.cwd / name for name in each.sources], copy)]
    same = (each for each in calls if (output,) == _portable([each.output(source)], copy))
    return next(same, calls[0] if source and calls else None)


def _is_for_the_link(flag: str) -> bool:
    return any(role.matches(flag) for role in (Role.LINK_ONLY, Role.LINKER_CHOICE, Role.MACHINE))


def _flaw(wanted: Flags, given: Flags) -> str:
    ours, theirs = ({stem(flag): flag for flag in join_params(each)} for each in (wanted, given))
    lacking = [flag for name, flag in ours.items() if theirs.get(name) != flag]
    extra = [flag for name, flag in theirs.items() if name not in ours]
    kinds = {"built without": lacking, "built with": extra}
    return ", and ".join(f"{kind} {shlex.join(flags)}" for kind, flags in kinds.items() if flags)
