"""The end of a search: its front is held to every guard, and noisy figures are measured again."""

import math
import time
from dataclasses import replace

from flagopt.analysis.front import Front
from flagopt.analysis.reports import stored_report
from flagopt.evaluation.confirmation import Progress, confirm, finalists
from flagopt.evaluation.evaluator import Evaluator
from flagopt.guards.base import Occasion
from flagopt.model.errors import FlagoptError
from flagopt.model.events import Notice, Stage, Step
from flagopt.model.instruction_set import raising_flags
from flagopt.model.trial import Failure, Origin, Outcome, Phase, Status, Trial
from flagopt.repair.repairer import Repairer
from flagopt.store.records import StudyRecords


def confirm_front(records: StudyRecords, evaluator: Evaluator, until: float = math.inf) -> None:
    """Earlier confirmed figures stand until new ones replace them. No further pass begins after `until`."""
    notify = evaluator.notify
    while trials := awaiting_confirmation(records):
        began = time.monotonic()
        notify(Stage("confirming the front and the baselines on fresh samples", Step.CONFIRM))
        progress = Progress(records.samples(Phase.CONFIRM), records.add_samples)
        confirmed = confirm(evaluator, list(trials.values()), records.study.seconds, until - began, progress)
        for number, failure in confirmed.failures.items():
            notify(Notice(f"Trial {number} passed before but not now, so it is withdrawn: {failure.diagnostic}"))
            withdraw(records, trials[number], failure)
        records.add_samples(confirmed.samples)
        if not confirmed.failures:  # After a withdrawal, those that it had hidden get their turn.
            records.confirm(confirmed.estimates)
        records.save(seconds=records.study.seconds + time.monotonic() - began)


def awaiting_confirmation(records: StudyRecords) -> dict[int, Trial]:
    """By number, all that are to be measured side by side. It is empty if every finalist has been."""
    if not records.study.noisy_metrics:
        return {}
    goal, confirmed = records.study.goal, records.confirmed()
    front = Front(goal, (*records.front(), *records.of_origin(Origin.COMPOSED))).trials
    chosen = [trial for trial in (*records.baselines(), *finalists(front, records.candidates(), goal)) if trial.ok]
    if not chosen:
        raise FlagoptError("no build gives the right output every time", "Look for a race or a clock in the program.")
    if all(trial.number in confirmed for trial in chosen):
        return {}
    # A lucky timing may have pushed a confirmed point off the search's front.
    holders = (each.parent or each.number for each in stored_report(records).points if confirmed)
    return {trial.number: trial for trial in (*chosen, *records.numbered(holders))}


def guard_front(records: StudyRecords, evaluator: Evaluator, *others: Trial, repairer: Repairer | None = None) -> None:
    """Hold every point that would be reported, and `others`, to every guard. One that fails makes way for the next."""
    asked: set[int] = set()
    while True:
        report = stored_report(records)
        # A project's tests are too dear for a baseline that no gain is quoted against.
        are_tested = evaluator.builder.last_occasion is Occasion.RESULT
        rivals = [gain.baseline for gain in report.gains.values()] if are_tested else records.baselines()
        points = (*records.front(), *report.points, *rivals, *others)
        due = [each for each in points if each.ok and not each.is_checked(evaluator.goal)]
        if not (due := records.numbered(each.number for each in due if each.number not in asked)):
            break
        asked |= {trial.number for trial in due}
        evaluator.notify(Stage("checking the front", Step.EXAMINE))
        outcomes = evaluator.workers.each(lambda trial: evaluator.evaluate(trial.candidate, insist=True), due)
        for trial, outcome in zip(due, outcomes, strict=True):
            if outcome.status is Status.OK:
                records.annotate(replace(trial, guarded=True, checked=outcome.checked))
            else:
                evaluator.notify(Notice(f"Trial {trial.number} is withdrawn: {outcome.diagnostic}"))
                if repairer:
                    _add_repaired(records, repairer, trial, outcome)
                alone = bool(outcome.breaches) and all(each.of_the_flags for each in outcome.breaches)
                withdraw(records, trial, Failure(outcome.status, outcome.diagnostic), alone)
    records.save(context=replace(records.study.context, guards=evaluator.guard_records()))


def _add_repaired(records: StudyRecords, repairer: Repairer, refused: Trial, refusal: Outcome) -> None:
    candidate, outcome = repairer.salvaged(refused.candidate, refusal)
    records.annotate(replace(refused, breakages=(*refused.breakages, *outcome.breakages)))
    if outcome.status is Status.OK:
        records.add(records.derived(Origin.REPAIRED, candidate, replace(outcome, breakages=())), outcome)


def reinstate_for_cpu(records: StudyRecords) -> None:
    """Once the CPU is named, the points that ran but were withdrawn for their instruction set are judged again."""
    study = records.study
    broken = (each for each in records.ended(Status.BROKEN) if each.checked and raising_flags(study.context, each))
    if again := [replace(each, status=Status.OK) for each in broken]:
        front = Front(
            study.goal, (*records.baselines(), *records.candidates(), *records.of_origin(Origin.REPAIRED), *again)
        ).trials
        records.reinstate((each.number for each in again), (each.number for each in front))


def withdraw(records: StudyRecords, trial: Trial, failure: Failure, alone: bool = False) -> None:
    """With the others that have its binary, unless `alone`. Those that it had hidden join the front, to be checked."""
    rest = (
        each
        for each in (*records.baselines(), *records.of_origin(Origin.REPAIRED), *records.candidates())
        if each.number != trial.number and (alone or each.binary != trial.binary)
    )
    front = [each.number for each in Front(replace(records.study.goal, checks=False), rest).trials]
    records.withdraw(replace(trial, status=failure.status, diagnostic=failure.diagnostic), front, alone)
