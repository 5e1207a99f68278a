"""How far a stack may grow down before it meets something else."""

import re
from collections.abc import Iterator

from flagopt.firmware.layout import Layout

_HEAP_ENDS = ("__HeapLimit", "__heap_end", "__heap_end__", "_heap_end", "_eheap", "__heap_limit", "_pvHeapLimit")
_HEAP_SIZES = ("_Min_Heap_Size", "__heap_size", "HEAP_SIZE")
_ALLOCATORS = re.compile(r"_*(sbrk|malloc)(_r)?$")
_STACK_LIMITS = ("__StackLimit", "__stack_limit", "_sstack")


def room_below(layout: Layout, top: int, is_limited: bool = False) -> int | None:
    """`None` if the image does not tell. A stack `is_limited` if the core stops it at a limit that the code has set."""
    image, region = layout.image, layout.map.region_at(top - 1)
    if array := image.variable_at(top - 1):
        return top - array.address
    if region and top > region.origin + region.length:
        return None
    # Without regions, the stack is taken to share the RAM of the sections that are written.
    written = [each.address for each in image.every_section if each.writable and each.address < top]
    origin = region.origin if region else max(written, default=None)
    if origin is None:
        return None
    ends = [origin, *(end for end in _ends(layout, top) if end < top)]
    limits = [image.value_of(name) for name in _STACK_LIMITS] if is_limited else []
    return top - max(*ends, *(each for each in (*limits, _heap_end(layout, max(ends))) if each and each < top), 0)


def _ends(layout: Layout, top: int) -> Iterator[int]:
    """Of all that is no part of the stack itself. A heap that nothing allocates from is free."""
    image = layout.image
    for section in image.sections.values():
        if not (section.address < top <= section.end or re.search("stack|heap", section.name, re.IGNORECASE)):
            yield section.end
    yield from (each.address + each.size for each in layout.map.inputs if not re.search("stack|heap", each.name))
    yield from (each.address + each.size for each in image.variables if each.section in image.sections)


def _heap_end(layout: Layout, variables_end: int) -> int | None:
    """Of the room that the script sets aside for a heap. One that grows further cannot be foreseen."""
    image = layout.image
    heaps = [each for each in image.sections.values() if "heap" in each.name.lower() and "stack" not in each.name]
    starts = {each.address for each in heaps}
    is_used = any(_ALLOCATORS.match(each[0].name) for each in image.functions.values()) or any(
        not starts.isdisjoint(layout.code.body(aliases[0]).constants) for aliases in image.functions.values()
    )
    marked = [end for end in map(image.value_of, _HEAP_ENDS) if end]
    sized = [variables_end + size for size in map(image.value_of, _HEAP_SIZES) if size]
    ends = marked or [each.end for each in heaps] or sized
    return max(ends, default=None) if is_used else None
