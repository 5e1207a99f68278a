"""The Cortex-A cores whose time can be modelled."""

import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from flagopt.measure.cycles.block_model import BlockModel, Pipeline
from flagopt.measure.cycles.core import Core, Table
from flagopt.measure.cycles.in_order import InOrder
from flagopt.measure.cycles.loop_model import LoopModel
from flagopt.measure.cycles.model import Block, CycleModel
from flagopt.measure.cycles.out_of_order import OutOfOrder
from flagopt.measure.cycles.version import model_version
from flagopt.model.trust import Trust

_TABLES = Path(__file__).with_name("cores")
_BUSY_SHARE = 0.0001
_SIMILAR = {
    "cortex-a7": "cortex-a53",
    "cortex-a53": "cortex-a55",
    "cortex-a55": "cortex-a53",
    "cortex-a72": "cortex-a76",
    "cortex-a76": "cortex-a72",
}
_TRUST = {
    "cortex-a7": {"arm": Trust.MODEL},
    "cortex-a53": {"arm": Trust.BOARD, "aarch64": Trust.MODEL},
    "cortex-a55": {"arm": Trust.MODEL, "aarch64": Trust.MODEL},
    "cortex-a72": {"arm": Trust.MODEL, "aarch64": Trust.MODEL},
    "cortex-a76": {"arm": Trust.MODEL, "aarch64": Trust.MODEL},
}


@dataclass(frozen=True)
class ModelledCore:
    model: CycleModel
    version: str
    trust: Trust
    """At best: the comparison with a board does not cover Thumb or NEON code."""
    similar: str
    """The core whose model gives a second opinion on a gain."""
    arch: str

    def cycles(self, blocks: Sequence[Block]) -> tuple[int, int]:
        """Under this core's model, and under the similar core's, which prices only the busy blocks to save time."""
        second = modelled_core(self.arch, self.similar)
        assert second
        least = _BUSY_SHARE * sum(block.executions * block.length for block in blocks)
        tenths = self.model.tenths(blocks)
        busy = [block for block in blocks if block.executions * block.length >= least]
        rest = sum(cost for block, cost in zip(blocks, tenths, strict=True) if block.executions * block.length < least)
        return (sum(tenths) + 5) // 10, second.model.cycles(busy) + rest // 10


def modelled_cpus(arch: str) -> list[str]:
    return [cpu for cpu, trust in _TRUST.items() if arch in trust]


@cache
def modelled_core(arch: str, cpu: str) -> ModelledCore | None:
    if cpu not in modelled_cpus(arch):
        return None
    table = tomllib.loads((_TABLES / f"{cpu}.toml").read_text())
    model: CycleModel
    if "timings" in table:
        kind: type[Core] = OutOfOrder if "window" in table else InOrder
        model = LoopModel(arch, kind(Table(**table)))
    else:
        model = BlockModel(arch, Pipeline(**table))
    return ModelledCore(model, model_version(arch, model.tenths), _TRUST[cpu][arch], _SIMILAR[cpu], arch)
