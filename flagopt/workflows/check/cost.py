"""`flagopt check --base`: what the working tree costs in memory and time, against another commit."""

import os
import shutil
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

from flagopt.formats.flags_file import FlagsFile, read_flags_file
from flagopt.harness.goal import choose_goal
from flagopt.harness.request import Request
from flagopt.host.files import remove_stale_scratch, scratch_folder
from flagopt.model.errors import InputError
from flagopt.model.events import Stage, Step
from flagopt.model.goal import STANDARD_METRICS, Goal, Metric
from flagopt.model.memory import MAIN_STACK, STACK
from flagopt.model.units import format_quantity
from flagopt.project.revisions import Revision, find_revision
from flagopt.workflows.check.growth import Growth, MaxGrowth
from flagopt.workflows.check.revision import BuiltRevision, built_as_shipped
from flagopt.workflows.check.runs import Runs, run_both
from flagopt.workflows.check.verdicts import Verdict
from flagopt.workload.workload import load_workloads

_NOT_OF_THE_CODE = ("file-size", "object-size", "compile-time")


@dataclass(frozen=True)
class Cost:
    ref: str
    commit: str
    flags: tuple[str, str]
    """In words, what the base and the working tree were built with."""
    growths: list[Growth]
    problems: list[str]
    notes: list[str]


def find_cost(request: Request, ref: str, file: Path | None, limits: Sequence[MaxGrowth]) -> Cost:
    """`file` is the JSON export that has the shipped flags. Each side takes it as it has it."""
    if request.settings.build_on != "host":
        raise InputError("--base builds on this machine", "Leave out --build-on, and give --cc a cross compiler.")
    revision = find_revision(request.workloads[0].recipe.folder, ref)
    remove_stale_scratch()
    with ExitStack() as stack:
        copy = revision.checked_out(stack.enter_context(scratch_folder()).resolve(), request.ours)
        request.notify(Stage("building the working tree", Step.BASELINES))
        head = built_as_shipped(request, _flags(file), stack)
        goal = _goal(head, limits)
        request.notify(Stage(f"building {ref}", Step.BASELINES))
        try:
            base = built_as_shipped(_at(revision, copy, head.request), _flags(_in_copy(file, revision, copy)), stack)
        except InputError as error:
            problem = error.problem.replace(f"{copy}/", "")
            raise InputError(
                f"at {ref}, {problem}", "Give --base a commit that builds with what git has or ignores here."
            ) from None
        runs = run_both(base, head, goal, ref)
    growths = _growths(base, head, goal, runs)
    for limit, metric, amount in ((ours, its.metric, its.bound) for ours, its in zip(limits, goal.limits, strict=True)):
        growths[metric.name] = growths[metric.name].held_to(limit, amount, runs.estimates.get(metric.name))
    problems = [_exceeded(each) for each in growths.values() if each.verdict is Verdict.EXCEEDED]
    if head.built.firmware and (overflow := head.built.firmware.overflow):
        problems.insert(0, f"The firmware does not fit: {overflow}.")
    notes = list(runs.notes)
    if count := revision.commits_not_merged:
        notes.append(
            f"{ref} has {count} commit{'s' * (count > 1)} that the working tree lacks, so this also shows the cost "
            f"of undoing that. To leave it out: --base $(git merge-base HEAD {revision.commit[:10]})"
        )
    flags = base.flags, head.flags
    return Cost(ref, revision.commit, flags, list(growths.values()), [*problems, *runs.problems], notes)


def _flags(file: Path | None) -> FlagsFile | None:
    return read_flags_file(file) if file and file.is_file() else None


def _in_copy(path: Path | None, revision: Revision, copy: Path) -> Path | None:
    """A file outside the repository is the same for both sides."""
    real = path and path.parent.resolve() / path.name
    return copy / real.relative_to(revision.top) if real and real.is_relative_to(revision.top) else path


def _at(revision: Revision, copy: Path, head: Request) -> Request:
    """The base is built by its own manifest. If the change brings the first, it borrows that and its driver."""
    workload = head.workloads[0]
    for path in (workload.path, *(workload.recipe.folder / name for name in workload.manifest.build.driver)):
        if (there := _in_copy(path, revision, copy)) and path.is_file() and not os.path.lexists(there):
            there.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, there)
    manifest = _in_copy(workload.path, revision, copy) or workload.path
    if (top := os.fsencode(f"{revision.top}/")) in (text := manifest.read_bytes()) and manifest.is_relative_to(copy):
        manifest.unlink()
        manifest.write_bytes(text.replace(top, os.fsencode(f"{copy}/")))
    settings = replace(head.settings, workload=str(manifest))
    return replace(head, settings=settings, workloads=tuple(load_workloads(settings, head.notify)))


def _goal(head: BuiltRevision, limits: Sequence[MaxGrowth]) -> Goal:
    """Time that is free of noise costs one run, so it is always an objective."""
    for each in head.targets:
        each.prepare(head.compilers)
    target, request = head.targets[0], head.request
    timed = ["time"] if target.exact and any(metric.name == "time" for metric in target.metrics) else []
    constraints = tuple(each.as_constraint for each in limits)
    settings = replace(request.settings, objectives=(*timed, "size"), constraints=constraints)
    goal = choose_goal(settings, request.workloads, head.targets, head.regions)
    known = [name for name in head.values if name not in (*_NOT_OF_THE_CODE, MAIN_STACK)]
    if stray := next((each for each in goal.metrics if not (each.needs_run or each.name in known)), None):
        raise InputError(
            f"--base does not measure the {stray.name} of this build", f"Choose from: {', '.join([*known, *timed])}"
        )
    return goal


def _growths(base: BuiltRevision, head: BuiltRevision, goal: Goal, runs: Runs) -> dict[str, Growth]:
    regions = {each.metric: each.name for each in (*head.regions, *base.regions)}
    before, after = {**dict.fromkeys(regions, 0), **base.values}, {**dict.fromkeys(regions, 0), **head.values}
    shown = [name for name in (*(regions or ("size", "ram")), STACK, MAIN_STACK) if before.get(name) or after.get(name)]
    metrics = {name: STANDARD_METRICS.get(name, Metric(name, "bytes", needs_run=False)) for name in shown}
    metrics |= {
        each.name: each for each in (*(m for m in goal.objectives if m.needs_run), *(x.metric for x in goal.limits))
    }
    growths = {}
    for name, metric in metrics.items():
        old, new = (runs.before, runs.after) if metric.needs_run else (before, after)
        room = head.limits[name] - after[name] if name in head.limits else None
        moved = (
            base.contents.changes(head.contents, regions.get(name, name))
            if name in regions or not regions
            else ([], [])
        )
        growths[name] = Growth(metric, old.get(name), new.get(name), room, *moved)
    return growths


def _exceeded(growth: Growth) -> str:
    metric, change = growth.metric, abs(growth.change or 0)
    share = f" ({change / abs(growth.before):.2%})" if growth.before else ""
    moved = f"{'fell' if metric.maximize else 'grew'} by {format_quantity(change, metric.unit)}{share}"
    return f"{metric.label} {moved}, and the limit is {growth.limit}."
