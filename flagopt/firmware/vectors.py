"""Where a Cortex-M's vector table lies."""

import re
from typing import NamedTuple

from flagopt.firmware.layout import Layout, is_custom

_FOR_VECTORS = re.compile(r"vec|isr|irq|intr|interrupt|handler|exception", re.IGNORECASE)


class VectorTable(NamedTuple):
    section: str
    start: int
    end: int


def vector_table(layout: Layout) -> VectorTable | None:
    """It begins with a stack pointer and the reset handler, ahead of all else in its section."""
    image = layout.image
    stored = sorted((each for each in image.sections.values() if each.has_contents), key=image.load_address)
    for section in stored if image.is_arm else ():
        inputs = [each for each in layout.map.inputs if each.output == section.name]
        start = inputs[0].address if inputs else section.address
        stack, reset = (image.word(section.name, start + offset) for offset in (0, 4))
        if not (stack and stack % 4 == 0 and image.function_pointed_at(reset) and layout.code.data_ends(start) > start):
            continue
        if section is stored[0] or reset == image.entry | 1 or _FOR_VECTORS.search(section.name):
            first = image.variable_at(start)
            end = start + first.size if first and not _FOR_VECTORS.search(section.name) else section.end
            for each in inputs:
                if each.name != inputs[0].name and not (is_custom(each.name) and _FOR_VECTORS.search(each.name)):
                    break
                end = each.address + each.size
            return VectorTable(section.name, start, min(end, layout.code.data_ends(start)))
    return None
