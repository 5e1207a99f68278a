"""A linked image's sections, functions and variables."""

import re
import struct
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator
from enum import IntEnum
from functools import cached_property
from operator import attrgetter
from typing import NamedTuple

from flagopt.host.elf import SYMBOL_TABLE, Headers, Section

LOCAL, GLOBAL, WEAK = range(3)
_OBJECT, _FUNCTION, _SECTION, _FILE = range(1, 5)
DATA, THUMB, _ARM_CODE = "$d", "$t", "$a"
"""ARM's mapping symbols, which say what the bytes from there on are."""
_LOADED_SEGMENT, _ABSOLUTE = 1, 0xFFF1


class Machine(IntEnum):
    X86 = 3
    ARM = 40
    X86_64 = 62
    AVR = 83
    AARCH64 = 183
    RISCV = 243


class Symbol(NamedTuple):
    address: int
    size: int
    full_name: str
    name: str
    """As in the source: without the suffixes of clones, of local statics and of LTO."""
    section: str
    kind: int
    binding: int
    is_thumb: bool

    @property
    def is_function(self) -> bool:
        return self.kind == _FUNCTION

    @property
    def is_variable(self) -> bool:
        return self.kind == _OBJECT

    @property
    def label(self) -> str:
        return _qualified(self.name) + ("()" if self.is_function else "")


def _qualified(name: str) -> str:
    """Flash::erase for _ZN5Flash5eraseEi. A template, a constructor or an operator stays as the linker has it."""
    if not (start := re.match(r"_Z(NK?|L?)(?=\d)", name)):
        return name
    parts, rest, nested = list[str](), name[start.end() :], start[1].startswith("N")
    while (length := re.match(r"\d+", rest)) and (nested or not parts):
        end = length.end() + int(length[0])
        parts, rest = [*parts, rest[length.end() : end]], rest[end:]
    return "::".join(parts) if rest.startswith("E") or not nested else name


class Image(Headers):
    def __init__(self, data: bytes) -> None:
        super().__init__(data)
        self.is_arm, self._wide = self.machine == Machine.ARM, self.word_size == 8
        self.sections = {each.name: each for each in self.every_section if each.allocated and each.size}
        """Those that take up memory."""

    @property
    def is_big_endian(self) -> bool:
        return self.order == ">"

    @property
    def segment_flags(self) -> dict[int, int]:
        """By the kind of segment."""
        layout = f"{self.order}II" if self._wide else f"{self.order}I20xI"
        return dict(struct.unpack_from(layout, self.data, header) for header in self._segments)

    @cached_property
    def symbols(self) -> list[Symbol]:
        """Those that the file defines in a section, by address. ARM's mapping symbols, such as $d, are among them."""
        found = []
        for table in (each for each in self.every_section if each.kind == SYMBOL_TABLE):
            names = self.every_section[table.link].offset
            for name, value, size, info, index in self.rows(table):
                kind = info & 15
                if name and 0 < index < len(self.every_section) and kind not in (_SECTION, _FILE):
                    text, thumb = self.text(names + name), self.is_arm and kind == _FUNCTION and bool(value & 1)
                    short, section = text.partition(".")[0], self.every_section[index].name
                    found.append(Symbol(value - thumb, size, text, short, section, kind, info >> 4, thumb))
        return sorted(found)

    @cached_property
    def by_name(self) -> dict[str, list[Symbol]]:
        """Clones of a function share its name, and so may the statics of different files."""
        found = defaultdict(list)
        for symbol in self.symbols:
            found[symbol.name].append(symbol)
        return dict(found)

    @cached_property
    def functions(self) -> dict[int, list[Symbol]]:
        """By address. Of a function's aliases, the one that it was defined by comes first."""
        found = defaultdict(list)
        for symbol in self.symbols:
            if symbol.is_function:
                found[symbol.address].append(symbol)
        return {at: sorted(each, key=lambda s: (s.binding == WEAK, -s.size)) for at, each in found.items()}

    @cached_property
    def variables(self) -> list[Symbol]:
        return [symbol for symbol in self.symbols if symbol.is_variable and symbol.size and symbol.name]

    def named(self, name: str) -> list[Symbol]:
        return self.by_name.get(name, [])

    def value_of(self, name: str) -> int | None:
        """Of a symbol that may lie in no section, as a linker script's often do."""
        return self._absolute.get(name, next((each.address for each in self.named(name)), None))

    def section_at(self, address: int) -> Section | None:
        """Thread-local sections only describe memory that lies elsewhere."""
        holding = (each for each in self.sections.values() if each.address <= address < each.end)
        return next((each for each in holding if not each.name.startswith(".tbss")), None)

    def spans(self, start: int, end: int) -> Iterator[tuple[int, int, str | None]]:
        """The runs of ARM code, Thumb code and data between two addresses, each with its mapping symbol."""
        starts, kinds = self._mapping
        first, last = bisect_right(starts, start), bisect_left(starts, end)
        edges = [start, *starts[first:last], end]
        return zip(edges, edges[1:], [kinds[first - 1] if first else None, *kinds[first:last]], strict=False)

    def symbols_between(self, start: int, end: int) -> list[Symbol]:
        first, last = (bisect_left(self.symbols, edge, key=attrgetter("address")) for edge in (start, end))
        return self.symbols[first:last]

    def function_pointed_at(self, word: int | None) -> Symbol | None:
        """On ARM, a pointer's lowest bit says that the function is Thumb code."""
        is_thumb = bool(self.is_arm and word and word & 1)
        aliases = self.functions.get(word - is_thumb) if word else None
        return aliases[0] if aliases and aliases[0].is_thumb == is_thumb else None

    def variable_at(self, address: int) -> Symbol | None:
        index = bisect_right(self.variables, address, key=attrgetter("address"))
        variable = self.variables[index - 1] if index else None
        return variable if variable and address < variable.address + variable.size else None

    def read(self, section: str, start: int, end: int) -> bytes:
        held = self.sections.get(section)
        if held is None or not held.has_contents or start < held.address:
            return b""
        shift = held.offset - held.address
        return self.data[start + shift : min(end, held.end) + shift]

    def bytes_at(self, address: int, size: int) -> bytes:
        section = self.section_at(address)
        return self.read(section.name, address, address + size) if section else b""

    def words(self, section: str, start: int, end: int) -> Iterator[tuple[int, int]]:
        """The aligned words between two addresses, each with its own."""
        start += -start % self.word_size
        data = self.read(section, start, end)
        count = len(data) // self.word_size
        values = struct.unpack_from(f"{self.order}{count}{self._word}", data)
        return zip(range(start, end, self.word_size), values, strict=False)

    def word(self, section: str, address: int) -> int | None:
        return next((value for _, value in self.words(section, address, address + self.word_size)), None)

    def load_address(self, section: Section) -> int:
        """Where a section is stored, which for initialised data is not where it is used."""
        layout = f"{self.order}I4x4Q" if self._wide else f"{self.order}5I"
        for header in self._segments:
            kind, offset, _, physical, size = struct.unpack_from(layout, self.data, header)
            if kind == _LOADED_SEGMENT and section.has_contents and offset <= section.offset < offset + size:
                return int(physical + section.offset - offset)
        return section.address

    @cached_property
    def _absolute(self) -> dict[str, int]:
        return {
            self.text(self.every_section[table.link].offset + name): value
            for table in self.every_section
            if table.kind == SYMBOL_TABLE
            for name, value, _, _, index in self.rows(table)
            if index == _ABSOLUTE
        }

    @cached_property
    def _mapping(self) -> tuple[list[int], list[str]]:
        marks = [s for s in self.symbols if s.name in (DATA, THUMB, _ARM_CODE) and s.section in self.sections]
        # At one address, data may be an empty section's. Code there is what counts.
        marks.sort(key=lambda each: (each.address, each.name != DATA))
        return [mark.address for mark in marks], [mark.name for mark in marks]

    def rows(self, table: Section) -> Iterator[tuple[int, ...]]:
        """Of a symbol table: the offset of the name, the value, the size, the kind and binding, the section."""
        data = self.contents(table)
        if not self._wide:
            return struct.iter_unpack(f"{self.order}IIIBxH", data)
        rows = struct.iter_unpack(f"{self.order}IBxHQQ", data)
        return ((name, value, size, info, index) for name, info, index, value, size in rows)
