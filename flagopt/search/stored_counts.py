"""Whether the counts that a study stored still compare with today's.

The same binary counts differently under another C library, or when QEMU is asked for another CPU than before.
"""

import shlex

from flagopt.analysis.gains import best
from flagopt.compiler.built import Built
from flagopt.evaluation.evaluator import Evaluator
from flagopt.model.errors import InputError
from flagopt.model.goal import Metric
from flagopt.model.trial import Failure, Phase, Trial
from flagopt.store.records import StudyRecords

_DEVIATIONS = 4


def require_same_counts(records: StudyRecords, evaluator: Evaluator) -> None:
    """The best point is run again, as the one that a flattering count has favoured most."""
    metric = next((each for each in evaluator.goal.metrics if each.modelled or each.name == "instructions"), None)
    if not (metric and evaluator.target.emulated and (point := best(records.front(), metric))):
        return
    built = evaluator.build(point.candidate)
    if isinstance(built, Failure) or built.binary.hash != point.binary:
        return  # Whether the build has changed is for the check of the reference to say.
    if (now := _other_count(evaluator, built, point, metric)) is not None:
        name = shlex.quote(records.study.name)
        raise InputError(
            f"the study '{records.study.name}' cannot go on, as its figures no longer compare: the binary of "
            f"{point.uid[:8]} took {point.values[metric.name]:,.0f} {metric.unit}, and takes {now:,.0f} today",
            "The C library has changed, or the way in which flagopt emulates this core or counts threads. "
            f"Start another study from this one, with --study NAME --warm-start {name}",
        )


def _other_count(evaluator: Evaluator, built: Built, point: Trial, metric: Metric) -> float | None:
    measurer, stored = evaluator.measurer, point.values[metric.name]

    def count() -> float:
        values = measurer.pool.work(lambda on: measurer.take(on, built.programs, built.binary.hash, Phase.CONFIRM, []))
        return stored if isinstance(values, Failure) else values[metric.name]

    if (change := abs((now := count()) - stored) / (stored or 1)) <= metric.least_gain:
        return None
    # The stored noise excuses a change only if the program still varies. Threads that raced for a counter do not.
    noise = evaluator.calibration.noise.get(metric.name, 0)
    varies = noise and count() != now
    return None if varies and change <= metric.least_gain + _DEVIATIONS * noise else now
