"""GNU ld's map: the regions, what the script puts where, and why each library member was linked."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cached_property
from itertools import chain
from operator import attrgetter
from typing import NamedTuple

STUBS = "linker stubs"
"""In place of a file, for what the linker makes itself."""
_FROM_LTO = re.compile(r"\.ltrans|\.lto\.o$|lto\.tmp|lto-llvm")
_NUMBERS = r"\s+0x([0-9a-f]+)\s+0x([0-9a-f]+)"
_REGION = re.compile(rf"(?m)^([^\s*]+){_NUMBERS}")
_MEMBER = re.compile(r"(?m)^(\S.*?\))\s+(?:([^\s(].*?) )?\((.*)\)$")
_INPUT = re.compile(rf" ([^\s*]+){_NUMBERS} (.+)")
_RULE = re.compile(r" (\S.*?)\((.*)\)$")
_FILL = re.compile(rf" \*fill\*{_NUMBERS}")
_ASSIGNMENT = re.compile(r"\s+0x([0-9a-f]+)\s+(?:PROVIDE(?:_HIDDEN)? \()?([\w$.]+) = (.*)")
_SORTING = re.compile(r"EXCLUDE_FILE ?\([^)]*\)|SORT\w*|KEEP|[()]")


class Region(NamedTuple):
    name: str
    origin: int
    length: int


class Rule(NamedTuple):
    """One pattern of the script, such as *(.text*)."""

    output: str
    files: str
    sections: tuple[str, ...]


class InputSection(NamedTuple):
    address: int
    size: int
    name: str
    file: str
    output: str
    rule: Rule | None
    """The last ahead of it in its output section, which placed it unless it is an orphan."""


class Fill(NamedTuple):
    """The bytes that an assignment to the location counter skips, inside an output section."""

    address: int
    size: int
    output: str
    expression: str
    value: int
    """Of the expression: an address, or else an offset from the start of the section."""


class Reason(NamedTuple):
    """Why a library's member was linked."""

    file: str
    symbol: str


@dataclass(frozen=True)
class LinkMap:
    regions: tuple[Region, ...] = ()
    inputs: tuple[InputSection, ...] = ()
    """Those that hold something, by address."""
    rules: tuple[Rule, ...] = ()
    markers: Mapping[str, str] = field(default_factory=dict)
    """The symbols that the script assigns, each with the output section that it follows or lies in."""
    members: Mapping[str, Reason] = field(default_factory=dict)
    fills: tuple[Fill, ...] = ()
    expressions: Mapping[str, str] = field(default_factory=dict)
    """What the script assigns to each of its symbols."""

    def region_at(self, address: int) -> Region | None:
        """The smallest that holds `address`. What overflows lies past the end of the region that it belongs to."""
        holding = [each for each in self.regions if each.origin <= address < each.origin + each.length]
        below = [each for each in self.regions if each.origin <= address]
        if holding:
            return min(holding, key=attrgetter("length"))
        return max(below, key=lambda each: each.origin + each.length, default=None)

    def input_at(self, address: int, output: str | None = None) -> InputSection | None:
        """Where one output section has run into another, only its name tells which is meant."""
        inputs = self._by_output.get(output, ()) if output else self.inputs
        index = bisect_right(inputs, address, key=attrgetter("address"))
        found = inputs[index - 1] if index else None
        return found if found and address < found.address + found.size else None

    @cached_property
    def _by_output(self) -> dict[str, list[InputSection]]:
        return _by_output(self.inputs)

    def output_for(self, section: str) -> str | None:
        """Where the script puts an input section of that name, from a file that it does not name."""
        general = (rule for rule in self.rules if rule.files in ("*", "*.o", "*.obj"))
        return next((rule.output for rule in general if any(fnmatchcase(section, p) for p in rule.sections)), None)


def is_from_lto(file: str) -> bool:
    return bool(_FROM_LTO.search(file))


def read_map(text: str, allocated: frozenset[str]) -> LinkMap:
    """`allocated` are the output sections that take up memory: the map does not tell them from debugging data."""
    head, _, rest = text.partition("\nMemory Configuration\n")
    memory, _, layout = rest.partition("\nLinker script and memory map\n")
    regions = (Region(name, int(origin, 16), int(length, 16)) for name, origin, length in _REGION.findall(memory))
    pulled = re.split(r"\n(?:Allocating common symbols|Discarded input sections)\n", head)[0]
    pulled = pulled.replace(" (symbol from plugin)", "").partition("(symbol)\n")[2]
    members = {member: Reason(file.strip(), symbol) for member, file, symbol in _MEMBER.findall(pulled)}
    inputs, rules, fills, markers, expressions = [], list[Rule](), [], {}, {}
    output = ""
    moved: re.Match[str] | None = None
    for line in _unwrapped(layout.partition("\nCross Reference Table\n")[0]):
        previous, moved = moved, None
        if not line.startswith(" "):
            output = line.split()[0]
        elif match := _INPUT.match(line):
            if output in allocated and (size := int(match[3], 16)):
                rule = rules[-1] if rules and rules[-1].output == output else None
                inputs.append(InputSection(int(match[2], 16), size, match[1], match[4], output, rule))
        elif match := _FILL.match(line):
            if previous and output in allocated:
                fills.append(Fill(int(match[1], 16), int(match[2], 16), output, previous[3], int(previous[1], 16)))
        elif match := _ASSIGNMENT.match(line):
            if match[2] == ".":
                moved = match
            else:
                markers[match[2]], expressions[match[2]] = output, match[3]
        elif match := _RULE.match(re.sub(r"^ (?:SORT\w*\(([^()]*)\)|EXCLUDE_FILE ?\([^)]*\) ?)", r" \1", line)):
            rules.append(Rule(output, match[1].strip(), tuple(_SORTING.sub(" ", match[2]).split())))
    placed = sorted(chain(*map(_without_overlaps, _by_output(inputs).values())), key=attrgetter("address"))
    return LinkMap(tuple(regions), tuple(placed), tuple(rules), markers, members, tuple(fills), expressions)


def _unwrapped(layout: str) -> Iterator[str]:
    """A long section name has its numbers on the next line."""
    joined = re.sub(rf"(?m)^( ?[^\s*(]+)\n(?={_NUMBERS})", r"\1", layout)
    return filter(None, joined.splitlines())


def _by_output(inputs: Iterable[InputSection]) -> dict[str, list[InputSection]]:
    grouped = defaultdict(list)
    for each in inputs:
        grouped[each.output].append(each)
    return grouped


def _without_overlaps(inputs: list[InputSection]) -> Iterator[InputSection]:
    """Strings that were merged into another file's are still listed, at their old size."""
    inputs = sorted(inputs, key=attrgetter("address"))
    for each, following in zip(inputs, [*inputs[1:], None], strict=False):
        size = min(each.size, following.address - each.address) if following else each.size
        if size:
            yield each._replace(size=size)
