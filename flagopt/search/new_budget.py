"""A study's budget, once a user has changed some of it."""

from dataclasses import replace

from flagopt.model.settings import Budget
from flagopt.store import browsing
from flagopt.store.records import StudyRecords


def changed_budget(records: StudyRecords, given: Budget) -> Budget:
    """A limit that is not `given` stays, unless it is used up: it would then undo the wish for more."""
    study, made = records.study, sum(records.statuses().values())
    kept = study.budget
    if given:
        last_gain = max((order + 1 for order, *_ in browsing.improvements(records)), default=0)
        idle = made - max(0, last_gain - len(records.baselines()))
        used = {"trials": made, "seconds": study.seconds, "patience": idle}
        spent = {name: None for name, limit in vars(kept).items() if limit is not None and used[name] >= limit}
        kept = replace(kept, **spent)
    return kept.overridden_by(given).covering(made)
