"""From a candidate to its outcome, paying for nothing twice: seen this binary? worth a run? enough samples?"""

import math
import statistics
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import replace

from flagopt.analysis.front import Front
from flagopt.compiler.built import Built
from flagopt.evaluation.sampling import Measurer
from flagopt.evaluation.screening import Screen
from flagopt.evaluation.training import train
from flagopt.guards.base import Occasion
from flagopt.guards.output.guard import output_record
from flagopt.guards.rejected import Rejected, breaches_in
from flagopt.harness.harness import Harness
from flagopt.model.candidate import Candidate
from flagopt.model.goal import Values
from flagopt.model.guards import GuardRecord
from flagopt.model.trial import Failure, Outcome, Phase, Sample, Status, Trial
from flagopt.targets.base import Target

MOST_SAMPLES = 4
"""For one candidate during the search. The front gets many more when it is confirmed."""
_LEAST_NOISE = 0.003
_COLD_START = 0.03
_FAR_BEHIND, _GRACE_SECONDS = 3, 5

Recall = Callable[[str], Trial | None]
"""Finds a stored trial that ran a given binary."""


class Evaluator:
    def __init__(
        self,
        harness: Harness,
        measurer: Measurer,
        screen: Screen | None = None,
        front: Front | None = None,
        recall: Recall = lambda binary: None,
    ) -> None:
        """`front` is only read: whoever records the trials keeps it up to date."""
        self.harness, self.measurer, self.screen = harness, measurer, screen
        self.builder, self.workers, self.target = harness.builder, harness.workers, harness.target
        self.goal, self.calibration, self.notify = measurer.goal, measurer.calibration, harness.notify
        self._front, self._recall = front or Front(self.goal), recall
        self._measurements: dict[str, Future[Outcome]] = {}
        self._lock = threading.Lock()

    def within_study(self, front: Front, recall: Recall) -> "Evaluator":
        return Evaluator(self.harness, self.measurer, self.screen, front, recall)

    def guard_records(self) -> dict[str, dict[str, GuardRecord]]:
        records = {workload: guards.records() for workload, guards in self.builder.guards.items()}
        outputs = [expected.guard for expected in self.measurer.expectations]
        return records | {"": {"output": output_record(outputs)}} if outputs else records

    def submit(self, candidate: Candidate, insist: bool = False) -> Future[Outcome]:
        return self.workers.threads.submit(self.evaluate, candidate, insist)

    def evaluate(self, candidate: Candidate, insist: bool = False) -> Outcome:
        """With `insist`, it is run and held to every guard, whether or not it could reach the front."""
        began = time.time()
        outcome = self.run(self.build(candidate), insist, Occasion.RESULT if insist else Occasion.CONTENDER)
        return replace(outcome, span=(began, time.time()))

    def build(
        self, candidate: Candidate, paddings: tuple[int, ...] = (), inspect: bool = False, sampled: bool = False
    ) -> Built | Failure:
        """A candidate that uses a profile, and has none yet, is trained first."""
        if candidate.trains and not candidate.profile and "--pgo" not in self.builder.refusals:
            if isinstance(trained := train(self.builder, self.measurer, candidate), Failure):
                return trained
            candidate = trained
        return self.builder.build(candidate, paddings, inspect, sampled)

    def run(self, built: Built | Failure, insist: bool = False, up_to: Occasion = Occasion.CONTENDER) -> Outcome:
        """Unless told to `insist`, a binary that cannot reach the front is neither run nor held to the dear guards."""
        began = time.time() - (built.seconds if isinstance(built, Built) else 0)
        return replace(self._run(built, insist, up_to), span=(began, time.time()))

    def _run(self, built: Built | Failure, insist: bool, up_to: Occasion) -> Outcome:
        if isinstance(built, Rejected):
            return Outcome(
                built.status, built.diagnostic, built.built.binary, built.built.values, breaches=built.breaches
            )
        if isinstance(built, Failure):
            return Outcome(built.status, built.diagnostic, breaches=breaches_in(built))
        outcome = self._on_the_target(built, insist)
        if outcome.status is not Status.OK:
            return outcome
        return self.judged(
            built, outcome, up_to if insist or self._front.admits(outcome.values) else Occasion.EVERY_BUILD
        )

    def judged(self, built: Built, outcome: Outcome, up_to: Occasion) -> Outcome:
        """An outcome that has passed so far, once the guards that its build did not ask have been."""
        if refused := self.builder.judged(built, up_to):
            return replace(outcome, status=refused.status, diagnostic=refused.diagnostic, breaches=refused.breaches)
        return replace(outcome, guarded=up_to >= self.builder.last_occasion)

    def _on_the_target(self, built: Built, insist: bool) -> Outcome:
        unrun = Outcome(Status.OK, binary=built.binary, values=built.values, profile=built.profile)
        if not (self.goal.checks and (insist or self.goal.needs_run or self._front.admits(built.values))):
            return unrun
        binary = built.binary.hash
        if self.screen and binary not in self._measurements and not self._recall(binary):
            unrun = self.screen.look_at(built, unrun)
            if not insist and self.screen.rules_out(unrun, self._front):
                return unrun
        measured = self._measured(built, insist)
        values = {**measured.values, **unrun.values}
        samples = unrun.samples + measured.samples
        return replace(measured, binary=built.binary, values=values, samples=samples, profile=built.profile)

    def _measured(self, built: Built, insist: bool) -> Outcome:
        """Equal binaries share one measurement, even while it is still being taken."""
        binary, ours = built.binary.hash, Future[Outcome]()
        with self._lock:
            shared = self._measurements.setdefault(binary, ours)
        if shared is not ours:
            return shared.result()
        try:
            if known := self._recall(binary):
                outcome = Outcome(known.status, known.diagnostic, None, known.values, True, seconds=known.seconds)
            else:
                outcome = self._measure(built, insist)
        except BaseException as error:
            ours.set_exception(error)
            raise
        ours.set_result(replace(outcome, samples=()))
        return outcome

    def _measure(self, built: Built, insist: bool) -> Outcome:
        measurer, cutoff = self.measurer, math.inf if insist else self._cutoff(built)
        # These outlive a dropped link, so that the next attempt goes on from where this one stopped.
        log: list[Sample] = []
        taken: list[Values] = []
        seconds = 0.0

        def sample(target: Target) -> Failure | None:
            nonlocal seconds
            # The median of several runs is not moved by a cold first one.
            warm = not measurer.calibration.warm_up or all(each.runs >= 3 for each in measurer.expectations)
            while not taken or self._deserves_more(built, taken):
                drift, phase = measurer.drift(target, log), Phase.SEARCH if warm else Phase.WARM_UP
                began = time.monotonic()
                values = measurer.take(target, built.programs, built.binary.hash, phase, log, cutoff)
                if isinstance(values, Failure):
                    return values
                seconds = round(time.monotonic() - began, 3)
                times = [name for name in values if name.partition("@")[0] == "time" and drift != 1]
                values = {**values, **{name: values[name] / drift for name in times}}
                if warm or not (insist or self._could_join(built, values, _COLD_START)):
                    taken.append(values)  # A clear loser needs no more than its warm-up.
                warm = True
            return None

        if failure := measurer.pool.work(sample):
            return Outcome(failure.status, failure.diagnostic, checked=True, samples=tuple(log))
        return Outcome(Status.OK, values=_typical(taken), checked=True, samples=tuple(log), seconds=seconds or None)

    def _deserves_more(self, built: Built, taken: list[Values]) -> bool:
        """Whether, with the luck that its noise allows, the binary could be on the front."""
        if not self.calibration.noisy or len(taken) >= MOST_SAMPLES:
            return False
        return self._could_join(built, _typical(taken), 0, len(taken))

    def _cutoff(self, built: Built) -> float:
        """How long a run may take before it is sure to lose to a point that is no worse in anything else."""
        runs = [each.case.run for each in self.measurer.expectations]
        only_time = [metric.name for metric in self.goal.metrics if metric.needs_run] == ["time"]
        if not only_time or any(run.timeout or run.readings for run in runs):
            return math.inf
        fixed = [metric.name for metric in self.goal.metrics if not metric.needs_run]
        rivals = (each for each in self._front.trials if all(each.values[n] <= built.values[n] for n in fixed))
        return min((_FAR_BEHIND * each.seconds + _GRACE_SECONDS for each in rivals if each.seconds), default=math.inf)

    def _could_join(self, built: Built, values: Values, allowance: float, samples: int = 1) -> bool:
        hopeful = {**values, **built.values}
        for metric in self.goal.metrics:
            if metric.needs_run:
                doubt = max(self.calibration.noise.get(metric.name, 0), _LEAST_NOISE) / math.sqrt(samples)
                hopeful[metric.name] -= metric.loss(min(0.5, 1.5 * doubt + allowance) * abs(hopeful[metric.name]))
        return self._front.admits(hopeful)


def _typical(taken: list[Values]) -> Values:
    if len(taken) == 1:
        return taken[0]
    return {name: statistics.median(each[name] for each in taken) for name in taken[0] if all(name in t for t in taken)}
