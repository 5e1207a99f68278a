"""Which parts of an image lie where the compiler would put them anyway, and which the authors placed."""

import re
from functools import cached_property
from typing import NamedTuple

from flagopt.firmware.code import Code
from flagopt.firmware.image import Image, Symbol
from flagopt.firmware.link_map import LinkMap, read_map

_USUAL = re.compile(r"(\.text|\.rodata|\.data|\.bss|\.srodata|\.sdata|\.sbss|\.tdata|\.tbss|\.progmem|COMMON)(\.|$)")
# The toolchain's own tables and stubs.
_RUNTIME = re.compile(
    r"\.(ARM\.|eh_frame|gcc_except|(pre)?init_array|fini_array|[cd]tors|jcr|tm_clone|got|glue_7|v4_bx|vfp11|i?plt"
    r"|gnu\.|note|rela?\.)|\.(init|fini)$"
)
ANY_FILE = "any.o"


class Input(NamedTuple):
    """A section of one of a link's objects."""

    file: str
    section: str


def standard_name(section: str) -> str | None:
    """Of a section that a compiler has named: .text for .text.main."""
    match = _USUAL.match(section)
    return match[1] if match else None


def is_custom(section: str) -> bool:
    """Whether the name can only have come from an attribute, a pragma or assembly."""
    return not (standard_name(section) or _RUNTIME.match(section))


class Layout:
    """An image with its map. With no map, the names of its sections are all that there is to go by."""

    def __init__(self, image: bytes, map_text: str = "") -> None:
        self.image = Image(image)
        self.code = Code(self.image)
        self.map = read_map(map_text, frozenset(self.image.sections)) if map_text else LinkMap()

    @cached_property
    def scripted(self) -> frozenset[str]:
        """The output sections that the script describes."""
        return frozenset(rule.output for rule in self.map.rules) if self.map.rules else frozenset(self.image.sections)

    def default_outputs(self, kind: str) -> set[str]:
        """The output sections where the script puts ordinary input sections with that standard name."""
        return {self.map.output_for(name) or kind for name in (kind, f"{kind}.any")}

    def input_name(self, symbol: Symbol) -> str:
        found = self.map.input_at(symbol.address, symbol.section)
        return found.name if found else symbol.section

    def place_of(self, symbol: Symbol) -> str | None:
        """The section that the authors put a function or variable in. `None` if they left that to the compiler."""
        name = self.input_name(symbol)
        if _RUNTIME.match(name) or symbol.section not in self.image.sections:
            return None
        kind = standard_name(name)
        if symbol.section in self.default_outputs(".text" if symbol.is_function else kind or ".rodata"):
            return None if kind else name
        is_orphan = symbol.section not in self.scripted and kind and (kind == ".text") == symbol.is_function
        is_common_in_bss = kind == "COMMON" and symbol.section in self.default_outputs(".bss")
        return None if is_orphan or is_common_in_bss else symbol.section

    def is_prebuilt(self, symbol: Symbol) -> bool:
        """Whether it comes from one of the toolchain's own libraries, which no flag changes."""
        held = self.map.input_at(symbol.address, symbol.section)
        return bool(held and re.search(r"^/.*/lib/.*/lib(gcc|[cgm]|stdc\+\+|nosys)(_nano)?\.a\(", held.file))

    def region(self, section: str, image: Image | None = None) -> str | None:
        """Of an output section of this image, or of another that was linked by the same script."""
        held = (image or self.image).sections.get(section)
        found = self.map.region_at(held.address) if held else None
        return found.name if found else None

    def is_copied(self, section: str) -> bool:
        held = self.image.sections[section]
        return self.image.load_address(held) != held.address

    @cached_property
    def text_output(self) -> str | None:
        """The output section of the ordinary code."""
        return next((name for name in sorted(self.default_outputs(".text")) if name in self.image.sections), None)

    def is_in_other_memory(self, section: str) -> bool:
        """Whether a section is in other memory than ordinary code is."""
        text = self.text_output
        if text is None:
            return False
        return self.region(section) != self.region(text) or self.is_copied(section) != self.is_copied(text)

    def where(self, symbol: Symbol) -> str:
        """In words, where a placed symbol lies: its region, if that is what sets it apart."""
        region = self.region(symbol.section)
        usual = (".text",) if symbol.is_function else (".text", ".data", ".bss")
        if region and region not in {self.region(text) for kind in usual for text in self.default_outputs(kind)}:
            return region
        return self.place_of(symbol) or symbol.section
