"""The end of a noisy search: its finalists and the baselines are measured again, and only those figures count."""

import math
import time
from dataclasses import replace

from flagopt.analysis.front import Front
from flagopt.evaluation.confirmation import confirm, finalists
from flagopt.evaluation.evaluator import Evaluator
from flagopt.guards.rejected import Rejected
from flagopt.harness.harness import Harness
from flagopt.model.errors import FlagoptError
from flagopt.model.events import Notice, Stage, Step
from flagopt.model.trial import Failure, Trial
from flagopt.store.records import StudyRecords


def confirm_front(records: StudyRecords, evaluator: Evaluator, until: float = math.inf) -> None:
    """No further pass begins after `until`, on the monotonic clock."""
    goal, notify = records.study.goal, evaluator.notify
    while records.study.noisy_metrics and not records.confirmed():
        began = time.monotonic()
        notify(Stage("confirming the front and the baselines on fresh samples", Step.CONFIRM))
        front = Front(goal, (*records.front(), *records.composed())).trials
        chosen = (*records.baselines(), *finalists(front, records.candidates(), goal))
        trials = {trial.number: trial for trial in chosen if trial.ok}
        if not trials:
            raise FlagoptError(
                "no build gives the right output every time", "Look for a race or a clock in the program."
            )
        seconds = records.study.seconds
        confirmed = confirm(evaluator, list(trials.values()), seconds, until - began, for_a_winner=True)
        for number, failure in confirmed.failures.items():
            notify(Notice(f"Trial {number} passed before but not now, so it is withdrawn: {failure.diagnostic}"))
            _withdraw(records, trials[number], failure)
        # After a withdrawal, those that it had hidden get their turn.
        records.confirm({} if confirmed.failures else confirmed.estimates, confirmed.samples)
        records.save(seconds=records.study.seconds + time.monotonic() - began)


def withdraw_broken(records: StudyRecords, harness: Harness) -> None:
    """Version 0.1 had fewer guards, so the front of its studies may hold firmware that is broken."""
    passed: set[int] = set()
    while trial := next((each for each in records.front() if each.number not in passed), None):
        built = harness.builder.build(trial.candidate)
        if isinstance(built, Rejected) and built.breaches:
            harness.notify(Notice(f"Trial {trial.number} is withdrawn: {built.diagnostic}"))
            _withdraw(records, trial, built)
        passed.add(trial.number)


def _withdraw(records: StudyRecords, trial: Trial, failure: Failure) -> None:
    rest = (each for each in (*records.baselines(), *records.candidates()) if each.binary != trial.binary)
    front = [each.number for each in Front(records.study.goal, rest).trials]
    records.withdraw(replace(trial, status=failure.status, diagnostic=failure.diagnostic), front)
