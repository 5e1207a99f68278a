"""`flagopt measure`: given flag sets beside the baselines, with no search and nothing stored."""

from collections.abc import Sequence
from dataclasses import replace

from flagopt.analysis.front import count_comparisons
from flagopt.model.events import Notify, Stage, Started
from flagopt.model.report import Report
from flagopt.model.study import Settings, State, Study
from flagopt.model.trial import Flags, Origin, Trial
from flagopt.tuning.baselines import start_study
from flagopt.tuning.confirmation import confirm
from flagopt.tuning.reports import report, with_confirmation
from flagopt.tuning.rig import open_rig
from flagopt.workload.workload import load_workload


def run_measurement(settings: Settings, flag_sets: Sequence[Flags], jobs: int | None, notify: Notify) -> Report:
    workload = load_workload(settings.workload)
    with open_rig(settings, workload, jobs, notify) as rig:
        notify(Started(workload.name, rig.context(None), rig.goal))
        start = start_study(rig, strict=False)
        evaluator, first = start.evaluator, len(start.baselines)
        futures = [evaluator.submit(flags, insist=True) for flags in flag_sets]
        trials = [trial for trial, _ in start.baselines]
        trials += [Trial.of(first + i, Origin.EXTERNAL, flag_sets[i], each.result()) for i, each in enumerate(futures)]
        calibration = evaluator.sampler.calibration
        if rig.goal.noisy_metrics(calibration.noisy):
            notify(Stage("measuring again, interleaved"))
            confirmed = confirm(evaluator, [trial for trial in trials if trial.ok])
            trials = [with_confirmation(trial, confirmed.estimates) for trial in trials]
            for number, failure in confirmed.failures.items():
                trials[number] = replace(trials[number], status=failure.status, diagnostic=failure.diagnostic)
        study = Study(workload.name, rig.settings, rig.goal, rig.context(None), {}, state=State.FINISHED)
    study = replace(study, calibration=calibration, notes=start.notes)
    return report(study, trials[:first], trials[first:], count_comparisons(trials))
