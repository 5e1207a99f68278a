"""What each source file adds to a build's time and size. Without LTO, a program's figures are nearly their sums."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache

from flagopt.compiler.built import Built
from flagopt.evaluation.evaluator import Evaluator
from flagopt.evaluation.profiling import time_shares
from flagopt.guards.rejected import image_of, unshipped
from flagopt.host import elf
from flagopt.model.candidate import Candidate
from flagopt.model.composition import Cost, timed_metric
from flagopt.model.goal import Values
from flagopt.model.trial import Failure, Status


@dataclass(frozen=True)
class Attributed:
    values: Values
    costs: Mapping[str, Cost]
    """By source file."""
    objects: Mapping[str, str]
    """By source file, a digest of its code."""


class Attributor:
    def __init__(self, evaluator: Evaluator) -> None:
        self._evaluator, self._timed = evaluator, timed_metric(evaluator.goal)
        self._unused: set[str] = set()

    def learn_unused(self, candidate: Candidate) -> None:
        """What the link of `candidate` leaves out will count towards no file's size."""
        if built := image_of(self._evaluator.build(candidate, inspect=True)):
            linked = {each.name for image in built.programs[0].files.values() for each in elf.symbols(image)}
            self._unused = {each.name for data in built.objects.values() for each in _symbols(data)} - linked

    def values(self, candidate: Candidate) -> Values | None:
        """`None` if it fails. An emulator also runs firmware that overflows, since some of its files may still fit."""
        if not (built := self._usable(self._evaluator.build(candidate))):
            return None
        if not self._timed:
            return built.values
        outcome = self._evaluator.run(built, insist=True)
        return outcome.values if outcome.status is Status.OK else None

    def attributed(self, candidate: Candidate) -> Attributed | None:
        """Time is shared out by the cycle model, or on a real machine by sampling."""
        measurer, timed = self._evaluator.measurer, self._timed
        if (values := self.values(candidate)) is None:
            return None
        sampled = bool(timed) and not measurer.pool.target.profiles
        if not (built := self._usable(unshipped(self._evaluator.build(candidate, inspect=True, sampled=sampled)))):
            return None
        shares, total = (time_shares(measurer, built), values[timed.name]) if timed else ({}, 0)
        if timed and not shares:
            return None
        defined = {source: {s.name for s in _symbols(data) if s.is_function} for source, data in built.objects.items()}
        # Static functions of one name cannot be told apart, so their files share the time.
        files_with = Counter(name for names in defined.values() for name in names)
        costs = {
            source: Cost(total * sum(shares.get(n, 0) / files_with[n] for n in defined[source]), self._size(data))
            for source, data in built.objects.items()
            if data.startswith(elf.MAGIC)
        }
        code = {source: elf.loaded(built.objects[source]).hash for source in costs}
        return Attributed(values, costs, code) if costs else None

    def _usable(self, built: Built | Failure) -> Built | None:
        if not isinstance(built, Failure):
            return built
        can_run = not self._timed or self._evaluator.target.emulated
        return image_of(built) if built.status is Status.OVERFLOW and can_run else None

    def _size(self, data: bytes) -> int:
        unused = (each for each in _symbols(data) if each.name in self._unused and not each.section.startswith(".bss"))
        return max(0, elf.loaded(data).size - sum(each.size for each in unused))


_symbols = lru_cache(256)(elf.symbols)
