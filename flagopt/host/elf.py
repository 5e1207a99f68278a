"""What an ELF file loads, needs and defines."""

import hashlib
import io
import os
import struct
from contextlib import suppress
from typing import NamedTuple

from elftools.common.exceptions import ELFError
from elftools.elf.constants import SH_FLAGS
from elftools.elf.elffile import ELFFile

MAGIC = b"\x7fELF"
_SYMBOL_TABLE, _DYNAMIC, _NOBITS = 2, 6, 8
_TAGS = {"needed": 1, "soname": 14}


class Loaded(NamedTuple):
    hash: str
    size: int
    """text + data."""
    ram: int
    """data + bss."""
    code: int
    """text, without its constants."""


class Symbol(NamedTuple):
    name: str
    """As in the source: without the suffixes of clones and of LTO."""
    address: int
    size: int
    section: str
    is_function: bool
    file: str
    """The name of a static symbol's source, without its folder. Empty for others."""


class _Section(NamedTuple):
    name: int
    """Where it lies in the file."""
    kind: int
    flags: int
    address: int
    offset: int
    size: int
    link: int


def _layout(image: bytes) -> tuple[str, str]:
    """The byte order and the word, as `struct` writes them."""
    return "<" if image[5:6] == b"\1" else ">", "I" if image[4:5] == b"\1" else "Q"


def _headers(image: bytes) -> tuple[int, list[_Section]]:
    """The entry point and the sections. Every trial pays for this, and it is much quicker than pyelftools."""
    order, word = _layout(image)
    with suppress(struct.error, IndexError):
        magic, entry, _, table, stride, count, names = struct.unpack_from(f"{order}4s20x3{word}10x3H", image)
        if magic == MAGIC:
            headers = [struct.unpack_from(f"{order}II4{word}I", image, table + n * stride) for n in range(count)]
            names = headers[names][4]
            return entry, [_Section(names + name, *rest) for name, *rest in headers]
    raise ELFError("not an ELF file with sections")


def loaded(image: bytes) -> Loaded:
    entry, sections = _headers(image)
    identity = hashlib.sha256(b"%d" % entry)
    size = ram = code = 0
    for name, kind, flags, address, offset, length, _ in sections:
        if not flags & SH_FLAGS.SHF_ALLOC:
            continue
        identity.update(b"%d %d " % (address, length))
        ram += length if flags & SH_FLAGS.SHF_WRITE or kind == _NOBITS else 0
        size += length if kind != _NOBITS else 0
        code += length if flags & SH_FLAGS.SHF_EXECINSTR else 0
        # The build id also covers symbols and debugging data, which differ between equal programs.
        if kind != _NOBITS and not image.startswith(b".note.gnu.build-id\0", name):
            identity.update(image[offset : offset + length])
    return Loaded(identity.hexdigest()[:32], size, ram, code)


def symbols(image: bytes) -> list[Symbol]:
    """Those that the file defines. LLVM bitcode has none that can be read."""
    if not image.startswith(MAGIC):
        return []
    elf = ELFFile(io.BytesIO(image))
    names = [section.name for section in elf.iter_sections()]
    found, file = [], ""
    for table in [*elf.iter_sections("SHT_SYMTAB"), *elf.iter_sections("SHT_DYNSYM")][:1]:
        for symbol in table.iter_symbols():  # type: ignore[attr-defined]
            index, function = symbol["st_shndx"], symbol["st_info"]["type"] == "STT_FUNC"
            file = symbol.name if symbol["st_info"]["type"] == "STT_FILE" else file
            if isinstance(index, int) and (name := symbol.name.partition(".")[0]) and not name.startswith("$"):
                thumb = function and elf["e_machine"] == "EM_ARM"
                address = symbol["st_value"] & ~1 if thumb else symbol["st_value"]
                is_static = symbol["st_info"]["bind"] == "STB_LOCAL"
                found.append(Symbol(name, address, symbol["st_size"], names[index], function, file * is_static))
    return found


def is_stripped(image: bytes) -> bool:
    return not any(each.kind == _SYMBOL_TABLE for each in _headers(image)[1])


def machine(image: bytes) -> str:
    name = ELFFile(io.BytesIO(image)).get_machine_arch().lower()
    return "x86_64" if name == "x64" else name


def dynamic(image: bytes, kind: str) -> list[str]:
    """The texts of one kind in the dynamic section: `needed` or `soname`."""
    (order, word), sections, texts = _layout(image), _headers(image)[1], []
    for table in (each for each in sections if each.kind == _DYNAMIC):
        tags = struct.iter_unpack(f"{order}2{word}", image[table.offset : table.offset + table.size])
        starts = (sections[table.link].offset + value for tag, value in tags if tag == _TAGS[kind])
        texts += [os.fsdecode(image[start : image.index(0, start)]) for start in starts]
    return texts


def movable(image: bytes, tree: bytes) -> bytes:
    """The file, made to look for libraries by name alone, and never in the `tree` that it was built in."""
    sections = _headers(image)[1]
    if not (strings := next((sections[each.link] for each in sections if each.kind == _DYNAMIC), None)):
        return image
    table = image[strings.offset : strings.offset + strings.size]
    for path in (os.fsencode(name) for name in dynamic(image, "needed") if "/" in name):
        table = table.replace(path + b"\0", path.rpartition(b"/")[2].ljust(len(path) + 1, b"\0"))
    table = table.replace(tree, b"/".ljust(len(tree), b"_"))
    return image[: strings.offset] + table + image[strings.offset + len(table) :]
