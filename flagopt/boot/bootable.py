"""An image as the emulator needs it: what is memory, where it starts, and which functions may be called directly."""

import io
import re
import struct
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cached_property
from typing import NamedTuple

import numpy as np
from elftools.elf.elffile import ELFFile

from flagopt.firmware.image import LOCAL, Image, Symbol
from flagopt.firmware.layout import Layout
from flagopt.firmware.link_map import Region
from flagopt.firmware.vectors import vector_table
from flagopt.host.elf import Section

_SRAM = range(0x20000000, 0x40000000)
_PERIPHERALS = range(0x40000000, 0x60000000)
_SPARE_STACK = 0x10000
_SMALLEST_STACK = 64
# By Tag_CPU_arch. A Cortex-M7 runs all of Armv7-M.
_ARCHITECTURES = {10: "v7e-dp", 11: "v6", 12: "v6", 13: "v7e-dp", 16: "v8-base", 17: "v8", 21: "v8.1"}
_MOVW, _MOVT = 0xF240, 0xF2C0
_SYMBOL = struct.Struct("<4xI5xB2x")
_LIBRARY = re.compile(r"(^|/)lib(c|g|m|gcc|nosys|rdimon|stdc\+\+|supc\+\+|clang_rt[^/]*)(_nano)?\.a\(")
_CLONES = (".constprop", ".isra", ".part", ".cold", ".specialized")


class NotBootable(Exception):
    """Its text says why, as in: it has no vector table."""


class Memory(IntEnum):
    DEVICE = 1
    ROM = 2
    ERASED = 3
    EXTERNAL = 4
    FLASH = 5
    RAM = 6


class Area(NamedTuple):
    start: int
    end: int
    kind: Memory


# What is read from a chip's ROM or from external memory need not be volatile, so it is not compared.
_UNDECLARED = (
    Area(0, 0x20000000, Memory.ROM),
    Area(0x20000000, 0x60000000, Memory.DEVICE),
    Area(0x60000000, 0xA0000000, Memory.EXTERNAL),
    Area(0xA0000000, 0xF1000000, Memory.DEVICE),
)


@dataclass(frozen=True)
class Bootable:
    image: Image
    regions: Sequence[Region]
    architecture: str
    vector_section: str
    vector_offset: int
    vector_count: int
    libraries: frozenset[int] = frozenset()
    """The addresses of the toolchain's own functions, which are the same in every build."""
    more_ram: tuple[int, ...] = ()
    """Blocks of 64 KiB that the linker script does not declare, but that the firmware uses as memory."""
    needs_room: bool = False
    """Whether to move the stack away from the variables, as is always done where they overflow."""
    tolerated: tuple[int, ...] = ()
    """Instructions at which undefined behaviour does not end a run: a sanitizer's traps, and overruns."""

    @classmethod
    def of(cls, layout: Layout) -> "Bootable":
        image = layout.image
        architecture = _architecture(image)
        if not (table := vector_table(layout)):
            raise NotBootable("it does not begin with a Cortex-M vector table")
        section, start, end = table
        offset = start - image.sections[section].address
        inputs = ((address, layout.map.input_at(address)) for address in image.functions)
        libraries = frozenset(address for address, held in inputs if held and _LIBRARY.search(held.file))
        return cls(image, layout.map.regions, architecture, section, offset, (end - start) // 4, libraries)

    def for_build(self, image: Image) -> "Bootable":
        """Another build of the same firmware. The hardware looks for its vector table in the same place."""
        other = replace(self, image=image, libraries=frozenset(), tolerated=())
        if not (other.stack_top and other.reset_handler):
            raise NotBootable(f"it has no vector table at the start of {self.vector_section}")
        return other

    @property
    def vectors(self) -> int:
        return self.image.sections[self.vector_section].address + self.vector_offset

    @property
    def stack_top(self) -> int:
        present = self.vector_section in self.image.sections
        return (present and self.image.word(self.vector_section, self.vectors)) or 0

    @property
    def reset_handler(self) -> Symbol | None:
        return self.image.function_pointed_at(self.image.word(self.vector_section, self.vectors + 4))

    @cached_property
    def moved_stack_top(self) -> int:
        region = self._stack_region
        if not region:
            return self.stack_top
        limit = region.origin + region.length
        ends = [each.end for each in self._ram_sections if region.origin <= each.address < limit + region.length]
        overflows = any(each.address < limit < each.end for each in self._ram_sections)
        if not (self.needs_room or (overflows and limit - self.stack_top < _SMALLEST_STACK)):
            return self.stack_top
        return (max([limit, *ends]) + _SPARE_STACK) & ~0xFFF

    @cached_property
    def stack_limit(self) -> int:
        """The address below which the main stack would overwrite variables, or leave its region."""
        top, region = self.moved_stack_top, self._stack_region
        below = [each for each in self.image.variables if each.address < top and each.section in self.image.sections]
        limit = region.origin if region else max(top - _SPARE_STACK, 0)
        if not below:
            return limit
        last = below[-1]
        is_the_stack = last.address + last.size >= top - 8 and last.size >= _SMALLEST_STACK
        return max(limit, last.address if is_the_stack else last.address + last.size)

    def areas(self) -> Iterator[Area]:
        """A later one overrides an earlier one."""
        yield from _UNDECLARED
        yield from (Area(block, block + 0x10000, Memory.RAM) for block in self.more_ram)
        for region in self.regions:
            addresses = range(region.origin, min(region.origin + region.length, 2**32))
            is_used = region == self._stack_region or any(each.address in addresses for each in self._ram_sections)
            if addresses and (is_used or region.origin in _SRAM):
                yield Area(addresses.start, addresses.stop, Memory.RAM)
            elif addresses and region.origin < _SRAM.start:
                yield Area(addresses.start, addresses.stop, Memory.ERASED)
        top = self.moved_stack_top
        if top != self.stack_top:
            yield Area(self.stack_top, top + 8, Memory.RAM)
        elif not self._stack_region:
            near = [each.address for each in self._ram_sections if 0 < top - each.address < 2**24]
            yield Area(min(near, default=max(top - _SPARE_STACK, top & 0xF0000000)), top, Memory.RAM)
        for address, contents in self.segments:
            yield Area(address, address + len(contents), Memory.RAM if address in _SRAM else Memory.FLASH)
        yield from (Area(each.address, each.end, Memory.RAM) for each in self._ram_sections)

    @cached_property
    def segments(self) -> list[tuple[int, bytes]]:
        """Where a programmer would put each section. Code comes last, since what overflows may overlap another."""
        image = self.image
        stored = sorted((s for s in image.sections.values() if s.has_contents), key=lambda s: s.executable)
        return [(image.load_address(each), image.read(each.name, each.address, each.end)) for each in stored]

    @cached_property
    def code(self) -> list[range]:
        """The instructions, without the constants that lie among them."""
        sections = (each for each in self.image.sections.values() if each.executable)
        marked = (span for each in sections for span in self.image.spans(each.address, each.end))
        spans = [range(start, end) for start, end, kind in marked if kind == "$t"]
        functions = (aliases[0] for aliases in self.image.functions.values())
        return spans or [range(each.address, each.address + each.size) for each in functions]

    @cached_property
    def pointed_at(self) -> dict[str, int]:
        """The functions whose addresses are taken. These keep their calling convention in every build."""
        taken = self._addresses_taken()
        return self._by_name(each for each in self._whole_functions if each.address | 1 in taken)

    @cached_property
    def exported(self) -> dict[str, int]:
        """The functions that the compiler has left open to other files. With LTO, few are."""
        # LTO hides those that only its other partitions call, and may assume what they pass.
        tables = (each for each in self.image.every_section if each.name == ".symtab")
        rows = (row for t in tables for row in _SYMBOL.iter_unpack(self.image.data[t.offset : t.offset + t.size]))
        hidden = {value for value, visibility in rows if visibility & 3}
        return self._by_name(f for f in self._whole_functions if f.binding != LOCAL and f.address | 1 not in hidden)

    @cached_property
    def callable(self) -> dict[str, int]:
        return self.pointed_at | self.exported

    @cached_property
    def _whole_functions(self) -> list[Symbol]:
        """No clones, whose arguments may be others, and not the reset handler."""
        functions = (each for aliases in self.image.functions.values() for each in aliases)
        reset = self.reset_handler
        whole = (each for each in functions if not any(suffix in each.full_name for suffix in _CLONES))
        return [each for each in whole if not (reset and each.address == reset.address)]

    def _by_name(self, functions: Iterable[Symbol]) -> dict[str, int]:
        """Static functions that share a name cannot be told apart in another build."""
        counts = Counter(each.name for each in self._whole_functions)
        return {each.name: each.address for each in functions if counts[each.name] == 1}

    @cached_property
    def bounded_variables(self) -> list[tuple[int, int]]:
        """The address and size of each but a section's first, where start-up code begins to fill the section."""
        sections = self.image.sections
        within = (each for each in self.image.variables if each.section in sections)
        return list(
            {each.address: each.size for each in within if each.address > sections[each.section].address}.items()
        )

    def function_at(self, address: int) -> Symbol | None:
        index = bisect_right(self._function_starts, address)
        return self.image.functions[self._function_starts[index - 1]][0] if index else None

    def holds(self, address: int) -> bool:
        """Whether an address depends on the layout: it lies in the image, or in the RAM with its heap and stack."""
        return any(start <= address <= end for start, end in self._extents)

    @cached_property
    def _extents(self) -> list[tuple[int, int]]:
        return [(each.start, each.end) for each in self.areas() if each.kind in (Memory.FLASH, Memory.RAM)]

    @cached_property
    def _function_starts(self) -> list[int]:
        return sorted(self.image.functions)

    @cached_property
    def _stack_region(self) -> Region | None:
        top = self.stack_top
        return next((each for each in self.regions if each.origin < top <= each.origin + each.length), None)

    @cached_property
    def _ram_sections(self) -> list[Section]:
        """Wherever a section lies, it is taken for memory: variables in it need not be volatile."""
        return [
            each
            for each in self.image.sections.values()
            if (each.writable or each.address in _SRAM or self.image.load_address(each) != each.address)
            and each.address < 0xE0000000
        ]

    @cached_property
    def named_pages(self) -> set[int]:
        """The pages of 4 KiB at or beside an address that the image spells out. Its peripherals are in those."""
        image, words = self.image, set[int]()
        for section in image.sections.values():
            data = (
                span for span in image.spans(section.address, section.end) if span[2] != "$t" or not section.executable
            )
            words.update(word for start, end, _ in data for _, word in image.words(section.name, start, end))
        pages = {(word >> 12) + shift for word in words if word % 4 == 0 for shift in (-1, 0, 1)}
        return pages | {upper << 4 | page for upper in (*self._halves(_MOVT), 0x4000, 0xE000) for page in range(16)}

    def _addresses_taken(self) -> set[int]:
        taken = set[int]()
        for address, contents in self.segments:
            aligned = contents[-address % 4 :]
            taken.update(np.frombuffer(aligned, "<u4", len(aligned) // 4).tolist())
        pointers, lower, upper = (at | 1 for at in self.image.functions), self._halves(_MOVW), self._halves(_MOVT)
        return taken | {each for each in pointers if each & 0xFFFF in lower and each >> 16 in upper}

    def _halves(self, opcode: int) -> set[int]:
        """What the instructions of that kind load. Every build pays for this, so nothing is decoded."""
        found = set[int]()
        for _, contents in self.segments:
            halves = np.frombuffer(contents, "<u2", len(contents) // 2).astype(np.uint32)
            first, second = halves[:-1], halves[1:]
            constants = (first & 15) << 12 | (first & 0x400) << 1 | (second & 0x7000) >> 4 | (second & 255)
            found.update(constants[first & 0xFBF0 == opcode].tolist())
        return found


def _architecture(image: Image) -> str:
    if not image.is_arm or image.is_big_endian:
        raise NotBootable("only little-endian Cortex-M images are booted")
    if not image.functions:
        raise NotBootable("it has no symbols")
    section = ELFFile(io.BytesIO(image.data)).get_section_by_name(".ARM.attributes")
    vendors = section.iter_subsections("aeabi") if section else ()  # type: ignore[attr-defined]
    tags = {
        each.tag: each.value for v in vendors for part in v.iter_subsubsections() for each in part.iter_attributes()
    }
    if tags.get("TAG_CPU_ARCH_PROFILE", ord("M")) != ord("M") or tags.get("TAG_CPU_ARCH", 13) not in _ARCHITECTURES:
        raise NotBootable("only Cortex-M images are booted")
    return _ARCHITECTURES[tags.get("TAG_CPU_ARCH", 13)]
