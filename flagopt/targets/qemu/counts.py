"""What the plugin counted in one run, and what that says about the program's time."""

from collections import Counter
from dataclasses import dataclass
from functools import lru_cache

from flagopt.measure.cycles.model import Block
from flagopt.model.run import Fault

_SYSCALLS = {
    "arm": {
        "start": {2, 120, 190, 435},
        "sleep": {29, 142, 162, 168, 252, 265, 335, 336, 346, 407, 413, 414},
        "wait": {158, 240, 422},
    },
    "aarch64": {"start": {220, 435}, "sleep": {22, 72, 73, 101, 115}, "wait": {98, 124}},
}
"""Those that start a thread or process, that sleep or poll, and futex and sched_yield."""
# These are rough. They only decide whether a count can stand for time, and are never added to it.
_CYCLES_PER_SYSCALL, _CYCLES_PER_WAIT, _CYCLES_PER_CONTENDED_LOCK = 1000, 10_000, 20
_MOST_WAITING = 0.01
_WAITS_TO_START_AND_JOIN = 4
_DIGITS_WITH_THREADS = 4
ONE_THREAD_OR_A_BOARD = (
    'Give the run one thread, as with OMP_NUM_THREADS = "1" under its env, or time it with --target ssh://user@board.'
)


@dataclass(frozen=True)
class Counts:
    arch: str
    blocks: list[Block]
    """Summed over the threads."""
    syscalls: Counter[int]
    threads: int

    @classmethod
    def read(cls, arch: str, report: str) -> "Counts | None":
        """`None` if the program did not get to its end. plugin.c describes the report."""
        lines = report.splitlines()
        if lines[-1:] != ["end"]:
            return None
        calls = (line.split() for line in lines if line[0] == "s")
        syscalls = Counter({int(number): int(count) for _, number, count in calls})
        return cls(arch, [_block(line) for line in lines if line[0] == "b"], syscalls, int(lines[-2].split()[1]))

    @property
    def instructions(self) -> int:
        return sum(block.executions * block.length for block in self.blocks)

    def rounded(self, figure: int) -> int:
        """Starting and joining a thread takes a few instructions more or less, by which thread gets there first."""
        return round(figure, _DIGITS_WITH_THREADS - len(str(figure))) if self.threads > 1 else figure

    def why_untimeable(self, atomic_share: float) -> Fault | None:
        if self.threads == 1:
            return None
        waits = self._calls("wait") - _WAITS_TO_START_AND_JOIN * self.threads
        # How often a lock blocks depends on the host's cores and load. How often it is taken does not.
        locking = atomic_share * _CYCLES_PER_CONTENDED_LOCK if waits > 0 else 0
        if waits * _CYCLES_PER_WAIT / self.instructions + locking > _MOST_WAITING:
            return Fault(f"its {self.threads} threads keep waiting for each other", ONE_THREAD_OR_A_BOARD)
        if self._calls("sleep"):
            return Fault(f"it has {self.threads} threads, and one of them sleeps or polls", ONE_THREAD_OR_A_BOARD)
        return None

    def remarks(self) -> list[str]:
        calls = self.syscalls.total()
        habits = {
            "starts other processes": self._calls("start") and self.threads == 1,
            "sleeps or waits": self._calls("sleep"),
            "spends much of its time in system calls": calls > 500
            and calls * _CYCLES_PER_SYSCALL > 0.1 * self.instructions,
        }
        remarks = [
            f"The program {habit}, but the cycle model counts only one process's own instructions."
            for habit, seen in habits.items()
            if seen
        ]
        if self.threads > 1:
            remarks.append(
                f"The program has {self.threads} threads. Its figures are their work added up, as on one core, "
                f"to {_DIGITS_WITH_THREADS} digits."
            )
        return remarks

    def _calls(self, kind: str) -> int:
        return sum(self.syscalls[number] for number in _SYSCALLS[self.arch][kind])


@lru_cache(maxsize=2**14)  # The C library's lines are the same in every run.
def _block(line: str) -> Block:
    _, address, executions, length, code = line.split()
    return Block(int(address), int(executions), int(length), bytes.fromhex(code))
