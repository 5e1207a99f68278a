"""Finding the few flags that a point owes its figures to. Dropping flags is a search too, and may find a better one."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Protocol

from flagopt.analysis.reduction import reduce
from flagopt.model.candidate import BuildSetting
from flagopt.model.goal import Goal, Metric, Values
from flagopt.model.trial import SHORT, Worth

Subset = list[BuildSetting]
_LOOKED_AT_AGAIN = 3
"""In each step of an elimination, how many of the flags that last seemed the least useful are measured again."""
_IDLE = 0.0005
_PAST_SHORT = 2
"""An elimination goes this much further than it must, since figures rise and fall on the way."""


class Measure(Protocol):
    doubt: Values

    @property
    def spent(self) -> bool: ...

    def same_binary(self, kept: Sequence[BuildSetting]) -> bool: ...

    def figures(self, kept: Sequence[BuildSetting], run: bool) -> Values | None: ...


class Shortening:
    """Each step makes `kept` shorter, or leaves it. A set is taken only once it has been run and checked."""

    def __init__(
        self,
        suspicion: Mapping[BuildSetting, float],
        measure: Measure,
        goal: Goal,
        aim: Metric | None,
        tolerance: float,
        long_form: Values,
    ) -> None:
        """`suspicion` has the point's flags in order, and the chance that each is needed. At 1 it stays.

        `aim` is the objective that the point is the best for. `long_form` has its figures before any shortening.
        """
        self._suspicion, self._measure, self._goal, self._tolerance = suspicion, measure, goal, tolerance
        self._aim = aim
        self._exact_aim = aim if aim and aim.name not in measure.doubt else None
        self.kept: Subset = list(suspicion)
        self._values = measure.figures(self.kept, True) or long_form
        self._best = {m: min(m.loss(self._values[m.name]), m.loss(long_form[m.name])) for m in goal.objectives}
        self._short_sets: dict[tuple[BuildSetting, ...], float] = {}
        """Every one that was measured, with its loss in the aim."""

    @property
    def is_short(self) -> bool:
        return _is_short(self.kept)

    def drop_inert(self, most_suspicion: float = 1) -> None:
        """While the binary stays the same. Flags above `most_suspicion` are not tried."""
        likely = {each: 1 if chance > most_suspicion else chance for each, chance in self._suspicion.items()}
        self.kept = self._reduced(self._measure.same_binary, likely.__getitem__)

    def drop_within(self, slack: float) -> None:
        """While the aim stays within the tolerance of the best seen, and the other objectives within `slack`."""
        if not self.is_short:
            self._take(self._likeliest(), slack)
        self.kept = self._reduced(lambda kept: self._take(kept, slack), self._suspicion.__getitem__)

    def drop_harmful(self) -> None:
        """Those without which the point is better in its aim, and no worse in anything."""
        while (aim := self._exact_aim) and (losses := self._without_each(aim, self._droppable(self.kept))):
            rest = _without(self.kept, min(losses, key=losses.__getitem__))
            if not (self._is_a_find(min(losses.values())) and self._take(rest, self._tolerance, may_trade=False)):
                return

    def drop_idle(self) -> None:
        """Those that change the binary, but hardly any figure. They go together, or not at all."""
        worth = self.worth() if self._exact_aim else {}
        idle = {flag for flag, changes in worth.items() if max(map(abs, changes.values())) < _IDLE}
        if idle:
            self._take([each for each in self.kept if str(each) not in idle], self._tolerance, may_trade=False)

    def eliminate(self) -> None:
        """For a point that is still long. Drop its least useful flag again and again, whatever that costs on the way.

        Then put flags back, one at a time, into the best short set that was met.
        """
        if not (aim := self._exact_aim):
            return
        start, harm = self.kept, dict.fromkeys(self._droppable(self.kept), -math.inf)
        path = start
        while harm and len(path) > SHORT + 1 - _PAST_SHORT and not (self._measure.spent or self.is_short):
            unknown = sum(each == -math.inf for each in harm.values())
            before = self._loss(aim, path)
            losses = self._without_each(aim, sorted(harm, key=harm.__getitem__)[: unknown or _LOOKED_AT_AGAIN], path)
            harm |= {each: loss - before for each, loss in losses.items()}
            least = min(losses, key=losses.__getitem__)
            if losses[least] == math.inf:
                break
            del harm[least]
            path = _without(path, least)
            self._take(path, math.inf)
        self._exchange(aim, [*start, *sorted(self._suspicion, key=lambda each: -self._suspicion[each])])

    def keep_one_in_reserve(self) -> None:
        """Measure a short set now, so that there is one to settle for if time runs out."""
        if self._aim and not self.is_short and self._measure.figures(likeliest := self._likeliest(), True):
            self._loss(self._aim, likeliest)

    def settle_for_short(self) -> None:
        """Take the best short set that was met, however much worse it is."""
        for kept in sorted(self._short_sets, key=self._short_sets.__getitem__):
            if not self.is_short and (values := self._measure.figures(kept, True)):
                self.kept, self._values = list(kept), values

    def worth(self) -> Worth:
        """For each flag that could be measured: how each objective changes without it, as a fraction."""
        found, doubt = {}, self._measure.doubt
        run = any(metric.needs_run for metric in ([self._aim] if self._aim else self._goal.objectives))
        for setting in self._droppable(self.kept):
            values = self._measure.figures(_without(self.kept, setting), run) or {}
            known = (m.name for m in self._goal.objectives if m.name in values and self._values[m.name])
            changes = {name: (values[name] - self._values[name]) / abs(self._values[name]) for name in known}
            if changes:
                told_apart = {name: each for name, each in changes.items() if abs(each) > 2 * doubt.get(name, 0)}
                found[str(setting)] = {name: round(told_apart.get(name, 0.0), 5) for name in changes}
        return found

    def _reduced(self, holds: Callable[[Subset], bool], suspicion: Callable[[BuildSetting], float]) -> Subset:
        return reduce(self.kept, holds, suspicion, stop=lambda: self._measure.spent)

    def _take(self, kept: Subset, slack: float, may_trade: bool = True) -> bool:
        """With a slack above the tolerance, a set that is clearly better in the aim is taken whatever else it loses."""
        aim = self._exact_aim
        may_trade = may_trade and slack > self._tolerance
        if (values := self._measure.figures(kept, False)) is None:
            return False
        is_a_find = bool(aim and may_trade and self._is_a_find(self._loss(aim, kept)))
        if not (is_a_find or self._is_within(values, slack)):
            return False
        if (values := self._measure.figures(kept, True)) is None:
            return False
        if self._aim and _is_short(kept):
            self._loss(self._aim, kept)
        if is_a_find:
            self._best = {metric: metric.loss(values[metric.name]) for metric in self._best}
        elif not self._is_within(values, slack):
            return False
        elif aim:
            self._best[aim] = min(self._best[aim], aim.loss(values[aim.name]))
        self.kept, self._values = kept, values
        return True

    def _is_a_find(self, loss: float) -> bool:
        best = self._best[self._exact_aim] if self._exact_aim else -math.inf
        return loss < best - self._tolerance * abs(best)

    def _is_within(self, values: Values, slack: float) -> bool:
        """By those objectives that `values` has. What the point has lost already is not held against it."""

        def bound(metric: Metric) -> float:
            best, share = self._best[metric], self._tolerance if metric == self._aim else slack
            room = math.inf if share == math.inf else (share + self._measure.doubt.get(metric.name, 0)) * abs(best)
            return max(best + room, metric.loss(self._values[metric.name]))

        return all(m.loss(values[m.name]) <= bound(m) for m in self._goal.objectives if m.name in values)

    def _loss(self, aim: Metric, kept: Subset) -> float:
        if (values := self._measure.figures(kept, aim.needs_run)) is None:
            return math.inf
        if _is_short(kept):
            self._short_sets[tuple(kept)] = aim.loss(values[aim.name])
        return aim.loss(values[aim.name])

    def _without_each(self, aim: Metric, settings: Subset, of: Subset | None = None) -> dict[BuildSetting, float]:
        return {each: self._loss(aim, _without(of or self.kept, each)) for each in settings}

    def _exchange(self, aim: Metric, spares: Subset) -> None:
        for spare in dict.fromkeys(spares):
            if not self._short_sets:
                return
            best = list(min(self._short_sets, key=self._short_sets.__getitem__))
            if self.is_short or self._take(best, math.inf) or self._measure.spent:
                return
            if spare in best:
                continue
            if len(best) > SHORT and (losses := self._without_each(aim, self._droppable(best), best)):
                best = _without(best, min(losses, key=losses.__getitem__))
            self._loss(aim, [each for each in self._suspicion if each in best or each == spare])

    def _likeliest(self) -> Subset:
        ranked = sorted(self.kept, key=lambda each: -self._suspicion[each])
        return [each for each in self.kept if each in ranked[: SHORT + 1] or self._suspicion[each] >= 1]

    def _droppable(self, settings: Subset) -> Subset:
        return [each for each in settings if self._suspicion[each] < 1]


def _is_short(settings: Sequence[BuildSetting]) -> bool:
    return len(settings) <= SHORT + 1


def _without(settings: Subset, dropped: BuildSetting) -> Subset:
    return [each for each in settings if each != dropped]
