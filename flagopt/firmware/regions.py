"""How many bytes of each memory region an image uses.

GNU ld counts from a region's origin to the end of the last section in it. With a footer or a stack at the region's
end, that is the whole region for every build. So the free room that the program could grow into is taken off.
"""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from flagopt.firmware.layout import Layout, standard_name
from flagopt.firmware.link_map import Fill, Region
from flagopt.model.memory import RegionUse

_ROW = re.compile(r"(?m)^\s*(\S+): *(\d+) ([KMG]?)B +(\d+) ([KMG]?)B")
_SHIFTS = {"": 0, "K": 10, "M": 20, "G": 30}
_USUAL_ALIGNMENT = 8
_MOST_NESTED_SYMBOLS = 6
# The parts of a script's expression whose values move as the program grows.
_MOVING = r"(?:(?<![\w.])\.(?![\w.])|\b(?:ALIGN|BLOCK|NEXT|SIZEOF|ADDR|LOADADDR)\b)"


class _Span(NamedTuple):
    """Where a section runs, or where it is stored."""

    start: int
    end: int
    alignment: int
    section: str


def region_use(layout: Layout, usage: str) -> list[RegionUse]:
    """`usage` has ld's table. Without its plugin, an LTO link runs ld twice, and the last table counts."""
    rows = {name: row for name, *row in _ROW.findall(usage)}
    regions = {region.name: region for region in layout.map.regions}
    found = []
    for name, (used, used_unit, length, length_unit) in rows.items():
        # The table takes a larger unit only where that is exact.
        extent = int(used) << _SHIFTS[used_unit]
        really = _used(layout, regions[name], extent) if name in regions else extent
        found.append(RegionUse(name, really, int(length) << _SHIFTS[length_unit]))
    return found


def free_fills(layout: Layout) -> Iterator[Fill]:
    """The fills that shrink as the program grows, such as a heap that stretches to the end of the RAM."""
    for fill in layout.map.fills:
        expression = _expanded(fill.expression, layout.map.expressions)
        if re.search(_MOVING, expression):
            is_free = bool(re.search(rf"- [\w( ]*{_MOVING}", expression))
        elif fill.value == fill.address + fill.size:
            region = layout.map.region_at(fill.address)
            is_free = region is not None and fill.address >= _program_start(layout, region)
        else:
            # An offset reserves that much room, unless the program lies ahead of it in the same section.
            ahead = (each for each in layout.map.inputs if each.output == fill.output and each.address < fill.address)
            is_free = any(standard_name(each.name) for each in ahead)
        if is_free:
            yield fill


def _used(layout: Layout, region: Region, extent: int) -> int:
    """`extent` is ld's figure."""
    reached, end, program = region.origin, region.origin + extent, _program_start(layout, region)
    free, overlap, counted = 0, 0, set[str]()
    for span in _spans(layout, region) if extent else ():
        gap = span.start - reached
        is_padding = gap < max(span.alignment, _USUAL_ALIGNMENT)
        # ld leaves out data that is stored by AT(address), so what follows closely is counted too.
        if span.start >= end and not (is_padding and layout.map.region_at(span.start) == region):
            break
        if gap < 0:
            overlap += min(reached, span.end) - span.start
        elif not is_padding and reached >= program:
            free += gap
        counted.add(span.section)
        reached, end = max(reached, span.end), max(end, span.end)
    if end - region.origin > region.length:
        return end - region.origin + overlap
    return end - region.origin + overlap - free - sum(f.size for f in free_fills(layout) if f.output in counted)


def _program_start(layout: Layout, region: Region) -> int:
    """Where ordinary code or data begins. A gap ahead of that, as for a boot loader, is of no use to the program."""
    inside = (each for each in layout.map.inputs if 0 <= each.address - region.origin < region.length)
    return next((each.address for each in inside if standard_name(each.name)), region.origin)


def _spans(layout: Layout, region: Region) -> list[_Span]:
    """From the region's origin upwards. Overlays share an address, so only the largest of them counts."""
    image = layout.image
    spans = (
        _Span(start, start + section.size, section.alignment, section.name)
        for section in image.sections.values()
        for start in {section.address, image.load_address(section)}
        if start >= region.origin and not section.name.startswith(".tbss")  # It takes no room where it lies.
    )
    return list({span.start: span for span in sorted(spans)}.values())


def _expanded(expression: str, symbols: Mapping[str, str]) -> str:
    for _ in range(_MOST_NESTED_SYMBOLS):
        expression = re.sub(r"(?<![\w.])[A-Za-z_$][\w$]*", lambda name: symbols.get(name[0], name[0]), expression)
    return expression
