"""What a user who waits for slow builds is told as soon as the baselines are known."""

import math
from collections.abc import Sequence

from flagopt.analysis.gains import best
from flagopt.evaluation.evaluator import Evaluator
from flagopt.model.events import Notice
from flagopt.model.settings import Budget
from flagopt.model.trial import Trial
from flagopt.model.units import format_duration
from flagopt.search.outlook import effort_for, trial_seconds
from flagopt.search.scouting import will_scout

_BUILDS_FOR_AN_OBJECTIVE = 150
"""What a study with no budget costs from here to its end, at the median of benchmarks.gain_for_builds."""
_FOR_SCOUTING, _FOR_SHORTENING = 30, 25
"""The same for each objective, beside a budget's trials."""


def tell_first_answer(evaluator: Evaluator, baselines: Sequence[Trial], budget: Budget, seconds_left: float) -> None:
    own = baselines[0]
    if effort_for(baselines, evaluator.calibration.noisy).is_quick:
        return
    found = []
    for metric in evaluator.goal.objectives:
        if (leader := best(baselines, metric)) and metric.name in own.values:
            ratio = metric.ratio(leader.values[metric.name], own.values[metric.name]) or 1
            ahead = f"'{leader.label}' is {ratio - 1:.1%} better in {metric.label} than {own.label}"
            found.append(ahead if ratio > 1.0005 else f"no baseline beats {own.label} in {metric.label}")
    objectives, each = len(evaluator.goal.objectives), trial_seconds(baselines) / evaluator.workers.slots
    waits = [seconds_left, *([] if budget else [each * objectives * _BUILDS_FOR_AN_OBJECTIVE])]
    if budget.trials is not None:
        beside = _FOR_SHORTENING * bool(budget.trials) + _FOR_SCOUTING * will_scout(evaluator, baselines, budget)
        waits.append(each * (budget.trials + objectives * beside))
    waits += [] if budget.seconds is None else [1.25 * budget.seconds]
    rest = f" The rest should take about {format_duration(min(waits))}." if min(waits) < math.inf else ""
    evaluator.notify(Notice(f"So far, and before the last checks, {', and '.join(found) or 'nothing fits'}.{rest}"))
