"""The end of a `--per-file` search: points are put together from the flags that suit each file, and measured."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import TypeVar

from flagopt.analysis.composition import MOST_FILES, Plan, plans_on, predicted, worth_measuring
from flagopt.analysis.front import Front
from flagopt.analysis.importance import MOST_TRIALS
from flagopt.evaluation.attribution import Attributed, Attributor
from flagopt.evaluation.evaluator import Evaluator
from flagopt.model.candidate import BuildSetting, Candidate, Flag
from flagopt.model.composition import Cost, FileFlags, flags_for, is_for_lto, suits_one_file, timed_metric
from flagopt.model.events import Notice, Stage, Step, counter
from flagopt.model.flags import NO_LTO, Role
from flagopt.model.goal import Goal
from flagopt.model.trial import SHORT, Origin, Trial
from flagopt.search.file_search import FileSearch
from flagopt.space.space import Space
from flagopt.store.records import StudyRecords

T = TypeVar("T")
R = TypeVar("R")
ROUNDS_A_TRIAL, _MOST_ROUNDS = 0.5, 150
_LEVELS = ("-Os", "-O2", "-O3")
_MOST_TRIALS_READ, _MOST_BASES, _PLANS = 20, 5, 8
_HOT_SHARE = 0.01
_LEARNING_SHARE = 0.75


class Composer:
    def __init__(self, records: StudyRecords, space: Space, evaluator: Evaluator, until: float) -> None:
        """Nothing is begun after `until`, on the monotonic clock."""
        self._records, self._space, self._notify, self._until = records, space, evaluator.notify, until
        self._goal, self._builder = evaluator.goal, evaluator.builder
        self._evaluator = evaluator.within_study(Front(self._goal), records.measured)
        self._attributor = Attributor(self._evaluator)
        self._sources = [unit.name for unit in self._builder.units if unit.tuned and not unit.keeps_level]
        self._ledger: dict[str, dict[FileFlags, Cost]] = defaultdict(dict)
        self._has_lto = any(map(Role.LTO.matches, self._builder.own_flags))

    def run(self) -> None:
        done = sum(self._records.statuses().values())
        up_to_date = any(each.derived_after >= done for each in self._records.composed())
        passed = [t for t in (*self._records.baselines(), *self._records.latest(MOST_TRIALS)) if self._is_usable(t)]
        if len(self._sources) < 2 or not passed or up_to_date:
            return
        self._notify(Stage("composing: measuring what each file costs", Step.COMPOSE))
        learning = time.monotonic() + _LEARNING_SHARE * (self._until - time.monotonic())
        model = min(passed, key=lambda trial: (not trial.is_short, trial.values["size"], trial.length)).candidate
        lto = [each for each in model.build_settings if is_for_lto(each)]
        # What only a whole program can have is taken from the smallest build.
        shared = model.with_build_settings(s for s in model.build_settings if not (suits_one_file(s) or s in lto))
        apart = shared.plus(Flag((NO_LTO,))) if self._has_lto else shared
        levels = [(Flag((level,)),) for level in _LEVELS]
        self._attributor.learn_unused(_with(apart, levels[0]))
        starts = [*(_with(apart, level) for level in levels), *self._from_trials(passed, apart)]
        read = list(zip(starts, self._each("reading trials", self._attribute, starts, learning), strict=False))
        if not any(found for _, found in read):
            self._notify(Notice("Nothing is composed: no build could be measured file by file."))
            return
        for candidate, found in read:
            self._enter(candidate, found)
        self._search_files(read, apart, levels[0], min(_MOST_ROUNDS, round(ROUNDS_A_TRIAL * done)), learning)
        bases = [*levels, *(flags_for(each, None) for each, found in read[len(levels) :] if found and not each.files)]
        settings = [apart, *([shared.plus(*lto)] if lto or self._has_lto else [])]
        self._store([each for common in settings for each in self._promising(common, bases)])

    def _is_usable(self, trial: Trial) -> bool:
        has_a_level = bool(flags_for(trial.candidate, None))
        return has_a_level and not trial.profile and "size" in trial.values and trial.status in ("ok", "overflow")

    def _from_trials(self, passed: Sequence[Trial], apart: Candidate) -> list[Candidate]:
        """The best short trials. Those that differ in what a whole program shares, as in LTO, are compiled again."""
        goal, chosen = Goal(self._goal.metrics, checks=False), list[Trial]()
        rest = [each for each in passed if each.length and each.is_short]
        while len(chosen) < _MOST_TRIALS_READ and (layer := Front(goal, rest).trials):
            chosen += sorted(layer, key=lambda each: each.length)
            rest = [each for each in rest if each.binary not in {taken.binary for taken in layer}]
        candidates = []
        for candidate in (each.candidate for each in chosen[:_MOST_TRIALS_READ]):
            own = [each for each in candidate.build_settings if suits_one_file(each)]
            is_alike = {*candidate.settings} - {*own} == {*apart.settings}
            candidates.append(candidate if is_alike else _with(apart, own))
        return list({frozenset(each.settings): each for each in candidates}.values())

    def _search_files(
        self,
        read: Sequence[tuple[Candidate, Attributed | None]],
        apart: Candidate,
        base: FileFlags,
        rounds: int,
        until: float,
    ) -> None:
        timed, noise = timed_metric(self._goal), self._evaluator.calibration.noise
        costs = next(found.costs for _, found in read if found)
        ranked = sorted((each for each in self._sources if each in costs), key=costs.__getitem__, reverse=True)
        least = _HOT_SHARE * sum(cost.time for cost in costs.values())
        sources = [each for each in ranked if costs[each].time >= least][:MOST_FILES]
        seed = self._records.study.settings.seed
        search = FileSearch(self._space, sources, seed, bool(timed), noise.get(timed.name, 0) if timed else 0)
        for candidate, found in read:
            search.tell({source: flags_for(candidate, source) for source in sources}, found, baseline=True)
        count = counter(self._notify, "composing, with a candidate for each file", Step.COMPOSE, rounds)
        slots = self._evaluator.workers.slots
        for start in range(0, rounds, slots):
            batch = [own for _ in range(min(slots, rounds - start)) if (own := search.ask())]
            if not batch or time.monotonic() > until:
                return
            candidates = [_with(apart, base, own) for own in batch]
            results = self._evaluator.workers.each(self._attribute, candidates)
            for own, candidate, found in zip(batch, candidates, results, strict=True):
                search.tell(own, found)
                self._enter(candidate, found)
                count()

    def _attribute(self, candidate: Candidate) -> Attributed | None:
        return self._attributor.attributed(self._builder.completed(candidate))

    def _enter(self, candidate: Candidate, found: Attributed | None) -> None:
        for source in self._sources:
            if found and source in found.costs:
                self._ledger[source].setdefault(flags_for(candidate, source), found.costs[source])

    def _promising(self, common: Candidate, bases: Sequence[FileFlags]) -> list[Candidate]:
        """`common` has what the whole program shares."""
        most = SHORT - len(common.build_settings)
        plans = {base: found for base in dict.fromkeys(bases) if (found := plans_on(base, self._ledger, most))}
        chosen = sorted(plans, key=lambda base: len(base) > 1)[:_MOST_BASES]
        anchors = [self._builder.completed(_with(common, base)) for base in chosen]
        figures = self._each("measuring what the files share", self._attributor.values, anchors, self._until)
        forecasts = [
            (plan, predicted(plan, values, self._goal))
            for base, values in zip(chosen, figures, strict=False)
            for plan in (plans[base] if values else ())
            if values
        ]
        return [self._candidate(common, plan) for plan in worth_measuring(forecasts, self._goal, _PLANS)]

    def _candidate(self, common: Candidate, plan: Plan) -> Candidate:
        return self._builder.completed(_with(common, plan.base, plan.own))

    def _store(self, candidates: Sequence[Candidate]) -> None:
        """Sums only predict, so every point is linked, run and checked."""
        evaluate = partial(self._evaluator.evaluate, insist=True)
        outcomes = list(self._each("measuring the points", evaluate, candidates, self._until))
        if not outcomes and time.monotonic() > self._until:
            self._notify(Notice("Time ran out before any point was composed. `flagopt resume` tries again."))
        for candidate, outcome in zip(candidates, outcomes, strict=False):
            self._records.add(self._records.derived(Origin.COMPOSED, candidate, outcome), outcome)

    def _each(self, doing: str, work: Callable[[T], R], items: Sequence[T], until: float) -> Iterator[R]:
        """In order, for as many of `items` as there is time for."""
        count = counter(self._notify, f"composing, {doing}", Step.COMPOSE, len(items))
        slots = 2 * self._evaluator.workers.slots
        for start in range(0, len(items), slots):
            if time.monotonic() > until:
                return
            for result in self._evaluator.workers.each(work, items[start : start + slots]):
                count()
                yield result


def _with(common: Candidate, base: Sequence[BuildSetting], own: Mapping[str, FileFlags] | None = None) -> Candidate:
    for_files = (replace(flag, source=source) for source, flags in (own or {}).items() for flag in flags)
    return replace(common, settings=(*base, *common.settings, *for_files))
