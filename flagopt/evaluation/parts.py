"""Parts of a project on which a candidate costs far less than a build: a sample for size, the hot files for time.

Their figures only guide the search. None is stored or reported.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from flagopt.analysis.front import Front
from flagopt.compiler.commands import Unit
from flagopt.evaluation.evaluator import Evaluator
from flagopt.evaluation.profiling import Profile
from flagopt.guards.base import Occasion
from flagopt.harness.building import CandidateBuilder
from flagopt.host import elf
from flagopt.model.candidate import Candidate, Flag, Flags
from flagopt.model.flags import LEVEL, NO_LTO, Role, stem
from flagopt.model.goal import Metric
from flagopt.model.trial import Status

_LEAST_FILES = 8
_MOST_WEIGHED, _MOST_SAMPLED = 40, 4
_SAMPLE_SHARE, _MOST_SAMPLE_BYTES = 0.22, 12_000
_LEAST_HOT_TIME, _HOT_TIME, _MOST_HOT_CODE = 0.6, 0.92, 0.45
_NO_DEBUGGING_DATA = Flag(("-g0",))
_CODE_ALONE = (*Candidate.of((NO_LTO, "-w")).settings, _NO_DEBUGGING_DATA)


class Reading(NamedTuple):
    figure: float
    code: str
    """A digest."""


class Part(ABC):
    sources: Sequence[str]
    kind: str
    least_readings: int
    likeness: float
    """How closely a change's effect on the whole is taken to follow its effect here, from 0 to 1."""
    fixed: Flags = ()
    """Every reading has these, so it cannot show what they do."""

    @abstractmethod
    def read(self, candidate: Candidate) -> Reading | None:
        """`None` if the candidate fails."""


class Sample(Part):
    """A few of the largest files, compiled and not linked."""

    kind, least_readings, likeness = "a sample", 110, 0.8

    def __init__(self, builder: CandidateBuilder, units: Sequence[Unit]) -> None:
        self._builder, self._units, self.sources = builder, units, [unit.name for unit in units]

    def read(self, candidate: Candidate) -> Reading | None:
        if not (objects := _code(self._builder, self._units, candidate)):
            return None
        return Reading(sum(each.size for each in objects.values()), " ".join(each.hash for each in objects.values()))


class HotFiles(Part):
    """The whole program, in which the other files keep the objects that they have."""

    kind, least_readings = "the hot files", 140

    def __init__(
        self, evaluator: Evaluator, metric: Metric, rest: Candidate, sources: Sequence[str], share: float
    ) -> None:
        """`share` is theirs of the time that the project's code takes."""
        self.likeness = 0.95 * share**0.5
        self._evaluator = evaluator.within_study(Front(evaluator.goal), lambda binary: None)
        self._metric, self._rest, self.sources = metric, rest, sources
        self.fixed = tuple(flag for flag in rest.flags if stem(flag) != LEVEL)

    def read(self, candidate: Candidate) -> Reading | None:
        flags = [each for each in (*candidate.settings, _NO_DEBUGGING_DATA) if isinstance(each, Flag)]
        confined = self._rest.plus(*(replace(flag, source=source) for source in self.sources for flag in flags))
        outcome = self._evaluator.run(self._evaluator.build(confined), insist=True, up_to=Occasion.EVERY_BUILD)
        passed = outcome.status is Status.OK and outcome.binary
        return Reading(outcome.values[self._metric.name], passed.hash) if passed else None


def tuned_units(builder: CandidateBuilder) -> list[Unit]:
    """Empty if there are too few for a part to save much."""
    units = [unit for unit in builder.units if unit.tuned and not (unit.is_assembler or unit.keeps_level)]
    return units if len(units) >= _LEAST_FILES and len(builder.builds) == 1 else []


def sample_of(builder: CandidateBuilder, start: Candidate) -> Sample | None:
    """Large files have the most code for the headers that they read. They are weighed as `start` builds them."""
    longest = sorted(tuned_units(builder), key=lambda unit: -_source_bytes(unit))[:_MOST_WEIGHED]
    sizes = {unit: each.code for unit, each in _code(builder, longest, start).items()}
    room, chosen = min(_SAMPLE_SHARE * sum(sizes.values()), _MOST_SAMPLE_BYTES), list[Unit]()
    share = room / 2  # One file alone shows too little of a project.
    for unit in sorted(sizes, key=lambda each: -sizes[each]):
        if 0 < sizes[unit] <= min(room, 1.3 * share) and len(chosen) < _MOST_SAMPLED:
            chosen.append(unit)
            room -= sizes[unit]
    return Sample(builder, chosen) if chosen else None


def hot_files_of(evaluator: Evaluator, metric: Metric, profile: Profile, start: Candidate) -> HotFiles | None:
    """Those with the most time for their code. `None` if the time is spread too evenly for a part to hold it.

    The other files are built as `start` is, but without LTO.
    """
    builder, names = evaluator.builder, {unit.name for unit in tuned_units(evaluator.builder)}
    objects = {name: data for name, data in profile.built.objects.items() if data.startswith(elf.MAGIC)}
    code = {name: elf.loaded(data).code for name, data in objects.items()}
    shares = {source: share for source, share in profile.file_shares().items() if source in names and code.get(source)}
    hot, held, room = list[str](), 0.0, _MOST_HOT_CODE * sum(code.values())
    for source in sorted(shares, key=lambda each: code[each] / shares[each]):
        if held < _HOT_TIME and code[source] <= room:
            hot, held, room = [*hot, source], held + shares[source] / sum(shares.values()), room - code[source]
    if held < _LEAST_HOT_TIME:
        return None
    rest = start.with_build_settings(each for each in start.build_settings if not Role.LTO.matches(each.text))
    rest = rest.plus(Flag((NO_LTO,))) if Role.LTO.among(builder.own_flags) else rest
    return HotFiles(evaluator, metric, rest, hot, held)


def _code(builder: CandidateBuilder, units: Sequence[Unit], candidate: Candidate) -> Mapping[Unit, elf.Loaded]:
    objects = builder.compiled(units, candidate.plus(*_CODE_ALONE))
    return {unit: elf.loaded(data) for unit, data in objects.items() if data.startswith(elf.MAGIC)}


def _source_bytes(unit: Unit) -> int:
    with suppress(OSError):
        return (unit.cwd / unit.source).stat().st_size
    return 0
