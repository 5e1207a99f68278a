"""Which functions an object file defines, and whether weakly, for ordinary objects and for GCC's LTO objects."""

import re
from collections.abc import Iterator

from flagopt.firmware.image import GLOBAL, LOCAL, Image
from flagopt.host.elf import MAGIC

# The table for the linker's plugin: a name, a group, the kind of symbol, and 13 bytes that do not matter here.
_LTO_ENTRY = re.compile(rb"([^\0]+)\0[^\0]*\0(.).{13}", re.DOTALL)
_LTO_DEFINED, _LTO_WEAK = b"\0", b"\1"


def definitions(data: bytes) -> dict[str, bool] | None:
    """Whether each of an object's public definitions is strong. `None` for LLVM bitcode, which cannot be read."""
    return dict(_definitions(Image(data))) if data.startswith(MAGIC) else None


def _definitions(image: Image) -> Iterator[tuple[str, bool]]:
    for symbol in image.symbols:
        if symbol.binding != LOCAL:
            yield symbol.full_name, symbol.binding == GLOBAL
    for section in image.every_section:
        if section.name.startswith(".gnu.lto_.symtab"):
            for name, kind in _LTO_ENTRY.findall(image.data[section.offset : section.offset + section.size]):
                if kind in (_LTO_DEFINED, _LTO_WEAK):
                    yield name.decode(errors="replace"), kind == _LTO_DEFINED
