"""`flagopt measure`: given flag sets beside the baselines, with no search and nothing stored."""

from collections.abc import Sequence
from dataclasses import replace

from flagopt.analysis.front import count_comparisons
from flagopt.analysis.reports import report
from flagopt.evaluation.confirmation import side_by_side
from flagopt.evaluation.profiling import declared_hot, hot_functions
from flagopt.harness.opening import open_harness
from flagopt.harness.request import resolve
from flagopt.model.candidate import Flags
from flagopt.model.events import Notify, Stage, Started, Step
from flagopt.model.report import Report
from flagopt.model.settings import Resources, Settings
from flagopt.model.study import State, Study
from flagopt.model.trial import Origin, Trial
from flagopt.preflight.baselines import measure_baselines


def run_measurement(settings: Settings, flag_sets: Sequence[Flags], resources: Resources, notify: Notify) -> Report:
    with open_harness(resolve(settings, resources, notify)) as harness:
        study = Study(harness.name, harness.settings, harness.goal, harness.context(), {}, state=State.FINISHED)
        notify(Started(study.name, study.context, study.goal))
        baselines = measure_baselines(harness, strict=False)
        evaluator, first = baselines.evaluator, len(baselines.trials)
        study = replace(study, calibration=evaluator.calibration, notes=baselines.notes)
        candidates = list(map(harness.builder.candidate, flag_sets))
        outcomes = harness.workers.each(lambda candidate: evaluator.evaluate(candidate, insist=True), candidates)
        given = (Trial.of(first + i, Origin.EXTERNAL, candidates[i], outcome) for i, outcome in enumerate(outcomes))
        if study.noisy_metrics:
            notify(Stage("measuring again, interleaved", Step.CONFIRM))
        trials = side_by_side(evaluator, [*baselines.trials, *given])
        if (declared := declared_hot(harness.cases)) and study.goal.needs_run:
            study = replace(study, hot=hot_functions(evaluator, declared))
        study = replace(study, context=replace(study.context, guards=evaluator.guard_records()))
    return report(study, trials[:first], trials[first:], count_comparisons(trials))
