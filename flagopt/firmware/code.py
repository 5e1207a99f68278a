"""What each function of an image calls, points at and takes of the stack. It is decoded when it is asked about."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterator, Set
from functools import cached_property
from typing import NamedTuple

from flagopt.firmware.decoding import aarch64, arm, avr, riscv, x86
from flagopt.firmware.decoding.walk import Call, Trait, Walk
from flagopt.firmware.image import DATA, LOCAL, THUMB, Image, Machine, Symbol

_DECODERS: dict[int, Callable[[Walk], list[arm.Instruction] | None]] = {
    Machine.ARM: arm.follow,
    Machine.AVR: avr.follow,
    Machine.RISCV: riscv.follow,
    Machine.AARCH64: aarch64.follow,
    Machine.X86: x86.follow,
    Machine.X86_64: x86.follow,
}
_WITH_FRAMES = (Machine.ARM, Machine.AVR, Machine.RISCV)
_VENEER = re.compile(r"__(.+)_(veneer|from_arm|from_thumb)$")
_OPENING = 384
_LONGEST_UNNAMED = 4096


class Body(NamedTuple):
    instructions: list[arm.Instruction]
    """Of ARM code alone."""
    calls: list[Symbol]
    """The named functions that it calls or jumps to, in order."""
    constants: list[int]
    """The addresses that it loads from its literal pools, or puts together."""
    frame: int
    sites: list[Call]
    """Every call, and every jump that leaves it."""
    accessed: Set[int]
    values: Set[int]
    stack_tops: list[int]
    traits: Set[Trait]
    """These four are as in `Walk`."""


class Code:
    def __init__(self, image: Image) -> None:
        self.image = image
        self.is_readable, self.has_frames = image.machine in _DECODERS, image.machine in _WITH_FRAMES
        self._bodies: dict[int, Body] = {}

    def body(self, function: Symbol) -> Body:
        if function.address not in self._bodies:
            self._bodies[function.address] = self._decode(function)
        return self._bodies[function.address]

    def opening(self, function: Symbol) -> Body:
        """Its first few hundred bytes."""
        return self._decode(function._replace(size=min(self._end(function) - function.address, _OPENING)))

    def routine_at(self, address: int) -> Symbol | None:
        """The function there, or else a symbol for what is there: assembly and stubs often have only a label."""
        if aliases := self.image.functions.get(address):
            return aliases[0]
        section = self.image.section_at(address)
        if not (section and section.has_contents):
            return None
        labels = (each.full_name for each in self.image.symbols_between(address, address + 1))
        name = next((each for each in labels if each[:1] not in "$."), hex(address))
        is_thumb = self.image.is_arm and next(self.image.spans(address, address + 1))[2] == THUMB
        return Symbol(address, 0, name, name, section.name, 0, LOCAL, is_thumb)

    def literals(self, function: Symbol) -> list[int]:
        return arm.literals(self.image, function, self._end(function)) if self.image.is_arm else []

    def reaches(self, function: Symbol) -> list[Symbol]:
        """The functions that it calls, or takes the address of."""
        body = self.body(function)
        pointed = filter(None, map(self.image.function_pointed_at, body.constants))
        return list(dict.fromkeys((*body.calls, *pointed)))

    def bytes_of(self, function: Symbol) -> bytes:
        return self.image.read(function.section, function.address, self._end(function))

    def data_ends(self, address: int) -> int:
        """Where the data at `address` gives way to instructions."""
        return next((start for start, _, kind in self.image.spans(address, 2**64) if kind not in (DATA, None)), 2**64)

    def pointers(self, section: str, start: int, end: int) -> Iterator[tuple[int, Symbol]]:
        """The functions that data points at, each with the address of its pointer."""
        image = self.image
        if image.machine == Machine.AVR:  # Its pointers count words, and are not aligned.
            data = image.read(section, start, end)
            words = ((start + at, 2 * int.from_bytes(data[at : at + 2], "little")) for at in range(len(data) - 1))
            return ((at, function) for at, word in words if (function := image.function_pointed_at(word)))
        aligned = image.words(section, start, end)
        return ((at, function) for at, word in aligned if (function := image.function_pointed_at(word)))

    @cached_property
    def callers(self) -> dict[int, list[Symbol]]:
        """By the address of the function that they reach. This decodes the whole image."""
        found = defaultdict(list)
        for function, *_ in self.image.functions.values():
            for callee in () if is_veneer(function) else self.reaches(function):
                found[callee.address].append(function)
        return dict(found)

    @cached_property
    def in_tables(self) -> dict[int, list[int]]:
        """By the address of each function that data points at, the addresses of those pointers."""
        image, found = self.image, defaultdict(list)
        places = [(each.name, each.address, each.end) for each in image.sections.values()]
        if image.machine == Machine.AVR:  # Too many pairs of bytes in its code and strings look like pointers.
            places = [(each.section, each.address, each.address + each.size) for each in image.variables]
        for place in places:
            for address, function in self.pointers(*place):
                if not self._holding(address):
                    found[function.address].append(address)
        return dict(found)

    @cached_property
    def _starts(self) -> list[int]:
        return sorted(self.image.functions)

    def _end(self, function: Symbol) -> int:
        if function.size:
            return function.address + function.size
        # Assembly often gives no size.
        index, section = bisect_right(self._starts, function.address), self.image.sections.get(function.section)
        limits = [*self._starts[index : index + 1], section.end if section else function.address]
        return min(*limits, function.address + _LONGEST_UNNAMED)

    def _holding(self, address: int) -> Symbol | None:
        index = bisect_right(self._starts, address)
        function = self.image.functions[self._starts[index - 1]][0] if index else None
        return function if function and address < function.address + max(1, function.size) else None

    def _decode(self, function: Symbol) -> Body:
        image, walk = self.image, Walk(self.image, function, self._end(function))
        instructions = (_DECODERS[image.machine](walk) if self.is_readable else None) or []
        calls = [self._behind_veneer(image.functions[to][0]) for to, _, _ in walk.calls if to in image.functions]
        if self.is_readable and walk.falls_through and walk.end > walk.start:
            walk.calls.append(Call(walk.end, walk.depth))
        constants = [*self.literals(function), *walk.constants]
        known = walk.accessed, walk.values, walk.stack_tops, walk.traits
        return Body(instructions, calls, constants, walk.frame, walk.calls, *known)

    def _behind_veneer(self, function: Symbol) -> Symbol:
        """The linker reaches a distant function through a stub that it names after it."""
        match = _VENEER.match(function.full_name)
        named = [each for each in self.image.named(match[1].partition(".")[0]) if each.is_function] if match else []
        real = next((each for each in named if match and each.full_name == match[1]), None)
        return self.image.functions[real.address][0] if real else function


def is_veneer(function: Symbol) -> bool:
    return bool(_VENEER.match(function.full_name))
