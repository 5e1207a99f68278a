"""Where an image's bytes come from: by region, then by file and by function or variable."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import PurePath

from flagopt.firmware.definitions import definitions
from flagopt.firmware.firmware import Firmware
from flagopt.firmware.image import Image, Symbol
from flagopt.firmware.link_map import STUBS, InputSection, is_from_lto
from flagopt.firmware.regions import free_fills
from flagopt.firmware.source_lines import SourceLines, most_alike
from flagopt.host.elf import MAGIC

UNNAMED = "(strings, stubs and padding)"
_HOLDS_STRINGS = re.compile(r"\.rodata($|.*\.str\d)")
_NUMBERED = re.compile(r"[/(](\d+)\.o\)?$")
_TEMPORARY = re.compile(r"^/.*/(cc\w{6}|.+-[0-9a-f]{6})\.o$")
"""An object of a command that compiles and links at once."""

Sizes = Counter[tuple[str, str]]
"""By region and name."""


class Breakdown:
    def __init__(self, firmware: Firmware, outputs: Mapping[str, str] | None = None) -> None:
        """If the project's own build made the image, `outputs` has the source of each object, by its path."""
        self._layout, self._objects, self._outputs = firmware.layout, firmware.objects, outputs
        self._names: dict[str, str] = {}
        self._image, self._map = self._layout.image, self._layout.map

    def totals_holding(self, region: str) -> list[str]:
        """Without regions: which of the metrics `size` and `ram` count the section that stands for one."""
        if self._map.regions or not (section := self._image.sections.get(region)):
            return [region]
        return [*["size"] * section.has_contents, *["ram"] * (section.writable or not section.has_contents)]

    def by_symbol(self) -> Sizes:
        sizes = Sizes()
        for symbol in _sized(self._image):
            for region in self._regions_holding(symbol.section):
                sizes[region, symbol.label] += symbol.size
        return sizes

    def by_file(self, sources: Mapping[str, str]) -> Sizes:
        """Where the map names no file, as under LTO, code goes by the line table, and the rest by `sources`."""
        sizes, lines = Sizes(), SourceLines(self._image.data, list(self._objects))
        for section in self._image.sections.values():
            for region in self._regions_holding(section.name):
                sizes[region, UNNAMED] += section.size
        for fill in free_fills(self._layout):
            for region in self._regions_holding(fill.output):
                sizes[region, UNNAMED] -= fill.size
        whole = (InputSection(s.address, s.size, s.name, "", s.name, None) for s in self._image.sections.values())
        for held in self._map.inputs or whole:
            merged = _is_nameless(held.file)
            for file, size in self._unmerged(held, sources, lines) if merged else [(self._named(held.file), held.size)]:
                for region in self._regions_holding(held.output):
                    sizes[region, file] += size
                    sizes[region, UNNAMED] -= size
        return +sizes

    def sources(self) -> dict[str, str]:
        """The file that defines each name. An LTO object tells only its public ones."""
        weak_first = sorted(
            (strong, name, file)
            for file, data in self._objects.items()
            for name, strong in (definitions(data) or {}).items()
        )
        held = ((symbol.name, self._map.input_at(symbol.address)) for symbol in _sized(self._image))
        plain = {name: self._named(each.file) for name, each in held if each and not _is_nameless(each.file)}
        return {name: file for _, name, file in weak_first} | plain

    def members(self, region: str) -> Iterator[tuple[str, int, str]]:
        """Of each library's member in a region: its name, its size, and what pulled it in."""
        sizes = Counter[str]()
        for held in self._map.inputs:
            if held.file in self._map.members and region in self._regions_holding(held.output):
                sizes[held.file] += held.size
        return ((self._named(member), size, self._pulled_in_by(member)) for member, size in sizes.most_common())

    def _unmerged(
        self, held: InputSection, sources: Mapping[str, str], lines: SourceLines
    ) -> Iterator[tuple[str, int]]:
        plain = {} if held.file else self._plain_objects
        defining = self._defining if plain else {}
        needs_lines = len(plain) < len(self._objects)  # Reading them takes seconds.
        for symbol in self._symbols_in(held):
            file = defining.get((symbol.full_name, symbol.size))
            by_line = (
                lines.shares(symbol.address, symbol.size) if symbol.is_function and needs_lines and not file else {}
            )
            file = file or sources.get(symbol.name) or sources.get(symbol.label.rpartition("::")[2], UNNAMED)
            yield from (by_line or {file: symbol.size}).items()
        for file, image in plain.items() if held.output == ".rodata" else ():
            if any(defining[s.full_name, s.size] == file and self._image.named(s.name) for s in _sized(image)):
                strings = sum(each.size for each in image.every_section if _HOLDS_STRINGS.match(each.name))
                yield file, strings - sum(each.size for each in _sized(image) if _HOLDS_STRINGS.match(each.section))

    @cached_property
    def _defining(self) -> dict[tuple[str, int], str]:
        """The size tells apart the statics that have one name."""
        return {(s.full_name, s.size): file for file, image in self._plain_objects.items() for s in _sized(image)}

    @cached_property
    def _plain_objects(self) -> dict[str, Image]:
        return {file: Image(data) for file, data in self._objects.items() if is_plain_object(data)}

    def _symbols_in(self, held: InputSection) -> list[Symbol]:
        inside = self._image.symbols_between(held.address, held.address + held.size)
        return _distinct([each for each in inside if each.section == held.output])

    def _pulled_in_by(self, member: str) -> str:
        """The symbol that the project asks for, and the function or file that asks."""
        members = self._map.members
        reason, seen = members[member], {member}
        while reason.file in members and reason.file not in seen and not self._source_of(reason.file):
            seen.add(reason.file)
            reason = members[reason.file]
        asking, merged = [], is_from_lto(reason.file)
        for wanted in self._image.named(reason.symbol):
            for caller in self._layout.code.callers.get(wanted.address, ()):
                held = self._map.input_at(caller.address)
                # LTO's objects may have other names in the map's list of members than in its layout.
                if held and (held.file == reason.file or (merged and is_from_lto(held.file))):
                    asking.append(caller.label)
        file = "" if merged else self._named(reason.file)
        return f"{reason.symbol}, for {' in '.join(filter(None, (*asking[:1], file))) or 'the link'}"

    def _source_of(self, file: str) -> str | None:
        """A build that flagopt replays numbers its objects."""
        if self._outputs:
            is_foreign = file.startswith("/") and "flagopt-scratch-" not in file
            alike = None if is_foreign else most_alike(re.sub(r"[^/]*\((.*)\)$", r"\1", file), self._outputs)
            return alike and self._outputs[alike]
        number, sources = _NUMBERED.search(file), list(self._objects)
        return sources[int(number[1])] if number and int(number[1]) < len(sources) else None

    def _named(self, file: str) -> str:
        if file == STUBS:
            return UNNAMED
        if file not in self._names:
            self._names[file] = self._source_of(file) or (PurePath(file).name if file.startswith("/") else file)
        return self._names[file]

    def _regions_holding(self, section: str) -> list[str]:
        """Initialised data takes up room twice. Without regions, the section stands for one."""
        if (held := self._image.sections.get(section)) is None:
            return []
        regions = map(self._map.region_at, (held.address, self._image.load_address(held)))
        return list(dict.fromkeys(region.name for region in regions if region)) or [section]


def is_plain_object(data: bytes) -> bool:
    """Whether it has machine code, and not what LTO compiles later."""
    return data.startswith(MAGIC) and b".gnu.lto_" not in data


def _is_nameless(file: str) -> bool:
    return not file or is_from_lto(file) or bool(_TEMPORARY.match(file))


def _sized(image: Image) -> list[Symbol]:
    return _distinct(image.symbols)


def _distinct(symbols: list[Symbol]) -> list[Symbol]:
    """The functions and variables, without their aliases."""
    named = [each for each in symbols if each.size and each.name and (each.is_function or each.is_variable)]
    weak_first = sorted(named, key=lambda each: -each.binding)
    return list({(each.section, each.address): each for each in weak_first}.values())
