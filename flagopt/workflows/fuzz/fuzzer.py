"""`flagopt fuzz`: trying flag sets that break the compiler or the program, and reducing them."""

import math
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from flagopt.analysis.causes import MISBEHAVING, Cause, Kind, cause_of
from flagopt.analysis.reduction import reduce
from flagopt.evaluation.evaluator import Evaluator
from flagopt.guards.rejected import unshipped
from flagopt.model.candidate import Candidate
from flagopt.model.events import Notice, Stage
from flagopt.model.flags import DEBUG_LEVELS, LEVEL, stem
from flagopt.model.trial import Failure, Outcome, Status
from flagopt.space.space import Space
from flagopt.strategies.prior.encoding import Encoding

_DENSITIES = (0.1, 0.3, 0.5, 0.7)
_EXAMPLES = 3
_SHORT = 3
_TRIES_FOR_A_HANG = 30


@dataclass
class Fault:
    cause: Cause
    candidate: Candidate
    """The least that shows it."""
    diagnostic: str
    count: int = 1
    repeats: bool = True
    sanitizer: str | None = None
    folder: str = ""
    examples_reduced: int = 1


def random_candidates(space: Space, seed: int) -> Iterator[Candidate]:
    """Dense ones, since most faults need several options at once."""
    real, rng = Encoding(space).real, np.random.default_rng(seed % 2**64)
    odds = np.array([0.15 if level in DEBUG_LEVELS else 1 for level in space.options[0].flags])
    while True:
        level = rng.choice(len(odds), p=odds / odds.sum())
        genes = (rng.random(real[level].shape) * real[level]).argmax(1) * (
            rng.random(len(space.options)) < rng.choice(_DENSITIES)
        )
        genes[0] = level
        yield space.candidate(space.repair(genes.astype(np.uint8).tobytes()))


class Fuzzer:
    def __init__(self, evaluator: Evaluator) -> None:
        self._evaluator, self._workers, self._notify = evaluator, evaluator.workers, evaluator.notify
        self.faults: list[Fault] = []
        self.tried = 0

    def try_all(self, candidates: Iterable[Candidate], seconds: float = math.inf) -> None:
        deadline, waiting = time.monotonic() + seconds, iter(candidates)
        while time.monotonic() < deadline and (batch := list(islice(waiting, 8 * self._workers.slots))):
            for candidate, outcome in zip(batch, self._workers.each(self._try, batch), strict=True):
                self.tried += 1
                if outcome.status is not Status.OK:
                    self._take(candidate, outcome)
            self._notify(Stage(f"tried {self.tried} flag sets; causes of failure so far: {len(self.faults)}"))

    def _try(self, candidate: Candidate) -> Outcome:
        """A build that must not ship, as for its instruction set, is no fault of the compiler's."""
        return self._evaluator.run(unshipped(self._evaluator.build(candidate)), insist=True)

    def _take(self, candidate: Candidate, outcome: Outcome) -> None:
        cause = cause_of(outcome.status, outcome.diagnostic)
        known = self._known(cause, candidate)
        if known and (len(known.candidate.flags) <= _SHORT or known.examples_reduced >= _EXAMPLES or not cause.message):
            known.count += 1
            return
        found = self._isolated(candidate, cause, outcome)
        if known := known or self._known(cause, found.candidate):
            known.count, known.examples_reduced = known.count + 1, known.examples_reduced + 1
            if found.repeats and len(found.candidate.flags) < len(known.candidate.flags):
                known.candidate, known.diagnostic, known.repeats = found.candidate, found.diagnostic, True
        else:
            self.faults.append(found)
            self._notify(Notice(f"{cause.kind}: {' '.join(found.candidate.flags)[:200]}"))

    def _known(self, cause: Cause, candidate: Candidate) -> Fault | None:
        """A misbehaving program says nothing of the cause, so its faults are known by their flags."""
        same = (fault for fault in self.faults if fault.cause == cause)
        return next(
            (f for f in same if cause.message or set(_beyond_level(f.candidate)) <= set(_beyond_level(candidate))), None
        )

    def _isolated(self, candidate: Candidate, cause: Cause, outcome: Outcome) -> Fault:
        diagnostic = outcome.diagnostic

        def fails(candidate: Candidate) -> bool:
            nonlocal diagnostic
            built = unshipped(self._evaluator.build(candidate))
            # A build's failure needs no run, and a build that succeeds is then no failure of the same kind.
            if cause.kind not in MISBEHAVING and not isinstance(built, Failure):
                return False
            result = self._evaluator.run(built, insist=True)
            if same := result.status is not Status.OK and cause_of(result.status, result.diagnostic) == cause:
                diagnostic = result.diagnostic
            return same

        def smallest(start: Candidate) -> Candidate:
            tries = _TRIES_FOR_A_HANG if cause.kind in (Kind.COMPILER_HANG, Kind.HANG) else math.inf
            fixed = self._evaluator.builder.candidate(()).flags
            kept = reduce(
                start.build_settings,
                lambda settings: fails(start.with_build_settings(settings)),
                lambda setting: (
                    1 if stem(setting.text) == LEVEL or setting.text in fixed else min(0.3, 3 / len(start.flags))
                ),
                tries,
            )
            return start.with_build_settings(kept)

        if not fails(candidate):
            return Fault(cause, candidate, diagnostic, repeats=False)
        candidate = smallest(candidate)
        # Another level may have on what this one needed flags for.
        for level in (
            ("-O2", "-O3") if len(candidate.flags) > 2 and cause.kind not in (Kind.COMPILER_HANG, Kind.HANG) else ()
        ):
            other = Candidate.of(
                (level, *_beyond_level(candidate)), candidate.files, candidate.variables, candidate.profile
            )
            if other != candidate and fails(other) and len((other := smallest(other)).flags) < len(candidate.flags):
                candidate = other
        fails(candidate)
        return Fault(cause, candidate, diagnostic)


def _beyond_level(candidate: Candidate) -> Sequence[str]:
    return [flag for flag in candidate.flags if stem(flag) != LEVEL]
