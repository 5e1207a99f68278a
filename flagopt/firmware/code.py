"""What each function of an ARM image calls and points at. A function is decoded only when it is asked about."""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import capstone

from flagopt.firmware.image import Image, Symbol

_CONDITION = "(eq|ne|cs|hs|cc|lo|mi|pl|vs|vc|hi|ls|ge|lt|gt|le)?"
_CALL = re.compile(rf"blx?{_CONDITION}$")
_BRANCH = re.compile(rf"(b|blx?){_CONDITION}(\.w)?$")
_VENEER = re.compile(r"__(.+)_(veneer|from_arm|from_thumb)$")
_DATA, _THUMB, _ARM = "$d", "$t", "$a"
_OPENING = 384


class Instruction(NamedTuple):
    address: int
    size: int
    mnemonic: str
    operands: str

    @property
    def is_call(self) -> bool:
        return bool(_CALL.match(self.mnemonic))

    @property
    def target(self) -> int | None:
        """Of a direct branch or call."""
        direct = self.operands.startswith("#") and _BRANCH.match(self.mnemonic)
        return int(self.operands[1:], 0) & 0xFFFFFFFF if direct else None

    @property
    def stores(self) -> bool:
        """To memory other than the stack."""
        return self.mnemonic.startswith(("str", "stm")) and not re.search(r"(^|\[)sp\b", self.operands)

    @property
    def loads(self) -> bool:
        return self.mnemonic.startswith(("ldr", "ldm")) and not re.search(r"(^|\[)(sp|pc)\b", self.operands)


class Body(NamedTuple):
    instructions: list[Instruction]
    calls: list[Symbol]
    """The functions that it calls or jumps to, in order."""
    constants: list[int]
    """The words that it loads from its literal pools, or puts together from two halves."""


class Code:
    def __init__(self, image: Image) -> None:
        self.image = image
        self._bodies: dict[int, Body] = {}

    def body(self, function: Symbol) -> Body:
        if function.address not in self._bodies:
            self._bodies[function.address] = self._decode(function)
        return self._bodies[function.address]

    def opening(self, function: Symbol) -> Body:
        """Its first few hundred bytes. With main() inlined, a reset handler is too long to decode for every trial."""
        return self._decode(function._replace(size=min(self._end(function) - function.address, _OPENING)))

    def literals(self, function: Symbol) -> list[int]:
        """The words of its literal pools, which need no decoding."""
        pools = ((start, end) for start, end, kind in self._spans(function) if kind == _DATA)
        return [word for start, end in pools for _, word in self.image.words(function.section, start, end)]

    def reaches(self, function: Symbol) -> list[Symbol]:
        """The functions that it calls, or takes the address of, as a long call does."""
        body = self.body(function)
        pointed = filter(None, map(self.image.function_pointed_at, body.constants))
        return list(dict.fromkeys((*body.calls, *pointed)))

    def bytes_of(self, function: Symbol) -> bytes:
        return self.image.read(function.section, function.address, self._end(function))

    def data_ends(self, address: int) -> int:
        """Where the data at `address` gives way to instructions."""
        starts, kinds = self._mapping
        index = bisect_right(starts, address)
        if index and kinds[index - 1] != _DATA:
            return address
        return next((start for start, kind in zip(starts[index:], kinds[index:], strict=True) if kind != _DATA), 2**64)

    @cached_property
    def callers(self) -> dict[int, list[Symbol]]:
        """By the address of the function that they reach. This decodes the whole image."""
        found = defaultdict(list)
        for function, *_ in self.image.functions.values():
            for callee in () if is_veneer(function) else self.reaches(function):
                found[callee.address].append(function)
        return dict(found)

    @cached_property
    def in_tables(self) -> set[int]:
        """The addresses of the functions that data points at."""
        found = set()
        for section in self.image.sections.values():
            for address, word in self.image.words(section.name, section.address, section.end):
                if (function := self.image.function_pointed_at(word)) and not self._holding(address):
                    found.add(function.address)
        return found

    @cached_property
    def _starts(self) -> list[int]:
        return sorted(self.image.functions)

    @cached_property
    def _mapping(self) -> tuple[list[int], list[str]]:
        sections = self.image.sections
        marks = [s for s in self.image.symbols if s.name in (_DATA, _THUMB, _ARM) and s.section in sections]
        return [mark.address for mark in marks], [mark.name for mark in marks]

    def _end(self, function: Symbol) -> int:
        if function.size:
            return function.address + function.size
        # Assembly often gives no size.
        index, section = bisect_right(self._starts, function.address), self.image.sections.get(function.section)
        return min([*self._starts[index : index + 1], section.end if section else function.address])

    def _holding(self, address: int) -> Symbol | None:
        index = bisect_right(self._starts, address)
        function = self.image.functions[self._starts[index - 1]][0] if index else None
        return function if function and address < function.address + max(1, function.size) else None

    def _spans(self, function: Symbol) -> Iterator[tuple[int, int, str]]:
        starts, kinds = self._mapping
        end = self._end(function)
        inside = slice(bisect_right(starts, function.address), bisect_left(starts, end))
        edges = [function.address, *starts[inside], end]
        return zip(edges, edges[1:], [_THUMB if function.is_thumb else _ARM, *kinds[inside]], strict=False)

    def _decode(self, function: Symbol) -> Body:
        instructions: list[Instruction] = []
        constants = self.literals(function) if self.image.is_arm else []
        for start, end, kind in self._spans(function) if self.image.is_arm else ():
            if kind != _DATA:
                data = self.image.read(function.section, start, end)
                instructions += map(Instruction._make, _decoder(kind).disasm_lite(data, start))
        calls = []
        halves: dict[str, int] = {}
        for each in instructions:
            if each.mnemonic in ("movw", "movt"):
                register, _, value = each.operands.partition(", #")
                if each.mnemonic == "movt":
                    constants.append(int(value, 0) << 16 | halves.get(register, 0))
                halves[register] = int(value, 0)
            elif (target := each.target) in self.image.functions and (target != function.address or each.is_call):
                calls.append(self._behind_veneer(self.image.functions[target][0]))
        return Body(instructions, calls, constants)

    def _behind_veneer(self, function: Symbol) -> Symbol:
        """The linker reaches a distant function through a stub that it names after it."""
        match = _VENEER.match(function.full_name)
        named = [each for each in self.image.named(match[1].partition(".")[0]) if each.is_function] if match else []
        real = next((each for each in named if match and each.full_name == match[1]), None)
        return self.image.functions[real.address][0] if real else function


def _decoder(kind: str) -> capstone.Cs:
    """A new one each time, since a decoder has state, and threads share the own build's code."""
    mode = capstone.CS_MODE_THUMB | capstone.CS_MODE_MCLASS if kind == _THUMB else capstone.CS_MODE_ARM
    decoder = capstone.Cs(capstone.CS_ARCH_ARM, mode | capstone.CS_MODE_V8)
    decoder.skipdata = True
    return decoder


def is_veneer(function: Symbol) -> bool:
    return bool(_VENEER.match(function.full_name))
