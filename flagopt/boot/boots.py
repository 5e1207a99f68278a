"""The boots of one firmware: planned once on the project's own build, and then repeated on any other."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from flagopt.boot.bootable import Bootable, NotBootable
from flagopt.boot.comparison import Divergence, Trace, common_length, other_values, vanished_wait
from flagopt.boot.differences import Wording, ending_in_words
from flagopt.boot.emulator import ARGUMENTS, EFFORT_OF_A_STEP, Emulator, Ending, Job, Kind, Run, Stack
from flagopt.boot.scenario import Chance, Scenario
from flagopt.boot.search import Search, UnsetWrite, first_boots
from flagopt.boot.twin import usable_twin
from flagopt.firmware.image import Image

_MORE_CHANCES = tuple(Chance(pattern, phase) for phase, pattern in enumerate((2**32 - 1, 1, 0, 0xA5A5A5A5) * 2, 3))
_OTHER_PHASES = tuple(Chance(phase=phase) for phase in range(1, 9))
_OTHER_PATTERNS = Chance(0x5A5A5A5A), Chance(0)
_IDLE = Ending.STUCK, Ending.BLOCKED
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
    twin = next(filter(None, (usable_twin(emulator, reference, image, first) for image in twins)), None)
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
        jobs = [Job(scenario, 2 * EFFORT_OF_A_STEP) for scenario in self.plan.scenarios]
        [runs] = self._emulator.run(self.reference, jobs, effort=2 * EFFORT_OF_A_STEP)
        pairs = zip(self.plan.scenarios, runs, strict=True)
        return [run._replace(events=run.events[: each.end - each.start]) for each, run in pairs if run]

    @cached_property
    def _addresses_in_boots(self) -> set[int]:
        """Of registers and of functions in ROM. No made-up argument has led to these."""
        boots = (
            run for scenario, run in zip(self.plan.scenarios, self._expected, strict=True) if not scenario.function
        )
        return {address for run in boots for address in run.events["address"].tolist()}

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
        if any(other <= index for other in self._differences(job, effort, ours, ours.firmware, _MORE_CHANCES)):
            return True
        if any(other > index for other in self._differences(job, effort, ours, theirs.firmware, _OTHER_PHASES)):
            return True
        if not job.scenario.function:
            return False
        # Where the reference gave up on its arguments, they were not valid, and may have done harm before that.
        last, found = ours.events[-1], theirs.events[index]
        gave_up = last["kind"] == Kind.END and last["address"] != Ending.RETURNED
        if gave_up and found["kind"] == Kind.END and found["address"] > Ending.BUSY:
            return True
        # So it is where the reference takes them for the address of a function.
        expected = ours.events[index]
        if expected["kind"] == Kind.ROM_CALL and int(expected["address"]) not in self._addresses_in_boots:
            return True
        # A build may keep a load through a made-up pointer, which the reference has no use for and leaves out.
        is_done = expected["kind"] in (Kind.END, Kind.INTERRUPT)
        if is_done and found["kind"] == Kind.READ and int(found["address"]) not in self._addresses_in_boots:
            return True
        # Made-up arguments may lead to a variable that is not set, which the reference happens to keep in a register.
        own = theirs._replace(events=theirs.events[: index + 1])
        unset = index in self._differences(job, effort, own, theirs.firmware, _OTHER_PATTERNS)
        return unset or any(self._may_be_a_bool(job, effort, theirs.firmware, position) for position in range(4))

    def _may_be_a_bool(self, job: Job, effort: int, build: Bootable, position: int) -> bool:
        """Whether an argument above 1 runs no code that 0 and 1 do not, while the builds agree on those."""
        *steps, call = job.scenario.steps
        if call.arguments[position] < 2 or call.arguments[position] in ARGUMENTS:
            return False
        others = ((*call.arguments[:position], value, *call.arguments[position + 1 :]) for value in (0, 1))
        scenarios = [replace(job.scenario, steps=(*steps, call._replace(arguments=each))) for each in others]
        jobs = [job._replace(scenario=each) for each in scenarios]
        [[given, *ours]] = self._emulator.run(self.reference, [job, *jobs], effort=effort)
        [theirs] = self._emulator.run(build, jobs, effort=effort)
        assert given
        left = set(given.coverage["address"].tolist())
        for scenario, expected, found in zip(scenarios, ours, theirs, strict=True):
            assert expected and found
            left -= set(expected.coverage["address"].tolist())
            sound = Trace(self.reference, expected.events[: min(expected.sound_length, scenario.end) - scenario.start])
            if _first_difference(scenario, sound, Trace(build, found.events)) is not None:
                return False
        return not left

    def _differences(
        self, job: Job, effort: int, expected: Trace, build: Bootable, chances: Sequence[Chance]
    ) -> Iterator[float]:
        for [run] in self._emulator.run(build, [job], chances, effort=effort):
            index = _first_difference(job.scenario, expected, Trace(build, run.events)) if run else None
            yield math.inf if index is None else index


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
    was_idle = expected["kind"] == Kind.INTERRUPT or (expected["kind"] == Kind.END and expected["address"] in _IDLE)
    return bool(ran_out and (was_idle or ours.events["rounds"][: index + 1].sum() > _SPARE_EFFORT / _SLOWEST))


def _merge(stacks: list[Stack], more: Iterable[Stack]) -> None:
    for new in more:
        for index, known in enumerate(stacks):
            if new.lowest <= known.top and known.lowest <= new.top:
                stacks[index] = Stack(max(known.top, new.top), min(known.lowest, new.lowest))
                break
        else:
            stacks.append(new)
