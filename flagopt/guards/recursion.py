"""No function that the compiler itself emits calls to has become a call to itself."""

import re
from collections.abc import Iterator

from flagopt.firmware.code import Code
from flagopt.firmware.image import Symbol
from flagopt.guards.base import NO_LIBRARY_CALLS, Evidence, Guard, Reference
from flagopt.model.guards import Breach

_ON_MEMORY = re.compile(
    r"(__)?(mem(p?cpy|move|set|cmp|chr)|b(copy|zero|cmp)|st[rp]n?(cpy|cat|cmp|len|r?chr))(_chk)?$|__aeabi_mem"
)
_OTHERS = re.compile(
    r"([cm]alloc|f?puts|putchar|fputc|fwrite|(sqrt|sin|cos|sincos|pow|exp2?|floor|ceil|round|trunc|fabs)f?)$"
    r"|__aeabi_\w+$|__(u?(div|mod|divmod)|mul|ashl|ashr|lshr|clz|ctz|popcount|bswap)[sd]i\d$|__(atomic|sync)_"
)
_LONGEST_RING = 4
_NEAR = 2048
"""Within this many bytes, a loop's branch is a short one."""


class Recursion(Guard):
    name = "recursion"

    def __init__(self, reference: Reference) -> None:
        own = reference.layout
        # An assertion that prints may lead back to where it began, and never does.
        self._exempt = {
            each.name
            for each in _emitted(own.code)
            if own.is_prebuilt(each) or _ring(own.code, each, len(own.image.functions))
        }

    def breaches(self, build: Evidence) -> Iterator[Breach]:
        for function in _emitted(build.code):
            if function.name not in self._exempt and (ring := _ring(build.code, function, _LONGEST_RING)):
                through = f", through {' and '.join(each.label for each in ring[1:])}" if ring[1:] else ""
                remedy = "Build its file with -ffreestanding, and without LTO."
                yield Breach(f"makes {function.label} call itself{through}", remedy, (NO_LIBRARY_CALLS,), True)


def _emitted(code: Code) -> Iterator[Symbol]:
    for aliases in code.image.functions.values():
        if found := next((s for s in aliases if _ON_MEMORY.match(s.name) or _OTHERS.match(s.name)), None):
            yield found


def _ring(code: Code, function: Symbol, longest: int) -> list[Symbol] | None:
    """The shortest chain of calls from `function` back to itself."""
    if _jumps_to_itself(code, function):
        return [function]
    seen, chains = {function.address}, [[function]]
    for chain in chains:
        for callee in code.body(chain[-1]).calls:
            if callee.address == function.address:
                return chain
            if callee.address not in seen and len(chain) < longest:
                seen.add(callee.address)
                chains.append([*chain, callee])
    return None


def _jumps_to_itself(code: Code, function: Symbol) -> bool:
    """Whether a branch to its first instruction is a tail call, and not a loop that does the work."""
    instructions = code.body(function).instructions
    back = [each for each in instructions if each.target == function.address]
    if any(each.mnemonic == "b.w" and each.address - function.address < _NEAR for each in back):
        return True
    return bool(back and _ON_MEMORY.match(function.name)) and not any(i.loads or i.stores for i in instructions)
