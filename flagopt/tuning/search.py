"""The tuning loop."""

import time
from collections import deque
from collections.abc import Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait

from flagopt.analysis.front import Front
from flagopt.model.events import Notice, TrialFinished
from flagopt.model.trial import Origin, Outcome, Status, Trial
from flagopt.space.space import Genome
from flagopt.store.records import Finished, Lesson, StudyRecords
from flagopt.strategies.base import Strategy
from flagopt.strategies.history import Observation
from flagopt.tuning.evaluator import Evaluator
from flagopt.tuning.fingerprint import Fingerprint
from flagopt.tuning.progress import Progress
from flagopt.tuning.screening import is_audit


class Search:
    """Takes a study up wherever its records leave off."""

    def __init__(
        self, records: StudyRecords, evaluator: Evaluator, strategy: Strategy, fingerprint: Fingerprint
    ) -> None:
        self._records, self._evaluator, self._strategy, self._fingerprint = (
            records,
            evaluator,
            strategy,
            fingerprint,
        )
        self._rig, self._goal = evaluator.rig, evaluator.rig.goal
        limited = [limit.metric.name if "<" in limit.operator else "" for limit in self._goal.limits]
        strategy.metrics = (*(metric.name for metric in self._goal.objectives), *limited)
        baselines = records.baselines()
        self._baselines = len(baselines)
        # With pins, a baseline's nearest point of the space is another flag set, which is still worth a trial.
        nearest = {
            t: self._rig.plan(strategy.space.flags(strategy.space.genome(t))) for t in (b.flags for b in baselines)
        }
        self._near_misses = {t.number for t in baselines if set(nearest[t.flags].flags) != set(t.flags)}
        self._next_number = self._baselines
        self._pending: deque[tuple[int, Genome]] = deque()
        self._running: dict[Future[Outcome], tuple[int, Genome]] = {}
        self._exhausted = False
        # One more waits its turn, so that no core idles during a proposal. With one job, order matters more.
        self._in_hand = self._rig.slots + (self._rig.jobs > 1 and not self._rig.target.is_host)
        self.progress = Progress(records.study.budget, records.study.seconds, time.monotonic)
        evaluator.front = Front(self._goal, records.front())
        evaluator.recall = records.measured
        for lesson in records.lessons():
            self._learn(lesson)

    def run(self) -> None:
        try:
            while True:
                while len(self._running) < self._in_hand and self.progress.allows_more(len(self._running)):
                    if not self._submit_next():
                        break
                if not self._running:
                    return
                for future in self._finished(None):
                    self._record(future)
        except KeyboardInterrupt:
            for future in self._finished(0):
                if not future.exception():
                    self._record(future)
            raise

    def _finished(self, timeout: float | None) -> Iterator[Future[Outcome]]:
        done = wait(self._running, timeout, FIRST_COMPLETED).done
        return iter(sorted(done, key=lambda future: (bool(future.exception()), self._running[future])))

    def _submit_next(self) -> bool:
        space = self._strategy.space
        if self._pending:
            number, genome = self._pending.popleft()
        else:
            with self._rig.host_work():
                asked = None if self._exhausted else self._strategy.ask(self._next_number)
            if asked is None:
                if not self._exhausted:
                    self._rig.notify(Notice("Every flag set in the space has been tried."))
                self._exhausted = True
                return False
            number, genome = self._next_number, asked
            self._records.begin(number, self._rig.plan(space.flags(genome)).flags, genome)
            self._next_number += 1
        insist = bool(self._evaluator.screen) and is_audit(number - self._baselines)
        self._running[self._evaluator.submit(self._rig.plan(space.flags(genome)), insist)] = number, genome
        return True

    def _record(self, future: Future[Outcome]) -> None:
        number, genome = self._running.pop(future)
        self._fingerprint.require_untouched()
        outcome, progress, front = future.result(), self.progress, self._evaluator.front
        trial = Trial.of(number, Origin.SEARCH, self._rig.plan(self._strategy.space.flags(genome)), outcome)
        finished = Finished(trial, outcome, genome, self._baselines + progress.done, front.displaced_by(trial))
        self._records.finish(finished, progress.seconds)
        improved = front.add(trial) is not None
        self._learn(
            Lesson(
                number,
                genome,
                trial.status,
                trial.binary,
                trial.values,
                trial.guesses,
                finished.order,
                improved,
            )
        )
        self._rig.notify(
            TrialFinished(
                trial,
                improved,
                progress.done,
                progress.budget.trials,
                progress.failures,
                progress.seconds_left(),
                front.best,
            )
        )

    def _learn(self, lesson: Lesson) -> None:
        number, genome, status, binary, values, guesses, order, improved = lesson
        self._next_number = max(self._next_number, number + 1)
        if genome is None:
            return
        if number not in self._near_misses:
            self._strategy.take(genome)
        if status is None:
            self._pending.append((number, genome))
            return
        baseline = number < self._baselines
        known = {**guesses, **values} if guesses else values
        if status == Status.OK:
            limits = self._goal.excesses(known)
            excess = sum(max(0.0, each) for each in limits)
            self._strategy.tell(Observation(number, genome, self._goal.losses(known), excess, binary, baseline, limits))
        else:
            self._strategy.tell(Observation(number, genome, None, 0.0, binary, baseline))
        if not baseline:
            self.progress.count(status == Status.OK, (order or 0) - self._baselines if improved else None)
            if self._evaluator.screen:
                self._evaluator.screen.learn(number - self._baselines, binary, values)
