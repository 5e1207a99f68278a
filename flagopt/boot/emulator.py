"""Running scenarios on the C program in machine/. Those that begin alike share a snapshot."""

from array import array
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from flagopt.boot.bootable import Bootable
from flagopt.boot.scenario import Chance, Scenario, Step
from flagopt.host import process
from flagopt.host.emulation.unicorn import BuildForHost, find_unicorn
from flagopt.host.files import digest, scratch_folder
from flagopt.model.errors import FlagoptError

# The numbers in this file are those of machine/machine.h and machine/main.c.
ARGUMENTS = range(0x70000000, 0x70020000)
CALL_STACK = range(0x70100000, 0x70111000)
PAGE = 4096
EFFORT_OF_A_STEP = 20_000_000
_AREA, _LOAD, _START, _VARIABLE, _KNOWN, _TOLERATE, _RESET, _CHANGE, _CALL, _RUN, _SAVE, _RESTORE, _REPORT = range(13)
_EVENT = np.dtype([(name, "<u4") for name in "kind address value width pc instructions rounds stores".split()])
_COVERAGE = np.dtype([(name, "<u4") for name in ("address", "size", "event", "compared")])
_ENDLESS = 2**32 - 1
_OVERSHOOT = 32
"""The core stops only between instructions, and one of those can make several accesses."""
_LIMITS = process.Limits(seconds=3600)

Events = NDArray[Any]


class Kind(IntEnum):
    READ = 0
    WRITE = 1
    ROM_CALL = 2
    INTERRUPT = 3
    STORE = 4
    """What a function that was called directly has left behind its arguments."""
    END = 5


class Ending(IntEnum):
    RUNNING = 0
    RETURNED = 1
    STUCK = 2
    RESET = 3
    HALTED = 4
    BLOCKED = 5
    BUSY = 6
    """From here on, an ending is chance, or follows from undefined behaviour."""
    BAD_ACCESS = 7
    BAD_JUMP = 8
    UNDEFINED = 9
    OVERRUN = 10


class Report(IntEnum):
    PROBE = 0
    NEWS = 1
    """Only the code that is reached for the first time, which later jobs then know."""
    EVERYTHING = 2


class Job(NamedTuple):
    scenario: Scenario
    effort: int
    """The most that its last step may take, in about the time of an instruction."""
    report: Report = Report.EVERYTHING
    patience: int = _ENDLESS
    """It ends after so many events in which no instruction ran for the first time."""


class Stack(NamedTuple):
    top: int
    lowest: int

    @property
    def depth(self) -> int:
        return self.top - self.lowest


class Run(NamedTuple):
    length: int
    """In events, from the reset on."""
    ending: int
    effort: int
    pointers: int
    """A bit for each argument that was used as a pointer."""
    events: Events
    coverage: Events
    stacks: list[Stack]
    loaded: list[int]
    """The words that were read behind the arguments."""

    @property
    def sound_length(self) -> int:
        return self.length - (self.ending >= Ending.BUSY)


@dataclass(frozen=True)
class Emulator:
    program: Path

    @classmethod
    def built(cls, build: BuildForHost) -> "Emulator":
        return cls(find_unicorn().build_machine(Path(__file__).with_name("machine"), build))

    @property
    def version(self) -> str:
        """Scenarios that were vetted by one version may be unsound under another."""
        sources = sorted(path for path in Path(__file__).parent.rglob("*") if path.suffix in (".c", ".h", ".py"))
        return digest(b"".join(map(Path.read_bytes, sources)))

    def run(
        self,
        firmware: Bootable,
        jobs: Sequence[Job],
        chances: Sequence[Chance] = (Chance(),),
        *,
        effort: int,
        strict: bool = False,
        known: Collection[int] = (),
    ) -> list[list[Run | None]]:
        """For each chance, each job's run. That is `None` if the job calls a function which this build lacks.

        `effort` limits each earlier step. A `strict` run ends at a sign of undefined behaviour.
        """
        script = _Script(firmware, effort)
        script.load(strict, known)
        for chance in chances:
            script.add(_SAVE, _RESET, *chance)
            script.descend(list(enumerate(jobs)), 0)
            script.add(_RESTORE)
        runs = _runs(self._output(firmware, script.words.tobytes()))
        order = script.order[: len(script.order) // len(chances)]
        by_index = ({index: next(runs) for index in order} for _ in chances)
        return [[found.get(index) for index in range(len(jobs))] for found in by_index]

    def _output(self, firmware: Bootable, commands: bytes) -> bytes:
        with scratch_folder() as folder:
            (folder / "commands").write_bytes(commands)
            finished = process.run([self.program, firmware.architecture], _LIMITS, stdin=folder / "commands")
        finished.require_started()
        if finished.code:
            raise FlagoptError(
                f"the emulator failed while it booted the firmware: {finished.error_text or f'status {finished.code}'}",
                "Run the command again. If it fails again, report this as a fault of flagopt.",
            )
        return finished.stdout


class _Script:
    def __init__(self, firmware: Bootable, effort: int) -> None:
        self._firmware, self._effort = firmware, min(effort, _ENDLESS)
        self.words = array("I")
        self.order: list[int] = []

    def add(self, *words: int) -> None:
        self.words.extend(words)

    def load(self, strict: bool, known: Collection[int]) -> None:
        firmware = self._firmware
        for area in firmware.areas():
            self.add(_AREA, area.start, min(area.end, 2**32) - 1, area.kind)
        for address, contents in firmware.segments:
            self.add(_LOAD, address, len(contents))
            self.words.frombytes(contents + bytes(-len(contents) % 4))
        self.add(_START, firmware.vectors, firmware.vector_count, firmware.stack_top, firmware.moved_stack_top, strict)
        for variable in firmware.bounded_variables if strict else ():
            self.add(_VARIABLE, *variable)
        for address in known:
            self.add(_KNOWN, address)
        for address in firmware.tolerated:
            self.add(_TOLERATE, address)

    def descend(self, jobs: list[tuple[int, Job]], depth: int) -> None:
        """These share their first `depth` steps, which have been taken. The core only runs forwards."""
        branches = defaultdict[Step, list[tuple[int, Job]]](list)
        stops: list[tuple[int, int, Step | Job, int]] = []
        for index, job in jobs:
            if len(job.scenario.steps) == depth:
                stops.append((job.scenario.end, 0, job, index))
            else:
                branches[job.scenario.steps[depth]].append((index, job))
        stops += [(step.at if step.function else max(step.at - _OVERSHOOT, 0), 1, step, 0) for step in branches]
        for position, _, stop, index in sorted(stops, key=lambda each: each[:2]):
            if isinstance(stop, Job):
                self.add(_RUN, position, stop.patience, min(stop.effort, _ENDLESS))
                self.add(_REPORT, stop.scenario.start, stop.report)
                self.order.append(index)
            elif not stop.function or stop.function in self._firmware.callable:
                self.add(_RUN, position, _ENDLESS, self._effort, _SAVE)
                self._take(stop)
                self.descend(branches[stop], depth + 1)
                self.add(_RESTORE)

    def _take(self, step: Step) -> None:
        if step.function:
            self.add(_CALL, step.at, self._firmware.callable[step.function], step.seed, *step.arguments)
        for answer in step.answers:
            self.add(_CHANGE, step.at, *answer)


def _runs(output: bytes) -> Iterator[Run]:
    words, position = memoryview(output).cast("I"), 0

    def part(size: int) -> memoryview:
        nonlocal position
        start = position + 1
        position = start + words[position] * size
        return words[start:position]

    while position < len(words):
        count, ending, effort, pointers = part(1)
        events, coverage = (
            np.frombuffer(part(_EVENT.itemsize // 4), _EVENT),
            np.frombuffer(part(_COVERAGE.itemsize // 4), _COVERAGE),
        )
        ends = part(2)
        stacks = list(map(Stack, ends[::2], ends[1::2]))
        yield Run(count, ending, effort, pointers, events, coverage, stacks, list(part(1)))
