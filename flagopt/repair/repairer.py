"""Evaluating candidates with the repairs that are known, and diagnosing each new breakage once."""

import threading
import time
from collections.abc import Callable, Iterable
from dataclasses import replace

from flagopt.analysis.front import Front
from flagopt.evaluation.evaluator import Evaluator
from flagopt.model.candidate import Candidate
from flagopt.model.flags import LEVEL, stem
from flagopt.model.trial import Breakage, Origin, Outcome, Status, Trial
from flagopt.preflight.baselines import Baselines
from flagopt.repair.diagnosis import Diagnoser, is_broken, known_breakages, passes, with_repairs

_MOST_CAUSES = 4
"""For one candidate."""
_BUILDS, _BUILDS_A_CANDIDATE = 48, 0.5
"""A diagnosis begins only while all have taken fewer builds than the first, plus the second for each candidate."""


class Repairer:
    def __init__(
        self, evaluator: Evaluator, front: Front, earlier: Iterable[Trial], has_time: Callable[[], bool]
    ) -> None:
        """`front` is only read. It tells which broken candidates could win, and so are worth a costly repair."""
        self._evaluator, self._front, self.known = evaluator, front, known_breakages(earlier)
        self._diagnoser = Diagnoser(evaluator, self.known, front, has_time)
        self._candidates = 0
        self._diagnosing = threading.Lock()

    @property
    def builds(self) -> int:
        """Those that diagnoses have taken."""
        return self._diagnoser.builds

    def evaluate(self, candidate: Candidate, insist: bool = False) -> tuple[Candidate, Outcome]:
        """The candidate as it was built in the end, and its outcome, with any breakages that it revealed."""
        tried = with_repairs(candidate, self.known)
        return self.repaired(candidate, tried, self._evaluator.evaluate(tried, insist), insist)

    def repaired(
        self, candidate: Candidate, tried: Candidate, outcome: Outcome, insist: bool
    ) -> tuple[Candidate, Outcome]:
        """The same, for a candidate that gave `outcome` when it was built as `tried`."""
        found: list[Breakage] = []
        self._candidates += 1
        while is_broken(outcome) and len(found) < _MOST_CAUSES:
            with self._diagnosing:
                # Another thread may have found its repair meanwhile.
                is_new = with_repairs(candidate, self.known) == tried
                if is_new and (new := self._diagnosed(candidate, outcome, insist)):
                    self.known.append(new)
                    found.append(new)
            if (again := with_repairs(candidate, self.known)) == tried:
                break
            tried, outcome = again, self._evaluator.evaluate(again, insist)
        if outcome.status is Status.OK:
            self._diagnoser.sound.update(tried.build_settings)
        return tried, replace(outcome, breakages=tuple(found))

    def salvaged(self, point: Candidate, refusal: Outcome) -> tuple[Candidate, Outcome]:
        """The same for a finished trial. The search cannot steer it any more, so a cause with no repair is dropped."""
        repaired, outcome = self.repaired(point, point, refusal, insist=True)
        causes = (each.flags for each in self.known if each.applies_to(point) and not each.repair)
        dropped = {flag for flags in causes for flag in [each for each in flags if stem(each) != LEVEL][-1:]}
        if not (is_broken(outcome) and dropped):
            return repaired, outcome
        rest = point.with_build_settings(each for each in point.build_settings if str(each) not in dropped)
        repaired, last = self.evaluate(rest.untrained(), insist=True)
        return repaired, replace(last, breakages=(*outcome.breakages, *last.breakages))

    def _diagnosed(self, candidate: Candidate, broken: Outcome, insist: bool) -> Breakage | None:
        if any(each.applies_to(candidate) and not each.repair for each in self.known):
            return None
        could_win = not self._evaluator.goal.covers(broken.values) or self._front.admits(broken.values)
        # The search learns to shun a loser's flags at no cost. What is insisted on is always explained.
        is_wanted = could_win or insist
        affordable = self._diagnoser.builds < _BUILDS + _BUILDS_A_CANDIDATE * self._candidates
        return self._diagnoser.diagnose(candidate, broken, could_win) if is_wanted and affordable else None


def with_repaired_baselines(baselines: Baselines, until: float) -> Baselines:
    """A broken baseline stays in the record, and its repaired form is added after the others.

    No diagnosis goes on after `until`, on the monotonic clock.
    """
    trials, outcomes = list(baselines.trials), list(baselines.outcomes)
    repairer = Repairer(
        baselines.evaluator, Front(baselines.evaluator.goal, trials), (), lambda: time.monotonic() < until
    )
    # The smallest first, since the budget may not last for all.
    for broken in sorted(baselines.trials, key=lambda each: each.values.get("size", 0)):
        outcome = outcomes[broken.number]
        candidate, repaired = repairer.repaired(broken.candidate, broken.candidate, outcome, insist=True)
        trials[broken.number] = replace(broken, breakages=repaired.breakages)
        if candidate != broken.candidate and passes(repaired):
            applied = tuple(each for each in repairer.known if each.applies_to(broken.candidate))
            outcomes.append(replace(repaired, breakages=applied))
            trials.append(Trial.of(len(trials), Origin.BASELINE, candidate, outcomes[-1]))
    return replace(baselines, trials=tuple(trials), outcomes=tuple(outcomes))
