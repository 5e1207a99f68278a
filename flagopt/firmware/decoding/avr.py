"""AVR, which Capstone does not know. Only the instructions that branch, touch the stack or hold addresses are read."""

import struct

from flagopt.firmware.decoding.walk import Trait, Walk, added, on_the_stack, signed
from flagopt.firmware.image import Image

DATA_SPACE = 0x800000
"""Where the linker puts the data memory, whose addresses the code counts from 0."""
_IO_SPACE = DATA_SPACE + 0x20
_SPL, _SPH, _SREG = 0x3D, 0x3E, 0x3F
_RET, _RETI, _SEI = 0x9508, 0x9518, 0x9478
_IJMP, _ICALL = (0x9409, 0x9419), (0x9509, 0x9519)
_INC_ODD, _DEC_ODD = 0x9413, 0x941A
_WITH_A_LONG_PC = (6, 106, 107)
_SAVED_BY_THE_PROLOGUE = 18
_CLOBBERED = tuple(f"r{number}" for number in (0, *range(18, 28), 30, 31))


def follow(walk: Walk) -> None:
    data = walk.image.read(walk.function.section, walk.start, walk.end)
    words = [*struct.unpack_from(f"<{len(data) // 2}H", data), 0]
    walk.enter(_return_address_size(walk.image))
    index, always = 0, True
    while index < len(words) - 1 and walk.arrive(address := walk.start + 2 * index):
        word, following = words[index : index + 2]
        if not _branched(walk, word, following, address, always):
            _move(walk, word, following)
        # cpse, sbic, sbis, sbrc and sbrs skip the next instruction.
        always = not (word & 0xFC00 == 0x1000 or word & 0xFD00 == 0x9900 or word & 0xFC08 == 0xFC00)
        index += 2 if word & 0xFE0C == 0x940C or word & 0xFC0F == 0x9000 else 1


def _return_address_size(image: Image) -> int:
    return 3 if image.flags & 0x7F in _WITH_A_LONG_PC else 2


def _branched(walk: Walk, word: int, following: int, address: int, always: bool) -> bool:
    if word == 0xD000:  # rcall to the next instruction is the shortest way to make room on the stack.
        walk.push(_return_address_size(walk.image))
    elif word & 0xE000 == 0xC000:  # rjmp, rcall. In 8 KiB of flash, they may wrap around.
        target = address + 2 + 2 * signed(word, 12)
        code = walk.image.sections[walk.function.section]
        _go(walk, target if code.address <= target < code.end else target % 0x2000, bool(word & 0x1000), always)
    elif word & 0xFE0C == 0x940C:  # jmp, call
        _go(walk, 2 * (((word >> 3 & 0x3E | word & 1) << 16) + following), bool(word & 2), always)
    elif word & 0xF800 == 0xF000:  # brbs, brbc
        walk.jump(address + 2 + 2 * signed(word >> 3, 7), always=False)
    elif word in (_RET, _RETI):
        walk.leave(Trait.RETURNS if word == _RET else Trait.RETURNS_FROM_INTERRUPT, always)
    elif word in _ICALL:
        walk.call(None, _CLOBBERED)
    elif word in _IJMP:
        walk.jump(None, always)
    else:
        return False
    return True


def _go(walk: Walk, target: int, is_call: bool, always: bool) -> None:
    """With -mcall-prologues, libgcc builds the frame: it saves some registers, and makes as much room as X says."""
    if is_call:
        walk.call(target, _CLOBBERED)
    elif (skipped := _offset_in(walk.image, "__prologue_saves__", target)) is not None:
        walk.push(_SAVED_BY_THE_PROLOGUE - skipped // 2 + (_pair(walk, 26) or 0))
        walk.set("r28", walk.get("sp"))
    elif _offset_in(walk.image, "__epilogue_restores__", target) is not None:
        walk.leave(always=always)
    elif any(_offset_in(walk.image, name, target) is not None for name in ("__tablejump2__", "__tablejump__")):
        walk.switch()
    else:
        walk.jump(target, always)


def _offset_in(image: Image, routine: str, address: int) -> int | None:
    found = (each for each in image.named(routine) if 0 <= address - each.address < max(1, each.size))
    return next((address - each.address for each in found), None)


def _move(walk: Walk, word: int, following: int) -> None:
    """A pair of registers that points into the stack is followed in its low one."""
    register, upper = word >> 4 & 31, 16 + (word >> 4 & 15)
    byte = word >> 4 & 0xF0 | word & 15
    if word & 0xFC0F == 0x900F:  # push, pop
        walk.push(1 if word & 0x200 else -1)
    if word == _SEI:
        walk.traits.add(Trait.ENABLES_INTERRUPTS)
    elif word & 0xF000 == 0xB000:
        _in_or_out(walk, f"r{register}", word >> 5 & 0x30 | word & 15, is_out=bool(word & 0x800))
    elif word & 0xFC00 == 0x9800:  # cbi, sbi, sbic, sbis
        walk.access(_IO_SPACE + (word >> 3 & 31))
    elif word & 0xF000 == 0xE000:  # ldi
        walk.set(f"r{upper}", byte)
        _note_address(walk, _pair(walk, upper & ~1))
    elif word & 0xFE1F in (_INC_ODD, _DEC_ODD) and _stack_pointer_in(walk, f"r{register - 1}"):
        _subtract(walk, register, 1 if word & 0xFE1F == _DEC_ODD else -1)
    elif word & 0xE000 == 0x4000:  # sbci, subi
        _subtract(walk, upper, byte)
    elif word & 0xFE00 == 0x9600:  # adiw, sbiw
        low, amount = f"r{24 + (word >> 3 & 6)}", word >> 2 & 0x30 | word & 15
        walk.set(low, added(_stack_pointer_in(walk, low), -amount if word & 0x100 else amount, 16))
    elif word & 0xFF00 == 0x0100:  # movw
        for half in (0, 1):
            walk.set(f"r{(word >> 3 & 30) + half}", walk.get(f"r{(word << 1 & 30) + half}"))
    elif word & 0xE000 == 0x6000:  # ori, andi
        walk.set(f"r{upper}", None)
    else:
        if word & 0xFC0F == 0x9000:  # lds, sts
            walk.access(DATA_SPACE + following)
        elif word & 0xD000 == 0x8000 and (base := _pair(walk, 28 if word & 8 else 30)) is not None:  # ldd, std
            walk.access(DATA_SPACE + base + (word >> 8 & 0x20 | word >> 7 & 0x18 | word & 7))
        elif word & 0xFC0F == 0x900C and (base := _pair(walk, 26)) is not None:  # ld and st, through X
            walk.access(DATA_SPACE + base)
        is_load = word & 0xD200 == 0x8000 or word & 0xFE00 == 0x9000
        computes = 0x0800 <= word < 0x1000 or 0x1800 <= word < 0x3000 or (word & 0xFE00 == 0x9400 and word & 15 != 8)
        if is_load or computes:
            walk.set(f"r{register}", None)


def _in_or_out(walk: Walk, register: str, port: int, is_out: bool) -> None:
    if port not in (_SPL, _SPH, _SREG):
        walk.access(_IO_SPACE + port)
    if not is_out:
        walk.set(register, walk.get("sp") if port == _SPL else None)
    if port == _SPH:
        walk.set("sph", 0)
    elif port == _SPL and is_out:
        if (pointer := _stack_pointer_in(walk, register)) is not None:
            # A small chip has no high byte, and its code does no carry.
            change = pointer - (walk.get("sp") or 0)
            walk.push(-change if walk.get("sph") is not None else -signed(change, 8))
        elif walk.get(register) is None:
            walk.traits.add(Trait.SWITCHES_STACKS)
        else:
            walk.depth = 0


def _subtract(walk: Walk, register: int, byte: int) -> None:
    """Two of these subtract 16 bits from a pair. They also add an array's address, by subtracting its negative."""
    low, is_high = f"r{register & ~1}", register & 1
    pointer, earlier = _stack_pointer_in(walk, low), walk.get("subi")
    walk.set(f"r{register}", None)
    walk.set(low, added(pointer, -byte << 8 * is_high, 16))
    walk.set("subi", None if is_high else byte)
    if (
        is_high
        and earlier is not None
        and walk.image.variable_at(array := DATA_SPACE + -(byte << 8 | earlier) % 0x10000)
    ):
        walk.constants.append(array)


def _stack_pointer_in(walk: Walk, register: str) -> int | None:
    value = walk.get(register)
    return value if value is not None and on_the_stack(value) else None


def _pair(walk: Walk, low: int) -> int | None:
    first, second = walk.constant(f"r{low}"), walk.constant(f"r{low + 1}")
    return None if first is None or second is None else second << 8 | first


def _note_address(walk: Walk, value: int | None) -> None:
    """Nothing tells whether it counts bytes of data or words of code."""
    if value and walk.image.function_pointed_at(2 * value):
        walk.constants.append(2 * value)
    if value and walk.image.variable_at(DATA_SPACE + value):
        walk.constants.append(DATA_SPACE + value)
