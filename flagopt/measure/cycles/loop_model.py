"""The model of every core but the Cortex-A53: loops in their steady state, and then each block that is left."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from flagopt.measure.cycles import aarch64, arm
from flagopt.measure.cycles.core import Core
from flagopt.measure.cycles.decoding import ORIGIN, Decoder
from flagopt.measure.cycles.loops import Loop, Node, find_loops
from flagopt.measure.cycles.model import Block, CycleModel
from flagopt.measure.cycles.operations import Exit, Operation

_FEWEST_PASSES = 8
_RARE = 100_000
"""A loop is ignored if it makes less than one pass for each this many instructions of the run."""

_Code = tuple[bytes, int, bool]


class _Decoded(NamedTuple):
    operations: tuple[Operation, ...]
    size: int
    exit: Exit
    cycles: float
    """Of one execution, outside any loop."""


class LoopModel(CycleModel):
    def __init__(self, arch: str, core: Core) -> None:
        self._decoder = Decoder(arch)
        self._core = core
        self._instruction_set = aarch64 if arch == "aarch64" else arm
        self._decoded = lru_cache(maxsize=2**15)(self._decode)
        self._pass_cycles = lru_cache(maxsize=2**12)(self._time_pass)

    def tenths(self, blocks: Sequence[Block]) -> list[int]:
        alone = [self._decoded(_code(block)).cycles for block in blocks]
        cycles = [block.executions * each for block, each in zip(blocks, alone, strict=True)]
        for path, passes in self.loops(blocks):
            together = self._pass_cycles(tuple(_code(blocks[index]) for index in path))
            ratio = together / sum(alone[index] for index in path)
            for index in path:
                cycles[index] += passes * alone[index] * (ratio - 1)
        return [round(10 * each) for each in cycles]

    def loops(self, blocks: Sequence[Block]) -> list[Loop]:
        """The loops of a run. Each path is made of indices into `blocks`."""
        least = max(_FEWEST_PASSES, sum(block.executions * block.length for block in blocks) // _RARE)
        # QEMU may translate an address more than once. The busiest translation stands for it.
        indices = {
            block.address: index for block, index in sorted((block, index) for index, block in enumerate(blocks))
        }
        graph = {
            address: self._node(blocks[index])
            for address, index in indices.items()
            if blocks[index].executions >= least
        }
        return [Loop(tuple(indices[address] for address in path), passes) for path, passes in find_loops(graph, least)]

    def _node(self, block: Block) -> Node:
        _, size, (target, falls_through, calls, returns), _ = self._decoded(_code(block))
        return Node(
            block.executions,
            None if target is None else target - ORIGIN + block.address - block.address % 4,
            block.address + size if falls_through else None,
            calls,
            returns,
        )

    def _decode(self, code: _Code) -> _Decoded:
        lines = self._decoder.decode(*code)
        operations = tuple(self._instruction_set.describe(line) for line in lines)
        way_out = self._instruction_set.exit_of(lines[-1])
        return _Decoded(operations, sum(line.size for line in lines), way_out, self._core.once(operations))

    def _time_pass(self, path: tuple[_Code, ...]) -> float:
        return self._core.repeated([operation for code in path for operation in self._decoded(code).operations])


def _code(block: Block) -> _Code:
    return block.code, block.length, block.aligned
