"""Studies whose candidates are built and measured by someone else, who asks for them and tells the results."""

import time
from collections.abc import Sequence
from dataclasses import replace

from flagopt.compiler.commands import Unit
from flagopt.compiler.instruction_sets import FMA, InstructionSets
from flagopt.compiler.toolchain import Toolchain, find_toolchain
from flagopt.harness.built_with import built_with
from flagopt.harness.cpu import suits
from flagopt.model.built_with import BuiltWith
from flagopt.model.candidate import Candidate, Flags
from flagopt.model.errors import FlagoptError, InputError
from flagopt.model.flags import NO_FUSING
from flagopt.model.goal import STANDARD_METRICS, Goal, parse_goal
from flagopt.model.guards import INSTRUCTION_SET, GuardRecord
from flagopt.model.platform import NATIVE, Platform
from flagopt.model.settings import Budget, Settings
from flagopt.model.study import EXTERNAL, Calibration, Context, State, Study
from flagopt.model.trial import Origin, Outcome, Status, Trial
from flagopt.preflight.baselines import LEVELS, expert_flags
from flagopt.search.ask_tell import Asked, AskTell
from flagopt.space.definition import load_definition
from flagopt.space.resolve import fitted_space, searched_space
from flagopt.space.space import Space, dump_space, load_space
from flagopt.store.records import StudyRecords
from flagopt.store.store import Store
from flagopt.targets.cpus import named_platform
from flagopt.targets.qemu.target import DEFAULT_CPU
from flagopt.workload.readings import declared_metrics
from flagopt.workload.recipe import Recipe
from flagopt.workload.workload import load_workloads

LEASE_SECONDS = 3600
"""After this long without a result, a candidate is given to the next who asks."""
_NEVER_ZERO = ("time", "cycles", "instructions", "size", "file-size", "object-size")
_AMOUNTS = ("seconds", "bytes", "joules", "cycles", "instructions")
_LEAST_FIGURE = 1e-15
_NOTE = "These figures were reported by external rigs. flagopt has not checked or confirmed them."


class Conflict(FlagoptError):
    """The request is sound, but does not fit what has happened so far."""


def begin_external(store: Store, name: str, settings: Settings, budget: Budget) -> None:
    (workload,) = load_workloads(settings)
    toolchain = find_toolchain("arm" if workload.bundled and not settings.cc else None, settings.cc)
    is_arm = toolchain.arch in ("arm", "aarch64")
    implied = (workload.manifest.cpu or "").lower()
    cpu = settings.cpu or (implied if implied != NATIVE and suits(implied, toolchain) else "")
    platform = named_platform(toolchain.arch, cpu or DEFAULT_CPU) if is_arm else Platform(toolchain.arch)
    definition = load_definition(settings.space or toolchain.name)
    definition.require_for(toolchain.name)
    fixed = (*workload.recipe.cflags, *workload.recipe.ldflags)
    space = searched_space(fitted_space(definition, toolchain, platform), settings.allow, fixed)
    # No guard sees what a rig builds, so the space alone keeps it to the instruction set and the rounding.
    raising = _raising_flags(space, toolchain, workload.recipe)
    unfused = frozenset(flag for flag, features in raising.items() if FMA in features)
    caveats = {flag: safety for flag, safety in space.caveats.items() if flag != NO_FUSING or not unfused}
    space = replace(space, unfused=unfused, caveats=caveats) if cpu else space.without(dict.fromkeys(raising))
    experts = expert_flags(toolchain.building_for(platform) if cpu else Platform(toolchain.arch))
    experts = [(*flags, NO_FUSING) if unfused.intersection(flags) else flags for flags in experts]
    starts: Sequence[Flags] = (*LEVELS, *experts, *settings.baselines)
    offered = [*STANDARD_METRICS.values(), *declared_metrics(workload.manifest)]
    goal = parse_goal(settings.objectives or ("time", "size"), settings.constraints, offered, {})
    compiler = toolchain.name, toolchain.version, toolchain.cc
    context = Context(
        workload.name,
        settings.run or workload.default_run,
        *compiler,
        EXTERNAL,
        platform.cpu,
        space.name,
        len(space.options),
        caveats=dict(space.caveats),
        guards={workload.name: {INSTRUCTION_SET: GuardRecord(state={"cpu": cpu, "raising": raising})}},
        built_with=BuiltWith(drivers=built_with(toolchain, ()).drivers),
    )
    study = Study(name, settings, goal, context, {}, budget, notes=(_NOTE,))
    store.create(
        replace(study, calibration=Calibration(noisy=True)), dump_space(replace(space, starts=tuple(starts))), []
    )


def _raising_flags(space: Space, toolchain: Toolchain, recipe: Recipe) -> dict[str, list[str]]:
    sets = InstructionSets(toolchain, [Unit("", recipe.folder, "", recipe.cflags)])
    added = {flag: sets.raised_by(Candidate.of([flag])) for option in space.options for flag in option.flags}
    return {flag: sorted(features) for flag, features in added.items() if features}


class ExternalStudy:
    """Whoever opens one must hold its study's lock, and use it from one thread at a time."""

    def __init__(self, records: StudyRecords) -> None:
        self._records, self._search = records, AskTell(records, load_space(records.space()), origin=Origin.EXTERNAL)
        # Clients may still be at work on what an earlier server gave them.
        self._out = {asked.uid: (asked, time.monotonic()) for asked in self._search.take_unfinished()}
        self._exhausted = False

    @property
    def is_running(self) -> bool:
        return self._records.study.state is State.RUNNING

    @property
    def is_out_of_time(self) -> bool:
        return self._search.spending.is_out_of_time

    def finish_if_spent(self) -> None:
        """Once its time is up, it waits for no result, though it still takes those that come."""
        spending = self._search.spending
        nothing_to_come = not self._out and (self._exhausted or not spending.allows_more(0))
        if self._records.study.state is not State.FINISHED and (nothing_to_come or spending.is_out_of_time):
            self._records.save(state=State.FINISHED, seconds=spending.seconds)

    def ask(self) -> tuple[str, Asked] | None:
        """A UID and its candidate, or `None` if the budget is given out."""
        now = time.monotonic()
        asked = next((asked for asked, since in self._out.values() if now - since > LEASE_SECONDS), None)
        if not asked and self._search.spending.allows_more(len(self._out)):
            asked = self._search.ask()
            self._exhausted = asked is None
        if asked:
            self._out[asked.uid] = asked, now
        return asked and (asked.uid, asked)

    def tell(self, uid: str, outcome: Outcome) -> Trial:
        """To tell the same thing twice is harmless, so a client that got no answer can try again."""
        _require_possible(outcome, self._records.study.goal)
        if uid in self._out:
            trial = self._search.tell(self._out[uid][0], outcome).trial
            del self._out[uid]
            return trial
        told = next(iter(self._records.with_uid(uid)), None)
        if told is None or (told.status, told.values) != (outcome.status, outcome.values):
            raise Conflict(
                f"{uid} {'has another result already' if told else 'was not given out'}", "Ask for a candidate."
            )
        return told


def _require_possible(outcome: Outcome, goal: Goal) -> None:
    passed = outcome.status is Status.OK
    if passed and not goal.covers(outcome.values):
        raise InputError(
            "a result that is ok lacks a figure", f"Give values for: {', '.join(m.name for m in goal.metrics)}"
        )
    metrics = STANDARD_METRICS | {metric.name: metric for metric in goal.metrics}
    for name, value in outcome.values.items():
        unit = metrics[name].unit if name in metrics else ""
        if unit in ("bytes", "instructions") and value % 1:
            raise InputError(f"{name} cannot be {value:g}", f"Give a whole number of {unit}.")
        if 0 < abs(value) < _LEAST_FIGURE:
            raise InputError(
                f"{name} cannot be {value:g}", f"Give 0, or at least {_LEAST_FIGURE:g}. Time is in seconds."
            )
        if (value < 0 and unit in _AMOUNTS) or (passed and value == 0 and name in _NEVER_ZERO):
            raise InputError(
                f"{name} cannot be {value:g}", 'For a candidate that failed, tell a "status" and no such figure.'
            )
