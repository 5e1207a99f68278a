"""A study's candidates, from asking to telling. It takes the study up wherever its records leave off."""

import time
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

from flagopt.analysis.front import Front
from flagopt.model.candidate import Candidate, Flags
from flagopt.model.events import TrialFinished
from flagopt.model.goal import Goal
from flagopt.model.trial import Origin, Outcome, Status, Trial, trial_uid
from flagopt.repair.diagnosis import known_breakages, without_repairs
from flagopt.search.budget import Spending
from flagopt.search.course import Course
from flagopt.search.observing import Observer
from flagopt.search.outlook import effort_for
from flagopt.space.space import Genome, Space
from flagopt.store.records import FinishedTrial, StudyRecords, TrialSummary
from flagopt.strategies.registry import strategy_class


class Asked(NamedTuple):
    number: int
    position: int
    """Among the baselines and candidates. It seeds the proposal, so derived trials do not change a search's course."""
    genome: Genome
    candidate: Candidate

    @property
    def uid(self) -> str:
        return trial_uid(self.position, self.candidate.flags)


class AskTell:
    def __init__(
        self,
        records: StudyRecords,
        space: Space,
        complete: Callable[[Candidate], Candidate] = lambda candidate: candidate,
        origin: Origin = Origin.SEARCH,
        on_told: Callable[[int, TrialSummary], None] = lambda index, trial: None,
    ) -> None:
        """`on_told` gets each finished candidate, stored ones too, with its index among the candidates."""
        study = records.study
        self._records, self._complete, self._origin, self._on_told = records, complete, origin, on_told
        baselines = records.baselines()
        self._goal, self._observer = study.goal, Observer(study.goal, baselines)
        starts = (*space.starts, *_promising_broken_baselines(baselines, study.goal))
        noise = {study.goal.standard_name(name): each for name, each in study.calibration.noise.items()}
        self._space = replace(space, metrics=self._observer.metric_names, noise=noise, starts=starts)
        self._strategy = strategy_class(study.settings.strategy)(self._space, study.settings.seed)
        for trial in records.with_breakages():
            self._avoid(trial)
        self.baselines = self._next_position = len(baselines)
        # With pins, a baseline's nearest point of the space is another flag set, which is still worth a trial.
        nearest = {trial.number: self._candidate(space.genome(trial.flags)).flags for trial in baselines}
        self._outside_space = {
            trial.number
            for trial in baselines
            if set(nearest[trial.number]) != set(without_repairs(trial.candidate, trial.breakages).flags)
        }
        # The strategy would learn to shun the flags of a broken baseline, though they pass with their repair.
        repairable = [each for each in known_breakages(baselines) if each.repair]
        failed = (trial for trial in baselines if trial.status not in (Status.OK, Status.OVERFLOW))
        self._repaired = {t.number for t in failed if any(each.applies_to(t.candidate) for each in repairable)}
        self._unfinished: deque[Asked] = deque()
        self.spending = Spending(study.budget, study.seconds, time.monotonic)
        noisy = bool(study.noisy_metrics)
        effort, exact = effort_for(baselines, noisy), [not m.modelled for m in study.goal.objectives if not noisy]
        self.course = None if study.budget else Course(self._strategy, effort, exact)
        """With no budget, it decides when the search ends."""
        self.front = Front(self._goal, records.front())
        for position, summary in enumerate(records.summaries()):
            self._learn(position, summary)

    def take_unfinished(self) -> list[Asked]:
        """Those that were asked for before an interruption, which `ask` would otherwise give out first."""
        taken, self._unfinished = list(self._unfinished), deque()
        return taken

    def ask(self) -> Asked | None:
        """`None` if every flag set in the space has been tried, or the course has none that is worth a trial."""
        if self._unfinished:
            return self._unfinished.popleft()
        position = self._next_position
        if (genome := (self.course or self._strategy).ask(position)) is None:
            return None
        candidate = self._candidate(genome)
        number = self._records.begin(position, candidate.flags, genome, self._origin)
        self._next_position += 1
        return Asked(number, position, genome, candidate)

    def tell(self, asked: Asked, outcome: Outcome) -> TrialFinished:
        trial = replace(Trial.of(asked.number, self._origin, asked.candidate, outcome), uid=asked.uid)
        spending = self.spending
        order = self.baselines + spending.done
        displaced = self.front.displaced_by(trial)
        self._records.finish(FinishedTrial(trial, outcome, asked.genome, order, displaced), spending.seconds)
        self._avoid(trial)
        improved = self.front.add(trial) is not None
        found = trial.status, trial.binary, trial.values, trial.guesses
        self._learn(asked.position, TrialSummary(trial.number, asked.genome, *found, order, improved))
        counts = spending.done, spending.budget.trials, spending.failures
        left = spending.seconds_left(self.course.expected_trials if self.course else 0)
        return TrialFinished(trial, improved, *counts, left, self.front.best)

    def _candidate(self, genome: Genome) -> Candidate:
        return self._complete(self._space.candidate(genome))

    def _avoid(self, trial: Trial) -> None:
        for breakage in (each for each in trial.breakages if not each.repair):
            self._strategy.avoidance.forbid(breakage.flags)

    def _learn(self, position: int, trial: TrialSummary) -> None:
        number, genome, status = trial.number, trial.genome, trial.status
        self._next_position = max(self._next_position, position + 1)
        if genome is None or number in self._repaired:
            return
        if number not in self._outside_space:
            self._strategy.take(genome)
        if status is None:
            self._unfinished.append(Asked(number, position, genome, self._candidate(genome)))
            return
        self._strategy.tell(self._observer.observation(trial._replace(number=position), genome))
        if position >= self.baselines:
            self.spending.count(status == Status.OK, (trial.order or 0) - self.baselines if trial.improved else None)
            self._on_told(position - self.baselines, trial)


def _promising_broken_baselines(baselines: Sequence[Trial], goal: Goal) -> list[Flags]:
    """The broken baselines that might have led. The search starts there, and they are repaired or steered clear."""
    least = min((each.values["size"] for each in baselines if each.ok and "size" in each.values), default=0)
    known = known_breakages(baselines)
    broken = [trial for trial in baselines if not trial.ok and any(each.applies_to(trial.candidate) for each in known)]
    repaired = {without_repairs(each.candidate, each.breakages).flags for each in baselines if each.ok}
    broken = [each for each in broken if each.flags not in repaired]
    broken.sort(key=lambda each: each.values.get("size", 0))
    return [each.flags for each in broken if goal.needs_run or 0 < each.values.get("size", 0) < least]
