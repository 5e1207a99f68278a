"""Faults to plant in an image, each of one instruction, as a compiler that went wrong might make them."""

import random
import struct
from collections.abc import Iterator

from flagopt.boot.bootable import Bootable
from flagopt.firmware.image import Image

_NOP = 0xBF00


def _faulty(code: int) -> int | None:
    if code >> 11 in (0b01100, 0b01110, 0b10000):  # A store is lost.
        return _NOP
    if 0xD000 <= code < 0xDE00:  # A branch has the opposite condition.
        return code ^ 0x100
    if code >> 11 in (0b00100, 0b00110, 0b00111):  # A constant is off by one.
        return code ^ 1
    return None


def planted(firmware: Bootable, count: int) -> Iterator[Image]:
    """At places that are drawn evenly from the project's own code, whether a boot reaches them or not."""
    image, places = firmware.image, []
    for span in firmware.code:
        section, address = image.section_at(span.start), span.start
        while address < span.stop:
            offset = section.offset + address - section.address
            [code], function = struct.unpack_from("<H", image.data, offset), firmware.function_at(address)
            if _faulty(code) and function and function.address not in firmware.libraries:
                places.append((offset, _faulty(code)))
            address += 4 if code >= 0xE800 else 2
    for offset, code in random.Random(1).sample(places, count):
        yield Image(image.data[:offset] + struct.pack("<H", code) + image.data[offset + 2 :])
