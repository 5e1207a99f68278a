"""What an ELF file loads, needs and defines."""

import hashlib
import io
import struct
from typing import NamedTuple

from elftools.common.exceptions import ELFError
from elftools.elf.constants import SH_FLAGS
from elftools.elf.elffile import ELFFile

MAGIC = b"\x7fELF"
_NOBITS = 8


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


def loaded(image: bytes) -> Loaded:
    """Every trial pays for this, so the section headers are read directly, which is much quicker than pyelftools."""
    order, word = "<" if image[5:6] == b"\1" else ">", "I" if image[4:5] == b"\1" else "Q"
    try:
        magic, entry, _, table, stride, count, names = struct.unpack_from(f"{order}4s20x3{word}10x3H", image)
        headers = [struct.unpack_from(f"{order}II4{word}", image, table + index * stride) for index in range(count)]
        names = headers[names][4]
    except (struct.error, IndexError):
        magic = b""
    if magic != MAGIC:
        raise ELFError("not an ELF file with sections")
    identity = hashlib.sha256(b"%d" % entry)
    size = ram = code = 0
    for name, kind, flags, address, offset, length in headers:
        if not flags & SH_FLAGS.SHF_ALLOC:
            continue
        identity.update(b"%d %d " % (address, length))
        ram += length if flags & SH_FLAGS.SHF_WRITE or kind == _NOBITS else 0
        size += length if kind != _NOBITS else 0
        code += length if flags & SH_FLAGS.SHF_EXECINSTR else 0
        # The build id also covers symbols and debugging data, which differ between equal programs.
        if kind != _NOBITS and not image.startswith(b".note.gnu.build-id\0", names + name):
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
    return not any(ELFFile(io.BytesIO(image)).iter_sections("SHT_SYMTAB"))


def machine(image: bytes) -> str:
    name = ELFFile(io.BytesIO(image)).get_machine_arch().lower()
    return "x86_64" if name == "x64" else name


def dynamic(image: bytes, kind: str) -> list[str]:
    """The texts of one kind in the dynamic section: `needed`, `soname`, `rpath` or `runpath`."""
    tables = ELFFile(io.BytesIO(image)).iter_sections("SHT_DYNAMIC")
    return [getattr(tag, kind) for table in tables for tag in table.iter_tags(f"DT_{kind.upper()}")]  # type: ignore[attr-defined]


def movable(image: bytes, tree: bytes) -> bytes:
    """The file, made to look for libraries by name alone, and never in the `tree` that it was built in."""
    strings = ELFFile(io.BytesIO(image)).get_section_by_name(".dynstr")
    if strings is None:
        return image
    table: bytes = strings.data()
    for path in (name.encode() for name in dynamic(image, "needed") if "/" in name):
        table = table.replace(path + b"\0", path.rpartition(b"/")[2].ljust(len(path) + 1, b"\0"))
    table = table.replace(tree, b"/".ljust(len(tree), b"_"))
    return image[: strings["sh_offset"]] + table + image[strings["sh_offset"] + len(table) :]
