"""A line for each study, as the command line and the service both list them."""

from dataclasses import dataclass

from flagopt.model.parameters import texts
from flagopt.model.redaction import public_target
from flagopt.model.study import State
from flagopt.store.states import submitted_state
from flagopt.store.store import Store, Summary
from flagopt.store.submissions import Submission, every_submission


@dataclass(frozen=True)
class Listed:
    name: str
    state: State
    workload: str
    target: str
    objectives: tuple[str, ...]
    trials: int
    trial_budget: int | None
    failures: int
    updated: float
    error: str = ""


def list_studies(store: Store) -> list[Listed]:
    """The oldest first, with those that a server was asked for and that have no results yet."""
    submitted = {each.name: each for each in every_submission(store.database)}
    begun = [_begun(each, submitted.pop(each.study.name, None)) for each in store.summaries()]
    return sorted([*begun, *(not_begun(store, each) for each in submitted.values())], key=lambda each: each.updated)


def not_begun(store: Store, submission: Submission) -> Listed:
    request = submission.request
    return Listed(
        name=submission.name,
        state=submitted_state(store.database, submission),
        workload=", ".join(texts(request.get("workload", ""))),
        target=", ".join(map(public_target, request["target"])),
        objectives=tuple(request.get("objectives", ())),
        trials=0,
        trial_budget=request.get("trials"),
        failures=0,
        updated=submission.queued,
        error=submission.error,
    )


def _begun(summary: Summary, submission: Submission | None) -> Listed:
    study = summary.study
    return Listed(
        name=study.name,
        state=study.state,
        workload=study.context.workload,
        target=study.context.target,
        objectives=tuple(metric.name for metric in study.goal.objectives),
        trials=summary.trials,
        trial_budget=study.budget.trials,
        failures=summary.failures,
        updated=summary.updated,
        error=submission.error if submission else "",
    )
