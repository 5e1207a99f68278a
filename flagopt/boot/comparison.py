"""Where two builds' events part."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from flagopt.boot.bootable import Bootable
from flagopt.boot.emulator import CALL_STACK, Events, Kind

_LONGEST_EXPRESSION = 4
_SMALLEST_SURE_ADDRESS = 0x01000000
_SHORTEST_WAIT = 16
"""In rounds that were skipped."""


class Trace(NamedTuple):
    firmware: Bootable
    events: Events


class Divergence(NamedTuple):
    function: str
    """The one that was called directly, if any."""
    ours: Trace
    theirs: Trace
    event: int


def common_length(expected: Events, found: Events) -> int:
    """How many events are alike but for their values."""
    count = min(len(expected), len(found))
    ours, theirs = expected[:count], found[:count]
    differing = (ours["kind"] != theirs["kind"]) | (ours["address"] != theirs["address"])
    settled = 0
    for index in np.flatnonzero(differing | (ours["width"] != theirs["width"])).tolist():
        if index >= settled and not (settled := _end_of_swapped_reads(expected, found, index)):
            return int(index)
    return count


def _end_of_swapped_reads(expected: Events, found: Events, start: int) -> int:
    """C leaves open the order of the reads in one expression. 0 if that does not explain it."""
    for end in range(start + 1, start + _LONGEST_EXPRESSION + 1):
        ours, theirs = expected[start:end], found[start:end]
        if len(ours) != len(theirs) or ours["kind"].any() or theirs["kind"].any():
            break
        if sorted(ours[["address", "width"]].tolist()) == sorted(theirs[["address", "width"]].tolist()):
            return end
    return 0


def other_values(expected: Trace, found: Trace, count: int) -> Iterator[int]:
    """Which of the first `count` events write another value, unless both write an address in their own image."""
    ours, theirs = expected.events[:count], found.events[:count]
    writes = (ours["kind"] == Kind.WRITE) | (ours["kind"] == Kind.STORE)
    verdicts: dict[tuple[int, int], bool] = {}
    for index in np.flatnonzero(writes & (ours["value"] != theirs["value"])).tolist():
        pair = int(ours["value"][index]), int(theirs["value"][index])
        if pair not in verdicts:
            verdicts[pair] = expected.firmware is not found.firmware and _are_addresses(expected, found, *pair)
        if not verdicts[pair]:
            yield index


def _are_addresses(expected: Trace, found: Trace, ours: int, theirs: int) -> bool:
    if ours in CALL_STACK and theirs in CALL_STACK:
        return True
    if not (expected.firmware.holds(ours) and found.firmware.holds(theirs)):
        return False
    # Where the flash begins at 0, any small number looks like an address.
    return ours >= _SMALLEST_SURE_ADDRESS or bool(
        _meanings(expected.firmware, ours) & _meanings(found.firmware, theirs)
    )


def _meanings(firmware: Bootable, address: int) -> set[object]:
    """What lies at an address, in terms that hold for another build too."""
    image = firmware.image
    meanings: set[object] = {
        each.name for each in image.symbols_between(address & ~1, address + 1) if each.name[:1] != "$"
    }
    if variable := image.variable_at(address):
        meanings.add((variable.name, address - variable.address))
    if (section := image.section_at(address)) and not any(address in span for span in firmware.code):
        meanings.add(image.read(section.name, address, address + 16).partition(b"\0")[0] or address)
    return meanings


def vanished_wait(expected: Events, found: Events, count: int) -> int | None:
    """The first access that the reference makes after a delay loop, and the other build almost at once."""
    ours, theirs = expected[:count], found[:count]
    is_access = ours["kind"] <= Kind.WRITE
    between_accesses = is_access & np.concatenate(([False], is_access[:-1]))[: len(ours)]
    # However well a loop is compiled, a round of it takes an instruction.
    vanished = between_accesses & (ours["rounds"] >= _SHORTEST_WAIT) & (theirs["instructions"] < ours["rounds"] // 2)
    return int(vanished.argmax()) if vanished.any() else None
