"""The finalists, on runs that they were not tuned on."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from flagopt.analysis.front import beats
from flagopt.analysis.gains import best, gain
from flagopt.analysis.reports import stored_report
from flagopt.analysis.short_forms import distinct_points
from flagopt.compiler.built import Built
from flagopt.evaluation.confirmation import side_by_side
from flagopt.evaluation.evaluator import Evaluator
from flagopt.model.errors import InputError
from flagopt.model.events import Notice, Stage, Step
from flagopt.model.goal import Metric
from flagopt.model.report import Report
from flagopt.model.study import Validation
from flagopt.model.trial import Failure, Trial
from flagopt.preflight.calibration import Calibrator
from flagopt.preflight.reference import TIMING_REFERENCE
from flagopt.search.finalists import withdraw
from flagopt.store.records import StudyRecords
from flagopt.workload.workload import held_out_cases, untuned_cases

_LEAST_REGRESSION = 0.99
_SKIPPED = "Nothing was checked on the run"


def validate(records: StudyRecords, evaluator: Evaluator) -> bool:
    """Whether it withdrew a point, as it does one that fails on a run where the baselines pass."""
    evaluators, builds, withdrew = _for_each_run(records, evaluator), dict[str, Built | Failure](), False
    while True:
        report = stored_report(records)
        points = report.points if report.study.settings.validate else distinct_points(report.points, evaluator.goal)
        usual = (each for each in report.baselines if each.is_own_build or each.flags == TIMING_REFERENCE)
        rivals = [*report.near_baselines, *(each for each in usual if each.ok)]
        trials = list({each.uid: each for each in (*rivals, *points)}.values()) if evaluators and points else []
        due = [each for each in trials if each.uid not in builds]
        built = evaluator.workers.each(evaluator.build, [each.candidate for each in due])
        builds |= zip((each.uid for each in due), built, strict=True)
        found, failures = list[Validation](), dict[str, tuple[str, Trial]]()
        for run, there in evaluators.items():
            fresh = _measured(there, trials, builds)
            found += [_judged(report, point, run, fresh, rivals) for point in points]
            if rivals and all(fresh[each.uid].ok for each in rivals):
                failures |= {each.uid: (run, fresh[each.uid]) for each in points if not fresh[each.uid].ok}
        records.save(validations=tuple(found))
        if not failures:
            return withdrew
        for point in (each for each in points if each.uid in failures):
            run, failed = failures[point.uid]
            evaluator.notify(Notice(f"Trial {point.number} fails on the run {run}, so it is withdrawn."))
            withdraw(records, point, Failure(failed.status, f"in the run {run}: {failed.diagnostic}"))
        withdrew = True


def _for_each_run(records: StudyRecords, evaluator: Evaluator) -> dict[str, Evaluator]:
    """Those that `--validate` names, or else all that the manifest has. Of these, one that cannot work is skipped."""
    harness, ours, settings = evaluator.harness, evaluator.measurer, records.study.settings
    cases, problems = held_out_cases(harness.workloads, settings, harness.cases), dict[str, str]()
    if not settings.validate and any(metric.needs_run for metric in ours.goal.objectives):
        cases, problems = untuned_cases(harness.workloads, settings, harness.cases)
    found = {}
    for case in cases:
        evaluator.notify(Stage("trying the runs that were not tuned on", Step.VALIDATE))
        try:
            calibrator = Calibrator(ours.pool, ours.goal, [case], ours.reference, ours.timing_reference, ours.meter)
            found[case.name] = Evaluator(harness, calibrator.calibrate())
        except InputError as error:
            if settings.validate:
                raise
            problems[case.name] = error.problem
    notes = (note for note in records.study.notes if not note.startswith(_SKIPPED))
    records.save(notes=(*notes, *(f"{_SKIPPED} {run}: {problem}" for run, problem in problems.items())))
    return found


def _measured(there: Evaluator, trials: Sequence[Trial], builds: Mapping[str, Built | Failure]) -> dict[str, Trial]:
    outcomes = there.workers.each(lambda trial: there.run(builds[trial.uid], insist=True), trials)
    fresh = [
        replace(Trial.of(trial.number, trial.origin, trial.candidate, outcome), uid=trial.uid)
        for trial, outcome in zip(trials, outcomes, strict=True)
    ]
    return {trial.uid: trial for trial in side_by_side(there, fresh)}


def _judged(report: Report, point: Trial, run: str, fresh: Mapping[str, Trial], rivals: Sequence[Trial]) -> Validation:
    trial, passed = fresh[point.uid], [each for each in rivals if fresh[each.uid].ok]
    if not (trial.ok and passed):
        return Validation(point.uid, run, trial.status, {}, {}, None if trial.ok else trial.diagnostic)
    values, ratios, unproven, regression = {}, {}, [], None
    for metric in (each for each in report.study.goal.objectives if each.needs_run):
        found = gain(trial, best((fresh[each.uid] for each in passed), metric) or trial, metric, False, 1)
        values[metric.name], ratios[metric.name] = trial.values[metric.name], found.ratio or 1.0
        unproven += [] if found.significant else [metric.name]
        beaten = [fresh[each.uid] for each in passed if beats(point, each, metric)]
        regression = regression or _regression(trial, best(beaten, metric), metric)
    return Validation(point.uid, run, trial.status, values, ratios, regression, tuple(unproven))


def _regression(trial: Trial, rival: Trial | None, metric: Metric) -> str | None:
    """A point regresses if it falls behind a baseline that it was ahead of on the tuned runs."""
    ratio = (gain(trial, rival, metric, False, 1).ratio or 0) if rival and beats(rival, trial, metric) else 1
    if rival and ratio < _LEAST_REGRESSION:
        return f"its {metric.label} is {1 - ratio:.1%} behind that of {rival.label}"
    return None
