"""64-bit ARM, for its calls and addresses alone."""

import re

import capstone

from flagopt.firmware.decoding.walk import Walk, added

_ADDRESS = re.compile(r"\[(\w+)(?:, #(-?\w+))?")
_CLOBBERED = tuple(f"x{number}" for number in range(19))


def follow(walk: Walk) -> None:
    decoder = capstone.Cs(capstone.CS_ARCH_ARM64, capstone.CS_MODE_ARM)
    decoder.skipdata = True
    data = walk.image.read(walk.function.section, walk.start, walk.end)
    for address, _, name, text in decoder.disasm_lite(data, walk.start):
        if not walk.arrive(address):
            return
        operands = text.split(", ")
        number = int(operands[-1][1:], 0) if re.fullmatch(r"#-?(0x[0-9a-f]+|\d+)", operands[-1]) else None
        if name in ("bl", "blr"):
            walk.call(number, _CLOBBERED)
        elif name in ("b", "br", "cbz", "cbnz", "tbz", "tbnz") or name.startswith("b."):
            walk.jump(number, always=name in ("b", "br"))
        elif name.startswith("ret"):
            walk.leave()
        else:
            if memory := _ADDRESS.search(text):
                walk.access(added(walk.constant(memory[1]), int(memory[2] or "0", 0), 64))
            if name == "adrp":
                walk.set_upper_half(operands[0], number)
            elif not name.startswith(("st", "cm", "tst")):
                walk.set(operands[0].replace("w", "x"), _computed(walk, name, operands, number))


def _computed(walk: Walk, name: str, operands: list[str], number: int | None) -> int | None:
    value = number if name == "adr" else added(walk.constant(operands[1]), number, 64) if name == "add" else None
    walk.constants += [] if value is None else [value]
    return value
