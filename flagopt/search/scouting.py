"""Scouting: a search on a part of the project, whose findings become the prior and the first trials of the real one."""

import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from flagopt.evaluation.evaluator import Evaluator
from flagopt.evaluation.parts import Part, hot_files_of, sample_of, tuned_units
from flagopt.evaluation.profiling import declared_hot, profile
from flagopt.harness.executors import OnHost
from flagopt.model.candidate import Candidate, Flags, suits_one_file
from flagopt.model.events import Notice, Stage, Step, counter
from flagopt.model.flags import DEBUG_LEVELS, LTO, SIZE_LEVELS, Role, uses_lto
from flagopt.model.goal import TIMED, Metric
from flagopt.model.settings import Budget
from flagopt.model.trial import Status, Trial
from flagopt.model.units import format_some
from flagopt.search.course import Course
from flagopt.search.outlook import Effort, effort_for
from flagopt.space.space import Genome, Scouted, Space, dump_space, load_space
from flagopt.store.records import StudyRecords
from flagopt.strategies.auto import Auto
from flagopt.strategies.engine.learner import Learner
from flagopt.strategies.history import History, Observation

LEAST_TRIALS = 20
"""A smaller budget asks for a quick look, which scouting would outlast."""
_DOUBT = 5
"""For each bit of likeness that a part lacks. A sample leaves all of it, and the hot files little."""
_MOST_DEARNESS = 1.2
"""Beyond it the runs are the cost, and a part saves none of them."""
_MOST_NAMED = 4
WHOLE_PROGRAM = ("inlining", "interprocedural", "link")
"""The groups of options whose effect under LTO only a whole build shows."""


class _Findings(NamedTuple):
    starts: tuple[Flags, ...]
    scouted: Scouted


def will_scout(evaluator: Evaluator, baselines: Sequence[Trial], budget: Budget) -> bool:
    """Where builds are quick, or run on other machines, a part saves too little."""
    builder, is_quick = evaluator.builder, effort_for(baselines, evaluator.calibration.noisy).is_quick
    has_room = budget.trials is None or budget.trials >= LEAST_TRIALS
    wanted = has_room and evaluator.harness.settings.strategy.lower() == "auto"
    return wanted and not is_quick and isinstance(builder.executor, OnHost) and bool(tuned_units(builder))


class Scouting:
    def __init__(self, records: StudyRecords, space: Space, evaluator: Evaluator, until: float) -> None:
        """Nothing is begun after `until`, on the monotonic clock."""
        self._records, self._space, self._evaluator, self._until = records, space, evaluator, until
        self._baselines, self._notify = records.baselines(), evaluator.notify

    def scouted_space(self) -> Space:
        """The findings are stored with the study's space. A study is scouted once, before its first trial."""
        records, study, began = self._records, self._records.study, time.monotonic()
        has_begun = self._space.scouted or records.statuses()
        has_a_level = not set(self._space.options[0].flags) <= set(DEBUG_LEVELS)
        if has_begun or not has_a_level or not will_scout(self._evaluator, self._baselines, study.budget):
            return self._space
        found = {}
        for place, metric in enumerate(study.goal.objectives):
            until = time.monotonic() + (self._until - time.monotonic()) / (len(study.goal.objectives) - place)
            if findings := self._for(metric, until):
                found[study.goal.standard_name(metric.name)] = findings
        starts = (*self._space.starts, *(start for each in found.values() for start in each.starts))
        scouted = {name: each.scouted for name, each in found.items()}
        stored = dump_space(replace(load_space(records.space()), starts=starts, scouted=scouted))
        records.save_space(stored, records.study.seconds + time.monotonic() - began)
        return replace(self._space, starts=starts, scouted=scouted)

    def _for(self, metric: Metric, until: float) -> _Findings | None:
        genomes = {each.number: each.genome for each in self._records.summaries()}
        sound = (
            each for each in self._baselines if each.status in (Status.OK, Status.OVERFLOW) and genomes[each.number]
        )
        best = min((t for t in sound if metric.name in t.values), key=lambda t: t.values[metric.name], default=None)
        if not (best and (genome := genomes[best.number]) and (part := self._part(metric, best))):
            return None
        files = format_some(part.sources, _MOST_NAMED)
        self._notify(Notice(f"Flags for {metric.label} are first tried on {part.kind}: {files}."))
        name, given = self._records.study.goal.standard_name(metric.name), self._space.flags(genome)
        # For time, a build without LTO may yet win, and inlining within the hot files is where much of the gain is.
        under_lto = not metric.needs_run and uses_lto((*self._evaluator.builder.own_flags, *given))
        space = replace(
            _for_a_part(self._space, under_lto).without(dict.fromkeys(part.fixed)),
            metrics=(name,),
            noise={name: self._evaluator.calibration.noise.get(metric.name, 0)},
        )
        levels = [each for each in space.options[0].flags if each in SIZE_LEVELS or metric.needs_run]
        strategy = Auto(space, self._records.study.settings.seed)
        course = Course(strategy, Effort(part.least_readings), [False])
        count = counter(self._notify, f"scouting for {metric.label}", Step.SCOUT)

        def read(batch: Mapping[int, Genome], baseline: bool = False) -> None:
            readings = self._evaluator.workers.each(lambda each: part.read(space.candidate(each)), batch.values())
            for (number, each), reading in zip(batch.items(), readings, strict=True):
                losses, code = ((reading.figure,), reading.code) if reading else (None, None)
                strategy.take(each)
                strategy.tell(Observation(number, each, losses, binary=code, baseline=baseline))
                count()

        read(dict(enumerate(dict.fromkeys(space.genome([*given, level]) for level in levels))), baseline=True)
        while strategy.history.table(1) and time.monotonic() < until and (batch := dict(self._asked(course, strategy))):
            read(batch)
        if not (shortest := course.pruning.shortest(0)):
            return None
        start = (*(flag for flag in given if not space.gene_of(flag)), *space.flags(shortest))
        # The part was built without LTO, which changes what flags do. So both ways are tried.
        other = tuple(f for f in start if not Role.LTO.matches(f)) if LTO in start else (*start, LTO)
        small = bool(strategy.learner.encoding.small[shortest[0]])
        return _Findings((start, other), _carried_over(strategy, small, part.likeness))

    def _asked(self, course: Course, strategy: Auto) -> Iterator[tuple[int, Genome]]:
        first = len(strategy.history.observations)
        for number in range(first, first + self._evaluator.workers.slots):
            if not (genome := course.ask(number)):
                return
            yield number, genome

    def _part(self, metric: Metric, best: Trial) -> Part | None:
        evaluator, study = self._evaluator, self._records.study
        if study.goal.standard_name(metric.name) == "size":
            return sample_of(evaluator.builder, best.candidate)
        is_replayed = not evaluator.builder.refusals.get("--per-file")
        dearness = effort_for([best], evaluator.calibration.noisy).dearness
        if metric.name not in TIMED or not is_replayed or dearness > _MOST_DEARNESS:
            return None
        self._notify(Stage("finding the hot files", Step.SCOUT))
        found = profile(evaluator)
        if found.shares and evaluator.target.profiles:
            self._records.save(hot=found.functions(declared_hot(evaluator.harness.cases)))
        return hot_files_of(evaluator, metric, found, best.candidate)


def _for_a_part(space: Space, under_lto: bool = False) -> Space:
    """Without what only a link, a run or a whole program shows. LTO decides on inlining for the whole."""

    def shows(flag: str) -> bool:
        settings = Candidate.of([flag]).settings if space.option_of(flag) and flag not in space.meanings else ()
        return bool(settings) and all(suits_one_file(each) or Role.INSTRUCTION_SET.matches(flag) for each in settings)

    options = [each for each in space.options if each.group not in ("per-file", *WHOLE_PROGRAM * under_lto)]
    hidden = (flag for each in options for flag in each.flags if flag in DEBUG_LEVELS or not shows(flag))
    return replace(space, options=tuple(options), starts=()).without(dict.fromkeys(hidden))


def _carried_over(strategy: Auto, small: bool, likeness: float) -> Scouted:
    """The other files may take to a change differently, so a share of the prior's doubt comes back."""
    learner = strategy.learner
    before = Learner(strategy.space, History(), strategy.avoidance).of_changes(small, 0)
    after = learner.of_changes(small, 0)
    mean = likeness * after.mean + (1 - likeness) * before.mean
    spread = np.sqrt(after.variance + (1 - likeness) * (after.mean**2 + before.variance / 2))
    tried = np.flatnonzero(learner.tried(small) & (learner.encoding.owner > 0))
    return Scouted(
        small,
        {learner.encoding.names[i]: (round(mean[i], 6), round(spread[i], 6)) for i in tried},
        min(1, _DOUBT * (1 - likeness)),
    )
