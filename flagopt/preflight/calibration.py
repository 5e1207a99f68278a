"""Learning a program's right output, how long a sample must be, and how noisy it is."""

import math
import shlex
import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from flagopt.compiler.built import Built
from flagopt.evaluation.sampling import Expectation, Measurer, execute
from flagopt.guards.output.comparison import abnormal_end, by_command, stderr_tail
from flagopt.guards.output.guard import OutputGuard
from flagopt.host import confinement
from flagopt.measure.statistics import relative_noise
from flagopt.model.errors import InputError, unknown
from flagopt.model.goal import STANDARD_METRICS, TIMED, Goal, Metric, Values
from flagopt.model.run import Case, Execution, Run
from flagopt.model.study import Calibration
from flagopt.model.trial import Failure, Phase, Sample
from flagopt.preflight import clocks
from flagopt.targets.base import RunJob, Target
from flagopt.targets.meter import Meter
from flagopt.targets.pool import Pool

SAMPLE_SECONDS = 0.05
ENERGY_SAMPLE_SECONDS = 0.5
"""Sensors and meters update slowly."""
FIRST_RUN_SECONDS = 120.0
_WARM_UP_BELOW_SECONDS = 0.5
_MAX_RUNS = 200
_MAX_REPEAT = 1_000_000


@dataclass
class Calibrator:
    pool: Pool
    goal: Goal
    cases: Sequence[Case]
    reference: Built
    timing_reference: Built
    meter: Meter | None = None
    samples: list[Sample] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def measurer(self, calibration: Calibration) -> Measurer:
        """A measurer that works as `calibration` says."""
        cases = self.cases if self.goal.checks else ()
        expectations = [
            self._expectation(case, calibration.runs.get(case.name, 1), calibration.repeat.get(case.name))
            for case in cases
        ]
        expectations = [_limited(each, calibration.run_timeouts.get(each.case.name)) for each in expectations]
        return Measurer(
            self.pool, expectations, self.goal, calibration, self.reference, self.timing_reference, self.meter
        )

    def calibrate(self, unoptimised: Built | None = None) -> Measurer:
        """A measurer for a new study."""
        measurer, varying = self.measurer(Calibration()), list[Metric]()
        for first in measurer.expectations:
            again = self._expectation(first.case).reference
            self._require_no_clock_watching(first, again, unoptimised)
            first.guard.learn(again, seen := "two runs of one build gave different output")
            if first.guard.judge(again):
                raise first.guard.varying(seen, again)
            if not self.goal.needs_run:
                continue
            self.notes += first.reference.remarks
            varying += self._varying(first.reference.values, again.values) if self.pool.target.exact else []
        if self.goal.needs_run and not self.pool.target.exact:
            sampled = [self._long_enough(each) for each in measurer.expectations]
            calibration = Calibration(
                runs={each.case.name: each.runs for each, _ in sampled},
                repeat={each.case.name: each.repeat for each, _ in sampled if each.repeat},
                warm_up=any(seconds < _WARM_UP_BELOW_SECONDS for _, seconds in sampled),
            )
            return self._with_noise(replace(measurer, expectations=[e for e, _ in sampled], calibration=calibration))
        if varying:
            self.notes.append(
                f"Two runs of one build gave different {varying[0].label}, as the program depends on the clock, "
                "random seeds or threads. Figures are therefore sampled, and come with intervals."
            )
            return self._with_noise(measurer)
        return measurer

    def _expectation(self, case: Case, runs: int = 1, repeat: int | None = None) -> Expectation:
        case = _repeating(case, repeat)
        reference = self.pool.work(lambda target: self._sound_run(target, case))
        guard = OutputGuard(case.run, reference, self.reference.programs[case.workload].reads_clock)
        return Expectation(case, reference, guard, case.run.timeout or 4 * reference.seconds + 5, runs, repeat)

    def _require_no_clock_watching(self, first: Expectation, again: Execution, unoptimised: Built | None) -> None:
        case, target, program = first.case, self.pool.target, self.reference.programs[first.case.workload]
        if target.emulated:
            clocks.require_clockless_scores(self._execute, self.goal, case, program, first.reference, again)
        if case.run.fixed_work or not any(metric.name in TIMED for metric in self.goal.objectives):
            return
        if target.emulated and again.values != first.reference.values:
            clocks.require_fixed_emulated_work(self._execute, case, program, again)
        elif unoptimised and not target.exact and not any(each.metric == "time" for each in case.run.readings):
            builds = (each.programs[case.workload] for each in (self.timing_reference, unoptimised))
            clocks.require_fixed_work(self._execute, case, again.seconds, *builds)

    def _execute(self, job: RunJob) -> Execution:
        return self.pool.work(lambda target: execute(target, job))[0]

    def _varying(self, first: Values, again: Values) -> list[Metric]:
        """The metrics that must be sampled. Printing the elapsed time moves a count too little for that."""
        varying = []
        for metric in (each for each in self.goal.metrics if first.get(each.name) != again.get(each.name)):
            change = abs(first[metric.name] - again[metric.name]) / (abs(first[metric.name]) or 1)
            if metric.name in TIMED and change < metric.least_gain:
                self.notes.append(
                    f"Two runs of one build differ by {change:.4%} in {metric.label}, as they do when a program "
                    "prints the time. That is too little to matter, so each binary is run once."
                )
            else:
                varying.append(metric)
        return varying

    def _sound_run(self, target: Target, case: Case) -> Execution:
        run, program = case.run, self.reference.programs[case.workload]
        energy = not self.meter and any(metric.name == "energy" for metric in self.goal.metrics)
        execution = execute(target, RunJob.of(program, run, run.timeout or FIRST_RUN_SECONDS, 1, energy))[0]
        what = f"the reference build, run on {target.name} as '{shlex.join(['program', *run.args])}',"
        if execution.code and (fix := target.cannot_load(execution)):
            raise InputError(f"{target.name} cannot load the program{stderr_tail(execution)}", fix)
        is_confined = target.is_host or target.emulated
        if is_confined and (fix := confinement.advice(execution.error_text)):
            if execution.code not in (0, run.exit_status):
                raise InputError(f"{what} failed{stderr_tail(execution)}", fix)
            self.notes.append(f"The program reports that it was denied something, and goes on. {fix}")
        hint = " If it writes outside its own folder, as tmpfile() does, list that under writable." * is_confined
        if failure := abnormal_end(execution):
            longer = f"If it needs longer, set timeout under [run.{run.name}]."
            other = f"Check the program, and the args and inputs of [run.{run.name}].{hint}"
            fix = longer if execution.timed_out else other
            raise InputError(f"{what} failed: {failure.diagnostic}", execution.fault.fix if execution.fault else fix)
        complains = execution.stderr.strip() or not (execution.stdout or any(execution.files.values()))
        if execution.code != (run.exit_status or 0) and (complains or run.exit_status is not None):
            raise InputError(
                f"{what} ended with exit status {execution.code}{stderr_tail(execution)}",
                f"Check the args and inputs of [run.{run.name}].{hint} "
                f"If that status is right, add: exit-status = {execution.code}",
            )
        if missing := next((name for name, data in execution.files.items() if data is None), None):
            raise InputError(f"{what} did not write '{missing}'", f"Check the outputs of [run.{run.name}].")
        if run.check and (failure := by_command(execution, execution, run)):
            raise InputError(f"{what} is refused: {failure.diagnostic}", f"Look at the check of [run.{run.name}].")
        self._require_metrics(execution.values, run, what)
        self._remark_on(execution, run)
        return execution

    def _require_metrics(self, values: Values, run: Run, what: str) -> None:
        patterns: Mapping[str, str] = {reading.metric: reading.pattern for reading in run.readings}
        for metric in self.goal.metrics:
            if metric.needs_run and metric.name not in values and not (self.meter and metric.name == "energy"):
                fix = f"It reported: {', '.join(values) or 'nothing'}. {unknown('metric', metric.name, values).fix}"
                if metric.name in patterns:
                    fix = f"No line has a number where the pattern '{patterns[metric.name]}' looks for one."
                raise InputError(f"{what} did not report '{metric.name}'", fix)

    def _remark_on(self, execution: Execution, run: Run) -> None:
        if execution.code and run.exit_status is None:
            self.notes.append(f"The program ends with exit status {execution.code}, which is taken to be right.")

    def _long_enough(self, expected: Expectation) -> tuple[Expectation, float]:
        """How to sample a case, and how long one run of it then takes."""
        case, run, reference_seconds = expected.case, expected.case.run, expected.reference.seconds
        energy = any(metric.name == "energy" for metric in self.goal.metrics)
        wanted = ENERGY_SAMPLE_SECONDS if energy else SAMPLE_SECONDS

        def seconds(repeat: int | None) -> float:
            job = RunJob.of(
                self.timing_reference.programs[case.workload],
                _repeating(case, repeat).run,
                expected.timeout + 100 * wanted,
                2,
            )
            return min(each.seconds for each in self.pool.work(lambda target: execute(target, job)))

        once = took = seconds(None) if reference_seconds < 20 * _WARM_UP_BELOW_SECONDS else reference_seconds
        repeat = None
        if run.repeat:
            given = run.env.get(run.repeat, "")
            repeat = first = max(1, int(given)) if given.isdecimal() else 1
            while took < wanted and repeat < _MAX_REPEAT:
                repeat = min(_MAX_REPEAT, math.ceil(repeat * min(30, 1.3 * wanted / took)))
                took = seconds(repeat)
            if took < wanted and took < 3 * once:
                self.notes.append(f"Raising {run.repeat} does not make the program run longer, so it is left alone.")
                repeat, took = None, once
            elif repeat > first or repeat > 1:
                self.notes.append(f"Figures are for one of {repeat:,} repeats, set by {run.repeat}.")
        runs = min(_MAX_RUNS, math.ceil(wanted / took))
        return self._expectation(case, runs, repeat) if repeat else replace(expected, runs=runs), took

    def _with_noise(self, measurer: Measurer) -> Measurer:
        def series(target: Target) -> list[Values]:
            programs, binary = self.timing_reference.programs, self.timing_reference.binary.hash
            count = 10 if sum(each.reference.seconds for each in measurer.expectations) < 2 else 3
            taken = [measurer.take(target, programs, binary, Phase.REFERENCE, self.samples) for _ in range(count)]
            return [values for values in taken if not isinstance(values, Failure)]

        taken = self.pool.work(series)
        names = [metric.name for metric in self.goal.metrics if metric.needs_run]
        times = [values["time"] for values in taken if values.get("time", 0) > 0]
        # A simulator behind a command, or a program's own score, may well give the same figures every time.
        physical = len(set(times)) > 1 and any(name in STANDARD_METRICS for name in names)
        varies = not taken or physical or any(len({each[name] for each in taken}) > 1 for name in names)
        drifts = len(set(times)) > 1 and any(m.name == "time" and not m.modelled for m in self.goal.metrics)
        noise = {name: relative_noise([each[name] for each in taken]) for name in names}
        pace = statistics.median(times) if drifts else None
        if not varies:
            once = [replace(each, runs=1) for each in measurer.expectations]
            return replace(measurer, expectations=once, calibration=Calibration(repeat=measurer.calibration.repeat))
        return replace(measurer, calibration=replace(measurer.calibration, noisy=True, noise=noise, pace=pace))


def _limited(expected: Expectation, stored: float | None) -> Expectation:
    """A study keeps its time limit, unless the manifest now sets one, or the machine has become too slow for it."""
    usable = stored and not expected.case.run.timeout and expected.reference.seconds < stored / 2
    return replace(expected, timeout=stored) if stored and usable else expected


def _repeating(case: Case, repeat: int | None) -> Case:
    run = case.run
    return replace(case, run=replace(run, env={**run.env, run.repeat: str(repeat)})) if run.repeat and repeat else case
