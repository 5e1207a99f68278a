"""AArch64 instructions, classified from Capstone's text."""

import re
from functools import lru_cache

from flagopt.measure.cycles import operations
from flagopt.measure.cycles.operations import FLAGS, Access, Exit, Group, Instruction, Kind, Line, Operation, Role

_REGISTER = re.compile(r"(?<![\w.#])(?:([wxbhsdqv])(\d+)|w?sp)\b")
_SHIFT = re.compile(r", (?:lsl|lsr|asr|ror|[su]xt[bhwx])\b")
_BRANCH = re.compile(r"(b|bl|b\..*|br.*|blr.*|ret.*|[ct]bn?z|svc)$")
_COMPARES = {"cmp", "cmn", "tst", "ccmp", "ccmn", "fcmp", "fcmpe", "fccmp", "fccmpe"}
_SET_FLAGS = {"adds", "subs", "ands", "bics", "adcs", "sbcs", "negs", "ngcs", *_COMPARES}
_READ_FLAGS = re.compile(r"b\.|f?csel|csin[cv]|csneg|cset|cin[cv]|cneg|f?ccm|adc|sbc|ngc")
_MULTIPLY = re.compile(r"[su]?m(ul|add|sub|neg)[lh]?$")
_KEEPS_PART = re.compile(r"movk|bf[imcx]|[fsu]?ml[as]|bsl|bi[tf]$|[su]r?sra|s[lr]i|[su]a(ba|dalp)|tbx|[su]dot|.*n2$")
_BYTES = {"b": 1, "h": 2, "s": 4, "w": 4, "d": 8, "x": 8, "q": 16}
_QUAD = re.compile(r"\.(16b|8h|4s|2d)\b")
_DOUBLE = re.compile(r"d\d|v\d+\.2d")
_ADDS_LAST_OPERAND = re.compile(r"([su]|fn?)?m(add|sub)l?$")
_ADDS_TO_RESULT = re.compile(r"[fsu]?ml[as]l?2?$|[su]dot")
_INTEGER: dict[str, Group] = {
    r"nop|hint|bti|paci|auti|xpac": "nothing",
    r"lsl|lsr|asr|ror|extr|[su]bf": "shift",
    r"bf[imcx]|crc32": "insert",
    r"mov|adr|[su]xt": "immediate",
}
_FLOAT: dict[str, Group] = {
    r"fmov|fabs|fneg|fcsel": "float-move",
    r"fc?cmp": "float-compare",
    r"[fsu]cvt|frint": "convert",
    r"f(div|sqrt)": "float-divide",
    r"fn?mul": "float-multiply",
    r"fn?m(add|sub)|fml[as]|frecps|frsqrts": "float-fused",
    r"(addv|[su]addlv|.*(max|min)(nm)?v)$": "vector-reduce",
    r"f": "float-add",
    r"(p|[su]|sqr?d)?m(ul|la|ls)|[su]dot": "vector-multiply",
    r".*sh[lr]|[su]r?sra|s[lr]i|[su]xtl": "vector-shift",
}
_IN_DOUBLE: dict[Group, Group] = {
    "float-divide": "double-divide",
    "float-multiply": "double-multiply",
    "float-fused": "double-fused",
}


def _registers(text: str) -> tuple[str, ...]:
    """Every width of a register is that one register."""
    return tuple(
        "sp" if not bank else f"x{number}" if bank in "wx" else f"v{number}" for bank, number in _REGISTER.findall(text)
    )


@lru_cache(maxsize=2**15)
def classify(mnemonic: str, operands: str) -> Instruction:
    flags = (FLAGS,) if _READ_FLAGS.match(mnemonic) else ()
    if _BRANCH.match(mnemonic):
        reads = _registers(operands) or (("x30",) if mnemonic.startswith("ret") else ())
        return Instruction("branch", reads + flags, ("x30",) if mnemonic.startswith("bl") else (), jumps=True)
    if mnemonic.startswith(("ld", "st", "prf", "cas", "swp")):
        moved, bracket, location = operands.rpartition("[")
        data, address = (_registers(moved), _registers(location)) if bracket else (_registers(location), ())
        advances = address[0] if address and not location.endswith("]") else None
        if mnemonic.startswith("st"):
            return Instruction("store", data + address, (), advances, len(data))
        return Instruction("load", address, data, advances, len(data))

    first, _, rest = operands.partition(",")
    results, sources = _registers(first), _registers(rest)
    if mnemonic in _COMPARES:
        results, sources = (), results + sources
    elif first.endswith("]") or _KEEPS_PART.match(mnemonic):
        sources += results
    kind: Kind
    if mnemonic in ("sdiv", "udiv", "fdiv", "fsqrt"):
        kind = "divide"
    elif any(register[0] == "v" for register in results + sources):
        kind = "float"
    elif _MULTIPLY.match(mnemonic):
        kind = "multiply"
    else:
        # In `add x0, x0, #1, lsl #12` the shift is part of the constant.
        kind = "shifted" if _SHIFT.search(rest) and not re.search(r"#\S+, lsl", rest) else "alu"
    return Instruction(kind, sources + flags, results + ((FLAGS,) if mnemonic in _SET_FLAGS else ()))


@lru_cache(maxsize=2**15)
def describe(line: Line) -> Operation:
    name, operands, _, instruction, _ = line
    access = _access(line) if instruction.kind in ("load", "store") else None
    special: dict[Role, tuple[str, ...]] = {}
    if access:
        special["address"] = access.registers
    elif instruction.kind == "shifted":
        special["shifted"] = _registers(operations.shifted_register(operands))
    elif _ADDS_LAST_OPERAND.match(name):
        special["accumulator"] = _registers(operands)[-1:]
    elif _ADDS_TO_RESULT.match(name):
        special["accumulator"] = instruction.writes
    return Operation(
        _group(line),
        f"{name} {operands}",
        operations.with_roles(instruction, special),
        instruction.writes,
        instruction.advances,
        # A widening multiply reads only 64 bits.
        quad=not access and bool(_QUAD.search(operands)) and not re.search(r"m(ul|la|ls)l2?$", name),
        access=access,
        adds=operations.added_constant(name, operands, instruction),
    )


def exit_of(line: Line) -> Exit:
    name, operands, _, instruction, _ = line
    if not instruction.jumps or name == "svc":
        return Exit()
    calls, returns = name.startswith("bl"), name.startswith("ret")
    conditional = name.startswith(("b.", "cb", "tb"))
    return Exit(operations.last_constant(operands), calls or conditional, calls, returns)


def _access(line: Line) -> Access:
    if line.operands.startswith("{"):
        each = 16 if _QUAD.search(line.operands) else 8
    else:
        each = _BYTES.get(line.operands[:1], 8)
    return operations.bracketed_access(line.operands, each * max(line.instruction.transfers, 1), _registers)


def _group(line: Line) -> Group:
    name, operands, _, instruction, _ = line
    wide = operands.startswith("x")
    if instruction.kind == "branch":
        return "branch"
    if instruction.kind in ("load", "store"):
        loads = instruction.kind == "load"
        if _registers(operands)[:1] and _registers(operands)[0].startswith("v"):
            return "load-float" if loads else "store-float"
        if instruction.transfers > 1:
            return "load-multiple" if loads else "store-multiple"
        return "load" if loads else "store"
    if name in ("sdiv", "udiv"):
        return "divide-wide" if wide else "divide"
    if instruction.kind in ("float", "divide"):
        return _float_group(name, operands)
    if instruction.kind == "multiply":
        return "multiply-high" if name.endswith("h") else "multiply-wide" if wide and name[0] == "m" else "multiply"
    if instruction.kind == "shifted":
        return operations.shifted_group(name, operands)
    otherwise: Group = "immediate" if "#" in operands else "alu"
    return next((group for pattern, group in _INTEGER.items() if re.match(pattern, name)), otherwise)


def _float_group(name: str, operands: str) -> Group:
    converts = "cvt" in name
    if operands.startswith(("w", "x")):
        return "convert-from-float" if converts else "from-float"
    if re.search(r", [wx]", operands):
        return "convert-to-float" if converts else "to-float"
    group: Group = next((group for pattern, group in _FLOAT.items() if re.match(pattern, name)), "vector")
    return _IN_DOUBLE.get(group, group) if _DOUBLE.match(operands) else group
