"""A cycle model's version, which is a digest of the cycles that it gives for a fixed corpus.

So a change of behaviour, in a table, the code or Capstone, makes a new version, and a refactoring does not.
"""

import json
from collections.abc import Callable
from pathlib import Path

from flagopt.host.files import digest
from flagopt.measure.cycles.model import Block

_INSTRUCTION_SETS = {"arm": ("arm", "thumb"), "aarch64": ("aarch64",), "cortex-m": ("thumb",)}
FIRST_VERSION = "814e79ac"
"""The Cortex-A53's, from when that was the only model."""
_STORED_AS = {
    "3d6cc9f5": "794763d2",  # cortex-a7, arm
    "c832154b": FIRST_VERSION,  # cortex-a53, arm
    "64e2e6c3": FIRST_VERSION,  # cortex-a53, aarch64
    "7299fabf": "ab9817e3",  # cortex-a55, arm
    "89331a9c": "ab9817e3",  # cortex-a55, aarch64
    "836737e1": "9815674a",  # cortex-a72, arm
    "0bc92e18": "9815674a",  # cortex-a72, aarch64
    "06ce72be": "87a8849b",  # cortex-a76, arm
    "c24c707f": "87a8849b",  # cortex-a76, aarch64
    "5e3393de": "57315593",  # a Cortex-M with no model
    "a3ae2d58": "549428f5",  # cortex-m0
    "24475169": "7a5f8f95",  # cortex-m0plus
    "d1aabc5c": "45bfbd72",  # cortex-m0.small-multiply
    "e9a52d1c": "8a81330a",  # cortex-m0plus.small-multiply
    "9a547d57": "beac90de",  # cortex-m3
    "ed59a86f": "e630d09e",  # cortex-m4
}
"""Studies already hold these names for the models that give these digests."""


def model_version(arch: str, price: Callable[[list[Block]], object]) -> str:
    """`price` gives the model's figures for the blocks of one run, as plain data."""
    found = digest(json.dumps([price(run) for run in _corpus(arch)]).encode())[:8]
    return _STORED_AS.get(found, found)


def _corpus(arch: str) -> list[list[Block]]:
    lines = (line.partition("#")[0].split() for line in Path(__file__).with_name("corpus.txt").read_text().splitlines())
    return [_blocks(words[1:]) for words in lines if words and words[0] in _INSTRUCTION_SETS[arch]]


def _blocks(words: list[str]) -> list[Block]:
    blocks, address = [], 0x1000
    for executions, length, code in (word.split(":") for word in words):
        blocks.append(Block(address, int(executions), int(length), bytes.fromhex(code)))
        address += len(blocks[-1].code)
    return blocks
