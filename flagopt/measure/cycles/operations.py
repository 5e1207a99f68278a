"""What the models know of an instruction: its row in a core's table, its inputs and its results."""

import re
from collections.abc import Callable, Iterable, Mapping
from typing import Literal, NamedTuple

FLAGS = "flags"
Kind = Literal["alu", "shifted", "load", "store", "multiply", "float", "divide", "branch"]
"""The rows of the Cortex-A53's table. Those of the other cores are the groups."""
Group = Literal[
    "nothing",  # nop and it
    "branch",
    "immediate",  # arithmetic with a constant, a move or an extension
    "alu",
    "shift",  # a shift by itself, or the extraction of a bit field
    "scaled",  # a sum with a left shift of up to four, or logic with any constant shift
    "shifted",  # other arithmetic with a shifted or extended operand
    "insert",  # the insertion of a bit field
    "multiply",
    "multiply-wide",  # 64 bits by 64, or 32-bit code's two results
    "multiply-high",
    "divide",
    "divide-wide",
    "load",
    "load-multiple",
    "load-float",
    "store",
    "store-multiple",
    "store-float",
    "to-float",  # from an integer register
    "from-float",  # to an integer register
    "convert",
    "convert-to-float",  # from an integer register
    "convert-from-float",  # to an integer register
    "float-move",  # also negate, absolute value and select
    "float-compare",
    "float-flags",  # vmrs
    "float-add",
    "float-multiply",
    "float-fused",
    "float-chained",  # 32-bit code's vmla, which rounds twice
    "float-divide",  # also square root
    "double-multiply",
    "double-fused",
    "double-chained",
    "double-divide",
    "vector",
    "vector-shift",
    "vector-multiply",
    "vector-reduce",
]
Role = Literal["plain", "address", "shifted", "accumulator", "stored", "condition"]

_CONSTANT = r"#(-?(?:0x[0-9a-f]+|\d+))"
_DISPLACED = re.compile(rf"\w+(?::\w+)?(?:, {_CONSTANT})?\](!?)(?:, {_CONSTANT})?$")
_LAST_CONSTANT = re.compile(rf"(?:^|, ){_CONSTANT}$")
_SHIFTED_REGISTER = re.compile(r"(?:^|, )([a-z]\w+), (?:lsl|lsr|asr|ror|rrx|[su]xt[bhwx])\b")
_SMALL_LEFT_SHIFT = re.compile(r"lsl #[1-4]$")


class Instruction(NamedTuple):
    kind: Kind
    reads: tuple[str, ...] = ()
    writes: tuple[str, ...] = ()
    advances: str | None = None
    """A base register that is written back. It comes from the ALU, not from memory."""
    transfers: int = 1
    """How many registers a load or store moves."""
    jumps: bool = False


class Line(NamedTuple):
    mnemonic: str
    operands: str
    size: int
    instruction: Instruction
    thumb: bool = False


class Access(NamedTuple):
    """Where a load or store goes."""

    registers: tuple[str, ...]
    """The base comes first. There is none for an address relative to the program counter."""
    size: int
    displacement: int = 0
    step: int | None = None
    """What write-back adds to the base, if that is a constant."""


class Operation(NamedTuple):
    group: Group
    text: str
    reads: tuple[tuple[str, Role], ...]
    writes: tuple[str, ...]
    advances: str | None = None
    quad: bool = False
    """Whether it works on 128 bits."""
    access: Access | None = None
    adds: int | None = None
    """The constant, if the result is the one input plus a constant."""


class Exit(NamedTuple):
    """Where control can go after the last instruction of a block."""

    target: int | None = None
    """Of a direct jump or call, as the decoder prints it."""
    falls_through: bool = True
    """True of a call too, in the end."""
    calls: bool = False
    returns: bool = False


def with_roles(instruction: Instruction, special: Mapping[Role, Iterable[str]]) -> tuple[tuple[str, Role], ...]:
    """A register that is read twice has two roles."""
    plain = list(instruction.reads)
    reads: list[tuple[str, Role]] = []
    for role, registers in special.items():
        for register in registers:
            reads.append((register, role))
            if register in plain:
                plain.remove(register)
    others: Role = "stored" if instruction.kind == "store" else "plain"
    return (*reads, *((register, "condition" if register == FLAGS else others) for register in plain))


def bracketed_access(operands: str, size: int, registers: Callable[[str], tuple[str, ...]]) -> Access:
    """Of operands that end like `[r0, #8]!`, `[r0], #8` or `[r0, r1]`."""
    _, bracket, location = operands.rpartition("[")
    address = registers(location) if bracket else ()
    if not (found := _DISPLACED.match(location)):
        return Access(address, size)
    before, writes_back, after = found.groups()
    displacement = int(before or "0", 0)
    step = int(after, 0) if after else (displacement or size) if writes_back else None
    return Access(address, size, displacement, step)


def last_constant(operands: str) -> int | None:
    found = _LAST_CONSTANT.search(operands)
    return int(found[1], 0) if found else None


def added_constant(name: str, operands: str, instruction: Instruction) -> int | None:
    if len(instruction.reads) != 1 or instruction.kind != "alu" or "lsl" in operands:
        return None
    if name == "mov":
        return 0
    constant = last_constant(operands)
    if constant is None or not name.startswith(("add", "sub")):
        return None
    return constant if name.startswith("add") else -constant


def shifted_register(operands: str) -> str:
    found = _SHIFTED_REGISTER.search(operands)
    return found[1] if found else ""


def shifted_group(name: str, operands: str) -> Group:
    is_logic = name in ("and", "bic", "eon", "eor", "orn", "orr", "mvn") and "#" in operands
    return "scaled" if is_logic or _SMALL_LEFT_SHIFT.search(operands) else "shifted"
