"""Cutting the points of a front to the flags that matter: at the end of `tune`, and in `flagopt minimize`."""

import math
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import filterfalse

from flagopt.analysis.allowance import Allowance, Allowances
from flagopt.analysis.front import Front
from flagopt.analysis.gains import best, ends, pick
from flagopt.analysis.importance import MOST_TRIALS
from flagopt.analysis.relevance import Relevance
from flagopt.analysis.reports import stored_report, with_confirmation
from flagopt.analysis.short_forms import differing_points, short_equivalent
from flagopt.analysis.withheld import Withheld
from flagopt.evaluation.confirmation import confirm
from flagopt.evaluation.evaluator import Evaluator
from flagopt.evaluation.shortening import Shortening
from flagopt.measure.statistics import rescaled
from flagopt.model.candidate import BuildSetting, Candidate
from flagopt.model.events import Stage, Step
from flagopt.model.goal import Metric
from flagopt.model.trial import SHORT, Origin, Outcome, Status, Trial, Worth
from flagopt.repair.diagnosis import known_breakages, with_repairs, without_repairs
from flagopt.space.space import load_space
from flagopt.store.records import StudyRecords

_BUILDS_FOR_AN_END, _BUILDS_FOR_ANOTHER, _BUILDS_FOR_WORTH = 120, 40, 3 * SHORT


@dataclass(frozen=True)
class Shortened:
    before: Trial
    after: Trial
    builds: int


class Minimiser:
    def __init__(
        self, records: StudyRecords, evaluator: Evaluator, until: float = math.inf, tolerance: float | None = None
    ) -> None:
        """No build begins after `until`, on the monotonic clock. A `tolerance` replaces the usual allowance."""
        self._records, self._goal, self._notify, self._until = records, evaluator.goal, evaluator.notify, until
        self._tolerance, self._seen = tolerance, dict[int, Trial]()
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
        known = () if self._noisy else (*trials, *records.of_origin(Origin.COMPOSED))
        self._known = [each for each in known if not each.guesses]

    def after_search(self, builds_for_others: float) -> None:
        """The ends, and then the other points that are shown, the knee first."""
        self._notify(Stage("dropping the flags that do not matter", Step.MINIMISE))
        # Shortening one point may move the others' places, so they are chosen anew each time.
        while front := self._front():
            shown = [pick(front, self._goal, "balanced"), *differing_points(front, self._goal)]
            if batch := self._due(each for each in ends(front, self._goal).values() if not each.worth):
                self._shorten(batch, _BUILDS_FOR_AN_END)
            elif builds_for_others > 0 and (batch := self._due(t for t in shown if not t.worth and t.parent is None)):
                # On a noisy target, each new binary would cost a confirmation.
                done = self._shorten(batch, min(builds_for_others / len(batch), _BUILDS_FOR_ANOTHER), self._noisy)
                builds_for_others -= sum(each.builds for each in done)
            else:
                return

    def fully(self, only: Trial | None = None) -> list[Shortened]:
        """With no limit on builds. An end that turns up on the way is shortened too."""
        self._notify(Stage("dropping the flags that do not matter", Step.MINIMISE))
        front, done = self._front(), list[Shortened]()
        known = {each.binary for each in front}
        points = [only] if only else [*ends(front, self._goal).values(), *front]
        while batch := self._due(points):
            done += self._shorten(batch, math.inf)
            known |= {each.after.binary for each in done}
            points += [each for each in ends(self._front(), self._goal).values() if each.binary not in known]
        return done

    def _due(self, points: Iterable[Trial]) -> list[Trial]:
        """Batches have a fixed size, so that what one point teaches the next does not depend on --jobs."""
        fresh = {t.number: t for t in points if t.number not in self._seen and t.origin is not Origin.BASELINE}
        return [each for each in fresh.values() if each.length][:2]

    def _front(self) -> list[Trial]:
        return [each for each in stored_report(self._records).points if each.ok]

    def _allowances(self) -> tuple[list[Trial], Allowances]:
        """With the front that they are for."""
        report = stored_report(self._records)
        # A best point that has given way to a shorter one is still what the others are held to.
        measured = [form for point in (*report.points, *self._seen.values()) for form in (point, self._original(point))]
        if not self._noisy:  # So is one that has given way to a point whose gain survives under a second model.
            measured += filterfalse(Withheld(self._records).reason, self._records.front())
        return list(report.points), Allowances(report.study, report.baselines, measured, self._tolerance)

    def _shorten(self, batch: Sequence[Trial], builds: float, only_inert: bool = False) -> list[Shortened]:
        front, allowances = self._allowances()
        aims = {end.number: metric for metric, end in ends(front, self._goal).items()}
        leaders = [end.number for metric in self._goal.objectives if (end := best(front, metric))]
        allowed = {point.number: allowances.of(point, self._original(point)) for point in batch}

        def reduced(point: Trial) -> tuple[Shortening, Worth]:
            # To trade one objective for another would leave the end of several on the front, as long as it was.
            may_trade = self._tolerance is None and leaders.count(point.number) < 2
            return self._reduced(point, aims.get(point.number), may_trade, allowed[point.number], builds, only_inert)

        results, done = self._evaluator.workers.each(reduced, batch), []
        for point, (shortening, worth) in zip(batch, results, strict=True):
            short, after = shortening.candidate(shortening.kept), point
            given, kept = point.candidate.build_settings, short.build_settings
            if shortening.is_short or worth:
                self._relevance.learn(given, kept)
            if set(kept) != set(given) and shortening.outcome.status is Status.OK:
                stored = self._stored(point, short, shortening.outcome, allowed[point.number])
                after = stored or (point if only_inert else self._shorten([point], builds, True)[0].after)
            if worth and set(after.candidate.build_settings) == set(kept):
                self._records.annotate(after := replace(after, worth=worth))
            self._seen |= {point.number: point, after.number: after}
            done.append(Shortened(point, after, shortening.builds))
        if not self._noisy and self._tolerance is None:
            self._keep_finds([found for shortening, _ in results for found in shortening.measured()])
        return done

    def _reduced(
        self,
        point: Trial,
        aim: Metric | None,
        may_trade: bool,
        allowance: Allowance,
        most_builds: float,
        only_inert: bool,
    ) -> tuple[Shortening, Worth]:
        name, original = (
            f"the best point for {aim.name}" if aim else f"the point {point.uid[:8]}",
            self._original(point),
        )
        # An earlier short form may have given up more than is allowed now.
        if not allowance.admits(point.values) and allowance.admits(original.values):
            point = original
        alike = {self._settings(each): each for each in self._known if each.variables == point.variables}
        if not only_inert:  # A shorter trial of the search that is just as good is the cheaper start.
            admitted = (each for each in alike.values() if each.ok and self._goal.admits(each.values))
            point = short_equivalent(point, admitted, allowance)

        def may_build(builds: int) -> bool:
            return builds <= most_builds and time.monotonic() < self._until

        def on_build(builds: int, candidate: Candidate) -> None:
            flags = f"{len(candidate.build_settings) - 1} of its {point.length} flags"
            self._notify(Stage(f"shortening {name}: build {builds}, with {flags}", Step.MINIMISE, builds))

        prior = self._relevance.of(point, {} if point.is_short or only_inert else allowance.shares)
        prior = {each: prior[each] for each in without_repairs(point.candidate, self._breakages).build_settings}
        repaired = partial(with_repairs, known=self._breakages)
        shortening = Shortening(
            self._evaluator,
            point.candidate,
            repaired,
            prior,
            allowance,
            aim if may_trade else None,
            may_build,
            on_build,
            {key: Outcome(each.status, values=each.values) for key, each in alike.items()},
        )
        if only_inert:
            shortening.drop_inert()
            return shortening, {}
        if not (shortening.is_short or shortening.was_pruned):
            shortening.try_likeliest()
        if self._noisy:  # A build costs far less than the runs that would compare it.
            shortening.drop_inert(likelier_than=0.5)
        shortening.drop_in_bulk()
        most_builds += _BUILDS_FOR_WORTH if aim else 0
        return shortening, shortening.drop_singly(run_all=bool(aim and aim.needs_run))

    def _settings(self, trial: Trial) -> frozenset[BuildSetting]:
        return frozenset(without_repairs(trial.candidate, self._breakages).build_settings)

    def _keep_finds(self, measured: Sequence[tuple[Candidate, Outcome]]) -> None:
        """A subset that was tried on the way may be better than a point of the front. It then takes its place."""
        front, allowances = self._allowances()
        originals = Front(self._goal, map(self._original, front))
        for candidate, outcome in sorted(measured, key=lambda each: self._goal.losses(each[1].values)):
            values = outcome.values
            if not originals.admits(values):
                continue
            if allowances.beats_an_end(values, front) or any(allowances.outdoes(values, each) for each in front):
                self._records.add(self._records.derived(Origin.MINIMISED, candidate, outcome), outcome)
                front, allowances = self._allowances()

    def _original(self, point: Trial) -> Trial:
        """The trial that a short form stands for."""
        if point.parent is None:
            return point
        return with_confirmation(self._records.numbered([point.parent])[0], self._records.confirmed_figures())

    def _stored(self, point: Trial, candidate: Candidate, outcome: Outcome, allowance: Allowance) -> Trial | None:
        """The new short form, unless fresh samples show that noise let it slip past the allowance."""
        records, original = self._records, self._original(point)
        short = records.derived(Origin.MINIMISED, candidate, outcome, original.number)
        short = replace(short, allowance={metric.name: share for metric, share in allowance.shares.items()})
        confirmed, estimates = records.confirmed(), point.estimates
        if confirmed and short.binary != point.binary:
            fresh = confirm(self._evaluator, [original, short], most_seconds=self._until - time.monotonic())
            before, after = (with_confirmation(each, fresh.estimates) for each in (original, short))
            noisy = {metric: share for metric, share in allowance.shares.items() if metric.name in after.estimates}
            if fresh.failures or not Allowance(before.values, noisy).admits(after.values):
                return None
            outcome = replace(outcome, samples=(*outcome.samples, *fresh.samples))
            estimates = {
                name: rescaled(each, before.estimates[name], original.estimates[name])
                for name, each in after.estimates.items()
            }
        records.add(short, outcome)
        if confirmed:
            records.confirm(confirmed | {short.number: dict(estimates)})
        return with_confirmation(short, {short.number: estimates})
