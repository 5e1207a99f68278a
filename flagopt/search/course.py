"""A search that has no budget: it explores while that is likely to pay, drops needless flags, and then ends."""

from collections.abc import Sequence

from flagopt.search.outlook import MOST_TRIALS, Effort, Outlook
from flagopt.search.pruning import Pruning
from flagopt.space.space import Genome
from flagopt.strategies.base import Strategy

_USUAL_PRUNING = 25
"""Trials for each objective."""


class Course:
    def __init__(self, strategy: Strategy, effort: Effort, exact: Sequence[bool]) -> None:
        """`exact` is the pruning's. With none, flags are left for the shortening, which allows for noise."""
        self._strategy = strategy
        self.outlook, self.pruning = Outlook(strategy, effort), Pruning(strategy, exact)
        self._for_pruning = _USUAL_PRUNING * len(exact)
        self.expected_trials = 0
        """How many it is likely to have asked for in the end."""

    def ask(self, number: int) -> Genome | None:
        """`None` while nothing is worth a trial. One that is under way may change that."""
        if unsettled := self.outlook.unsettled():
            self._strategy.focus = unsettled
            self.expected_trials = self.outlook.expected_trials + self._for_pruning
            return self._strategy.ask(number)
        if self._strategy.history.candidates < 2 * MOST_TRIALS and (genome := self.pruning.next()):
            self._strategy.take(genome)
            # About one try for each flag that is left.
            self.expected_trials = self._strategy.history.candidates + len(self._strategy.space.flags(genome))
            return genome
        return None
