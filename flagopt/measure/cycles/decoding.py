"""From the bytes of a block that QEMU ran to its instructions."""

import threading

import capstone

from flagopt.measure.cycles import aarch64, arm
from flagopt.measure.cycles.operations import Instruction, Line

ORIGIN = 2**30
"""Blocks are decoded as if they began here, or two bytes on, so that equal code reads the same wherever it lies."""
_UNDECODED = Instruction("alu")


class Decoder:
    def __init__(self, arch: str) -> None:
        self._arch = arch
        self._lock = threading.Lock()  # A Capstone handle has state.
        self._aarch64 = capstone.Cs(capstone.CS_ARCH_ARM64, capstone.CS_MODE_ARM)
        self._arm = capstone.Cs(capstone.CS_ARCH_ARM, capstone.CS_MODE_ARM | capstone.CS_MODE_V8)
        self._thumb = capstone.Cs(capstone.CS_ARCH_ARM, capstone.CS_MODE_THUMB | capstone.CS_MODE_V8)

    def decode(self, code: bytes, length: int, aligned: bool) -> list[Line]:
        origin = ORIGIN if aligned else ORIGIN + 2
        if self._arch == "aarch64":
            return self._read(self._aarch64, code, [4] * length, origin)
        # QEMU does not say whether a block is ARM or Thumb. Its shape usually does.
        as_thumb = _thumb_sizes(code, length)
        if not as_thumb:
            return self._read(self._arm, code, [4] * length, origin)
        thumb = self._read(self._thumb, code, as_thumb, origin)
        if not aligned or len(code) != 4 * length:
            return thumb
        wide = self._read(self._arm, code, [4] * length, origin)
        always = all(byte >> 4 == 0xE for byte in code[3::4])  # The condition of most ARM instructions.
        return wide if (_plausibility(wide), always) > (_plausibility(thumb), False) else thumb

    def _read(self, decoder: capstone.Cs, code: bytes, sizes: list[int], origin: int) -> list[Line]:
        classify = aarch64.classify if decoder is self._aarch64 else arm.classify
        thumb = decoder is self._thumb
        lines: list[Line] = []
        while len(lines) < len(sizes):
            offset = sum(sizes[: len(lines)])
            with self._lock:
                found = list(decoder.disasm_lite(code[offset : sum(sizes)], origin + offset))
            lines += [Line(name, text, size, classify(name, text), thumb) for _, size, name, text in found]
            if len(lines) < len(sizes):
                lines.append(Line("unknown", "", sizes[len(lines)], _UNDECODED, thumb))
        return lines


def _thumb_sizes(code: bytes, length: int) -> list[int] | None:
    """The sizes of `length` Thumb instructions, if `code` can be that."""
    sizes: list[int] = []
    offset = 0
    while len(sizes) < length and offset + 1 < len(code):
        sizes.append(4 if code[offset + 1] >= 0xE8 else 2)
        offset += sizes[-1]
    # At the end of a page, QEMU 7.2 adds the first half of the next instruction.
    return sizes if len(sizes) == length and len(code) - offset in (0, 2) else None


def _plausibility(lines: list[Line]) -> int:
    """A real block decodes whole, and has a jump at its end and nowhere else."""
    block = [line.instruction for line in lines]
    flaws = sum(each is _UNDECODED for each in block) + sum(each.jumps for each in block[:-1])
    return block[-1].jumps - 2 * flaws
