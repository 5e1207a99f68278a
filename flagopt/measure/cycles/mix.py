"""Which kinds of instruction a run was made of. A model is only as good as its evidence for those kinds."""

import re
from collections import Counter
from collections.abc import Sequence
from enum import Enum, auto
from functools import cache, lru_cache

from flagopt.measure.cycles.decoding import Decoder
from flagopt.measure.cycles.model import Block
from flagopt.measure.cycles.operations import Line

_LEAST_SHARE = 0.0005
"""A block with less of the run's instructions is not looked at."""
_NEON = re.compile(r"v\S* .*\bq\d|v(ld|st)[1-4]|v(?!cvt)\S*\.[isup]\d")
_CRYPTOGRAPHY = re.compile(r"aes|sha(1|256|512)|vmull\.p64|pmull2? v\d+\.1q")
_ATOMIC = re.compile(r"ld[ra]ex|lda?x[rp]|cas|swp|ld(add|clr|eor|set)")
_ARMV8_2 = re.compile(r"v[su]dot|vqrdml[as]h|v(?!cvt)\w+\.f16")


class Code(Enum):
    THUMB_OR_NEON = auto()
    ATOMIC = auto()
    CRYPTOGRAPHY = auto()
    ARMV8_2 = auto()
    """In 32-bit code only, like the next."""
    UNKNOWN = auto()
    """What the decoder cannot read, such as the matrix and bfloat16 instructions of ARMv8.6."""


def code_mix(arch: str, blocks: Sequence[Block]) -> dict[Code, float]:
    """The share of each kind among the instructions that ran."""
    least = _LEAST_SHARE * sum(block.executions * block.length for block in blocks)
    counts, total = Counter[Code](), 0
    for block in blocks:
        if block.executions * block.length >= least:
            total += block.executions * block.length
            for kind, number in _kinds(arch, block.code, block.length, block.aligned).items():
                counts[kind] += block.executions * number
    return {kind: counts[kind] / (total or 1) for kind in Code}


@lru_cache(maxsize=2**13)
def _kinds(arch: str, code: bytes, length: int, aligned: bool) -> Counter[Code]:
    return Counter(kind for line in _decoder(arch).decode(code, length, aligned) for kind in _kinds_of(arch, line))


def _kinds_of(arch: str, line: Line) -> list[Code]:
    text = f"{line.mnemonic} {line.operands}"
    kinds = {
        Code.ATOMIC: _ATOMIC.match(text),
        Code.CRYPTOGRAPHY: _CRYPTOGRAPHY.match(text),
        Code.THUMB_OR_NEON: arch == "arm" and (line.thumb or _NEON.match(text)),
        Code.ARMV8_2: arch == "arm" and _ARMV8_2.match(text),
        Code.UNKNOWN: arch == "arm" and line.mnemonic == "unknown",
    }
    return [kind for kind, applies in kinds.items() if applies]


@cache
def _decoder(arch: str) -> Decoder:
    return Decoder(arch)
