"""Taking one sample of a binary: running it, checking its output, and correcting for the machine's drift."""

import math
import signal
import statistics
import time
from collections import defaultdict, deque
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace

from flagopt.compiler.built import Built
from flagopt.guards.output.guard import OutputGuard
from flagopt.host.needed_files import NEEDED_FILES
from flagopt.model.errors import FlagoptError, InputError, TargetDown
from flagopt.model.goal import TIMED, Goal, Values, combined
from flagopt.model.run import Case, Execution, Program
from flagopt.model.study import Calibration
from flagopt.model.trial import Failure, Phase, Sample, Status
from flagopt.model.units import format_quantity
from flagopt.targets.base import RunJob, Target
from flagopt.targets.meter import Meter
from flagopt.targets.pool import Pool, Throttled
from flagopt.workload.readings import take_readings

_FROM_OUTSIDE = {-signal.SIGKILL, -signal.SIGTERM, -signal.SIGHUP, -signal.SIGINT}
_DRIFT_SAMPLES = 3
_SAMPLES_BETWEEN_DRIFT_CHECKS = 10
_STALE_DRIFT_SECONDS = 300


def execute(target: Target, job: RunJob) -> list[Execution]:
    """Run, and take the metrics that the program reports out of its output and into its values."""
    executions = []
    for execution in NEEDED_FILES.retry_on_deletion(lambda: target.execute(job)):
        execution, reported = take_readings(execution, job.run.readings)
        values = dict(execution.values)
        if any(reading.metric == "time" for reading in job.run.readings):
            # An emulated program's clock tells nothing; a real one's replaces ours, even where it is missing.
            (reported if target.exact else values).pop("time", None)
        executions.append(replace(execution, values=values | reported))
    return executions


@dataclass
class _ReferenceTimes:
    recent: deque[float] = field(default_factory=lambda: deque(maxlen=_DRIFT_SAMPLES))
    samples_since: int = 0
    taken_at: float = 0.0


@dataclass(frozen=True)
class Expectation:
    """A case as it is sampled, and what a right run of it gives."""

    case: Case
    reference: Execution
    guard: OutputGuard
    timeout: float
    runs: int = 1
    repeat: int | None = None
    taken_at: float = field(default_factory=time.time)


@dataclass(frozen=True)
class Measurer:
    """Runs binaries. This is all that evaluation knows of targets."""

    pool: Pool
    expectations: Sequence[Expectation]
    goal: Goal
    calibration: Calibration
    reference: Built
    timing_reference: Built
    """A binary that is timed again and again, to tell how fast each machine is just now."""
    meter: Meter | None = None
    _reference_times: dict[str, _ReferenceTimes] = field(default_factory=lambda: defaultdict(_ReferenceTimes))

    @property
    def trial_seconds(self) -> float:
        """A guess at how long one trial takes, from the reference."""
        return self.timing_reference.seconds + sum(each.reference.seconds * each.runs for each in self.expectations)

    def with_limits(self, build_timeout: float) -> "Measurer":
        """With time limits in its calibration, ready to be stored. Those that it had already stay."""
        run_timeouts = {each.case.name: each.timeout for each in self.expectations if not each.case.run.timeout}
        limits = replace(
            self.calibration,
            build_timeout=self.calibration.build_timeout or build_timeout,
            run_timeouts={**run_timeouts, **self.calibration.run_timeouts},
        )
        return replace(self, calibration=limits)

    def execute(self, job: RunJob) -> list[Execution]:
        """On any free target, with no check of the output."""
        return self.pool.work(lambda target: execute(target, job))

    def take(
        self,
        target: Target,
        programs: Sequence[Program],
        binary: str,
        phase: Phase,
        log: list[Sample],
        cutoff: float = math.inf,
    ) -> Values | Failure:
        """The figures of one run of each case, or of one repeat of its work. They are added to `log` as measured."""
        parts = {}
        for expected in self.expectations:
            case, limited = expected.case, replace(expected, timeout=min(expected.timeout, cutoff))
            values = self._take_one(target, limited, programs[case.workload], binary, phase, log)
            if isinstance(values, Failure):
                several = len(self.expectations) > 1
                return replace(values, diagnostic=f"in the run {case.name}: {values.diagnostic}") if several else values
            parts[case.name] = values
        return combined(parts, [expected.case.run.weight for expected in self.expectations])

    def _take_one(
        self, target: Target, expected: Expectation, program: Program, binary: str, phase: Phase, log: list[Sample]
    ) -> Values | Failure:
        runs, run = 1 if phase is Phase.WARM_UP else expected.runs, expected.case.run
        energy = any(metric.name == "energy" for metric in self.goal.metrics)
        job = RunJob.of(program, run, expected.timeout, runs, energy and not self.meter)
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
        if repeat := expected.repeat:
            values |= {name: values[name] / repeat for name in TIMED if name in values}
        last = executions[-1]
        failure = next(filter(None, (self._verdict(target, expected, each) for each in executions)), None)
        is_confirmed = failure and failure.status is Status.WRONG_OUTPUT
        failure = failure or self._lacking(values)
        if values.get("energy", 1) <= 0:  # No run is free, so this is no measurement.
            if energy and not failure and phase is not Phase.WARM_UP:
                raise self._stuck_meter(target, sum(each.seconds for each in executions))
            del values["energy"]
        throttled = last.throttled if self.goal.needs_run else None
        discarded = throttled or (failure.status if failure else None)
        log += [
            Sample(binary, expected.case.name, target.name, name, value, phase, last.conditions, discarded)
            for name, value in values.items()
        ]
        if throttled and (not failure or failure.status is Status.TIMEOUT):
            raise Throttled(f"{target.name} is slowed by {throttled}")
        if failure and not is_confirmed:
            self.require_passing_reference(target, expected)
        return failure or values

    def _verdict(self, target: Target, expected: Expectation, execution: Execution) -> Failure | None:
        """Before other output is held against a candidate, the reference shows what varies in its own."""
        guard, program = expected.guard, self.reference.programs[expected.case.workload]
        if not (failure := guard.judge(execution)) or failure.status is not Status.WRONG_OUTPUT:
            return failure
        self.require_passing_reference(target, expected)
        if target.emulated and program.reads_clock and guard.judge(execution):
            job = replace(RunJob.of(program, expected.case.run, expected.timeout), slowed=True)
            guard.learn(execute(target, job)[0], "the program's output depends on the time")
        guard.allow_timings(execution)
        return guard.judge(execution)

    def _stuck_meter(self, target: Target, seconds: float) -> InputError:
        meter = f"the meter '{self.meter.command}'" if self.meter else f"the energy sensor of {target.name}"
        return InputError(
            f"{meter} counted no energy while the program ran for {format_quantity(seconds, 'seconds')}",
            "It must give the joules used so far, as a number that rises. If it updates slowly, make the run longer.",
        )

    def require_passing_reference(self, target: Target, expected: Expectation) -> None:
        """Called before a run is held against a candidate. What any build would have done stops the study."""
        run, reference, program = expected.case.run, expected.reference, self.reference.programs[expected.case.workload]
        job = RunJob.of(program, run, max(expected.timeout, 4 * reference.seconds + 5), 1, "energy" in reference.values)
        again = execute(target, job)[0]
        expected.guard.learn(again, "the reference build no longer prints what it did")
        if failure := expected.guard.judge(again) or self._lacking({*again.values, *(["energy"] * bool(self.meter))}):
            if again.timed_out or again.code in _FROM_OUTSIDE:
                raise TargetDown(f"{target.name} has stalled: the reference build was ended too")
            raise FlagoptError(
                f"the reference build passed on {target.name} before, and fails now: {failure.diagnostic}",
                "No candidate is blamed for that. See to the target, or look for a race in the program. "
                "Then run the command again: no finished trial is lost.",
            )

    def _lacking(self, reported: Collection[str]) -> Failure | None:
        lacking = [metric.name for metric in self.goal.metrics if metric.needs_run and metric.name not in reported]
        return Failure(Status.WRONG_OUTPUT, f"it did not report its {lacking[0]}") if lacking else None

    def drift(self, target: Target, log: list[Sample]) -> float:
        """How much longer `target` now takes than the study's first target did at the start."""
        if not self.calibration.pace:
            return 1.0
        timed = self._reference_times[target.name]
        if time.monotonic() - timed.taken_at > _STALE_DRIFT_SECONDS + 10 * sum(e.timeout for e in self.expectations):
            timed.recent.clear()
        due = _DRIFT_SAMPLES - len(timed.recent) or timed.samples_since >= _SAMPLES_BETWEEN_DRIFT_CHECKS
        for _ in range(due):
            values = self.take(
                target, self.timing_reference.programs, self.timing_reference.binary.hash, Phase.REFERENCE, log
            )
            if not isinstance(values, Failure):
                timed.recent.append(values["time"])
                timed.samples_since, timed.taken_at = 0, time.monotonic()
        timed.samples_since += 1
        return statistics.median(timed.recent) / self.calibration.pace if timed.recent else 1.0
