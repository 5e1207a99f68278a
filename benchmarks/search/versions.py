"""What a recorded run depends on, as a digest of behaviour: moving or rewording code leaves it as it is."""

import json
import math
import random
import subprocess
import tempfile
from dataclasses import replace
from functools import cache
from pathlib import Path

from benchmarks.common import ARM_GCC
from benchmarks.search.probing import opened
from benchmarks.search.suite import LIBRARIES, PROGRAMS, TRAINING, main_file, workload
from flagopt.host.files import digest
from flagopt.space.space import Genome, Space
from flagopt.strategies.history import Observation
from flagopt.strategies.registry import strategy_class

_BASELINES = ("-O1", "-O2", "-O3", "-Os")
_ASKED_AFTER = (0, 12, 40, 75, 110)
"""Trials: with only the prior, with a fitted surrogate, within a restart and after it. Later proposals turn on
rounding, which differs between CPUs. So after a change that only a longer study meets, delete the runs."""
_PROPOSALS = 12


@cache
def version(program: str, strategy: str | None, goal: str) -> str:
    """Of the compiler, the program, the space and, unless the tuner is a peer, what flagopt's `strategy` proposes."""
    sources = [path.read_bytes() for path in (main_file(program), PROGRAMS / "common.h")]
    sources += [repr(LIBRARIES[program]).encode()] if program in LIBRARIES else []
    space = _space()
    offered = [[option.settings for option in space.options], sorted(space.conflicts), sorted(space.needs.items())]
    proposed = proposals(strategy, goal) if strategy else []
    return digest(b"".join([_compiler(), *sources, json.dumps(offered).encode(), *proposed]))[:8]


@cache
def proposals(strategy: str, goal: str) -> list[Genome]:
    """At several points of one made-up study. It is never told how they did, so one does not sway the next."""
    space = replace(_space(), metrics=tuple(goal.split(",")))
    search, found = strategy_class(strategy)(space, 0), []
    for number in range(len(_BASELINES) + _ASKED_AFTER[-1] + 1):
        if number - len(_BASELINES) in _ASKED_AFTER:
            found += [search.ask(number + later) for later in range(_PROPOSALS)]
        search.tell(_made_up(space, number))
    return found


def _made_up(space: Space, number: int) -> Observation:
    """One flag in twenty has an effect, and one in a hundred fails. The others leave the binary as it is."""
    source, baseline = random.Random(number), number < len(_BASELINES)
    if baseline:
        genome = space.genome([_BASELINES[number]])
    else:
        shares = [1, *[source.choice((0.01, 0.05, 0.15))] * (len(space.options) - 1)]
        sizes = (len(option.settings) for option in space.options)
        genes = (int(size * source.random()) * (source.random() < p) for size, p in zip(sizes, shares, strict=True))
        genome = space.repair(bytes(genes))
    level, *flags = space.flags(genome)
    if any(random.Random(flag).random() > 0.99 for flag in flags):
        return Observation(number, genome, None)
    felt = [level, *(flag for flag in flags if random.Random(flag).random() < 0.05)]
    losses = (math.prod(random.Random(metric + flag).uniform(0.93, 1.1) for flag in felt) for metric in space.metrics)
    return Observation(number, genome, tuple(5000 * loss for loss in losses), binary=" ".join(felt), baseline=baseline)


@cache
def _space() -> Space:
    with tempfile.TemporaryDirectory() as folder, opened(workload(TRAINING[0], Path(folder))) as (_, space):
        return space


@cache
def _compiler() -> bytes:
    return subprocess.check_output([ARM_GCC, "-dumpfullversion"])
