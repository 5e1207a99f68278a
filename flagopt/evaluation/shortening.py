"""Dropping the flags that one point does not need."""

from collections.abc import Callable, Iterator, Mapping, Sequence

from flagopt.analysis.allowance import Allowance, behind
from flagopt.analysis.reduction import reduce
from flagopt.evaluation.evaluator import MOST_SAMPLES, Evaluator
from flagopt.model.candidate import BuildSetting, Candidate
from flagopt.model.goal import Metric, Values
from flagopt.model.trial import SHORT, Failure, Outcome, Status, Worth

_COMPILE_TIME_NOISE = 0.1
_CLEAR = 2 * 2**0.5
"""Two standard errors of the difference between two figures."""
_IN_BULK = 0.5
"""The part of an allowance that flags may use up before it is known what each of them costs."""
_NOT_BUILT = Outcome(Status.COMPILE_TIMEOUT, "no build was left for it")


class Shortening:
    """`kept` starts as the point's flags. A subset replaces it only once that has been built, run and checked."""

    def __init__(
        self,
        evaluator: Evaluator,
        point: Candidate,
        repaired: Callable[[Candidate], Candidate],
        prior: Mapping[BuildSetting, float],
        allowance: Allowance,
        aim: Metric | None,
        may_build: Callable[[int], bool],
        on_build: Callable[[int, Candidate], None],
        searched: Mapping[frozenset[BuildSetting], Outcome],
    ) -> None:
        """`prior` is the reducer's, and has the point's flags but for its repairs. Each subset is `repaired` anew.

        A subset that clearly improves the `aim` is taken, whatever else it costs. `may_build` is asked before each
        build, and `on_build` is told of it. Both get the number of builds so far. A subset that was `searched`, and
        fell short, is not built again.
        """
        self._evaluator, self._point, self._prior, self._goal = evaluator, point, prior, evaluator.goal
        self._repaired, self._may_build, self._on_build = repaired, may_build, on_build
        calibration, self._shares, self._aim = evaluator.calibration, allowance.shares, aim
        self._error = {
            name: _COMPILE_TIME_NOISE if name == "compile-time" else calibration.noise.get(name, 0) / MOST_SAMPLES**0.5
            for name in self._goal.noisy_metrics(calibration.noisy)
        }
        """The relative standard error of each noisy metric."""
        self._outcomes: dict[frozenset[BuildSetting], Outcome] = {}
        self._searched = searched
        self._only_built: set[frozenset[BuildSetting]] = set()
        self.builds = 0
        self.kept = list(prior)
        self.outcome = self._evaluate(self.kept)
        self._best = {**allowance.figures, **{n: v for n, v in self.outcome.values.items() if n in self._error}}

    @property
    def is_short(self) -> bool:
        return len(self.kept) <= SHORT + 1

    @property
    def was_pruned(self) -> bool:
        """Whether the search has already seen nearly every one of its flags pay."""
        loose = [each for each in self.kept if self._prior[each] < 1]
        return sum(not self._fell_short(self._without(each)) for each in loose) <= len(loose) // 3

    def try_likeliest(self) -> None:
        """The short subset that the prior favours."""
        first = sorted(self.kept, key=lambda each: -self._prior[each])[: SHORT + 1]
        self._offer([each for each in self.kept if each in first or self._prior[each] >= 1], _IN_BULK)

    def drop_inert(self, likelier_than: float = 1) -> None:
        """Drop flags while the binary stays the same, which needs no run. Those with a higher prior are not tried."""
        self._reduce(
            lambda kept: self._offer(kept, 0, same_binary=True),
            lambda setting: 1 if self._prior[setting] > likelier_than else self._prior[setting],
        )

    def drop_in_bulk(self) -> None:
        if not self.was_pruned:
            self._reduce(lambda kept: self._offer(kept, _IN_BULK), self._prior.__getitem__)

    def drop_singly(self, run_all: bool) -> Worth:
        """Leave out each flag in turn, and spend the allowance on those that pay least. Gives the worth of the rest.

        A long point has no worth unless this came to its end.
        """
        worth: dict[BuildSetting, Values] = {}
        while self.outcome.status is Status.OK:
            without = {
                each: self._fell_short(self._without(each))
                or self._evaluate(self._without(each), lambda built: run_all or self._is_within(built.values, 1))
                for each in self.kept
                if self._prior[each] < 1
            }
            spare = [each for each, outcome in without.items() if self._accepts(outcome, 1)]
            worth |= {each: self._changes(outcome) for each, outcome in without.items() if outcome.status is Status.OK}
            spare.sort(key=lambda each: sum(m.loss(worth[each].get(m.name, 0)) for m in self._shares))
            for each in spare:
                del worth[each]
                self._offer(self._without(each), 1)
            if not spare:
                is_whole = self.is_short or _NOT_BUILT not in without.values()
                return {str(each): worth[each] for each in self.kept if each in worth and is_whole}
        return {}

    def measured(self) -> Iterator[tuple[Candidate, Outcome]]:
        """Every subset that passed, whether or not it was taken."""
        for subset, outcome in self._outcomes.items():
            if outcome.status is Status.OK and subset not in self._only_built and self._goal.admits(outcome.values):
                yield self.candidate([each for each in self._prior if each in subset]), outcome

    def candidate(self, kept: Sequence[BuildSetting]) -> Candidate:
        if len(kept) == len(self._prior):
            return self._point
        return self._repaired(self._point.with_build_settings(kept).untrained())

    def _without(self, setting: BuildSetting) -> list[BuildSetting]:
        return [each for each in self.kept if each != setting]

    def _fell_short(self, kept: Sequence[BuildSetting]) -> Outcome | None:
        outcome = self._searched.get(frozenset(kept))
        return outcome if outcome and not self._accepts(outcome, 1) else None

    def _offer(self, kept: list[BuildSetting], part: float, same_binary: bool = False) -> bool:
        """Keep only these flags, if they pass and stay within that `part` of the allowance."""

        def is_promising(built: Outcome) -> bool:
            return _hash(built) == _hash(self.outcome) if same_binary else self._is_within(built.values, part)

        if self.outcome.status is not Status.OK:
            return False
        outcome = self._evaluate(kept, is_promising)
        if not (is_promising(outcome) and self._accepts(outcome, part)):
            return False
        # Dropping a flag may improve a figure. Later drops must not spend that gain.
        is_new_start = self._leads(outcome.values)
        for metric in (each for each in self._shares if each.name not in self._error):
            if is_new_start or behind(outcome.values, self._best, metric) < 0:
                self._best[metric.name] = outcome.values[metric.name]
        self.kept, self.outcome = kept, outcome
        return True

    def _accepts(self, outcome: Outcome, part: float) -> bool:
        passes = outcome.status is Status.OK and self._goal.admits(outcome.values)
        return passes and self._is_within(outcome.values, part)

    def _is_within(self, values: Values, part: float) -> bool:
        """By those objectives that `values` has. What the point has lost already is not held against it."""
        return self._leads(values) or all(
            behind(values, self._best, metric) <= part * share + self._error.get(metric.name, 0)
            or behind(values, self.outcome.values, metric) <= 0
            for metric, share in self._shares.items()
            if metric.name in values
        )

    def _leads(self, values: Values) -> bool:
        aim = self._aim
        if not aim or aim.name not in values or aim.name in self._error:
            return False
        return behind(self._best, values, aim) > self._shares[aim]

    def _changes(self, without: Outcome) -> Values:
        changes, whole = {}, self.outcome.values
        for name in (m.name for m in self._goal.objectives if m.name in without.values and whole.get(m.name)):
            change = (without.values[name] - whole[name]) / abs(whole[name])
            if name not in self._error or abs(change) > _CLEAR * self._error[name]:
                changes[name] = round(change, 7)
            elif _hash(without) == _hash(self.outcome) and name != "compile-time":
                changes[name] = 0.0
        return changes

    def _evaluate(self, kept: Sequence[BuildSetting], needs_run: Callable[[Outcome], bool] = bool) -> Outcome:
        """`needs_run` sees the build's figures, so that a subset which is too large already is never run."""
        key = frozenset(kept)
        if key in self._outcomes and not (key in self._only_built and needs_run(self._outcomes[key])):
            return self._outcomes[key]
        if not self._may_build(self.builds):
            return _NOT_BUILT
        self.builds += 1
        self._on_build(self.builds, self.candidate(kept))
        built = self._evaluator.build(self.candidate(kept))
        unrun = None if isinstance(built, Failure) else Outcome(Status.OK, binary=built.binary, values=built.values)
        if unrun and not needs_run(unrun):
            self._outcomes[key] = unrun
            self._only_built.add(key)
        else:
            self._outcomes[key] = self._evaluator.run(built, insist=True)
            self._only_built.discard(key)
        return self._outcomes[key]

    def _reduce(self, holds: Callable[[list[BuildSetting]], bool], prior: Callable[[BuildSetting], float]) -> None:
        reduce(self.kept, holds, prior, stop=lambda: not self._may_build(self.builds))


def _hash(outcome: Outcome) -> str | None:
    return outcome.binary.hash if outcome.binary else None
