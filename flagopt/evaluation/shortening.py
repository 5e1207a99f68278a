"""Dropping the flags that one point does not need."""

import math
from collections.abc import Callable, Mapping, Sequence

from flagopt.analysis.reduction import reduce
from flagopt.evaluation.evaluator import MOST_SAMPLES, Evaluator
from flagopt.model.candidate import BuildSetting, Candidate
from flagopt.model.goal import Metric, Values
from flagopt.model.trial import SHORT, Failure, Outcome, Status, Worth

Allowance = Mapping[Metric, float]
"""For each objective, the fraction of its best figure that dropping flags may cost."""
_COMPILE_TIME_NOISE = 0.1
_NOT_BUILT = Outcome(Status.COMPILE_TIMEOUT, "no build was left for it")


class Shortening:
    """`kept` starts as the point's flags. A subset replaces it only once that has been built, run and checked."""

    def __init__(
        self,
        evaluator: Evaluator,
        point: Candidate,
        repaired: Callable[[Candidate], Candidate],
        prior: Mapping[BuildSetting, float],
        original: Values,
        may_build: Callable[[int], bool],
        on_build: Callable[[int, Candidate], None],
    ) -> None:
        """`prior` is the reducer's, and has the point's flags but for its repairs. Each subset is `repaired` anew.

        Allowances count from `original`, the figures before any earlier shortening. `may_build` is asked before each
        build, and `on_build` is told of it. Both get the number of builds so far.
        """
        self._evaluator, self._point, self._prior, self._goal = evaluator, point, prior, evaluator.goal
        self._repaired, self._may_build, self._on_build = repaired, may_build, on_build
        calibration = evaluator.calibration
        self._error = {
            name: _COMPILE_TIME_NOISE if name == "compile-time" else calibration.noise.get(name, 0) / MOST_SAMPLES**0.5
            for name in self._goal.noisy_metrics(calibration.noisy)
        }
        """The relative standard error of each noisy metric."""
        self._outcomes: dict[frozenset[BuildSetting], Outcome] = {}
        self._only_built: set[frozenset[BuildSetting]] = set()
        self.builds = 0
        self.kept = list(prior)
        self.outcome = self.evaluate(self.kept)
        self._best: dict[Metric, float] = {}
        for metric in self._goal.objectives:
            earlier, fresh = (
                metric.loss(each[metric.name]) for each in (original, {**original, **self.outcome.values})
            )
            self._best[metric] = fresh if metric.name in self._error else min(earlier, fresh)

    @property
    def is_short(self) -> bool:
        return len(self.kept) <= SHORT + 1

    def drop_within(self, allowance: Allowance) -> None:
        self._reduce(lambda kept: self.offer(kept, allowance), self._prior.__getitem__)

    def drop_inert(self, likelier_than: float = 1) -> None:
        """Drop flags while the binary stays the same, which needs no run. Those with a higher prior are not tried."""
        exactly = dict.fromkeys(self._goal.objectives, 0.0)
        self._reduce(
            lambda kept: self.offer(kept, exactly, same_binary=True),
            lambda setting: 1 if self._prior[setting] > likelier_than else self._prior[setting],
        )

    def likeliest(self) -> list[BuildSetting]:
        """The short subset that the prior favours."""
        first = sorted(self.kept, key=lambda each: -self._prior[each])[: SHORT + 1]
        return [each for each in self.kept if each in first or self._prior[each] >= 1]

    def offer(self, kept: list[BuildSetting], allowance: Allowance, same_binary: bool = False) -> bool:
        """Keep only these flags, if they pass and stay within the allowance."""

        def acceptable(outcome: Outcome) -> bool:
            return not (same_binary and _hash(outcome) != _hash(self.outcome)) and self._is_within(
                outcome.values, allowance
            )

        if self.outcome.status is not Status.OK:
            return False
        outcome = self.evaluate(kept, acceptable)
        if not (outcome.status is Status.OK and acceptable(outcome) and self._goal.admits(outcome.values)):
            return False
        self.kept, self.outcome = kept, outcome
        # Dropping a flag may improve the objective that matters most. Later drops must not spend that gain.
        for metric, share in allowance.items():
            if share == min(allowance.values()) and metric.name not in self._error:
                self._best[metric] = min(self._best[metric], metric.loss(outcome.values[metric.name]))
        return True

    def worth(self, run: bool) -> Worth:
        """Of each flag that could be measured. A reduction that ran to its end has built all of these already."""
        found, whole = {}, self.outcome.values
        for setting in (each for each in self.kept if self._prior[each] < 1):
            without = self.evaluate([each for each in self.kept if each != setting], lambda _: run)
            values = without.values if without.status is Status.OK else {}
            changes = {}
            for name in (m.name for m in self._goal.objectives if m.name in values and whole.get(m.name)):
                change = (values[name] - whole[name]) / abs(whole[name])
                if name not in self._error or abs(change) > 2 * self._error[name]:
                    changes[name] = round(change, 5)
                elif _hash(without) == _hash(self.outcome) and name != "compile-time":
                    changes[name] = 0.0
            if values:
                found[str(setting)] = changes
        return found

    def candidate(self, kept: Sequence[BuildSetting]) -> Candidate:
        if len(kept) == len(self._prior):
            return self._point
        return self._repaired(self._point.with_build_settings(kept).untrained())

    def evaluate(self, kept: Sequence[BuildSetting], needs_run: Callable[[Outcome], bool] = bool) -> Outcome:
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

    def _is_within(self, values: Values, allowance: Allowance) -> bool:
        """By those objectives that `values` has. What the point has lost already is not held against it."""

        def bound(metric: Metric) -> float:
            best, share = self._best[metric], allowance[metric] + self._error.get(metric.name, 0)
            limit = math.inf if share == math.inf else best + share * abs(best)
            return max(limit, metric.loss(self.outcome.values[metric.name]))

        return all(m.loss(values[m.name]) <= bound(m) for m in allowance if m.name in values)


def _hash(outcome: Outcome) -> str | None:
    return outcome.binary.hash if outcome.binary else None
