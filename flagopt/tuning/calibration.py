"""Learning a program's right output, how long a sample must be, and how noisy it is."""

import math
import shlex
import statistics
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from flagopt.compiler.builder import Built
from flagopt.measure.statistics import relative_noise
from flagopt.model.errors import InputError, unknown
from flagopt.model.goal import STANDARD_METRICS, Goal, Values
from flagopt.model.run import Execution, Run
from flagopt.model.study import Calibration
from flagopt.model.trial import Failure, Phase, Sample
from flagopt.targets.base import RunJob, Target
from flagopt.targets.meter import Meter
from flagopt.tuning.pool import Pool
from flagopt.tuning.sampler import Sampler, execute
from flagopt.workload.outputs import abnormal_end, judge, last_words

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
    run: Run
    reference: Built
    yardstick: Built
    meter: Meter | None = None
    samples: list[Sample] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def sampler(self, calibration: Calibration) -> Sampler:
        """A sampler that works as `calibration` says."""
        run = self._repeating(calibration.repeat)
        reference = self.pool.work(lambda target: self._sound_run(target, run))
        timeout = run.timeout or 4 * reference.seconds + 5
        return Sampler(run, self.goal, reference, timeout, calibration, self.yardstick, self.meter)

    def calibrate(self, target: Target) -> Sampler:
        """A sampler for a new study, whose targets are like `target`."""
        sampler = self.sampler(Calibration())
        first = sampler.reference
        again = self.pool.work(lambda each: self._sound_run(each, self.run))
        if failure := judge(again, first, self.run.tolerance):
            raise InputError(
                f"two runs of one build gave different output: {failure.diagnostic}",
                "Outputs are compared to catch wrong code, so they must repeat. Fix the program's seeds, and "
                "print timings to stderr or declare them as a [metric.NAME] in the manifest.",
            )
        if not self.goal.needs_run:
            return sampler
        self.notes += first.remarks
        if not target.exact:
            return self._with_noise(self._long_enough(sampler, again.seconds))
        if varying := [m for m in self.goal.metrics if m.needs_run and first.values[m.name] != again.values[m.name]]:
            self.notes.append(
                f"Two runs of one build gave different {varying[0].label}, as the program depends on the clock, "
                "random seeds or threads. Figures are therefore sampled, and come with intervals."
            )
            return self._with_noise(sampler)
        return sampler

    def _repeating(self, repeat: int | None) -> Run:
        return (
            replace(self.run, env={**self.run.env, self.run.repeat: str(repeat)})
            if self.run.repeat and repeat
            else self.run
        )

    def _sound_run(self, target: Target, run: Run) -> Execution:
        energy = not self.meter and any(metric.name == "energy" for metric in self.goal.metrics)
        execution = execute(target, RunJob(self.reference.image, run, run.timeout or FIRST_RUN_SECONDS, 1, energy))[0]
        what = f"the reference build, run on {target.name} as '{shlex.join(['program', *run.args])}',"
        if execution.code and (fix := target.cannot_load(execution)):
            raise InputError(f"{target.name} cannot load the program{last_words(execution)}", fix)
        if failure := abnormal_end(execution):
            longer = f"If it needs longer, set timeout under [run.{run.name}]."
            fix = longer if execution.timed_out else f"Check the program, and the args and inputs of [run.{run.name}]."
            raise InputError(f"{what} failed: {failure.diagnostic}", fix)
        complains = execution.stderr.strip() or not (execution.stdout or any(execution.files.values()))
        if execution.code != (run.exit_status or 0) and (complains or run.exit_status is not None):
            raise InputError(
                f"{what} ended with exit status {execution.code}{last_words(execution)}",
                f"Check the args and inputs of [run.{run.name}]. If that is right, add: exit-status = {execution.code}",
            )
        if missing := next((name for name, data in execution.files.items() if data is None), None):
            raise InputError(f"{what} did not write '{missing}'", f"Check the outputs of [run.{run.name}].")
        self._require_metrics(execution.values, what)
        self._remark_on(execution)
        return execution

    def _require_metrics(self, values: Values, what: str) -> None:
        patterns: Mapping[str, str] = {reading.metric: reading.pattern for reading in self.run.readings}
        for metric in self.goal.metrics:
            if metric.needs_run and metric.name not in values and not (self.meter and metric.name == "energy"):
                fix = f"It reported: {', '.join(values) or 'nothing'}. {unknown('metric', metric.name, values).fix}"
                if metric.name in patterns:
                    fix = f"No line has a number where the pattern '{patterns[metric.name]}' looks for one."
                raise InputError(f"{what} did not report '{metric.name}'", fix)

    def _remark_on(self, execution: Execution) -> None:
        if execution.code and self.run.exit_status is None:
            self.notes.append(f"The program ends with exit status {execution.code}, which is taken to be right.")
        if not (execution.stdout or execution.files):
            self.notes.append("The program prints nothing and has no outputs, so only its exit status is checked.")

    def _long_enough(self, sampler: Sampler, reference_seconds: float) -> Sampler:
        energy = any(metric.name == "energy" for metric in self.goal.metrics)
        wanted = ENERGY_SAMPLE_SECONDS if energy else SAMPLE_SECONDS

        def seconds(repeat: int | None) -> float:
            job = RunJob(self.yardstick.image, self._repeating(repeat), sampler.timeout + 100 * wanted, 2)
            return min(each.seconds for each in self.pool.work(lambda target: target.execute(job)))

        once = took = seconds(None) if reference_seconds < 20 * _WARM_UP_BELOW_SECONDS else reference_seconds
        repeat = None
        if self.run.repeat:
            given = self.run.env.get(self.run.repeat, "")
            repeat = first = max(1, int(given)) if given.isdecimal() else 1
            while took < wanted and repeat < _MAX_REPEAT:
                repeat = min(_MAX_REPEAT, math.ceil(repeat * min(30, 1.3 * wanted / took)))
                took = seconds(repeat)
            if took < wanted and took < 3 * once:
                self.notes.append(
                    f"Raising {self.run.repeat} does not make the program run longer, so it is left alone."
                )
                repeat, took = None, once
            elif repeat > first or repeat > 1:
                self.notes.append(f"Figures are for one of {repeat:,} repeats, set by {self.run.repeat}.")
        runs = min(_MAX_RUNS, math.ceil(wanted / took))
        calibration = Calibration(runs=runs, repeat=repeat, warm_up=took < _WARM_UP_BELOW_SECONDS)
        return self.sampler(calibration) if repeat else replace(sampler, calibration=calibration)

    def _with_noise(self, sampler: Sampler) -> Sampler:
        def series(target: Target) -> list[Values]:
            image, binary = self.yardstick.image, self.yardstick.binary.hash
            count = 10 if sampler.reference.seconds < 2 else 3
            taken = [sampler.take(target, image, binary, Phase.REFERENCE, self.samples) for _ in range(count)]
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
            return replace(sampler, calibration=Calibration(repeat=sampler.calibration.repeat))
        return replace(sampler, calibration=replace(sampler.calibration, noisy=True, noise=noise, pace=pace))
