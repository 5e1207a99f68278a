"""Why a search ended, and what a longer one might win."""

import math

from flagopt.model.goal import Goal
from flagopt.model.units import format_duration
from flagopt.search.budget import Spending
from flagopt.search.outlook import MOST_TRIALS, Outlook


def by_itself(outlook: Outlook, goal: Goal, done: int) -> str:
    if not (prospects := outlook.prospects()):
        return f"The search stopped after {done} trials, as none passed."
    why = f"at its limit of {MOST_TRIALS} trials"
    if not outlook.is_at_the_limit:
        tried = 1 - max(each.untried for each in prospects)
        why = (
            f"by itself after {done} trials: it had tried the changes that hold {tried:.0%} of the expected gain, "
            f"and the last {outlook.latest} trials added little"
        )
    wins = [
        f"{math.expm1(each.might_win):.1%} in {metric.label}"
        for metric, each in zip(goal.objectives, prospects, strict=True)
        if each.might_win >= 0.0005
    ]
    more = f"might win about {' and '.join(wins)}" if wins else "is unlikely to win 0.1%"
    return f"The search stopped {why}. One twice as long {more}."


def by_the_budget(spending: Spending) -> str:
    budget = spending.budget
    if budget.trials is not None and spending.done >= budget.trials:
        return f"The search stopped at its budget of {budget.trials} trial{'s' * (budget.trials != 1)}."
    if budget.seconds is not None and spending.is_out_of_time:
        return f"The search stopped at its time budget of {format_duration(budget.seconds)}."
    return f"The search stopped as {budget.patience} trials in a row did not improve the front."
