"""The interface of the Cortex-A models: counted blocks of code go in, and cycles come out."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple


class Block(NamedTuple):
    address: int
    executions: int
    length: int
    """In instructions."""
    code: bytes

    @property
    def aligned(self) -> bool:
        return self.address % 4 == 0


class CycleModel(ABC):
    @abstractmethod
    def tenths(self, blocks: Sequence[Block]) -> list[int]:
        """The cost of all executions of each block of one run, in tenths of a cycle so that sums are exact."""

    def cycles(self, blocks: Sequence[Block]) -> int:
        return (sum(self.tenths(blocks)) + 5) // 10
