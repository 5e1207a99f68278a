"""RISC-V, of 32 or 64 bits."""

import re

import capstone

from flagopt.firmware.decoding.walk import Trait, Walk, added, on_the_stack, signed, subtracted

_MEMORY = re.compile(r"(-?\w*)\((\w+)\)$")
_STORES = re.compile(r"f?s[bhwd](sp)?$")
_BRANCHES = re.compile(r"b(eq|ne|lt|ge|gt|le)[uz]?$")
_SAVE = re.compile(r"__riscv_(save|restore)_(\d+)$")
_CLOBBERED = ("ra", *(f"t{number}" for number in range(7)), *(f"a{number}" for number in range(8)))
_SP_HALF_SET = "sp is half set"
_EMBEDDED = 8
"""The flag of an image for RV32E."""


def follow(walk: Walk) -> None:
    image = walk.image
    width = capstone.CS_MODE_RISCV64 if image.word_size == 8 else capstone.CS_MODE_RISCV32
    decoder = capstone.Cs(capstone.CS_ARCH_RISCV, width | capstone.CS_MODE_RISCVC)
    decoder.skipdata = True
    fixed = {"zero": 0, "gp": image.value_of("__global_pointer$")}
    data = image.read(walk.function.section, walk.start, walk.end)
    for address, _, mnemonic, text in decoder.disasm_lite(data, walk.start):
        if not walk.arrive(address):
            return
        walk.registers.update((name, value) for name, value in fixed.items() if value is not None)
        name, operands = mnemonic.removeprefix("c."), text.split(", ")
        if name in ("j", "jal", "jr", "jalr", "ret", "mret", "sret") or _BRANCHES.match(name):
            _branch(walk, name, operands, address)
        elif memory := _MEMORY.search(text):
            _transfer(walk, name, operands[0], added(walk.get(memory[2]), int(memory[1] or "0", 0), _bits(walk)))
        else:
            _compute(walk, name, operands, address)


def _bits(walk: Walk) -> int:
    return 8 * walk.image.word_size


def _value(walk: Walk, operand: str) -> int | None:
    return int(operand, 0) if operand[:1] in tuple("-0123456789") else walk.get(operand)


def _branch(walk: Walk, name: str, operands: list[str], address: int) -> None:
    registers = [each for each in operands if each[:1].isalpha()]
    offset = _value(walk, operands[-1]) if len(registers) < len(operands) else 0
    if name.endswith("ret") or (name, registers) == ("jr", ["ra"]):
        walk.leave(Trait.RETURNS_FROM_INTERRUPT if name in ("mret", "sret") else Trait.RETURNS)
        return
    is_indirect = name in ("jr", "jalr")
    target = added(walk.constant(registers[-1]) if is_indirect else address, offset, _bits(walk))
    link = registers[0] if len(registers) > is_indirect else "ra"
    walk.registers.pop(_SP_HALF_SET, None)
    if target is not None and (helper := _save_or_restore(walk, target)):
        if helper[0] == "save":
            walk.push(helper[1])
        else:
            walk.leave()
    elif name.startswith("jal") and link != "zero":
        walk.call(target, _CLOBBERED)
    elif target is None and _has_a_jump_table(walk):
        walk.switch()
    else:
        walk.jump(target, always=name.startswith("j"))


def _save_or_restore(walk: Walk, target: int) -> tuple[str, int] | None:
    """With -msave-restore, libgcc saves the return address and so many registers, in a frame of whole 16 bytes."""
    image = walk.image
    for alias in image.functions.get(target, ()):
        if match := _SAVE.match(alias.name):
            size = (int(match[2]) + 1) * image.word_size
            return match[1], 12 if image.flags & _EMBEDDED else size + -size % 16
    return None


def _has_a_jump_table(walk: Walk) -> bool:
    """Its entries are addresses in this function, or count from the table's own."""
    for table in walk.constants:
        entry = int.from_bytes(walk.image.bytes_at(table, 4), "little")
        if any(walk.start < each < walk.end for each in (entry, table + signed(entry, 32)) if entry):
            return True
    return False


def _transfer(walk: Walk, name: str, register: str, address: int | None) -> None:
    walk.access(address)
    if not _STORES.match(name):
        if register == "sp" and (address is None or not on_the_stack(address)):
            walk.traits.add(Trait.SWITCHES_STACKS)
        walk.set(register, None)


def _compute(walk: Walk, name: str, operands: list[str], address: int) -> None:
    value, bits = None, _bits(walk)
    if name in ("lui", "auipc"):
        upper = int(operands[1], 0)
        value = added(address if name == "auipc" else 0, signed(upper << 12, 32), bits)
    elif name in ("li", "mv"):
        value = added(_value(walk, operands[1]), 0, bits)
    elif name in ("add", "addi", "addiw", "addi16sp", "addi4spn", "sub"):
        first, second = (_value(walk, each) for each in operands[-2:])
        value = subtracted(first, second, bits) if name == "sub" else added(first, second, bits)
    elif name.startswith("csr") and "sp" in operands[:1]:
        walk.traits.add(Trait.SWITCHES_STACKS)
    # Setting the stack pointer takes two instructions, of which the second looks like the making of a frame.
    if operands[0] == "sp" and walk.registers.pop(_SP_HALF_SET, 0) and name.startswith("addi"):
        walk.stack_tops[-1] += int(operands[-1], 0)
        return
    if name in ("lui", "auipc"):
        walk.set_upper_half(operands[0], value)
        walk.set(_SP_HALF_SET, 1 if operands[0] == "sp" else None)
        return
    walk.set(operands[0], value)
    # The linker turns an address below 2 KiB into a plain number, which only a function's can be told from.
    if value and not on_the_stack(value) and (value >= 2048 or walk.image.function_pointed_at(value)):
        walk.constants.append(value)
