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
from flagopt.search.ending import by_itself, by_the_budget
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
        self._is_idle = False
        """Whether nothing is to be asked for until a trial ends."""

    def run(self, has_time: Callable[[], bool] = lambda: True) -> str:
        """No trial begins unless the command `has_time` for it. Says why it ended."""
        repairer = Repairer(self._evaluator, self._study.front, self._records.with_breakages(), has_time)
        if self._study.spending.allows_more(0) and has_time():
            self._run(repairer, has_time)
        ending = self._ending() + f" Repairs took {repairer.builds} further builds." * (repairer.builds > 1)
        if self._study.spending.allows_more(0) and not self._study.course:  # It is not what the user asked for.
            self._notify(Notice(ending))
        return ending

    def _ending(self) -> str:
        study, spending = self._study, self._study.spending
        if not spending.allows_more(0):
            return by_the_budget(spending)
        if not self._is_idle:
            return f"The search stopped after {spending.done} trials, to leave a checked result by the deadline."
        if study.course and study.course.outlook.is_settled():
            return by_itself(study.course.outlook, self._evaluator.goal, spending.done)
        but = ", but for those that fuzzing ruled out" * rules_any_out(self._records.study.notes)
        return f"Every flag set in the space has been tried{but}."

    def _run(self, repairer: Repairer, has_time: Callable[[], bool]) -> None:
        self._notify(Stage("searching", Step.SEARCH))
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
                self._is_idle = True
                break
            insist = bool(self._screen) and is_audit(asked.position - self._study.baselines)
            self._running[self._evaluator.workers.threads.submit(repairer.evaluate, asked.candidate, insist)] = asked
        return bool(self._running)

    def _has_room(self) -> bool:
        running = len(self._running)
        return not self._is_idle and running < self._most_running and self._study.spending.allows_more(running)

    def _record_finished(self, timeout: float | None) -> None:
        done = wait(self._running, timeout, FIRST_COMPLETED).done
        for future in sorted(done, key=lambda each: (bool(each.exception()), self._running[each].number)):
            asked, self._is_idle = self._running.pop(future), False
            self._check.before_recording()
            candidate, outcome = future.result()
            self._notify(self._study.tell(asked._replace(candidate=candidate), outcome))

    def _teach_the_screen(self, index: int, trial: TrialSummary) -> None:
        if self._screen:
            self._screen.learn(index, trial.binary, trial.values)
