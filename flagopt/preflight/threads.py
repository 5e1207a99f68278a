"""Refusing a count of cycles that says nothing about time, as when threads wait for each other or spin."""

from dataclasses import replace

from flagopt.evaluation.sampling import Expectation, Measurer
from flagopt.model.errors import InputError
from flagopt.model.run import Execution
from flagopt.targets.base import RunJob
from flagopt.targets.qemu.counts import ONE_THREAD_OR_A_BOARD

_SPINNING = 0.01
"""The share by which a count may move when some threads are slowed."""
_SLOWDOWN = 10


def require_meaningful_counts(measurer: Measurer) -> None:
    """A thread that only works runs the same instructions however slow the others are. One that spins runs more."""
    wanted = {metric.name for metric in measurer.goal.metrics} & {"time", "instructions"}
    for expected in measurer.expectations if wanted else ():
        usual, name = expected.reference, expected.case.name
        runs = [usual, *_with_slow_threads(measurer, expected)]
        if "time" in wanted and (why := next(filter(None, (run.untimeable for run in runs)), None)):
            raise InputError(f"the time of the run '{name}' cannot be modelled: {why.problem}", why.fix)
        counts = [run.values["instructions"] for run in runs if "instructions" in run.values]
        if len(runs) > 1 and counts and max(counts) > (1 + _SPINNING) * min(counts):
            raise InputError(
                f"the work of the run '{name}' depends on how its threads are scheduled, as it does when one spins: "
                f"with some of them slowed down, it ran from {min(counts):,} to {max(counts):,} instructions",
                ONE_THREAD_OR_A_BOARD,
            )


def _with_slow_threads(measurer: Measurer, expected: Expectation) -> list[Execution]:
    if expected.reference.threads == 1:
        return []
    program = measurer.reference.programs[expected.case.workload]
    job = RunJob.of(program, expected.case.run, _SLOWDOWN * expected.timeout)
    return [measurer.execute(replace(job, slow_threads=parity))[0] for parity in (0, 1)]
