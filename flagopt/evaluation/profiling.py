"""Where a program's time goes, by function and by source file."""

import bisect
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import PurePosixPath
from typing import NamedTuple

from flagopt.compiler.built import Built
from flagopt.evaluation.evaluator import Evaluator
from flagopt.evaluation.sampling import Expectation, Measurer, execute
from flagopt.guards.rejected import unshipped
from flagopt.host import elf
from flagopt.model.errors import InputError
from flagopt.model.events import Notice
from flagopt.model.flags import NO_LTO
from flagopt.model.run import PROGRAM, Case, Program
from flagopt.model.study import HotFunction
from flagopt.model.trial import Failure
from flagopt.targets.base import RunJob
from flagopt.targets.pool import Pool

ELSEWHERE = "(system libraries)"
_SAMPLES = "flagopt.profile"
_SHOWN, _LEAST_SHOWN = 5, 0.05
_HOT_FILE = 0.01


class Function(NamedTuple):
    name: str
    file: str = ""
    """It tells apart static functions of one name."""


@dataclass(frozen=True)
class Profile:
    shares: Mapping[Function, float]
    """Of the time."""
    built: Built

    def functions(self, declared: list[str]) -> tuple[HotFunction, ...]:
        present, shares = {each.name for p in self.built.programs for each in _functions(p)}, by_name(self.shares)
        named = [HotFunction(n, shares.get(n, 0.0) if n in present else None, True) for n in declared]
        ranked = sorted(shares.items(), key=lambda each: -each[1])[:_SHOWN]
        return (*named, *(HotFunction(n, share) for n, share in ranked if share >= _LEAST_SHOWN and n not in declared))

    def file_shares(self) -> dict[str, float]:
        """Of the files that have a real share of the time, the hottest first."""
        homes, shares = defaultdict[Function, set[str]](set), dict.fromkeys(self.built.objects, 0.0)
        for source, data in self.built.objects.items():
            for each in elf.symbols(data):
                homes[Function(each.name, each.file)].add(source)
        for function, share in self.shares.items():
            # The linker makes a hidden function look static.
            for source in homes[function] or homes[Function(function.name)]:
                shares[source] += share
        return {source: share for source, share in sorted(shares.items(), key=lambda e: -e[1]) if share >= _HOT_FILE}

    def hot_files(self) -> list[str]:
        hot = list(self.file_shares())
        if not hot:
            raise InputError(
                "--per-file found no source file in which the program spends its time",
                "It needs a run that works in the project's own code, and a build that flagopt can replay.",
            )
        return hot


def by_name(costs: Mapping[Function, float]) -> dict[str, float]:
    totals: dict[str, float] = defaultdict(float)
    for function, cost in costs.items():
        totals[function.name] += cost
    return totals


def declared_hot(cases: Sequence[Case]) -> list[str]:
    return list(dict.fromkeys(name for case in cases for name in case.run.hot))


def hot_functions(evaluator: Evaluator, declared: list[str]) -> tuple[HotFunction, ...]:
    if (found := profile(evaluator)).shares:
        return found.functions(declared)
    evaluator.notify(Notice("No hot functions are named: the profiled build, -O2 with less inlining, gave no profile."))
    return ()


def profile(evaluator: Evaluator) -> Profile:
    """Of a build in which large functions stay functions."""
    builder, measurer = evaluator.builder, evaluator.measurer
    apart = (
        "-fno-inline-functions -fno-inline-functions-called-once" if builder.toolchain.name == "gcc" else "-fno-inline"
    )
    candidate = builder.candidate(["-O2", *apart.split(), NO_LTO])
    built = unshipped(builder.build(candidate, inspect=True, sampled=not measurer.pool.target.profiles))
    if isinstance(built, Failure):
        return Profile({}, measurer.timing_reference)
    return Profile(time_shares(measurer, built), built)


def time_shares(measurer: Measurer, built: Built) -> dict[Function, float]:
    """Over all the runs."""
    shares: dict[Function, float] = defaultdict(float)
    weights = sum(each.case.run.weight for each in measurer.expectations)
    for expected in measurer.expectations:
        costs = function_costs(measurer.pool, expected, built.programs[expected.case.workload])
        for function, cost in costs.items():
            shares[function] += cost / (sum(costs.values()) or 1) * expected.case.run.weight / weights
    return shares


def function_costs(pool: Pool, expected: Expectation, program: Program) -> dict[Function, float]:
    """Modelled cycles under QEMU. Elsewhere, samples of the profiler that `program` must have been built with."""
    run = expected.case.run
    if pool.target.profiles:
        job = replace(RunJob.of(program, run, expected.timeout), profile=True)
        costs = pool.work(lambda target: execute(target, job))[0].profile
    else:
        job = RunJob.of(program, replace(run, outputs=(*run.outputs, _SAMPLES)), expected.timeout, 3 * expected.runs)
        texts = (each.files.get(_SAMPLES) or b"" for each in pool.work(lambda target: execute(target, job)))
        lines = (line.partition(" ") for text in texts for line in text.decode(errors="replace").splitlines())
        costs = Counter((PurePosixPath(file).name or PROGRAM, int(at)) for at, _, file in lines if at.isdecimal())
    tables = {name: _functions(Program(image)) for name, image in program.runnable.files.items()}
    by_function: dict[Function, float] = defaultdict(float)
    for (file, address), cost in costs.items():
        table = tables.get(file, [])
        index = bisect.bisect_right(table, address, key=lambda each: each.address) - 1
        inside = index >= 0 and address < table[index].address + table[index].size
        by_function[Function(table[index].name, table[index].file) if inside else Function(ELSEWHERE)] += cost
    return by_function


def _functions(program: Program) -> list[elf.Symbol]:
    images = program.runnable.files.values()
    found = (each for image in images for each in elf.symbols(image) if each.is_function and each.size)
    return sorted(found, key=lambda each: each.address)
