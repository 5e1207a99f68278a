"""The Cortex-A53's model: each block is scheduled by itself, from an empty pipeline."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

from flagopt.measure.cycles.decoding import Decoder
from flagopt.measure.cycles.model import Block, CycleModel
from flagopt.measure.cycles.operations import FLAGS, Instruction


@dataclass(frozen=True)
class Pipeline:
    width: int
    leaving_block: float
    registers_per_cycle: int
    latency: Mapping[str, int]
    unit: Mapping[str, str]

    def cost(self, block: Iterable[Instruction]) -> float:
        """Cycles for one pass through `block`, starting from an empty pipeline."""
        ready: dict[str, int] = {}
        cycle = slots = 0
        busy: list[str | None] = []
        for kind, reads, writes, advances, transfers, _ in block:
            start = 0
            for register in reads:
                if (available := ready.get(register, 0)) > start:
                    start = available
            if kind in ("store", "branch") or FLAGS in reads:
                start -= 1
            unit = self.unit.get(kind)
            if slots == self.width or (unit and unit in busy):
                start = max(start, cycle + 1)
            if start > cycle:
                cycle, slots, busy = start, 0, []
            slots += 1
            busy.append(unit)
            if transfers > self.registers_per_cycle:
                cycle += (transfers - 1) // self.registers_per_cycle
                slots = self.width
            for register in writes:
                ready[register] = cycle + self.latency[kind]
            if advances:
                ready[advances] = cycle + self.latency["alu"]
        return cycle + slots / self.width + self.leaving_block


class BlockModel(CycleModel):
    def __init__(self, arch: str, pipeline: Pipeline) -> None:
        self._decoder = Decoder(arch)
        self._pipeline = pipeline
        self._cost = lru_cache(maxsize=2**15)(self._schedule)

    def tenths(self, blocks: Sequence[Block]) -> list[int]:
        return [block.executions * self._cost(block.code, block.length, block.aligned) for block in blocks]

    def _schedule(self, code: bytes, length: int, aligned: bool) -> int:
        lines = self._decoder.decode(code, length, aligned)
        return round(10 * self._pipeline.cost(line.instruction for line in lines))
