"""What an ELF file loads, needs and defines."""

import hashlib
import io
import os
import struct
from typing import NamedTuple

from elftools.common.exceptions import ELFError
from elftools.elf.constants import SH_FLAGS
from elftools.elf.elffile import ELFFile

MAGIC = b"\x7fELF"
SYMBOL_TABLE, _DYNAMIC, _NOBITS = 2, 6, 8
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


class Section(NamedTuple):
    name: str
    kind: int
    flags: int
    address: int
    offset: int
    size: int
    link: int
    alignment: int

    @property
    def end(self) -> int:
        return self.address + self.size

    @property
    def has_contents(self) -> bool:
        return self.kind != _NOBITS

    @property
    def allocated(self) -> bool:
        return bool(self.flags & SH_FLAGS.SHF_ALLOC)

    @property
    def writable(self) -> bool:
        return bool(self.flags & SH_FLAGS.SHF_WRITE)

    @property
    def executable(self) -> bool:
        return bool(self.flags & SH_FLAGS.SHF_EXECINSTR)


class Headers:
    """Every trial pays for these, so they are read directly, which is ten times as quick as pyelftools."""

    def __init__(self, data: bytes) -> None:
        if not data.startswith(MAGIC):
            raise ELFError("not an ELF file")
        self.data = data
        self.order, self._word = "<" if data[5:6] == b"\1" else ">", "I" if data[4:5] == b"\1" else "Q"
        self.word_size = struct.calcsize(self._word)
        try:
            fields = struct.unpack_from(f"{self.order}16x2H4x3{self._word}I2x5H", data)
            self.kind, self.machine, self.entry, segments, table, self.flags, step, many, stride, count, names = fields
            header = struct.Struct(f"{self.order}II4{self._word}I4x{self._word}")
            headers = [header.unpack_from(data, table + index * stride) for index in range(count)]
            self.every_section = [Section(self.text(headers[names][4] + name), *rest) for name, *rest in headers]
        except (struct.error, IndexError, ValueError):
            raise ELFError("not a whole ELF file") from None
        self._segments = [segments + index * step for index in range(many)]

    def text(self, offset: int) -> str:
        return self.data[offset : self.data.index(b"\0", offset)].decode(errors="replace")

    def contents(self, section: Section) -> bytes:
        return self.data[section.offset : section.offset + section.size]

    def section_of(self, kind: int) -> Section | None:
        return next((each for each in self.every_section if each.kind == kind), None)

    def dynamic_tags(self) -> list[tuple[int, int]]:
        """Each with its value. A tag may come several times."""
        table = self.section_of(_DYNAMIC)
        return list(struct.iter_unpack(f"{self.order}2{self._word}", self.contents(table) if table else b""))

    @property
    def dynamic_strings(self) -> Section | None:
        return self.every_section[table.link] if (table := self.section_of(_DYNAMIC)) else None


def loaded(image: bytes) -> Loaded:
    headers = Headers(image)
    if not headers.every_section:
        raise ELFError("not an ELF file with sections")
    identity = hashlib.sha256(b"%d" % headers.entry)
    size = ram = code = 0
    for section in (each for each in headers.every_section if each.allocated):
        identity.update(b"%d %d " % (section.address, section.size))
        ram += section.size if section.writable or not section.has_contents else 0
        size += section.size if section.has_contents else 0
        code += section.size if section.executable else 0
        # The build id also covers symbols and debugging data, which differ between equal programs.
        if section.has_contents and section.name != ".note.gnu.build-id":
            identity.update(headers.contents(section))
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
    return not Headers(image).section_of(SYMBOL_TABLE)


def machine(image: bytes) -> str:
    name = ELFFile(io.BytesIO(image)).get_machine_arch().lower()
    return "x86_64" if name == "x64" else name


def dynamic(image: bytes, kind: str) -> list[str]:
    """The texts of one kind in the dynamic section: `needed` or `soname`."""
    headers = Headers(image)
    strings = headers.dynamic_strings
    starts = (strings.offset + value for tag, value in headers.dynamic_tags() if strings and tag == _TAGS[kind])
    return [os.fsdecode(image[start : image.index(0, start)]) for start in starts]


def movable(image: bytes, tree: bytes) -> bytes:
    """The file, made to look for libraries by name alone, and never in the `tree` that it was built in."""
    headers = Headers(image)
    if not (strings := headers.dynamic_strings):
        return image
    table = headers.contents(strings)
    for path in (os.fsencode(name) for name in dynamic(image, "needed") if "/" in name):
        table = table.replace(path + b"\0", path.rpartition(b"/")[2].ljust(len(path) + 1, b"\0"))
    table = table.replace(tree, b"/".ljust(len(tree), b"_"))
    return image[: strings.offset] + table + image[strings.offset + len(table) :]
