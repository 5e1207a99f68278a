"""python -m benchmarks.cycle_models [--development] [CPU]...

Work on a model with --development. The published figures come from the other programs, which must not guide it.
"""

import sys
import tempfile
from collections import defaultdict
from contextlib import chdir
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy.stats import spearmanr

from benchmarks.cycle_models import mca
from benchmarks.cycle_models.loops import hot_loops
from benchmarks.search.suite import SINGLE_FILES, TRAINING

# The core, the code, and the core that llvm-mca is asked about: the same one, or its nearest kin that it knows.
COMPARISONS = (
    ("cortex-a7", "arm", "cortex-r52"),
    ("cortex-a53", "arm", "cortex-r52"),
    ("cortex-a53", "aarch64", "cortex-a53"),
    ("cortex-a55", "arm", "cortex-r52"),
    ("cortex-a55", "aarch64", "cortex-a55"),
    ("cortex-a72", "arm", "cortex-a72"),
    ("cortex-a72", "aarch64", "cortex-a72"),
    ("cortex-a76", "arm", "cortex-a72 -dispatch=4"),
    ("cortex-a76", "aarch64", "neoverse-n1"),
)
# Each with the encoding of its 32-bit code, which is for the Cortex-A7, so that every core can run it.
BUILDS = (
    ("-Os", "thumb"),
    ("-O1", "arm"),
    ("-O2 -mtune=cortex-a72", "thumb"),
    ("-O2 -fno-schedule-insns -fno-schedule-insns2", "arm"),
    ("-O3 -funroll-loops -mtune=cortex-a53", "arm"),
)
_CLEAR_DIFFERENCE = 1.02


class Cycles(NamedTuple):
    mca: float
    model: float
    instructions: float


def compare(cpu: str, arch: str, kin: str, programs: tuple[str, ...]) -> bool:
    loops: dict[tuple[str, ...], Cycles] = {}
    builds: dict[str, list[Cycles]] = defaultdict(list)
    refused = 0  # A loop counts once for each build that has it.
    for program in programs:
        for flags, encoding in BUILDS:
            mode = ("-march=armv7ve+simd", "-mfpu=auto", f"-m{encoding}") if arch == "arm" else ()
            found, total = hot_loops(program, arch, (*mode, *flags.split()))
            sums = np.zeros(3)
            for loop in found:
                if (theirs := mca.cycles(loop.lines, encoding if arch == "arm" else arch, kin)) is None:
                    refused += 1
                    continue
                cycles = Cycles(theirs, loop.cycles(arch, cpu), len(loop.lines))
                loops[tuple(f"{line.mnemonic} {line.operands}" for line in loop.lines)] = cycles
                sums += loop.passes * np.array(cycles)
            if sums[2] >= total / 2:
                builds[program].append(Cycles(*sums))
    pairs = [pair for each in builds.values() for pair in combinations(each, 2)]
    pairs = [(a, b) for a, b in pairs if max(a.mca / b.mca, b.mca / a.mca) > _CLEAR_DIFFERENCE]
    model, counting = (_agreement(list(loops.values()), pairs, column) for column in (1, 2))
    wins = (model.correlation > counting.correlation, model.error < counting.error, model.ordered > counting.ordered)
    print(
        f"| {cpu} | {arch} | {kin} | {len(loops)} ({refused}) "
        f"| {model.correlation:.2f} / {counting.correlation:.2f} | {model.error:.0%} / {counting.error:.0%} "
        f"| {len(pairs)} | {model.ordered:.0%} / {counting.ordered:.0%} | {sum(wins)} of 3 |",
        flush=True,
    )
    return wins[2] and sum(wins) >= 2  # Choosing between builds is what a model is for.


class Agreement(NamedTuple):
    correlation: float
    error: float
    ordered: float


def _agreement(loops: list[Cycles], pairs: list[tuple[Cycles, Cycles]], column: int) -> Agreement:
    theirs, ours = np.array(loops)[:, 0], np.array(loops)[:, column]
    ratios = ours / theirs
    return Agreement(
        spearmanr(ours, theirs).statistic,
        # Instructions are not cycles, so both are allowed one scale factor.
        float(np.median(abs(ratios / np.median(ratios) - 1))),
        float(np.mean([(a[column] - b[column]) * (a.mca - b.mca) > 0 for a, b in pairs])),
    )


def main() -> None:
    cpus = set(sys.argv[1:]) - {"--development"}
    if unknown := cpus - {cpu for cpu, _, _ in COMPARISONS}:
        sys.exit(f"there is no model of '{unknown.pop()}'\n{__doc__}")
    programs = tuple(name for name in SINGLE_FILES if (name in TRAINING) == ("--development" in sys.argv))
    print(f"llvm-mca {mca.version()}, {len(programs)} programs. Each figure is: the model / counting instructions.")
    print("| Core | Code | llvm-mca's | Loops (refused) | Correlation | Error | Pairs | In order | Better on |")
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        results = [compare(*each, programs) for each in COMPARISONS if not cpus or each[0] in cpus]
    sys.exit(not all(results))


if __name__ == "__main__":
    main()
