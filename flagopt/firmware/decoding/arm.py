"""32-bit ARM and Thumb."""

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import capstone

from flagopt.firmware.decoding.walk import Trait, Walk, added, on_the_stack, subtracted
from flagopt.firmware.image import DATA, THUMB, Image, Symbol

_CONDITION = "(eq|ne|cs|hs|cc|lo|mi|pl|vs|vc|hi|ls|ge|lt|gt|le)?"
_BRANCH = re.compile(rf"(b|bl|bx|blx|bxns|blxns|cbn?z|tb[bh]){_CONDITION}(?:\.w)?")
_OTHER = re.compile(
    r"(v?push|v?pop|v?(?:ld|st)m(?:ia|db|ib|da)?|v?(?:ld|st)r(?:ex)?(?:d|s?[bh])?|addw?|subw?|mov[wt]?|mvn|lsl|rsb|adr"
    rf"|msr|cmp|cmn|tst|teq)s?{_CONDITION}(?:\.\w+)?"
)
_ADDRESS = re.compile(r"\[(\w+)(?:, #?(-?\w+)(, [^\]]+)?)?\](!|, .*)?$")
_CLOBBERED = ("r0", "r1", "r2", "r3", "ip", "lr")
_POPPED = -1
"""Stands for a word from the stack. Thumb-1 may pop its return address into any low register."""


class Instruction(NamedTuple):
    address: int
    size: int
    mnemonic: str
    operands: str

    @property
    def is_call(self) -> bool:
        return _operation(self.mnemonic)[0] in ("bl", "blx")

    @property
    def target(self) -> int | None:
        """Of a direct branch or call."""
        is_direct = self.operands.startswith("#") and _BRANCH.fullmatch(self.mnemonic)
        return int(self.operands[1:], 0) & 0xFFFFFFFF if is_direct else None

    @property
    def stores(self) -> bool:
        """To memory other than the stack."""
        return self.mnemonic.startswith(("str", "stm")) and not re.search(r"(^|\[)sp\b", self.operands)

    @property
    def loads(self) -> bool:
        return self.mnemonic.startswith(("ldr", "ldm")) and not re.search(r"(^|\[)(sp|pc)\b", self.operands)


def literals(image: Image, function: Symbol, end: int) -> list[int]:
    """The words of a function's literal pools, which need no decoding."""
    pools = ((start, stop) for start, stop, kind in image.spans(function.address, end) if kind == DATA)
    return [word for start, stop in pools for _, word in image.words(function.section, start, stop)]


def follow(walk: Walk) -> list[Instruction]:
    """It gives the instructions too, for the guards that know ARM."""
    found: list[Instruction] = []
    for start, end, kind in walk.image.spans(walk.start, walk.end):
        is_thumb = walk.function.is_thumb if kind is None else kind == THUMB
        if kind == DATA:
            walk.switch()
            continue
        for each in _decoded(walk.image.read(walk.function.section, start, end), start, is_thumb):
            if not walk.arrive(each.address):
                return found
            name, always = _operation(each.mnemonic)
            if name == "bx" and found and found[-1].operands == "lr, pc":  # ARMv4 has no blx.
                name = "blx"
            _step(walk, name, always, each.operands, each.address + (4 if is_thumb else 8))
            found.append(each)
    return found


def _decoded(data: bytes, address: int, is_thumb: bool) -> Iterator[Instruction]:
    # A decoder has state, and threads share the reference's code, so each call makes its own.
    mode = capstone.CS_MODE_THUMB | capstone.CS_MODE_MCLASS if is_thumb else capstone.CS_MODE_ARM
    decoder = capstone.Cs(capstone.CS_ARCH_ARM, mode | capstone.CS_MODE_V8)
    decoder.skipdata = True
    return map(Instruction._make, decoder.disasm_lite(data, address))


@cache
def _operation(mnemonic: str) -> tuple[str, bool]:
    """Without its suffixes, and whether it always runs. It is empty for what only computes."""
    match = _BRANCH.fullmatch(mnemonic) or _OTHER.fullmatch(mnemonic)
    return (match[1].removesuffix("ns"), not match[2]) if match else ("", True)


def _step(walk: Walk, name: str, always: bool, text: str, pc: int) -> None:
    operands = text.split(", ")
    if (name, text) == ("bx", "pc"):  # A stub goes on with the next word, as ARM code.
        walk.jump(pc & ~3)
    elif name.startswith(("b", "cb", "tb")) or (not name and operands[0] == "pc"):
        _branch(walk, name, always, operands)
    elif "{" in text and name:
        _transfer_several(walk, name, always, text)
    elif "[" in text and name:
        _transfer(walk, name, always, text, pc)
    elif name == "msr":
        traits = {"psp": Trait.SWITCHES_STACKS, "msplim": Trait.LIMITS_STACK}
        walk.traits.update(filter(None, [traits.get(operands[0])]))
    elif operands[0] == "pc":
        _write_pc(walk, name, always, operands)
    elif name not in ("cmp", "cmn", "tst", "teq"):
        value = _computed(walk, name, operands, pc) if name and always else None
        walk.set(operands[0], value)
        if value is not None and (name in ("movt", "adr") or "pc" in operands):
            walk.constants.append(value)


def _branch(walk: Walk, name: str, always: bool, operands: list[str]) -> None:
    last = operands[-1]
    value = int(last[1:], 0) & 0xFFFFFFFF if last.startswith("#") and name[:1] in ("b", "c") else walk.constant(last)
    to = None if value is None or value == _POPPED else value & ~1
    if name in ("", "tbb", "tbh"):
        walk.switch()
    elif name == "bl" and to is not None and walk.start < to < walk.end:
        walk.jump(to)  # Thumb-1's longest branch.
    elif name in ("bl", "blx"):
        walk.call(to, _CLOBBERED)
    elif last == "lr" or value == _POPPED:
        walk.leave(always=always)
    else:
        walk.jump(to, always and not name.startswith("cb"))


def _write_pc(walk: Walk, name: str, always: bool, operands: list[str]) -> None:
    if operands[1] == "lr":
        walk.leave(Trait.RETURNS_FROM_INTERRUPT if name == "sub" else Trait.RETURNS, always)
    elif always:
        walk.switch()


def _computed(walk: Walk, name: str, operands: list[str], pc: int) -> int | None:
    if len(operands) > 2 and operands[-2].startswith("#"):  # An immediate, and how far it is rotated.
        byte, rotation = (int(each.lstrip("#"), 0) for each in operands[-2:])
        operands = [*operands[:-2], f"#{(byte << 32 | byte) >> rotation & 0xFFFFFFFF}"]
    if len(operands) > 3:
        return None
    first, second = (_value(walk, each, pc) for each in operands[-2:])
    if name.startswith("add"):
        return added(first, second)
    if name.startswith("sub"):
        return subtracted(first, second)
    if name in ("mov", "movw"):
        return second if len(operands) == 2 else None
    if second is None or on_the_stack(second):
        return None
    if name in ("adr", "mvn"):
        return added(pc & ~3, second) if name == "adr" else ~second & 0xFFFFFFFF
    if first is None or on_the_stack(first):
        return None
    if name == "movt":
        return second << 16 | first & 0xFFFF
    return subtracted(second, first) if name == "rsb" else first << (second & 0xFF) & 0xFFFFFFFF


def _value(walk: Walk, operand: str, pc: int) -> int | None:
    if operand.startswith("#"):
        return int(operand[1:], 0) & 0xFFFFFFFF
    value = pc if operand == "pc" else walk.get(operand)
    return None if value == _POPPED else value


def _transfer_several(walk: Walk, name: str, always: bool, text: str) -> None:
    base, _, listed = text.partition("{")
    registers = listed.partition("}")[0].split(", ")
    size = sum(8 if each.startswith("d") else 4 for each in registers)
    is_load = "pop" in name or "ld" in name
    if not base or base.startswith("sp!"):
        if always or not is_load:
            walk.push(-size if is_load else size)
    else:
        walk.access(_value(walk, base.rstrip("!, "), 0))
        if "!" in base:
            walk.set(base.rstrip("!, "), None)
    for register in registers if is_load else ():
        if register == "pc":
            walk.leave(Trait.RETURNS_FROM_INTERRUPT if text.endswith("^") else Trait.RETURNS, always)
        elif register != "sp" and (always or "pc" not in registers):
            walk.set(register, None if base else _POPPED)


def _transfer(walk: Walk, name: str, always: bool, text: str, pc: int) -> None:
    match = _ADDRESS.search(text)
    registers = text.partition(", [")[0].split(", ")
    if not match:
        return
    base, index, shift, write_back = match.groups()
    offset = (
        0 if index is None else int(index, 0) if f"#{index}" in text else None if shift else _value(walk, index, pc)
    )
    start = pc & ~3 if base == "pc" else _value(walk, base, pc)
    address = added(start, offset)
    if base != "pc":
        walk.access(start if address is None else address)
    if write_back and always:
        step = _value(walk, write_back[2:], pc) if write_back != "!" else 0
        walk.set(base, added(address, step) if base == "sp" else None)
    if "ld" not in name:
        return
    is_literal = base == "pc" and name == "ldr" and address is not None
    value = walk.image.word(walk.function.section, address) if is_literal and address is not None else None
    if registers == ["pc"]:
        if base == "sp":
            walk.leave(always=always)
        elif shift and always:
            walk.switch()
        elif not shift:
            walk.jump(value and value & ~1, always)
        return
    if registers == ["sp"] and not is_literal and (address is None or not on_the_stack(address)):
        walk.traits.add(Trait.SWITCHES_STACKS)
    for register in registers:
        walk.set(register, value if always else None)
