"""The tuning loop."""

from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, wait

from flagopt.evaluation.evaluator import Evaluator
from flagopt.evaluation.screening import is_audit
from flagopt.model.candidate import Candidate
from flagopt.model.events import Notice, Stage, Step
from flagopt.model.trial import Outcome
from flagopt.repair.repairer import Repairer
from flagopt.search.ask_tell import Asked, AskTell
from flagopt.search.exclusions import rules_any_out
from flagopt.search.reference_check import ReferenceCheck
from flagopt.space.space import Space
from flagopt.store.records import StudyRecords, TrialSummary


class Search:
    def __init__(self, records: StudyRecords, space: Space, evaluator: Evaluator, check: ReferenceCheck) -> None:
        self._records, self._check = records, check
        self._notify, self._screen = evaluator.notify, evaluator.screen
        self._study = AskTell(records, space, evaluator.builder.completed, on_told=self._teach_the_screen)
        self._evaluator = evaluator.within_study(self._study.front, records.measured)
        self._host_work = evaluator.harness.host_work
        self._most_running = evaluator.workers.slots + evaluator.workers.backlog
        self._running: dict[Future[tuple[Candidate, Outcome]], Asked] = {}
        self._exhausted = False

    def run(self, has_time: Callable[[], bool] = lambda: True) -> None:
        """No trial begins unless the command `has_time` for it."""
        if not (self._study.spending.allows_more(0) and has_time()):
            return
        self._notify(Stage("searching", Step.SEARCH))
        repairer = Repairer(self._evaluator, self._study.front, self._records.with_breakages(), has_time)
        try:
            while self._fill(repairer, has_time):
                self._record_finished(None)
        except KeyboardInterrupt:
            self._running = {f: asked for f, asked in self._running.items() if f.done() and not f.exception()}
            self._record_finished(0)
            raise

    def _fill(self, repairer: Repairer, has_time: Callable[[], bool]) -> bool:
        """Whether any trial is under way."""
        while self._has_room() and has_time():
            with self._host_work():
                asked = self._study.ask()
            if asked is None:
                self._exhausted = True
                but = ", but for those that fuzzing ruled out" * rules_any_out(self._records.study.notes)
                self._notify(Notice(f"Every flag set in the space has been tried{but}."))
                break
            insist = bool(self._screen) and is_audit(asked.position - self._study.baselines)
            self._running[self._evaluator.workers.threads.submit(repairer.evaluate, asked.candidate, insist)] = asked
        return bool(self._running)

    def _has_room(self) -> bool:
        running = len(self._running)
        return not self._exhausted and running < self._most_running and self._study.spending.allows_more(running)

    def _record_finished(self, timeout: float | None) -> None:
        done = wait(self._running, timeout, FIRST_COMPLETED).done
        for future in sorted(done, key=lambda each: (bool(each.exception()), self._running[each].number)):
            asked = self._running.pop(future)
            self._check.before_recording()
            candidate, outcome = future.result()
            self._notify(self._study.tell(asked._replace(candidate=candidate), outcome))

    def _teach_the_screen(self, index: int, trial: TrialSummary) -> None:
        if self._screen:
            self._screen.learn(index, trial.binary, trial.values)
