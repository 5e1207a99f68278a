"""Programs that watch the clock: their work, or their score, may say more about the machine than about the flags."""

from collections.abc import Callable
from dataclasses import replace

from flagopt.model.errors import InputError
from flagopt.model.goal import STANDARD_METRICS, Goal
from flagopt.model.run import Case, Execution, Program
from flagopt.targets.base import RunJob

Execute = Callable[[RunJob], Execution]

_FIXED_TIME_SECONDS, _FIXED_TIME_SPREAD = 0.25, 0.1
_SCORE_FACTOR = 1.5


def slowed(program: Program, case: Case, timeout: float) -> RunJob:
    return replace(RunJob.of(program, case.run, timeout), slowed=True)


def require_fixed_work(execute: Execute, case: Case, seconds: float, optimised: Program, plain: Program) -> None:
    """On a real machine, a benchmark that runs for a fixed time takes as long at -O0 as at -O2."""
    if seconds < _FIXED_TIME_SECONDS or not optimised.reads_clock:
        return
    fast, slow = (execute(RunJob.of(each, case.run, 2 * seconds + 1)).seconds for each in (optimised, plain))
    if abs(slow / fast - 1) < _FIXED_TIME_SPREAD:
        raise InputError(
            f"the run '{case.name}' seems to last a fixed time: {slow:.2f} s at -O0 and {fast:.2f} s at -O2",
            "Give it a fixed amount of work, or declare the score that it prints as a [metric.NAME] and tune "
            f"that. If its work is fixed already, set fixed-work = true under [run.{case.run.name}].",
        )


def require_fixed_emulated_work(execute: Execute, case: Case, program: Program, usual: Execution) -> None:
    """Under an emulator, such a benchmark does less when the emulator is slower, where any other takes longer."""
    if not program.reads_clock:
        return
    before = usual.values.get("instructions")
    after = execute(slowed(program, case, 3 * usual.seconds + 1)).values.get("instructions")
    if before and after and abs(after / before - 1) > _FIXED_TIME_SPREAD:
        raise InputError(
            f"the run '{case.name}' seems to last a fixed time: it ran {before:,.0f} instructions, "
            f"and {after:,.0f} when the emulator was slowed down",
            f"Give it a fixed amount of work, such as a number of iterations, in the args of [run.{case.run.name}]. "
            "If its work is fixed already, set fixed-work = true there.",
        )


def require_clockless_scores(
    execute: Execute, goal: Goal, case: Case, program: Program, first: Execution, again: Execution
) -> None:
    """An emulated program's clock is the host's, so a score that is worked out from it measures the host."""
    scores = [m.name for m in goal.metrics if m.name not in STANDARD_METRICS and m.name in first.values]
    if not scores:
        return
    moved = {name: again.values[name] for name in scores if first.values[name] != again.values[name]}
    if not (moved and program.reads_clock):
        # A coarse clock can give one score twice, and a counter register is read without calling anything.
        slow = execute(slowed(program, case, 20 * first.seconds + 5)).values
        changed = (name for name in scores if slow.get(name, first.values[name]) != first.values[name])
        moved = {n: slow[n] for n in changed if n not in moved or _far_apart(slow[n], first.values[n])}
    for name, other in moved.items():
        raise InputError(
            f"'{name}' seems to be worked out from the clock: one build gave {first.values[name]:g} and {other:g}. "
            "Under an emulator, that measures this machine and not the target",
            f"Give the run a fixed amount of work and tune --objective time, which is modelled, or tune '{name}' on "
            "a board. If it is a random seed that moves it, fix the seed.",
        )


def _far_apart(one: float, other: float) -> bool:
    low, high = sorted((abs(one), abs(other)))
    return high > _SCORE_FACTOR * low
