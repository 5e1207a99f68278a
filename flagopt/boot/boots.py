"""The boots of one firmware: planned once on the project's own build, and then repeated on any other."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from flagopt.boot.bootable import Bootable, NotBootable
from flagopt.boot.comparison import Divergence, Trace, common_length, other_values, vanished_wait
from flagopt.boot.differences import Wording, ending_in_words
from flagopt.boot.emulator import Emulator, Ending, Job, Kind, Run, Stack
from flagopt.boot.scenario import Chance, Scenario
from flagopt.boot.search import MOST_EFFORT, Search, UnsetWrite, first_boots
from flagopt.firmware.image import Image

_CHECKS = (
    "bounds,bool,enum,shift-exponent,integer-divide-by-zero,float-cast-overflow,signed-integer-overflow,"
    "unreachable,return"
)
_TRAPS, _REORDERS = (f"-fsanitize={_CHECKS}", "-fsanitize-undefined-trap-on-error"), ("-fno-toplevel-reorder",)
TWIN_FLAGS = ((*_REORDERS, *_TRAPS, "-w"), (*_TRAPS, "-w"), (*_REORDERS, "-w"))
"""To add to the reference's. Some firmware depends on the order of its data, and some compilers have no sanitizer."""
_MORE_CHANCES = tuple(Chance(pattern, phase) for phase, pattern in enumerate((2**32 - 1, 1, 0, 0xA5A5A5A5) * 2, 3))
_OTHER_PHASES = tuple(Chance(phase=phase) for phase in range(1, 9))
_SLOWEST, _SPARE_EFFORT = 30, 2_000_000
"""How much longer than the reference another build may take."""
_BLOCK, _MOST_REGISTERS = 0x10000, 200
_MAY_BE_MEMORY = (1, 5, 6)
"""Eighths of the address space: SRAM, and external devices."""
_MOST_ADJUSTMENTS = 8


@dataclass(frozen=True)
class Plan:
    """What the search found. It is stored with a study."""

    scenarios: tuple[Scenario, ...]
    unset_writes: tuple[UnsetWrite, ...] = ()
    more_ram: tuple[int, ...] = ()
    needs_room: bool = False


@dataclass(frozen=True)
class Comparison:
    divergence: Divergence | str | None = None
    """Or, in words, why the build does not even start."""
    accesses: int = 0
    reached: float = 0
    """The share of the reference's instructions, by bytes, that ran in the scenarios which were compared."""
    stacks: tuple[Stack, ...] = ()
    """How deep each got in the boots. The main stack is first, and then come those of an RTOS's tasks."""


def plan_boots(emulator: Emulator, reference: Bootable, twins: Iterable[Image], wording: Wording) -> Plan:
    """Of `twins`, the first is used that boots about as far as the reference. See `Search`."""
    reference, first = _settled(emulator, reference)
    twin = next(filter(None, (_usable_twin(emulator, reference, image, first) for image in twins)), None)
    search = Search(emulator, reference, twin)
    search.run([job for job, _ in first])
    if not any((kept.run.events["kind"] <= Kind.WRITE).any() for kept in search.kept):
        raise NotBootable(_why_not(reference, first[0][1], wording))
    scenarios = tuple(kept.scenario for kept in search.kept)
    return Plan(scenarios, tuple(sorted(search.unset_writes)), reference.more_ram, reference.needs_room)


def _settled(emulator: Emulator, reference: Bootable) -> tuple[Bootable, list[tuple[Job, Run]]]:
    """The first boots show what the linker script does not: further memory, and a stack that has no room.

    An overrun that every boot makes is meant, as when a loop goes through a table that the linker has gathered.
    """
    first = first_boots(emulator, reference)
    for _ in range(_MOST_ADJUSTMENTS):
        runs = [run for _, run in first]
        touched = {each for run in runs for each in run.events["address"][run.events["kind"] <= Kind.WRITE].tolist()}
        blocks = Counter(each - each % _BLOCK for each in touched if each >> 29 in _MAY_BE_MEMORY)
        more = tuple(block for block, count in sorted(blocks.items()) if count > _MOST_REGISTERS)
        needs_room = reference.needs_room or all(run.stacks[0].lowest < reference.stack_limit for run in runs)
        overruns = {int(run.events["pc"][-1]) if run.ending == Ending.OVERRUN else 0 for run in runs}
        meant = tuple(overruns - {0}) if len(overruns) == 1 else ()
        if not (more or meant) and needs_room == reference.needs_room:
            break
        reference = replace(
            reference, more_ram=reference.more_ram + more, needs_room=needs_room, tolerated=reference.tolerated + meant
        )
        first = first_boots(emulator, reference)
    return reference, first


def _usable_twin(
    emulator: Emulator, reference: Bootable, image: Image, first: list[tuple[Job, Run]]
) -> Bootable | None:
    """Undefined behaviour that no boot gets past happens on the board too, and does no harm there."""
    try:
        twin = replace(reference.for_build(image), tolerated=())
    except NotBootable:
        return None
    jobs, expected = zip(*first, strict=True)
    wanted = 0.8 * _reached(expected, [run.length for run in expected])
    for _ in range(_MOST_ADJUSTMENTS):
        [found] = emulator.run(twin, jobs, effort=2 * MOST_EFFORT)
        runs = [run for run in found if run]
        counts = [common_length(ours.events, theirs.events) for ours, theirs in zip(expected, runs, strict=True)]
        traps = Counter(int(run.events["pc"][-1]) for run in runs if run.ending == Ending.UNDEFINED)
        if not twin.needs_room and any(run.stacks[0].lowest < twin.stack_limit for run in runs):
            twin = replace(twin, needs_room=True)
        elif _reached(expected, counts) >= wanted:
            return twin
        elif traps:
            twin = replace(twin, tolerated=(*twin.tolerated, traps.most_common()[0][0]))
        else:
            break
    return None


def _reached(runs: Sequence[Run], counts: Sequence[int]) -> int:
    """The instructions that ran before so many events."""
    pairs = zip(runs, counts, strict=True)
    return len(
        {each for run, count in pairs for each in run.coverage["address"][run.coverage["event"] < count].tolist()}
    )


def _why_not(reference: Bootable, run: Run, wording: Wording) -> str:
    if run.ending and not (run.events["kind"] <= Kind.WRITE).any():
        last = run.events[-1]
        return f"{wording.place(reference, int(last['pc']))} {ending_in_words(last)} before any peripheral is used"
    return "what it does to its peripherals depends on unset memory or on its layout, from the first access on"


class Boots:
    """Several threads may compare at once."""

    def __init__(self, emulator: Emulator, reference: Bootable, plan: Plan) -> None:
        self._emulator, self.plan = emulator, plan
        self.reference = replace(reference, more_ram=plan.more_ram, needs_room=plan.needs_room)

    @cached_property
    def _expected(self) -> list[Run]:
        jobs = [Job(scenario, 2 * MOST_EFFORT) for scenario in self.plan.scenarios]
        [runs] = self._emulator.run(self.reference, jobs, effort=2 * MOST_EFFORT)
        pairs = zip(self.plan.scenarios, runs, strict=True)
        return [run._replace(events=run.events[: each.end - each.start]) for each, run in pairs if run]

    def compare(self, image: Image) -> Comparison:
        try:
            build = self.reference.for_build(image)
        except NotBootable as error:
            return Comparison(str(error))
        pairs = list(zip(self.plan.scenarios, self._expected, strict=True))
        jobs = [Job(scenario, _SLOWEST * expected.effort + _SPARE_EFFORT) for scenario, expected in pairs]
        effort = max(job.effort for job in jobs)
        if image.data == self.reference.image.data:
            runs: Sequence[Run | None] = self._expected
        else:
            [runs] = self._emulator.run(build, jobs, effort=effort)
        unsettled: list[tuple[Scenario, int]] = []
        accesses, reached, stacks = 0, 0, list[Stack]()
        for job, expected, run in zip(jobs, self._expected, runs, strict=True):
            scenario = job.scenario
            if not run or any(scenario.follows(*each) for each in unsettled):
                continue
            ours, theirs = Trace(self.reference, expected.events), Trace(build, run.events)
            _merge(stacks, run.stacks)
            if (index := _first_difference(scenario, ours, theirs)) is None:
                accesses += int((expected.events["kind"] <= Kind.WRITE).sum())
                reached += scenario.gain
            elif self._is_chance(job, effort, ours, theirs, index):
                unsettled.append((scenario, index))
            else:
                return Comparison(Divergence(scenario.function, ours, theirs, index), stacks=tuple(stacks))
        return Comparison(None, accesses, reached / sum(map(len, self.reference.code)), tuple(stacks))

    def _is_chance(self, job: Job, effort: int, ours: Trace, theirs: Trace, index: int) -> bool:
        """Before a build is refused, the scenario is tried harder than the search could afford."""
        if _was_cut_short(ours, theirs, index):
            return True
        for [run] in self._emulator.run(ours.firmware, [job], _MORE_CHANCES, effort=effort):
            other = _first_difference(job.scenario, ours, Trace(ours.firmware, run.events)) if run else None
            if other is not None and other <= index:
                return True
        for [run] in self._emulator.run(theirs.firmware, [job], _OTHER_PHASES, effort=effort):
            other = _first_difference(job.scenario, ours, Trace(theirs.firmware, run.events)) if run else index
            if other is None or other > index:
                return True
        return False


def _first_difference(scenario: Scenario, ours: Trace, theirs: Trace) -> int | None:
    count = common_length(ours.events, theirs.events)
    value = next((index for index in other_values(ours, theirs, count) if index not in scenario.ignored), None)
    shape = count if count < len(ours.events) else None
    found = (value, shape, vanished_wait(ours.events, theirs.events, count))
    return min((index for index in found if index is not None), default=None)


def _was_cut_short(ours: Trace, theirs: Trace, index: int) -> bool:
    """A build may spell a delay loop or an idle loop in a way that is not recognised, and so run out of time."""
    if index >= len(theirs.events):
        return True
    expected, found = ours.events[index], theirs.events[index]
    ran_out = found["kind"] == Kind.END and found["address"] == Ending.BUSY
    was_idle = expected["kind"] == Kind.INTERRUPT or (expected["kind"], expected["address"]) == (Kind.END, Ending.STUCK)
    return bool(ran_out and (was_idle or ours.events["rounds"][: index + 1].sum() > _SPARE_EFFORT / _SLOWEST))


def _merge(stacks: list[Stack], more: Iterable[Stack]) -> None:
    for new in more:
        for index, known in enumerate(stacks):
            if new.lowest <= known.top and known.lowest <= new.top:
                stacks[index] = Stack(max(known.top, new.top), min(known.lowest, new.lowest))
                break
        else:
            stacks.append(new)
