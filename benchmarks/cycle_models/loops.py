"""Build a program, run it under QEMU, and take the loops that it spent its time in."""

import re
import subprocess
from collections import Counter
from functools import cache
from pathlib import Path
from typing import NamedTuple

from benchmarks.search.suite import PROGRAMS
from flagopt.compiler.toolchain import Compilers
from flagopt.measure.cycles.catalogue import modelled_core
from flagopt.measure.cycles.decoding import Decoder
from flagopt.measure.cycles.loop_model import LoopModel
from flagopt.measure.cycles.model import Block, CycleModel
from flagopt.measure.cycles.operations import Line
from flagopt.targets.qemu.emulator import find_emulator, plugin_argument

TRIPLES = {"arm": "arm-linux-gnueabihf", "aarch64": "aarch64-linux-gnu"}
HOT_SHARE = 0.02
_CFLAGS = ("-std=gnu99", "-w", "-idirafter", "/usr/include")
# llvm-mca charges a call 100 cycles and cannot follow it.
_CALL = re.compile(r"bl[rx]?(eq|ne)?$")


class HotLoop(NamedTuple):
    blocks: tuple[Block, ...]
    """One pass."""
    lines: tuple[Line, ...]
    passes: int

    def cycles(self, arch: str, cpu: str) -> float:
        """For one pass, by the model's own entry point, in a run that consists of this loop."""
        run = [block._replace(executions=1000 * times) for block, times in Counter(self.blocks).items()]
        return _model(arch, cpu).cycles(run) / 1000


@cache
def hot_loops(program: str, arch: str, flags: tuple[str, ...]) -> tuple[list[HotLoop], int]:
    """The loops without calls that each run at least HOT_SHARE of the instructions, and the run's instructions."""
    blocks = _run(program, arch, flags)
    total = sum(block.executions * block.length for block in blocks)
    finder, decoder = _model(arch, "cortex-a72"), Decoder(arch)  # Paths are the same for every core.
    assert isinstance(finder, LoopModel)
    loops = []
    for indices, passes in finder.loops(blocks):
        path = tuple(blocks[index] for index in indices)
        lines = tuple(line for block in path for line in decoder.decode(block.code, block.length, block.aligned))
        if passes * len(lines) >= HOT_SHARE * total and not any(_CALL.match(line.mnemonic) for line in lines):
            loops.append(HotLoop(path, lines, passes))
    return loops, total


def _run(program: str, arch: str, flags: tuple[str, ...]) -> list[Block]:
    triple, counts = TRIPLES[arch], Path("counts").absolute()
    build = [f"{triple}-gcc", *_CFLAGS, *flags, f"{PROGRAMS / program}.c", "-lm", "-o", "program"]
    subprocess.run(build, check=True)
    qemu, plugin = _emulator(arch)
    cpu = "max,sve=off" if arch == "aarch64" else "max"
    run = [qemu, "-cpu", cpu, "-L", f"/usr/{triple}", "-plugin", plugin_argument(plugin, counts), "./program"]
    subprocess.run(run, check=True, stdout=subprocess.DEVNULL, env={})
    fields = [line.split()[1:] for line in counts.read_text().splitlines() if line.startswith("b")]
    return [
        Block(int(address), int(count), int(length), bytes.fromhex(code)) for address, count, length, code in fields
    ]


@cache
def _emulator(arch: str) -> tuple[str, Path]:
    emulator = find_emulator(arch)
    return emulator.path, emulator.plugin(Compilers.for_arch(arch))


@cache
def _model(arch: str, cpu: str) -> CycleModel:
    core = modelled_core(arch, cpu)
    assert core
    return core.model
