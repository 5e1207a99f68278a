"""How much of its budget a study has used."""

from collections.abc import Callable

from flagopt.model.settings import Budget

_NEVER_QUITE_DONE = 5


class Spending:
    def __init__(self, budget: Budget, seconds_before: float, clock: Callable[[], float]) -> None:
        self.budget = budget
        self.done = self.failures = 0
        self._done_at_last_gain = 0
        self._clock, self._start, self._before = clock, clock(), seconds_before
        self._first_now: tuple[int, float] | None = None

    @property
    def seconds(self) -> float:
        return self._before + self._clock() - self._start

    @property
    def is_out_of_time(self) -> bool:
        return self.budget.seconds is not None and self.seconds >= self.budget.seconds

    def count(self, ok: bool, improved_as: int | None) -> None:
        """`improved_as` is how many candidates had finished before this one, if it improved the front."""
        self.done += 1
        self.failures += not ok
        if improved_as is not None:
            self._done_at_last_gain = max(self._done_at_last_gain, improved_as + 1)

    def allows_more(self, running: int) -> bool:
        trials, patience = self.budget.trials, self.budget.patience
        self._first_now = self._first_now or (self.done, self.seconds)
        return not (
            (trials is not None and self.done + running >= trials)
            or self.is_out_of_time
            or (patience is not None and self.done + running - self._done_at_last_gain >= patience)
        )

    def seconds_left(self, expected_trials: int = 0) -> float | None:
        """`expected_trials` stands in for a budget, if there is none."""
        limits = [] if self.budget.seconds is None else [max(0.0, self.budget.seconds - self.seconds)]
        total = self.budget.trials if self.budget else max(expected_trials, self.done + _NEVER_QUITE_DONE)
        if total is not None and self._first_now and self.done > self._first_now[0]:
            each = (self.seconds - self._first_now[1]) / (self.done - self._first_now[0])
            limits.append(each * max(0, total - self.done))
        return min(limits, default=None)
