"""From trials to the report that users see."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from flagopt.analysis.front import Front, count_comparisons, distinct_front
from flagopt.analysis.gains import best, best_baseline, gain, levels
from flagopt.model.report import Gain, Report
from flagopt.model.study import Study
from flagopt.model.trial import Estimate, Trial
from flagopt.store.records import StudyRecords

Confirmations = Mapping[int, Mapping[str, Estimate]]
_UNCONFIRMED = "These figures come from the search and flatter the winners. Resume the study to confirm them."


def with_confirmation(trial: Trial, confirmations: Confirmations) -> Trial:
    found = confirmations.get(trial.number, {})
    return replace(
        trial, values={**trial.values, **{name: each.value for name, each in found.items()}}, estimates=found
    )


def stored_report(records: StudyRecords) -> Report:
    study, confirmations = records.study, records.confirmed()
    baselines = [with_confirmation(trial, confirmations) for trial in records.baselines()]
    notes = study.notes
    if confirmations:
        rivals = [with_confirmation(trial, confirmations) for trial in records.numbered(confirmations)]
        points = distinct_front(rivals, study.goal)
    else:
        rivals = points = Front(study.goal, records.front()).trials
        notes += (_UNCONFIRMED,) if study.goal.noisy_metrics(study.calibration.noisy) else ()
    return replace(
        report(study, baselines, points, count_comparisons(rivals)), statuses=records.statuses(), notes=notes
    )


def every_candidate(records: StudyRecords) -> tuple[Trial, ...]:
    confirmations = records.confirmed()
    return tuple(with_confirmation(trial, confirmations) for trial in records.candidates())


def report(study: Study, baselines: Sequence[Trial], points: Sequence[Trial], comparisons: int) -> Report:
    noisy = study.goal.noisy_metrics(study.calibration.noisy)

    def gains(rivals: Sequence[Trial]) -> dict[str, Gain]:
        return {
            metric.name: gain(point, rival, metric, metric.name in noisy, comparisons)
            for metric in study.goal.objectives
            if (point := best(points, metric)) and (rival := best_baseline(rivals, metric, study.goal))
        }

    against_all, against_levels = gains(baselines), gains(levels(baselines))
    return Report(study, tuple(baselines), tuple(points), against_all, against_levels, {}, study.notes, comparisons)
