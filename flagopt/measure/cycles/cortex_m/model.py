"""From the blocks that a Cortex-M executed to its modelled cycles."""

import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

from flagopt.measure.cycles.cortex_m.decoding import Instruction, decode
from flagopt.measure.cycles.model import Block
from flagopt.measure.cycles.version import model_version

_LATE_RESULTS = ("float_arithmetic", "float_multiply_accumulate", "float_divide")
_NOTHING = Instruction("other", 0)


@dataclass(frozen=True)
class Timing:
    """One table of timings.toml, which explains the fields."""

    similar: str
    refill: int
    load_overlap: int = 0
    folds_it: bool = False
    cycles: Mapping[str, int] = field(default_factory=dict)


class Visit(NamedTuple):
    """A block of code, as reached in one way."""

    times: int
    flash_reads: int
    """How many words of data it read from flash, over all those times."""
    in_flash: bool
    code: bytes
    before: bytes
    """The block that ends where this one starts, if execution came from there. Otherwise a branch led here."""


@cache
def timings() -> dict[str, Timing]:
    tables = tomllib.loads(Path(__file__).with_name("timings.toml").read_text())
    return {name: Timing(**table) for name, table in tables.items()}


@cache
def version(table: str | None) -> str:
    """The same for every chip, since a study stores its wait states separately."""
    models = [CortexMModel(timings()[table], wait_states, 4) for wait_states in (0, 3)] if table else []

    def price(blocks: list[Block]) -> list[float]:
        ways_in = (b"", *(block.code for block in blocks))
        visits = [Visit(1, 1, True, block.code, before) for block in blocks for before in ways_in]
        return [float(model.cycles(visit)) for model in models for visit in visits]

    return model_version("cortex-m", price)


class CortexMModel:
    def __init__(self, timing: Timing, wait_states: int, flash_bytes: int) -> None:
        """Flash delivers `flash_bytes` at a time, every `wait_states` + 1 cycles."""
        self._timing, self._wait_states, self._flash_bytes = timing, wait_states, flash_bytes
        self._once = lru_cache(maxsize=2**15)(self._cycles_once)

    def similar(self) -> "CortexMModel":
        """The model of a similar core in the same chip. It keeps this core's floating point, which that may lack."""
        other = timings()[self._timing.similar]
        floating = {kind: cycles for kind, cycles in self._timing.cycles.items() if kind.startswith("float")}
        return CortexMModel(replace(other, cycles={**floating, **other.cycles}), self._wait_states, self._flash_bytes)

    def cycles(self, visit: Visit) -> float:
        """Any fraction has a power of two as its denominator, so that a sum is exact in any order."""
        waits = self._wait_states if visit.in_flash else 0
        return visit.times * self._once(visit.code, visit.before, waits) + visit.flash_reads * self._wait_states

    def _cycles_once(self, code: bytes, before: bytes, waits: int) -> float:
        earlier = decode(before)
        jumped = not earlier or (earlier[-1].jumps and not earlier[-1].conditional)
        if jumped:
            return self._timing.refill + waits + self._straight(decode(code), waits)
        # The emulator also ends a block at the end of a page, which must make no difference.
        return self._straight(decode(before + code), waits) - self._straight(earlier, waits)

    def _straight(self, instructions: list[Instruction], waits: int) -> float:
        """Code without a taken branch goes at the pace of the core or of the flash's prefetching, if that is slower."""
        now = float_unit_free = 0
        previous = _NOTHING
        for each in instructions:
            if each.kind.startswith("float"):
                now = max(now, float_unit_free)
            if previous.kind in _LATE_RESULTS and previous.result in each.inputs:
                now += 1
            if each.kind == "float_divide":  # Integer instructions go on while it works.
                now, float_unit_free = now + 1, now + self._cost(each, previous)
            else:
                now += self._cost(each, previous)
            previous = each
        fetching = sum(each.size for each in instructions) * (waits + 1) / self._flash_bytes if waits else 0
        return max(now, float_unit_free, fetching)

    def _cost(self, instruction: Instruction, previous: Instruction) -> int:
        cycles = self._timing.cycles.get(instruction.kind, 1) + instruction.words
        depends = previous.result in instruction.inputs
        if instruction.kind == "it" and self._timing.folds_it and previous.size == 2:
            return 0
        if instruction.kind == previous.kind == "load" and not (depends or instruction.jumps):
            return cycles - self._timing.load_overlap
        return cycles
