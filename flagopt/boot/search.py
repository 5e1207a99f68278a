"""The search for scenarios that reach much of the reference's code, and on which it does nothing by chance.

It is a small coverage-guided fuzzer. Its budget is counted in instructions, so it finds the same on every machine.
"""

import math
import random
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from flagopt.boot.bootable import Bootable
from flagopt.boot.comparison import Trace, common_length, other_values
from flagopt.boot.emulator import ARGUMENTS, EFFORT_OF_A_STEP, PAGE, Emulator, Ending, Events, Job, Kind, Report, Run
from flagopt.boot.scenario import EVERY_ADDRESS, Answer, Chance, Policy, Scenario, Step

_CHANCES = (Chance(), Chance(0x5A5A5A5A), Chance(0, 1))
_FIRST_POLICIES = (Policy.MIXED, Policy.MOSTLY_READ_BACK, Policy.MOSTLY_ZERO, Policy.MIXED)
_EFFORT_FOR_A_BYTE, _LEAST_EFFORT, _MOST_EFFORT = 400, 4_000_000, 25_000_000
"""For each generation."""
_EFFORT_OF_A_JOB, _SIBLINGS = 6000, 4
_MOST_EVENTS, _LONG_PATIENCE, _PATIENCE, _FIRST_TAIL, _TAIL = 300_000, 10_000, 300, 2000, 64
_EFFORT_OF_A_CHANGE, _EFFORT_OF_A_CALL, _EVENTS_OF_A_CALL = 300_000, 30_000, 1000
_MOST_STEPS, _MOST_CALLS, _MOST_UNHANDLED = 40, 4, 5
_QUIET = 16
_SMALL = 128
_BOOT = ""
_POINTERS = tuple(ARGUMENTS.start + index * PAGE + PAGE // 4 for index in range(4))


class Kept(NamedTuple):
    scenario: Scenario
    run: Run


class UnsetWrite(NamedTuple):
    register: int
    pc: int


@dataclass
class _Arm:
    """The boot, or one function: what has been spent on it, and found."""

    tries: int = 0
    effort: int = 0
    gain: float = 0
    pointers: int = 0
    kept: list[Kept] = field(default_factory=list)
    functions: set[int] = field(default_factory=set)
    """The addresses of those in which it has reached new code."""

    @property
    def cost(self) -> float:
        return (self.effort + _EFFORT_OF_A_JOB) / (self.tries + 1) + _EFFORT_OF_A_JOB

    def promise(self, unreached: Mapping[int, int]) -> float:
        left = sum(unreached[each] for each in self.functions)
        return (self.gain + left + 1) / math.pow(self.tries + 10, 0.5) / self.cost


class Search:
    def __init__(self, emulator: Emulator, reference: Bootable, twin: Bootable | None) -> None:
        """`twin` is explained in twin.py."""
        self._emulator, self._reference, self._twin = emulator, reference, twin
        self._random = random.Random(0)
        self._arms = {_BOOT: _Arm()}
        self._unreached = {address: aliases[0].size for address, aliases in reference.image.functions.items()}
        self._peripheral_pages = set(reference.named_pages)
        self._extended: set[Scenario] = set()
        self._covered: set[int] = set()
        self._disappointments = Counter[int]()
        self._starts: list[tuple[tuple[Step, ...], int]] = []
        self._returned: list[Scenario] = []
        self.kept: list[Kept] = []
        self.unset_writes: set[UnsetWrite] = set()

    def run(self, first: Sequence[Job]) -> None:
        self._vet(first)
        if not self.kept:
            return
        reference = self._reference
        size = sum(map(len, reference.code))
        effort = min(max(size * _EFFORT_FOR_A_BYTE, _LEAST_EFFORT), _MOST_EFFORT)
        self._stage(3, effort, for_boots=1)
        self._add_arms(reference.pointed_at)
        self._stage(7, effort, for_boots=0.35)
        # These come last, so that what a build with LTO is compared on does not depend on them.
        self._add_arms({name: at for name, at in reference.exported.items() if at not in reference.libraries})
        self._stage(6, effort, for_boots=0)

    def _add_arms(self, functions: Mapping[str, int]) -> None:
        taken = {self._reference.callable[name] for name in self._arms if name != _BOOT}
        for name, address in sorted(functions.items()):
            if address not in taken:
                taken.add(address)
                self._arms[name] = _Arm(functions={address})

    def _stage(self, generations: int, effort: float, for_boots: float) -> None:
        """In its first generation, it only learns which arguments are pointers."""
        fruitless = 0
        for generation in range(generations):
            before = len(self._covered)
            self._generation(effort, for_boots)
            fruitless = 0 if len(self._covered) > before or not generation else fruitless + 1
            if fruitless == (1 if effort == _LEAST_EFFORT else 2):
                return

    def _generation(self, effort: float, for_boots: float) -> None:
        changes = math.ceil(effort * for_boots / self._arms[_BOOT].cost / _SIBLINGS)
        jobs = [job for _ in range(changes) for job in self._changed_boots()]
        jobs += self._calls(effort * (1 - for_boots))
        jobs = list({job.scenario.steps: job for job in jobs}.values())
        for arm in self._arms.values():
            arm.gain /= 2
        found, news = [], set[int]()
        for job, run in zip(jobs, self._run(jobs), strict=True):
            arm = self._arms[job.scenario.function]
            arm.tries += 1
            arm.effort += run.effort
            if run.pointers & ~arm.pointers:  # Its code may have failed only for lack of that pointer.
                arm.pointers |= run.pointers
                for address in list(self._disappointments):
                    if (function := self._reference.function_at(address)) and function.address in arm.functions:
                        del self._disappointments[address]
            if len(run.coverage):
                found.append(_trimmed(job.scenario, run, _TAIL))
                news.update(run.coverage["address"].tolist())
        self._vet(found)
        self._disappointments.update(news - self._covered)

    def _run(self, jobs: Sequence[Job]) -> list[Run]:
        known = [*self._covered, *(address for address, count in self._disappointments.items() if count >= 3)]
        if not jobs:
            return []
        [runs] = self._emulator.run(self._reference, jobs, effort=EFFORT_OF_A_STEP, strict=True, known=known)
        return [run for run in runs if run]

    def _vet(self, jobs: Sequence[Job]) -> None:
        """Keep each as far as the reference does the same whatever the chance, and as its twin does."""
        if not jobs:
            return
        plain, *others = self._emulator.run(
            self._reference, jobs, _CHANCES, effort=EFFORT_OF_A_STEP, strict=True, known=self._covered
        )
        builds = [self._reference] * len(others)
        if self._twin:
            others += self._emulator.run(self._twin, jobs, [Chance(phase=2)], effort=2 * EFFORT_OF_A_STEP)
            builds.append(self._twin)
        for job, run, *variants in zip(jobs, plain, *others, strict=True):
            assert run and variants[0]
            traces = [Trace(build, each.events) for build, each in zip(builds, variants, strict=True) if each]
            self._keep(job.scenario, run, traces)

    def _keep(self, scenario: Scenario, run: Run, variants: Sequence[Trace]) -> None:
        if run.stacks and run.stacks[0].lowest < self._reference.stack_limit:
            return
        count = min(scenario.end, run.sound_length) - scenario.start
        count = min(count, *(common_length(run.events, each.events) for each in variants))
        if scenario.function:
            count = min(count, self._before_a_wild_access(run.events))
        own = Trace(self._reference, run.events[: max(count, 0)])
        by_chance = [list(other_values(own, each, count)) for each in variants] if count > 0 else [[]]
        if not scenario.function:
            self.unset_writes.update(UnsetWrite(*own.events[["address", "pc"]][at].tolist()) for at in by_chance[0])
        reached = run.coverage[run.coverage["event"] < scenario.start + count]
        new = {address: size for address, size, *_ in reached.tolist() if address not in self._covered}
        if count <= 0 or not (new or len(scenario.steps) == 1):
            return
        self._covered.update(new)
        ignored = tuple(sorted({index for each in by_chance for index in each}))
        scenario = Scenario(scenario.steps, scenario.start + count, ignored, sum(new.values()))
        kept = Kept(scenario, run._replace(events=own.events, coverage=self._comparisons(reached)))
        arm = self._arms[scenario.function]
        arm.gain += scenario.gain
        arm.kept.append(kept)
        for address, size in new.items():
            if function := self._reference.function_at(address):
                arm.functions.add(function.address)
                self._unreached[function.address] = max(self._unreached[function.address] - size, 0)
        self.kept.append(kept)
        if not scenario.function:
            self._peripheral_pages.update(np.unique(own.events["address"] // PAGE).tolist())
            if (at := _at_rest(own.events)) is not None:
                self._starts.append((scenario.steps, scenario.start + at))
        elif run.ending == Ending.RETURNED and scenario.end == run.length and _calls_in(scenario) < _MOST_CALLS:
            self._returned.append(scenario)

    def _before_a_wild_access(self, events: Events) -> int:
        """A made-up pointer may lead among the peripherals, and a compiler is free to move an access through it."""
        accesses = np.flatnonzero(events["kind"] <= Kind.WRITE)
        pages = zip(accesses.tolist(), (events["address"][accesses] // PAGE).tolist(), strict=True)
        return int(next((index for index, page in pages if page not in self._peripheral_pages), len(events)))

    def _comparisons(self, coverage: Events) -> Events:
        """Those that may lead on. One with an address in the image does not hold for other builds."""
        useful = [
            each > 0 and (each < PAGE or not self._reference.holds(each)) for each in coverage["compared"].tolist()
        ]
        return coverage.compress(useful)

    def _recent(self, count: int) -> int:
        """An index, more often a late one: what was found last has had the fewest tries."""
        return int(count * self._random.random() ** 0.5)

    def _changed_boots(self) -> Iterator[Job]:
        """Several that part from one boot at one place."""
        choose, kept = self._random, self._arms[_BOOT].kept
        scenario, run = kept[self._recent(len(kept))]
        if len(scenario.steps) >= _MOST_STEPS:
            return
        asked = np.flatnonzero(np.isin(run.events["kind"], (Kind.READ, Kind.INTERRUPT, Kind.ROM_CALL)))
        if scenario not in self._extended and not run.ending and choose.random() < 0.02:
            self._extended.add(scenario)
            step = Step(scenario.end, (self._answer(EVERY_ADDRESS),))
            yield Job(
                Scenario((*scenario.steps, step), _MOST_EVENTS), EFFORT_OF_A_STEP // 8, Report.NEWS, _LONG_PATIENCE
            )
            return
        if not len(asked):
            return
        if len(run.coverage) and choose.random() < 0.4:
            _, _, event, compared = run.coverage[choose.randrange(len(run.coverage))].tolist()
            for index in asked[asked < event - scenario.start][-2:].tolist():
                answer = Answer(int(run.events["address"][index]), Policy.CONSTANT, self._near(compared))
                yield _boot_job(scenario, Step(scenario.start + index, (answer,)))
            return
        places = run.events["pc"][asked]
        same = asked[places == choose.choice(np.unique(places).tolist())]
        index = int(same[0] if choose.random() < 0.5 else choose.choice(same.tolist()))
        nearby = run.events["address"][asked[asked >= index][:8]].tolist()
        for _ in range(_SIBLINGS):
            addresses = choose.choice([[EVERY_ADDRESS], nearby[:1], nearby[:1], choose.choices(nearby, k=3)])
            yield _boot_job(scenario, Step(scenario.start + index, tuple(map(self._answer, addresses))))

    def _near(self, compared: int) -> int:
        """A value is often shifted before it is compared, and a switch compares with its last case."""
        choose = self._random
        shifted = compared << choose.choice((8, 16, 24, choose.randrange(32)))
        return choose.choice((compared, compared, compared + 1, choose.randrange(compared), shifted)) % 2**32

    def _answer(self, address: int) -> Answer:
        choose = self._random
        if address == EVERY_ADDRESS:
            return Answer(address, choose.choice(_FIRST_POLICIES), choose.getrandbits(32))
        policy = choose.choice([*Policy, Policy.CONSTANT, Policy.CONSTANT, Policy.BELOW])
        if policy == Policy.CONSTANT:
            constants = [0, 0, 2**32 - 1, 1 << choose.randrange(32), choose.getrandbits(8), choose.getrandbits(32)]
            return Answer(address, policy, choose.choice(constants))
        return Answer(address, policy, 1 << choose.randrange(1, 13))

    def _calls(self, effort: float) -> Iterator[Job]:
        names = [name for name in self._arms if name != _BOOT]
        if not (names and self._starts):
            return
        # Each start has to be booted first, so a generation has only a few.
        starts = [max(self._starts, key=lambda each: each[1]), *self._random.choices(self._starts, k=3)]
        untried = [name for name in names if not self._arms[name].tries]
        yield from (self._call(name, starts, probing) for name in untried for probing in (True, True, False))
        weights = [self._arms[name].promise(self._unreached) for name in names]
        mean_cost = np.average([self._arms[name].cost for name in names], weights=weights)
        for name in self._random.choices(names, weights, k=int(effort / mean_cost) + 1):
            if self._arms[name].kept and self._random.random() < 0.6:
                yield self._changed_call(name)
            else:
                yield self._call(name, starts, probing=self._random.random() < 0.1)

    def _call(self, name: str, starts: Sequence[tuple[tuple[Step, ...], int]], probing: bool) -> Job:
        """Only a probe passes a pointer where none is known to belong: as a char, it would break the convention."""
        choose = self._random
        steps, at = choose.choice(starts)
        if self._returned and choose.random() < 0.3:
            earlier = choose.choice(self._returned)
            steps, at = earlier.steps, earlier.end
        pointers = self._arms[name].pointers | (choose.getrandbits(4) | choose.getrandbits(4) if probing else 0)
        arguments = tuple(_POINTERS[index] if pointers >> index & 1 else self._number() for index in range(4))
        step = Step(at, (self._answer(EVERY_ADDRESS),), name, choose.getrandbits(32), arguments)
        return _call_job(steps, step, Report.PROBE if probing else Report.NEWS)

    def _changed_call(self, name: str) -> Job:
        choose, arm = self._random, self._arms[name]
        scenario, run = arm.kept[self._recent(len(arm.kept))]
        *steps, step = scenario.steps
        known = (_POINTERS[index] if arm.pointers >> index & 1 else each for index, each in enumerate(step.arguments))
        step = step._replace(arguments=tuple(known))
        hints = choose.choice((run, choose.choice(arm.kept).run)).coverage["compared"].tolist()
        read = run.events["address"][run.events["kind"] == Kind.READ]
        for _ in range(choose.choice((1, 1, 2, 3))):
            roll, hint = choose.random(), choose.choice(hints) if hints and choose.random() < 0.6 else 0
            if run.loaded and roll < 0.5:
                answer = Answer(choose.choice(run.loaded), Policy.CONSTANT, self._near(hint) if hint else self._word())
            elif len(read) and roll < 0.7:
                address = int(read[choose.randrange(len(read))])
                plain = self._answer(choose.choice((EVERY_ADDRESS, address)))
                answer = Answer(address, Policy.CONSTANT, self._near(hint)) if hint else plain
            else:
                arguments, index = list(step.arguments), choose.choice((0, 0, 1, 1, 2, 3))
                number = self._near(hint) % _SMALL if hint else self._number()
                arguments[index] = _POINTERS[index] if arm.pointers >> index & 1 and roll > 0.85 else number
                step = step._replace(arguments=tuple(arguments))
                continue
            others = (each for each in step.answers if each.address != answer.address)
            step = step._replace(answers=(*others, answer))
        return _call_job(tuple(steps), step, Report.NEWS)

    def _number(self) -> int:
        """It fits every type of integer."""
        return self._random.randrange(self._random.choice((2, 2, 4, 8, 32, _SMALL)))

    def _word(self) -> int:
        choose = self._random
        pointer = choose.randrange(ARGUMENTS.start + 4 * PAGE, ARGUMENTS.stop - PAGE, 512)
        small_bytes = int.from_bytes(bytes(self._number() for _ in range(4)), "little")
        return choose.choice((0, pointer, pointer, self._number(), small_bytes, small_bytes, choose.getrandbits(16)))


def first_boots(emulator: Emulator, reference: Bootable) -> list[tuple[Job, Run]]:
    """Plain boots, each for as long as it reaches new code."""
    unhandled: list[Answer] = []
    for _ in range(_MOST_UNHANDLED):
        seeds = (Answer(EVERY_ADDRESS, policy, seed) for seed, policy in enumerate(_FIRST_POLICIES))
        scenarios = [Scenario((Step(0, (seed, *unhandled)),), _MOST_EVENTS) for seed in seeds]
        jobs = [Job(scenario, EFFORT_OF_A_STEP, Report.EVERYTHING, _LONG_PATIENCE) for scenario in scenarios]
        [found] = emulator.run(reference, jobs, effort=EFFORT_OF_A_STEP, strict=True)
        runs = [run for run in found if run]
        if not (fatal := {number for run in runs if (number := _fatal_interrupt(run))}):
            break
        unhandled += [Answer(number, Policy.CONSTANT, 0) for number in sorted(fatal)]
    return [(_trimmed(scenario, run, _FIRST_TAIL), run) for scenario, run in zip(scenarios, runs, strict=True)]


def _fatal_interrupt(run: Run) -> int:
    """The interrupt that a run has died of, if any. Firmware enables some that never come, or that mean a fault."""
    raised = run.events["address"][-8:][run.events["kind"][-8:] == Kind.INTERRUPT]
    return int(raised[-1]) if run.ending and len(raised) else 0


def _trimmed(scenario: Scenario, run: Run, tail: int) -> Job:
    """Up to a little after the last new code."""
    last = int(run.coverage["event"].max(initial=scenario.start))
    end = run.length if run.ending == Ending.RETURNED else min(run.length, last + tail)
    return Job(replace(scenario, end=end), 6 * run.effort + _EFFORT_OF_A_CALL)


def _boot_job(parent: Scenario, step: Step) -> Job:
    return Job(Scenario((*parent.steps, step), _MOST_EVENTS), _EFFORT_OF_A_CHANGE, Report.NEWS, _PATIENCE)


def _call_job(steps: tuple[Step, ...], step: Step, report: Report) -> Job:
    return Job(Scenario((*steps, step), step.at + _EVENTS_OF_A_CALL), _EFFORT_OF_A_CALL, report, _PATIENCE)


def _calls_in(scenario: Scenario) -> int:
    return sum(bool(step.function) for step in scenario.steps)


def _at_rest(events: Events) -> int | None:
    """After how many events the variables last hold the same in every build: when idle, or amid accesses alone.

    A compiler may move a store to a variable across the accesses near it.
    """
    idle = (events["kind"] == Kind.INTERRUPT) | ((events["kind"] == Kind.END) & (events["address"] == Ending.STUCK))
    if idle.any():
        return int(np.flatnonzero(idle)[-1]) + 1
    if len(events) < _QUIET:
        return None
    quiet = np.flatnonzero(np.convolve(events["stores"], np.ones(_QUIET), "valid") == 0)
    return int(quiet[-1]) + _QUIET // 2 if len(quiet) else None
