"""`--validate`: the front, on runs that it was not tuned on."""

from collections.abc import Sequence

from flagopt.analysis.front import beats
from flagopt.analysis.gains import best, gain
from flagopt.evaluation.confirmation import remeasured
from flagopt.evaluation.evaluator import Evaluator
from flagopt.model.goal import Metric
from flagopt.model.report import Report
from flagopt.model.run import Case
from flagopt.model.study import Validation
from flagopt.model.trial import Trial
from flagopt.preflight.calibration import Calibrator

_LEAST_REGRESSION = 0.99


def validate(evaluator: Evaluator, cases: Sequence[Case], report: Report) -> tuple[Validation, ...]:
    found, ours = [], evaluator.measurer
    tuned = {trial.uid: trial for trial in (*report.baselines, *report.points) if trial.ok}
    metrics = [metric for metric in ours.goal.objectives if metric.needs_run]
    for case in cases:
        measurer = Calibrator(
            ours.pool, ours.goal, [case], ours.reference, ours.timing_reference, ours.meter
        ).calibrate()
        fresh = remeasured(Evaluator(evaluator.harness, measurer), list(tuned.values()))
        there = {trial.uid: trial for trial in fresh}
        baselines = [there[trial.uid] for trial in report.baselines if trial.ok and there[trial.uid].ok]
        for point in report.points:
            trial = there[point.uid]
            known = metrics if trial.ok and baselines else []
            ratios = {m.name: gain(trial, best(baselines, m) or trial, m, False, 1).ratio or 1.0 for m in known}
            regression = _regression(trial, baselines, tuned, known) if trial.ok else trial.diagnostic
            values = {metric.name: trial.values[metric.name] for metric in known}
            found.append(Validation(point.uid, case.name, trial.status, values, ratios, regression))
    return tuple(found)


def _regression(trial: Trial, baselines: Sequence[Trial], tuned: dict[str, Trial], metrics: list[Metric]) -> str | None:
    """A point regresses if it falls behind a baseline that it was ahead of on the tuned runs."""
    for metric in metrics:
        rival = best((each for each in baselines if beats(tuned[trial.uid], tuned[each.uid], metric)), metric)
        if rival and beats(rival, trial, metric):
            ratio = gain(trial, rival, metric, False, 1).ratio or 0
            if ratio < _LEAST_REGRESSION:
                return f"its {metric.label} is {1 - ratio:.1%} behind that of {rival.label}"
    return None
