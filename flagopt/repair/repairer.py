"""Evaluating candidates with the repairs that are known, and diagnosing each new breakage once."""

import threading
from collections.abc import Iterable
from dataclasses import replace

from flagopt.analysis.front import Front
from flagopt.evaluation.evaluator import Evaluator
from flagopt.model.candidate import Candidate
from flagopt.model.trial import Breakage, Origin, Outcome, Trial
from flagopt.preflight.baselines import Baselines
from flagopt.repair.diagnosis import Diagnoser, is_broken, passes, with_repairs

_MOST_CAUSES = 3
"""For one candidate."""


class Repairer:
    def __init__(self, evaluator: Evaluator, front: Front, known: Iterable[Breakage] = ()) -> None:
        """`front` is only read. It tells which broken candidates are worth a costly repair."""
        self._evaluator, self._front, self._known = evaluator, front, list(known)
        self._diagnoser = Diagnoser(evaluator, self._known)
        self._diagnosing = threading.Lock()

    def evaluate(self, candidate: Candidate, insist: bool = False) -> tuple[Candidate, Outcome]:
        """The candidate as it was built in the end, and its outcome, with any breakages that it revealed."""
        tried = with_repairs(candidate, self._known)
        return self.repaired(candidate, tried, self._evaluator.evaluate(tried, insist), insist)

    def repaired(
        self, candidate: Candidate, tried: Candidate, outcome: Outcome, insist: bool
    ) -> tuple[Candidate, Outcome]:
        """The same, for a candidate that gave `outcome` when it was built as `tried`."""
        found: list[Breakage] = []
        while is_broken(outcome) and len(found) < _MOST_CAUSES:
            with self._diagnosing:
                # Another thread may have diagnosed the same cause meanwhile.
                hopeless = any(each.applies_to(candidate) and not each.repair for each in self._known)
                is_new = not hopeless and with_repairs(candidate, self._known) == tried
                if is_new and (breakage := self._diagnoser.diagnose(candidate, outcome, self._could_win(outcome))):
                    self._known.append(breakage)
                    found.append(breakage)
            if (again := with_repairs(candidate, self._known)) == tried:
                break
            tried, outcome = again, self._evaluator.evaluate(again, insist)
        return tried, replace(outcome, breakages=tuple(found))

    def _could_win(self, broken: Outcome) -> bool:
        return not self._evaluator.goal.covers(broken.values) or self._front.admits(broken.values)


def with_repaired_baselines(baselines: Baselines) -> Baselines:
    """A broken baseline stays in the record, and its repaired form is added after the others."""
    trials, outcomes = list(baselines.trials), list(baselines.outcomes)
    repairer = Repairer(baselines.evaluator, Front(baselines.evaluator.goal, trials))
    for broken, outcome in zip(baselines.trials, baselines.outcomes, strict=True):
        candidate, repaired = repairer.repaired(broken.candidate, broken.candidate, outcome, insist=True)
        trials[broken.number] = replace(broken, breakages=repaired.breakages)
        if candidate != broken.candidate and passes(repaired):
            outcomes.append(replace(repaired, breakages=()))
            trials.append(Trial.of(len(trials), Origin.BASELINE, candidate, outcomes[-1]))
    return replace(baselines, trials=tuple(trials), outcomes=tuple(outcomes))
