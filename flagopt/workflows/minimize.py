"""Cutting the points of a front to the flags that matter: at the end of `tune`, and in `flagopt minimize`."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

from flagopt.analysis.front import Front
from flagopt.analysis.gains import ends
from flagopt.analysis.importance import MOST_TRIALS
from flagopt.analysis.reports import stored_report
from flagopt.analysis.short_forms import differing_points, stand_in
from flagopt.analysis.shortening import Shortening
from flagopt.analysis.suspicion import Suspicions
from flagopt.evaluation.ablation import Ablation
from flagopt.evaluation.evaluator import Evaluator
from flagopt.model.candidate import BuildSetting
from flagopt.model.events import Notify, Stage, Step
from flagopt.model.goal import Metric
from flagopt.model.trial import SHORT, Origin, Trial, Worth
from flagopt.space.stored import load_space
from flagopt.store.records import StudyRecords
from flagopt.workflows.short_sets import ShortSets

DEFAULT_TOLERANCE = 0.005
BUILDS_FOR_AN_END = 120
_SLACK = 0.03
"""What an end may lose in the objectives that it is not the best for. If it is still long, it may lose any amount."""
_BUILDS_FOR_ANOTHER = 40


@dataclass(frozen=True)
class Shortened:
    before: Trial
    after: Trial
    builds: int


@dataclass(frozen=True)
class _Found:
    kept: list[BuildSetting]
    slack: float
    """What the objectives besides its aim were allowed to lose."""
    worth: Worth
    builds: int
    settled: bool = False
    """Whether its aim was allowed to lose as well."""


_Method = Callable[[Trial, Metric | None], _Found]


class Minimiser:
    def __init__(self, records: StudyRecords, evaluator: Evaluator, notify: Notify, until: float = math.inf) -> None:
        """No build begins after `until`, on the monotonic clock."""
        self._records, self._goal, self._notify, self._until = records, evaluator.goal, notify, until
        self._evaluator = evaluator.within_study(Front(self._goal), records.measured)
        self._short_sets = ShortSets(records, self._evaluator, until)
        space = load_space(text) if (text := records.space()) else None
        required = (flag for each in (space.options if space else ()) if each.required for flag in each.flags)
        fixed = {*required, *evaluator.builder.candidate(()).flags}
        trials = (*records.baselines(), *records.latest(MOST_TRIALS))
        self._suspicions = Suspicions(space, fixed, trials)
        # Noisy figures of the search cannot be set against confirmed ones.
        known = () if records.study.noisy_metrics else (*trials, *records.composed())
        self._short_trials = [each for each in known if each.ok and each.is_short and self._goal.admits(each.values)]
        # Dropping a flag changes the time of a build, even if the binary stays.
        self._times_builds = any(metric.name == "compile-time" for metric in self._goal.metrics)

    def after_search(self, builds_for_others: float, at_any_cost: bool = False) -> None:
        """The ends, and then the other points that are shown. With `at_any_cost`, an end is short even if it loses."""
        self._notify(Stage("dropping the flags that do not matter", Step.MINIMISE))
        seen: set[int] = set()

        def due(points: Sequence[Trial]) -> list[Trial]:
            return [each for each in points if each.number not in seen and each.origin is not Origin.BASELINE][:2]

        # Shortening one point may move the others' places, so they are chosen anew each time.
        while True:
            front = self._front()
            batch = due([end for end in ends(front, self._goal).values() if end.length and not end.worth])
            method = partial(self._end, at_any_cost=at_any_cost)
            if not batch and builds_for_others > 0:
                shown = differing_points(front, self._goal)
                batch = due([each for each in shown if each.origin is not Origin.MINIMISED and not each.worth])
                method = partial(self._other, builds=builds_for_others / max(1, len(batch)))
            if not batch:
                return
            done = self._shorten(batch, method, DEFAULT_TOLERANCE)
            builds_for_others -= sum(each.builds for each in done) if method.func == self._other else 0
            seen |= {trial.number for each in done for trial in (each.before, each.after)}

    def fully(self, tolerance: float, only: Trial | None = None) -> list[Shortened]:
        """While every objective stays within `tolerance` of what the search first found."""
        front = self._front()
        points = [each for each in front if each.origin is not Origin.BASELINE and (not only or each.uid == only.uid)]
        points.sort(key=lambda point: point not in ends(front, self._goal).values())
        done: list[Shortened] = []
        # Batches of a fixed size, so that what one point teaches the next does not depend on --jobs or on timing.
        for start in range(0, len(points), 2):
            self._notify(Stage(f"minimising: {len(done)} of {len(points)} points done", Step.MINIMISE))
            done += self._shorten(points[start : start + 2], partial(self._wholly, tolerance=tolerance), tolerance)
        return done

    def _front(self) -> list[Trial]:
        return [each for each in stored_report(self._records).points if each.ok]

    def _end(self, point: Trial, aim: Metric | None, at_any_cost: bool) -> _Found:
        shortening, ablation = self._begin(point, aim, DEFAULT_TOLERANCE, BUILDS_FOR_AN_END, _SLACK)
        slack, settled = _SLACK, False
        if at_any_cost:
            shortening.keep_one_in_reserve()
        if shortening.is_short:
            self._drop_inert(shortening)
        else:
            self._drop_within(shortening, ablation, slack)
            slack = self._until_short(shortening, slack)
        ablation.most_builds = ablation.builds + 2 * SHORT
        if at_any_cost and not shortening.is_short:
            shortening.settle_for_short()
            slack, settled = math.inf, True
        if not shortening.is_short:
            return _Found(shortening.kept, slack, {}, ablation.builds)
        shortening.drop_harmful()
        ablation.most_builds = ablation.builds + 2 * SHORT
        shortening.drop_idle()
        return _Found(shortening.kept, slack, shortening.worth(), ablation.builds, settled)

    def _other(self, point: Trial, aim: Metric | None, builds: float) -> _Found:
        shortening, ablation = self._begin(point, None, DEFAULT_TOLERANCE, min(builds, _BUILDS_FOR_ANOTHER))
        if shortening.is_short or ablation.doubt:  # On a noisy target, each other binary would cost a confirmation.
            self._drop_inert(shortening)
        else:
            shortening.drop_within(DEFAULT_TOLERANCE)
        return _Found(shortening.kept, DEFAULT_TOLERANCE, {}, ablation.builds)

    def _wholly(self, point: Trial, aim: Metric | None, tolerance: float) -> _Found:
        shortening, ablation = self._begin(point, aim, tolerance, math.inf)
        self._drop_within(shortening, ablation, tolerance)
        ablation.most_builds = ablation.builds + BUILDS_FOR_AN_END
        slack = self._until_short(shortening, tolerance) if aim else tolerance
        ablation.most_builds = math.inf
        return _Found(shortening.kept, slack, shortening.worth(), ablation.builds)

    def _begin(
        self, point: Trial, aim: Metric | None, tolerance: float, builds: float, slack: float = 0
    ) -> tuple[Shortening, Ablation]:
        """It begins from a short trial of the search, if one is as good as a short form would have to be."""
        name = f"the best point for {aim.name}" if aim else f"the point {point.uid[:8]}"
        long_form = self._short_sets.long_form(point)
        room = {metric: tolerance if metric == aim else max(tolerance, slack) for metric in self._goal.objectives}
        point = point if point.is_short else stand_in(long_form, self._short_trials, room) or point

        def on_build(flags: int) -> None:
            text = f"shortening {name}: build {ablation.builds}, with {flags - 1} of its {point.length} flags"
            self._notify(Stage(text, Step.MINIMISE, ablation.builds))

        ablation = Ablation(self._evaluator, point, self._until, on_build)
        ablation.most_builds = builds
        held = () if point.is_short else [aim] if aim else self._goal.objectives
        suspicion = self._suspicions.of(point, held, tolerance)
        return Shortening(suspicion, ablation, self._goal, aim, tolerance, long_form.values), ablation

    def _drop_inert(self, shortening: Shortening, most_suspicion: float = 1) -> None:
        if not self._times_builds:
            shortening.drop_inert(most_suspicion)

    def _drop_within(self, shortening: Shortening, ablation: Ablation, slack: float) -> None:
        if ablation.doubt:  # There, a build costs far less than the runs that would compare it.
            self._drop_inert(shortening, most_suspicion=0.5)
        shortening.drop_within(slack)

    def _until_short(self, shortening: Shortening, slack: float) -> float:
        if shortening.is_short:
            return slack
        shortening.drop_within(math.inf)
        if not shortening.is_short:
            shortening.eliminate()
        return math.inf

    def _shorten(self, batch: Sequence[Trial], method: _Method, tolerance: float) -> list[Shortened]:
        aims = {end.number: metric for metric, end in ends(self._front(), self._goal).items()}
        results = self._evaluator.workers.each(lambda point: method(point, aims.get(point.number)), batch)
        done = []
        for point, found in zip(batch, results, strict=True):
            given, after = point.candidate.build_settings, point
            if len(found.kept) <= SHORT + 1:
                self._suspicions.learn(given, found.kept)
            if len(found.kept) < len(given):
                aim = None if found.settled else aims.get(point.number)
                room = {m.name: tolerance if m == aim else found.slack for m in self._goal.objectives}
                after = self._short_sets.store(point, point.candidate.with_build_settings(found.kept), room)
            if found.worth and after.candidate.build_settings == found.kept:
                self._records.annotate(after := replace(after, worth=found.worth))
            done.append(Shortened(point, after, found.builds))
        return done
