"""Cutting the points of a front to the flags that matter: at the end of `tune`, and in `flagopt minimize`."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

from flagopt.analysis.front import Front, beats
from flagopt.analysis.gains import ends
from flagopt.analysis.importance import MOST_TRIALS
from flagopt.analysis.relevance import Relevance
from flagopt.analysis.reports import stored_report, with_confirmation
from flagopt.analysis.short_forms import differing_points, short_equivalent
from flagopt.evaluation.confirmation import confirm
from flagopt.evaluation.evaluator import Evaluator
from flagopt.evaluation.shortening import Allowance, Shortening
from flagopt.measure.statistics import rescaled
from flagopt.model.candidate import Candidate
from flagopt.model.events import Stage, Step
from flagopt.model.goal import Metric
from flagopt.model.trial import SHORT, Origin, Outcome, Trial, Worth
from flagopt.repair.diagnosis import known_breakages, with_repairs, without_repairs
from flagopt.space.space import load_space
from flagopt.store.records import StudyRecords

DEFAULT_TOLERANCE = 0.005
_NEGLIGIBLE = 0.0005
_IN_OTHER_OBJECTIVES = (0.03, math.inf)
"""What an end may lose in the objectives that it is not the best for: the second only if it is still long."""
_BUILDS_FOR_AN_END, _BUILDS_FOR_ANOTHER, _BUILDS_FOR_WORTH = 120, 40, 2 * SHORT


@dataclass(frozen=True)
class Shortened:
    before: Trial
    after: Trial
    builds: int


@dataclass(frozen=True)
class _Effort:
    allowances: Sequence[Allowance]
    """Each next one is used only if the point is still long. With none, only inert flags are dropped."""
    builds: float
    measures_worth: bool = True
    must_be_short: bool = False


_EffortFor = Callable[[Trial, Metric | None], _Effort]
"""From a point, and the objective that it is the best for."""


class Minimiser:
    def __init__(self, records: StudyRecords, evaluator: Evaluator, until: float = math.inf) -> None:
        """No build begins after `until`, on the monotonic clock."""
        self._records, self._goal, self._notify, self._until = records, evaluator.goal, evaluator.notify, until
        # The search's noisy figures are biased towards its winners, so they are not used again.
        self._noisy = bool(records.study.noisy_metrics)
        self._evaluator = evaluator.within_study(
            Front(self._goal), lambda b: None if self._noisy else records.measured(b)
        )
        self._breakages = known_breakages(records.with_breakages())
        space = load_space(text) if (text := records.space()) else None
        required = (flag for each in (space.options if space else ()) if each.required for flag in each.flags)
        trials = (*records.baselines(), *records.latest(MOST_TRIALS))
        self._relevance = Relevance(space, {*required, *evaluator.builder.candidate(()).flags}, trials)
        known = () if self._noisy else (*trials, *records.composed())
        self._short_trials = [each for each in known if each.ok and each.is_short and self._goal.admits(each.values)]

    def after_search(self, builds_for_others: float, must_be_short: bool = False) -> None:
        """The ends, and then the other points that are shown. `must_be_short` lets an end give up any of its gain."""
        self._notify(Stage("dropping the flags that do not matter", Step.MINIMISE))
        seen: set[int] = set()

        def due(points: Sequence[Trial]) -> list[Trial]:
            fresh = (each for each in points if each.number not in seen and each.length and not each.worth)
            return [each for each in fresh if each.origin is not Origin.BASELINE][:2]

        # Shortening one point may move the others' places, so they are chosen anew each time.
        while True:
            front = self._front()
            others = due([each for each in differing_points(front, self._goal) if each.origin is not Origin.MINIMISED])
            if batch := due(list(ends(front, self._goal).values())):
                done = self._shorten(batch, partial(self._for_an_end, must_be_short))
            elif others and builds_for_others > 0:
                done = self._shorten(others, partial(self._for_another, builds_for_others / len(others)))
                builds_for_others -= sum(each.builds for each in done)
            else:
                return
            seen |= {trial.number for each in done for trial in (each.before, each.after)}

    def fully(self, tolerance: float, only: Trial | None = None) -> list[Shortened]:
        """While every objective stays within `tolerance` of what the search first found."""
        front, effort = self._front(), _Effort([self._allowing(tolerance)], math.inf)
        points = [each for each in front if each.origin is not Origin.BASELINE and (not only or each.uid == only.uid)]
        points.sort(key=lambda point: point not in ends(front, self._goal).values())
        done: list[Shortened] = []
        # Batches of a fixed size, so that what one point teaches the next does not depend on --jobs or on timing.
        for start in range(0, len(points), 2):
            self._notify(Stage(f"minimising: {len(done)} of {len(points)} points done", Step.MINIMISE))
            done += self._shorten(points[start : start + 2], lambda point, aim: effort)
        return done

    def _for_an_end(self, must_be_short: bool, point: Trial, aim: Metric | None) -> _Effort:
        if point.is_short or not aim:
            return _Effort([] if self._noisy else [self._allowing(_NEGLIGIBLE)], _BUILDS_FOR_AN_END)
        allowances = [self._allowing(share) | {aim: DEFAULT_TOLERANCE} for share in _IN_OTHER_OBJECTIVES]
        return _Effort(allowances, _BUILDS_FOR_AN_END, must_be_short=must_be_short)

    def _for_another(self, builds: float, point: Trial, aim: Metric | None) -> _Effort:
        # On a noisy target, each new binary would cost a confirmation.
        allowances = [] if point.is_short or self._noisy else [self._allowing(DEFAULT_TOLERANCE)]
        return _Effort(allowances, min(builds, _BUILDS_FOR_ANOTHER), measures_worth=False)

    def _allowing(self, share: float) -> dict[Metric, float]:
        return dict.fromkeys(self._goal.objectives, share)

    def _front(self) -> list[Trial]:
        return [each for each in stored_report(self._records).points if each.ok]

    def _shorten(self, batch: Sequence[Trial], effort: _EffortFor) -> list[Shortened]:
        aims = {end.number: metric for metric, end in ends(self._front(), self._goal).items()}
        results = self._evaluator.workers.each(
            lambda point: self._reduced(point, aims.get(point.number), effort), batch
        )
        done = []
        for point, (shortening, allowance, worth) in zip(batch, results, strict=True):
            short, after = shortening.candidate(shortening.kept), point
            given, kept = point.candidate.build_settings, short.build_settings
            if shortening.is_short:
                self._relevance.learn(given, kept)
            if len(kept) < len(given) and shortening.outcome.binary:
                after = self._stored(point, short, shortening.outcome, allowance)
            if worth and set(after.candidate.build_settings) == set(kept):
                self._records.annotate(after := replace(after, worth=worth))
            done.append(Shortened(point, after, shortening.builds))
        return done

    def _reduced(self, point: Trial, aim: Metric | None, effort_for: _EffortFor) -> tuple[Shortening, Allowance, Worth]:
        """With the last allowance that it used."""
        name = f"the best point for {aim.name}" if aim else f"the point {point.uid[:8]}"
        original, effort = self._original(point), effort_for(point, aim)
        # A short trial of the search that is just as good is the cheaper start.
        if effort.allowances and not point.is_short:
            point = short_equivalent(original, self._short_trials, effort.allowances[0]) or point
            effort = effort_for(point, aim)
        most_builds, allowance = effort.builds, effort.allowances[0] if effort.allowances else self._allowing(0)

        def may_build(builds: int) -> bool:
            return builds <= most_builds and time.monotonic() < self._until

        def on_build(builds: int, candidate: Candidate) -> None:
            flags = f"{len(candidate.build_settings) - 1} of its {point.length} flags"
            self._notify(Stage(f"shortening {name}: build {builds}, with {flags}", Step.MINIMISE, builds))

        prior = self._relevance.of(point, {} if point.is_short else {aim: allowance[aim]} if aim else allowance)
        prior = {each: prior[each] for each in without_repairs(point.candidate, self._breakages).build_settings}
        repaired = partial(with_repairs, known=self._breakages)
        shortening = Shortening(self._evaluator, point.candidate, repaired, prior, original.values, may_build, on_build)
        likeliest = shortening.likeliest()
        if effort.must_be_short:  # Measured first, so that there is a short set to fall back on when time runs out.
            shortening.evaluate(likeliest)
        if effort.allowances and not shortening.is_short:
            shortening.offer(likeliest, allowance)
        if self._noisy or not effort.allowances:  # A build costs far less than the runs that would compare it.
            shortening.drop_inert(likelier_than=0.5 if effort.allowances else 1)
        for allowance in effort.allowances:
            shortening.drop_within(allowance)
            if shortening.is_short:
                break
        if effort.must_be_short and not shortening.is_short:
            shortening.offer(likeliest, allowance := self._allowing(math.inf))
        if not (effort.measures_worth and (shortening.is_short or may_build(shortening.builds))):
            return shortening, allowance, {}
        most_builds += _BUILDS_FOR_WORTH
        return shortening, allowance, shortening.worth(run=aim.needs_run if aim else self._goal.needs_run)

    def _original(self, point: Trial) -> Trial:
        """The trial that a short form stands for."""
        if point.parent is None:
            return point
        return with_confirmation(self._records.numbered([point.parent])[0], self._records.confirmed_figures())

    def _stored(self, point: Trial, candidate: Candidate, outcome: Outcome, allowance: Allowance) -> Trial:
        """The new short form, or `point` if fresh samples show that noise let it slip past the allowance."""
        records, original = self._records, self._original(point)
        short = records.derived(Origin.MINIMISED, candidate, outcome, original.number)
        confirmed, estimates = records.confirmed(), point.estimates
        if confirmed and short.binary != point.binary:
            fresh = confirm(self._evaluator, [original, short], most_seconds=self._until - time.monotonic())
            before, after = (with_confirmation(each, fresh.estimates) for each in (original, short))
            if fresh.failures or any(_loses_more(after, before, *each) for each in allowance.items()):
                return point
            outcome = replace(outcome, samples=(*outcome.samples, *fresh.samples))
            estimates = {
                name: rescaled(each, before.estimates[name], original.estimates[name])
                for name, each in after.estimates.items()
            }
        records.add(short, outcome)
        if confirmed:
            records.confirm(confirmed | {short.number: dict(estimates)})
        return with_confirmation(short, {short.number: estimates})


def _loses_more(short: Trial, original: Trial, metric: Metric, share: float) -> bool:
    change = abs(short.values[metric.name] / (original.values[metric.name] or 1) - 1)
    return metric.name in short.estimates and beats(original, short, metric) and change > share
