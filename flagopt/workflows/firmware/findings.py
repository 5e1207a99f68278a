"""The last step of a firmware's study."""

from dataclasses import replace

from flagopt.analysis.fit import bytes_over, constrained_regions
from flagopt.analysis.reports import stored_report
from flagopt.evaluation.evaluator import Evaluator
from flagopt.model.memory import FirmwareFindings
from flagopt.model.trial import Status, Trial
from flagopt.repair.advice import advice
from flagopt.store.records import StudyRecords
from flagopt.workflows.firmware.shortfall import shortfall


def record_findings(records: StudyRecords, evaluator: Evaluator) -> None:
    """What broke and how it was repaired; and if nothing fits, what is in the way."""
    points = stored_report(records).points
    smallest = min(points, key=lambda each: each.values["size"]) if points else _closest(records)
    harness = replace(evaluator.harness, goal=records.study.goal)
    told = dict(advice(evaluator, smallest, records.with_breakages())) if smallest else {}
    found = FirmwareFindings(shortfall(harness, smallest) if smallest and not points else None, tuple(told))
    remedies = tuple(filter(None, told.values()))
    records.save(context=replace(records.study.context, firmware=found, remedies=remedies))


def _closest(records: StudyRecords) -> Trial | None:
    regions = constrained_regions(records.study.goal)

    def distance(trial: Trial) -> tuple[float, ...]:
        return bytes_over(regions, trial.values), not trial.ok, trial.values["size"], len(trial.flags)

    return min((*records.ended(Status.OK), *records.ended(Status.OVERFLOW)), key=distance, default=None)
