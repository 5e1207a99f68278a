"""x86, for its calls and addresses alone."""

import re

import capstone

from flagopt.firmware.decoding.walk import Walk

_RELATIVE = re.compile(r"\[rip(?: ([+-]) (\w+))?\]")
_ABSOLUTE = re.compile(r"0x[0-9a-f]{5,}")


def follow(walk: Walk) -> None:
    decoder = capstone.Cs(
        capstone.CS_ARCH_X86, capstone.CS_MODE_64 if walk.image.word_size == 8 else capstone.CS_MODE_32
    )
    decoder.skipdata = True
    data = walk.image.read(walk.function.section, walk.start, walk.end)
    for address, size, mnemonic, text in decoder.disasm_lite(data, walk.start):
        if not walk.arrive(address):
            return
        name, target = mnemonic.rpartition(" ")[2], int(text, 0) if re.fullmatch(r"0x[0-9a-f]+|\d+", text) else None
        if relative := _RELATIVE.search(text):
            walk.constants.append(address + size + int(f"{relative[1] or ''}{relative[2] or 0}", 0))
        elif target is None:
            walk.constants += [int(number, 0) for number in _ABSOLUTE.findall(text)]
        if name == "call":
            walk.call(target, ())
        elif name.startswith("j"):
            walk.jump(target, always=name == "jmp")
        elif name == "ret":
            walk.leave()
