"""`flagopt tune` and `resume`: begin or continue a study, search, confirm, and report."""

import math
import shlex
import time
from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace

from flagopt.analysis.front import Front
from flagopt.analysis.reports import stored_report
from flagopt.compiler.commands import Unit
from flagopt.evaluation.evaluator import Evaluator
from flagopt.evaluation.profiling import declared_hot, hot_functions, profile
from flagopt.harness.fingerprint import Fingerprint
from flagopt.harness.goal import spelled_as_in
from flagopt.harness.harness import Harness
from flagopt.harness.opening import open_harness
from flagopt.harness.request import resolve
from flagopt.model.errors import FlagoptError, InputError
from flagopt.model.events import Notice, Notify, Stage, Started, Step
from flagopt.model.flags import LEVEL
from flagopt.model.instruction_set import cpu_built_for
from flagopt.model.report import Report
from flagopt.model.settings import Budget, Resources, Settings
from flagopt.model.study import State, Study, checked_name
from flagopt.model.trial import Trial
from flagopt.preflight.baselines import Baselines, measure_baselines
from flagopt.preflight.cpu_advice import NO_CPU_NAMED
from flagopt.preflight.reference import evaluator_for
from flagopt.repair.advice import advice
from flagopt.repair.repairer import Repairer, with_repaired_baselines
from flagopt.search.exclusions import Exclusions
from flagopt.search.finalists import awaiting_confirmation, confirm_front, guard_front, reinstate_for_cpu
from flagopt.search.loop import Search
from flagopt.search.new_budget import changed_budget
from flagopt.search.reference_check import ReferenceCheck
from flagopt.search.scouting import Scouting
from flagopt.search.stored_counts import require_same_counts
from flagopt.search.study_space import study_space, within_guards
from flagopt.search.validation import validate
from flagopt.search.warm_start import Earlier, earlier_study, warmed, with_predecessors
from flagopt.space.definition import DEFAULT_SPACE, load_definition
from flagopt.space.space import Space, dump_space, load_space
from flagopt.store.records import FinishedTrial, StudyRecords
from flagopt.store.store import Store
from flagopt.store.submissions import supersede
from flagopt.strategies.registry import strategy_class
from flagopt.workflows.firmware.findings import record_findings
from flagopt.workflows.first_answer import tell_first_answer
from flagopt.workflows.minimize import Minimiser
from flagopt.workflows.recounting import recount
from flagopt.workflows.schedule import DeadlinePassed, Schedule
from flagopt.workflows.stopped_requests import remembered_if_stopped
from flagopt.workflows.verify.stored_form import find_form

_BUILDS_A_TRIAL_FOR_OTHER_POINTS = 0.2
_REPAIRING_SHARE = _SCOUTING_SHARE = _CONFIRMING_SHARE = 0.5


def run_study(store: Store, settings: Settings, budget: Budget, resources: Resources, notify: Notify) -> Report:
    """An empty `budget` means the study's own, and a new one then stops by itself."""
    with Schedule(notify, resources.deadline) as schedule:
        try:
            with schedule.enforced():
                return _run_study(store, settings, budget, resources, schedule)
        except DeadlinePassed as passed:
            raise FlagoptError(
                f"the deadline passed before any trial could begin, while {passed}",
                "Give --deadline more time, or add --skip-baselines.",
            ) from None


def _run_study(store: Store, settings: Settings, budget: Budget, resources: Resources, schedule: Schedule) -> Report:
    request, notify = resolve(settings, resources, schedule, store.database.files), schedule
    name = checked_name(request.name if resources.study is None else resources.study)
    # A mistake in either of these is reported before any build.
    strategy_class(settings.strategy)
    load_definition(settings.space or DEFAULT_SPACE)
    store.database.require_writable()
    with ExitStack() as stack:
        # Bad input must leave nothing behind, so a database that is not there yet gets no lock file either.
        if locked := store.database.exists():
            stack.enter_context(store.lock(name))
        records = store.find(name)
        earlier = [] if records else [earlier_study(store, each) for each in settings.warm_start]
        then = records.study.context if records else None
        imported = bool(then and then.imported)
        if then and then.one_job and not resources.jobs:
            resources = replace(resources, jobs=1)
        settings = spelled_as_in(records.study.goal, settings) if records else settings
        request = replace(request, settings=settings, resources=resources, imported=imported, earlier=then)
        with remembered_if_stopped(store, name, request, budget):
            harness = stack.enter_context(open_harness(request))
            fingerprint = Fingerprint(harness)
            if records:
                space, evaluator = _continued(records, harness, fingerprint)
            else:
                space, baselines = _begun(name, harness, earlier, budget, schedule)
                baselines, predecessors = with_predecessors(baselines, earlier)
                fingerprint.require_untouched()
                if not locked:
                    store.database.create()
                    stack.enter_context(store.lock(name))
                context = replace(harness.context(space), predecessors=predecessors)
                study = Study(name, harness.settings, harness.goal, context, fingerprint.entries)
                records, evaluator = _created(store, study, space, baselines), baselines.evaluator
        space = within_guards(space, harness)
        exclusions = Exclusions.stored_for(store, harness, fingerprint)
        for note in exclusions.notes:
            notify(Notice(note))
        records.save(
            notes=exclusions.among(records.study.notes),
            state=State.RUNNING,
            budget=changed_budget(records, budget),
            settings=harness.settings,
            fingerprint=fingerprint.entries,
            context=replace(
                harness.context(space),
                one_job=resources.jobs == 1,
                guards=evaluator.guard_records(),
                export_form=records.study.context.export_form,
                predecessors=records.study.context.predecessors,
            ),
            calibration=evaluator.calibration,
        )
        supersede(store.database, name)
        space = space.avoiding(exclusions.current)
        check = ReferenceCheck(records, harness, fingerprint)
        try:
            with schedule.enforced():
                _search(records, space, evaluator, check, schedule)
                _examine(records, evaluator, schedule)
                check.require_unchanged()
                form = find_form(stored_report(records), harness)
                records.save(context=replace(records.study.context, export_form=form))
        except DeadlinePassed as passed:
            notify(Notice(f"The deadline passed while {passed}. To finish: flagopt resume {shlex.quote(name)}"))
            if awaiting_confirmation(records):
                records.save(state=State.INTERRUPTED)
                return stored_report(records)
        except BaseException:
            with suppress(FlagoptError):
                records.save(state=State.INTERRUPTED)
            raise
        records.save(state=State.FINISHED)
        return stored_report(records)


def _continued(records: StudyRecords, harness: Harness, fingerprint: Fingerprint) -> tuple[Space, Evaluator]:
    study = records.study
    if not (records.space() and study.fingerprint):
        raise InputError(
            f"the study '{study.name}' was not searched here, so it cannot go on here",
            f"Start another from it, with --study NAME --warm-start {shlex.quote(study.name)}",
        )
    ReferenceCheck(records, harness, fingerprint).require_resumable()
    if harness.builder.named_cpu and not cpu_built_for(study):
        reinstate_for_cpu(records)
        records.save(notes=tuple(note for note in study.notes if not note.startswith(NO_CPU_NAMED)))
    space = load_space(records.space())
    harness.notify(Started(study.name, harness.context(space), harness.goal))
    evaluator = evaluator_for(harness, study.calibration)
    require_same_counts(records, evaluator)
    recount(records, evaluator)
    if any(guards.are_new for guards in harness.builder.guards.values()):
        for trial in [each for each in records.every() if each.guarded]:
            records.annotate(replace(trial, guarded=False))
    return space, evaluator


def _begun(
    name: str, harness: Harness, earlier: Sequence[Earlier], budget: Budget, schedule: Schedule
) -> tuple[Space, Baselines]:
    notify = harness.notify
    notify(Stage("reading the compiler's options", Step.PREPARE))
    space = study_space(harness)
    notify(Started(name, harness.context(space), harness.goal))
    if dropped := list(space.dropped):
        some = ", ".join(dropped[:4]) + (", ..." if len(dropped) > 4 else "")
        notify(
            Notice(
                f"Dropped {len(dropped)} options and flags of {space.name} that this compiler or CPU cannot use "
                f"({some}). For all, with reasons: flagopt space show {harness.definition.locator} --cc COMPILER"
            )
        )
    baselines = measure_baselines(
        harness,
        seconds_left=schedule.seconds_left,
        on_measured=lambda evaluator, trials: tell_first_answer(evaluator, trials, budget, schedule.seconds_left),
    )
    baselines = with_repaired_baselines(baselines, schedule.until_share(_REPAIRING_SHARE))
    if harness.settings.per_file and harness.goal.needs_run:
        notify(Stage("finding the hot files", Step.PREPARE))
        kept = {unit.name for unit in harness.builder.units if unit.keeps_level}
        hot_files = [name for name in profile(baselines.evaluator).hot_files() if name not in kept]
        notify(Notice(f"Hot files, which get flags of their own: {', '.join(hot_files)}"))
        space = study_space(harness, hot_files)
    return warmed(space, harness.goal, earlier, notify), baselines


def _created(store: Store, study: Study, space: Space, baselines: Baselines) -> StudyRecords:
    if store.find(study.name):
        raise InputError(
            f"another flagopt process has just begun the study '{study.name}'", "Run this again to continue it."
        )
    evaluator, front = baselines.evaluator, Front(study.goal)
    units = evaluator.builder.first.builder.units
    finished = [
        FinishedTrial(trial, outcome, _nearest_genome(trial, space, units), trial.number, front.add(trial))
        for trial, outcome in zip(baselines.trials, baselines.outcomes, strict=True)
    ]
    study = replace(study, calibration=evaluator.calibration)
    return store.create(replace(study, notes=baselines.notes), dump_space(space), finished)


def _nearest_genome(baseline: Trial, space: Space, units: Sequence[Unit]) -> bytes | None:
    """`None` if the baseline's level is not in the space. The user's own build has the flags of most of its files."""
    own = Counter(unit.flags for unit in units).most_common(1)[0][0] if not baseline.candidate.options else ()
    flags = (*own, *baseline.flags)
    return space.genome(flags) if LEVEL in space.parse(flags).settings else None


def _search(
    records: StudyRecords, space: Space, evaluator: Evaluator, check: ReferenceCheck, schedule: Schedule
) -> None:
    _guard_front(records, evaluator, schedule)  # A stored study's front may have been held to fewer guards.
    study = records.study
    of_the_budget = math.inf if study.budget.seconds is None else study.budget.seconds - study.seconds
    until = min(schedule.until_share(_SCOUTING_SHARE), time.monotonic() + _SCOUTING_SHARE * of_the_budget)
    space = Scouting(records, space, evaluator, until).scouted_space()
    schedule.begin_search(records.study, evaluator.workers.slots, evaluator.measurer.trial_seconds)
    ending = Search(records, space, evaluator, check).run(schedule.has_time_for_a_trial)
    check.require_unchanged()
    records.save(context=replace(records.study.context, ending=ending))
    if evaluator.screen:
        records.save(notes=evaluator.screen.among(records.study.notes))
    _guard_front(records, evaluator, schedule)
    confirm_front(records, evaluator, schedule.until_share(_CONFIRMING_SHARE))


def _guard_front(records: StudyRecords, evaluator: Evaluator, schedule: Schedule) -> None:
    until = schedule.until_share(_REPAIRING_SHARE)
    repairer = Repairer(evaluator, Front(evaluator.goal), records.with_breakages(), lambda: time.monotonic() < until)
    guard_front(records, evaluator, repairer=repairer)


def _examine(records: StudyRecords, evaluator: Evaluator, schedule: Schedule) -> None:
    """Shorten the front's points, try the runs that were held out, and name the hot functions."""
    study, harness, notify = records.study, evaluator.harness, evaluator.notify
    builds = _BUILDS_A_TRIAL_FOR_OTHER_POINTS * sum(records.statuses().values())
    until = schedule.until(study)
    while True:
        Minimiser(records, evaluator, until).after_search(builds)
        _guard_front(records, evaluator, schedule)
        if not validate(records, evaluator):
            break
        _guard_front(records, evaluator, schedule)
        confirm_front(records, evaluator, schedule.until_share(_CONFIRMING_SHARE))
    notify(Stage("examining the result", Step.EXAMINE))
    if harness.toolchain.bare_metal:
        record_findings(records, evaluator)
    elif points := stored_report(records).points:
        told = dict(advice(evaluator, min(points, key=lambda each: each.values["size"]), records.with_breakages()))
        context = replace(records.study.context, remedies=tuple(filter(None, told.values())))
        records.save(notes=tuple(dict.fromkeys((*records.study.notes, *told))), context=context)
    declared = declared_hot(harness.cases)
    if not study.hot and harness.goal.needs_run and (declared or harness.target.profiles):
        records.save(hot=hot_functions(evaluator, declared))
