"""What a linked file tells the dynamic loader. Every trial pays for this, so the tables are read directly."""

import struct
from collections.abc import Iterator
from typing import NamedTuple

from flagopt.firmware.image import LOCAL, WEAK, Image

_SYMBOLS, _DEFINED_VERSIONS, _SYMBOL_VERSIONS = 11, 0x6FFFFFFD, 0x6FFFFFFF
_HIDDEN, _UNVERSIONED, _UNIQUE = 0x8000, 1, 10


class DynamicSymbol(NamedTuple):
    name: str
    version: str
    """As it is written after the name: `@V`, or `@@V` for the default. Empty if it has none of this file's."""
    is_exported: bool
    """False for one that another file defines, even if this one holds a copy of it."""
    is_weak: bool


def dynamic_symbols(image: Image) -> list[DynamicSymbol]:
    table, numbers = image.section_of(_SYMBOLS), image.section_of(_SYMBOL_VERSIONS)
    if not table:
        return []
    rows, strings, names = list(image.rows(table)), image.every_section[table.link].offset, dict(_versions(image))
    versions = struct.unpack_from(f"{image.order}{len(rows)}H", image.data, numbers.offset) if numbers else None
    found = []
    for (name, _, _, info, index), number in zip(rows, versions or [_UNVERSIONED] * len(rows), strict=True):
        if name and info >> 4 != LOCAL:
            own = names.get(number & ~_HIDDEN) if number > _UNVERSIONED else None
            version = f"{'@' if number & _HIDDEN else '@@'}{own}" if own else ""
            is_exported = bool(index and (own or number <= _UNVERSIONED))
            found.append(DynamicSymbol(image.text(strings + name), version, is_exported, info >> 4 in (WEAK, _UNIQUE)))
    return found


def _versions(image: Image) -> Iterator[tuple[int, str]]:
    """Those that the file defines, each with its number."""
    table, at = image.section_of(_DEFINED_VERSIONS), 0
    while table:
        number, to_name, to_next = struct.unpack_from(f"{image.order}4xH6xII", image.data, table.offset + at)
        (name,) = struct.unpack_from(f"{image.order}I", image.data, table.offset + at + to_name)
        yield number, image.text(image.every_section[table.link].offset + name)
        if not to_next:
            return
        at += to_next
