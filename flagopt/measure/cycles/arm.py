"""ARM and Thumb instructions, classified from Capstone's text.

The text is read because Capstone's detail mode is many times slower from Python, and a study decodes
thousands of new instructions for each trial.
"""

import re
from functools import lru_cache

from flagopt.measure.cycles import operations
from flagopt.measure.cycles.operations import FLAGS, Access, Exit, Group, Instruction, Kind, Line, Operation, Role

_REGISTER = re.compile(r"\b(?:[rsdq]\d+|sb|sl|fp|ip|sp|lr|pc)\b")
_SHIFT = re.compile(r"\b(?:lsl|lsr|asr|ror|rrx)\b")
_CONDITIONS = "eq ne cs hs cc lo mi pl vs vc hi ls ge lt gt le".split()

_BRANCHES = {"b", "bl", "bx", "blx", "cbz", "cbnz", "tbb", "tbh", "svc"}
_COMPARES = {"cmp", "cmn", "tst", "teq"}
_MAY_SET_FLAGS = set(
    "adc add and asr bic eor lsl lsr mla mov mul mvn orn orr ror rrx rsb rsc sbc sub smlal smull umlal umull".split()
)
_READ_CARRY = {"adc", "sbc", "rsc", "rrx", "sel"}
_KEEP_PART = {"movt", "bfi", "bfc"}
_OTHERS = """
    addw subw movw adr clz rbit rev rev16 revsh ubfx sbfx uxtb uxth sxtb sxth uxtab uxtah sxtab sxtah usat ssat
    mls smlabb smulbb smmul smmla umaal sdiv udiv nop pld push pop
    ldr ldrb ldrh ldrsb ldrsh ldrd ldrex ldm ldmda ldmdb ldmib str strb strh strd strex stm stmda stmdb stmib
    vabs vadd vcmp vcmpe vcvt vcvtr vdiv vfma vfms vfnma vfnms vldr vldmia vldmdb vmla vmls vmov vmrs vmsr vmul
    vneg vnmla vnmls vnmul vpop vpush vsqrt vstr vstmia vstmdb vsub
""".split()
_MULTIPLY = re.compile(r"m(ul|la|ls)$|[su]m(ul|la|ls|mul|mla|mls|uad|usd|aal)")
_LONG_MULTIPLY = re.compile(r"[su]m(ull|lal|lsld|aal)")
_VECTOR_ACCUMULATE = re.compile(r"v(n?ml[as]|fn?m[as]|aba|padal|r?sra|s[lr]i|bsl|bi[tf]$|tbx|qdml|dot)")
_VECTOR_EXCHANGE = {"vswp", "vtrn", "vzip", "vuzp"}
_FLOAT_REGISTER = re.compile(r"\b([sdq])\d")
_CORE_REGISTER = re.compile(r"\b(r\d+|sb|sl|fp|ip|lr)\b")
_BYTES = {"s": 4, "d": 8, "q": 16}
_ADDS_LAST_OPERAND = re.compile(r"ml[as]$|sm?ml[as]")
_ADDS_TO_RESULT = re.compile(r"[su]mlal|umaal|v(n?ml[as]|fn?m[as]|[su]dot)")
_INTEGER: dict[str, Group] = {
    r"nop|it[te]*$": "nothing",
    r"lsl|lsr|asr|ror|rrx|[su]bfx": "shift",
    r"bf[ic]|[su]xta|[su]sat|crc32": "insert",
    r"mov|adr|[su]xt": "immediate",
}
_FLOAT: dict[str, Group] = {
    r"vmov|vabs|vneg|vsel": "float-move",
    r"vcmp": "float-compare",
    r"vcvt|vrint": "convert",
    r"vdiv|vsqrt": "float-divide",
    r"vn?mul": "float-multiply",
    r"vfn?m[as]": "float-fused",
    r"vn?ml[as]|vrecps|vrsqrts": "float-chained",
}
_VECTOR: dict[str, Group] = {
    r"v(qr?d)?m(ul|la|ls)|v[su]dot": "vector-multiply",
    r"v.*sh[lr]|vr?sra|vs[lr]i|vmovl": "vector-shift",
}
_IN_DOUBLE: dict[Group, Group] = {
    "float-divide": "double-divide",
    "float-multiply": "double-multiply",
    "float-fused": "double-fused",
    "float-chained": "double-chained",
}


def _spellings() -> dict[str, tuple[str, bool, bool]]:
    """Each mnemonic as (operation, sets the flags, is conditional)."""
    names = sorted({*_BRANCHES, *_COMPARES, *_MAY_SET_FLAGS, *_READ_CARRY, *_KEEP_PART, *_OTHERS})
    table: dict[str, tuple[str, bool, bool]] = {}
    for condition in (*_CONDITIONS, ""):
        table |= {name + condition: (name, False, bool(condition)) for name in names}
        table |= {f"{name}s{condition}": (name, True, bool(condition)) for name in _MAY_SET_FLAGS}
    return table


_SPELLINGS = _spellings()


def _parts(names: list[str]) -> tuple[str, ...]:
    """Floating-point registers overlap, so each stands for the single-precision ones that it covers."""
    parts: list[str] = []
    for name in names:
        if name[0] in "dq":
            width = 2 if name[0] == "d" else 4
            parts += [f"s{int(name[1:]) * width + i}" for i in range(width)]
        elif name != "pc":
            parts.append(name)
    return tuple(parts)


def _registers(text: str) -> tuple[str, ...]:
    return _parts(_REGISTER.findall(text))


def _spelling(mnemonic: str) -> tuple[str, bool, bool]:
    """The operation, whether it sets the flags, and whether it is conditional."""
    bare = mnemonic.partition(".")[0]
    return _SPELLINGS.get(bare, (bare, False, False))


@lru_cache(maxsize=2**15)
def classify(mnemonic: str, operands: str) -> Instruction:
    name, sets_flags, conditional = _spelling(mnemonic)
    names = _REGISTER.findall(operands)
    reads_flags = conditional or name in _READ_CARRY or name.startswith("vsel")
    flags = (FLAGS,) if reads_flags else ()
    if name in _BRANCHES:
        link = ("lr",) if name in ("bl", "blx") else ()
        return Instruction("branch", _parts(names) + flags, link, jumps=True)
    if name.startswith(("ld", "st", "pl", "push", "pop", "vld", "vst", "vpush", "vpop")):
        return _transfer(name, operands, names, flags)
    if name in ("vcmp", "vcmpe"):
        return Instruction("float", _parts(names) + flags, ("fpscr",))
    if name == "vmrs":
        return Instruction("alu", ("fpscr", *flags), _parts(names) or (FLAGS,))

    kind: Kind
    if name in ("sdiv", "udiv", "vdiv", "vsqrt"):
        kind = "divide"
    elif name[0] == "v":
        kind = "float"
    elif _MULTIPLY.match(name):
        kind = "multiply"
    else:
        kind = "shifted" if _SHIFT.search(operands) else "alu"
    results = 0 if name in _COMPARES else 2 if _has_two_results(name, names) else 1
    sources = names if _reads_its_result(name, operands, names) else names[results:]
    writes = _parts(names[:results]) + ((FLAGS,) if sets_flags or name in _COMPARES else ())
    jumps = "pc" in names[:results]
    return Instruction("branch" if jumps else kind, _parts(sources) + flags, writes, jumps=jumps)


def _has_two_results(name: str, names: list[str]) -> bool:
    moves_to_pair = name == "vmov" and len(names) > 2 and names[0][0] != "d"
    return moves_to_pair or name in _VECTOR_EXCHANGE or bool(_LONG_MULTIPLY.match(name))


def _reads_its_result(name: str, operands: str, names: list[str]) -> bool:
    if name[0] == "v":
        one_lane = operands.partition(",")[0].endswith("]")
        return one_lane or name in _VECTOR_EXCHANGE or bool(_VECTOR_ACCUMULATE.match(name))
    if name in _KEEP_PART or name.startswith(("smlal", "umlal", "umaal")):
        return True
    # Thumb's short forms: `adds r0, #1` and `ands r0, r1` name their first source only once.
    two_sources = name in _MAY_SET_FLAGS and name not in ("mov", "mvn", "rrx")
    return two_sources and operands.count(",") == 1 and len(names) <= 2


def _transfer(name: str, operands: str, names: list[str], flags: tuple[str, ...]) -> Instruction:
    advances = None
    if name.endswith(("push", "pop")):
        data, address, advances = names, ["sp"], "sp"
    elif "[" not in operands:  # ldm r0!, {r1, r2}
        data, address = names[1:], names[:1]
        advances = names[0] if "!" in operands else None
    else:
        moved, _, location = operands.rpartition("[")
        data, address = _REGISTER.findall(moved), _REGISTER.findall(location)
        advances = address[0] if address and not location.endswith("]") else None
    if name.startswith(("st", "vst")) or name.endswith("push"):
        return Instruction("store", _parts(data + address) + flags, (), advances, len(data))
    return Instruction("load", _parts(address) + flags, _parts(data), advances, len(data), "pc" in data)


@lru_cache(maxsize=2**15)
def describe(line: Line) -> Operation:
    mnemonic, operands, _, instruction, _ = line
    name, _, conditional = _spelling(mnemonic)
    access = _access(name, line) if instruction.kind in ("load", "store") else None
    special: dict[Role, tuple[str, ...]] = {}
    if access:
        special["address"] = access.registers
    elif instruction.kind == "shifted":
        special["shifted"] = _registers(operations.shifted_register(operands))
    elif _ADDS_TO_RESULT.match(name):
        special["accumulator"] = instruction.writes
    elif _ADDS_LAST_OPERAND.match(name):
        special["accumulator"] = _registers(operands)[-1:]
    if conditional and not instruction.jumps:  # When the condition fails, the result is the old value.
        special["condition"] = instruction.writes
    return Operation(
        _group(name, line),
        f"{mnemonic} {operands}",
        operations.with_roles(instruction, special),
        instruction.writes,
        instruction.advances,
        # A widening multiply reads only 64 bits.
        quad=bool(re.search(r"\bq\d", operands)) and not re.search(r"m(ul|la|ls)l$", name),
        access=access,
        adds=operations.added_constant(name, operands, instruction),
    )


def exit_of(line: Line) -> Exit:
    mnemonic, operands, _, instruction, _ = line
    name, _, conditional = _spelling(mnemonic)
    if not instruction.jumps or name == "svc":
        return Exit()
    calls = name in ("bl", "blx")
    returns = instruction.advances == "sp" or (not calls and operands in ("lr", "pc, lr"))
    target = operations.last_constant(operands) if name in ("b", "bl", "blx", "cbz", "cbnz") else None
    return Exit(target, calls or conditional or name.startswith("cb"), calls, returns)


def _access(name: str, line: Line) -> Access:
    found = _FLOAT_REGISTER.search(line.operands)
    size = (_BYTES[found[1]] if found else 4) * max(line.instruction.transfers, 1)
    if "[" in line.operands:
        return operations.bracketed_access(line.operands, size, _registers)
    base = ("sp",) if name.endswith(("push", "pop")) else _registers(line.operands)[:1]
    descends = name.endswith(("push", "db"))
    return Access(base, size, -size if descends else 0, -size if descends else size)


def _group(name: str, line: Line) -> Group:
    _, operands, _, instruction, _ = line
    if instruction.kind == "branch":
        return "branch"
    if instruction.kind in ("load", "store"):
        loads = instruction.kind == "load"
        if name.startswith("v"):
            return "load-float" if loads else "store-float"
        if instruction.transfers > 1:
            return "load-multiple" if loads else "store-multiple"
        return "load" if loads else "store"
    if name.startswith("v"):
        return _float_group(name, line)
    if instruction.kind == "divide":
        return "divide"
    if instruction.kind == "multiply":
        return "multiply-wide" if _LONG_MULTIPLY.match(name) else "multiply"
    if instruction.kind == "shifted":
        return "shift" if name == "mov" else operations.shifted_group(name, operands)
    otherwise: Group = "immediate" if "#" in operands else "alu"
    return next((group for pattern, group in _INTEGER.items() if re.match(pattern, name)), otherwise)


def _float_group(name: str, line: Line) -> Group:
    if name == "vmrs":
        return "float-flags"
    if _CORE_REGISTER.search(line.operands):
        return "from-float" if _CORE_REGISTER.match(line.operands) else "to-float"
    if ".f" not in line.mnemonic:
        return next((group for pattern, group in _VECTOR.items() if re.match(pattern, name)), "vector")
    group: Group = next((group for pattern, group in _FLOAT.items() if re.match(pattern, name)), "float-add")
    return _IN_DOUBLE.get(group, group) if ".f64" in line.mnemonic else group
