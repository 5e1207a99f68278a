"""Taking one sample of a binary: running it, checking its output, and correcting for the machine's pace."""

import signal
import statistics
import time
from collections import defaultdict, deque
from dataclasses import dataclass, field, replace

from flagopt.compiler.builder import Built
from flagopt.model.goal import Goal, Values
from flagopt.model.run import Execution, Run
from flagopt.model.study import Calibration
from flagopt.model.trial import Failure, Phase, Sample, Status
from flagopt.targets.base import RunJob, Target
from flagopt.targets.meter import Meter
from flagopt.tuning.pool import Throttled
from flagopt.workload.outputs import judge
from flagopt.workload.readings import take_readings

_GROW_WITH_REPEATS = ("time", "cycles", "instructions", "energy")
_FROM_OUTSIDE = {-signal.SIGKILL, -signal.SIGTERM, -signal.SIGHUP, -signal.SIGINT}
_PACE_SAMPLES = 3
_SAMPLES_BETWEEN_PACES = 10
_STALE_PACE_SECONDS = 300


def execute(target: Target, job: RunJob) -> list[Execution]:
    """Run, and take the metrics that the program reports out of its output and into its values."""
    executions = []
    for execution in target.execute(job):
        execution, reported = take_readings(execution, job.run.readings)
        values = dict(execution.values)
        if any(reading.metric == "time" for reading in job.run.readings):
            # An emulated program's clock tells nothing; a real one's replaces ours, even where it is missing.
            (reported if target.exact else values).pop("time", None)
        executions.append(replace(execution, values=values | reported))
    return executions


@dataclass
class _Pace:
    recent: deque[float] = field(default_factory=lambda: deque(maxlen=_PACE_SAMPLES))
    samples_since: int = 0
    taken_at: float = 0.0


@dataclass
class Sampler:
    run: Run
    goal: Goal
    reference: Execution
    timeout: float
    calibration: Calibration = Calibration()  # noqa: RUF009 (frozen)
    yardstick: Built | None = None
    """A binary that is timed again and again, to tell how fast each machine is just now."""
    meter: Meter | None = None
    _paces: dict[str, _Pace] = field(default_factory=lambda: defaultdict(_Pace))

    def take(self, target: Target, image: bytes, binary: str, phase: Phase, log: list[Sample]) -> Values | Failure:
        """The figures of one run, or of one repeat of the program's work. They are added to `log` as measured."""
        runs = 1 if phase is Phase.WARM_UP else self.calibration.runs
        energy = any(metric.name == "energy" for metric in self.goal.metrics)
        job = RunJob(image, self.run, self.timeout, runs, energy and not self.meter)
        for last_chance in (target.exact, True):
            joules = self.meter.joules() if self.meter else 0.0
            executions = execute(target, job)
            # A board that stalls or shuts down ends a run in these ways too, so they must happen twice.
            if last_chance or not (executions[-1].timed_out or executions[-1].code in _FROM_OUTSIDE):
                break
        names = [name for name in executions[0].values if all(name in each.values for each in executions)]
        values = {name: statistics.median_low(each.values[name] for each in executions) for name in names}
        if self.meter:
            values["energy"] = (self.meter.joules() - joules) / runs
        if repeat := self.calibration.repeat:
            values |= {name: values[name] / repeat for name in _GROW_WITH_REPEATS if name in values}
        last = executions[-1]
        failure = next(filter(None, (judge(each, self.reference, self.run.tolerance) for each in executions)), None)
        if not failure and (lacking := [m.name for m in self.goal.metrics if m.needs_run and m.name not in values]):
            failure = Failure(Status.WRONG_OUTPUT, f"it did not report its {lacking[0]}")
        throttled = last.throttled if self.goal.needs_run else None
        discarded = throttled or (failure.status if failure else None)
        log += [
            Sample(binary, self.run.name, target.name, name, value, phase, last.conditions, discarded)
            for name, value in values.items()
        ]
        if throttled and (not failure or failure.status is Status.TIMEOUT):
            raise Throttled(f"{target.name} is slowed by {throttled}")
        return failure or values

    def slowness(self, target: Target, log: list[Sample]) -> float:
        """How much longer `target` now takes than the study's first target did at the start."""
        if not (self.yardstick and self.calibration.pace):
            return 1.0
        pace = self._paces[target.name]
        if time.monotonic() - pace.taken_at > _STALE_PACE_SECONDS + 10 * self.timeout:
            pace.recent.clear()
        due = _PACE_SAMPLES - len(pace.recent) or pace.samples_since >= _SAMPLES_BETWEEN_PACES
        for _ in range(due):
            values = self.take(target, self.yardstick.image, self.yardstick.binary.hash, Phase.REFERENCE, log)
            if not isinstance(values, Failure):
                self.note_pace(target, values["time"])
        pace.samples_since += 1
        return statistics.median(pace.recent) / self.calibration.pace if pace.recent else 1.0

    def note_pace(self, target: Target, seconds: float) -> None:
        pace = self._paces[target.name]
        pace.recent.append(seconds)
        pace.samples_since, pace.taken_at = 0, time.monotonic()
