"""Start-up code uses nothing before it has set it up, and still finds the constructors."""

from collections.abc import Iterator

from flagopt.firmware.code import Code
from flagopt.firmware.image import Image, Symbol
from flagopt.firmware.layout import ANY_FILE, Input
from flagopt.firmware.vectors import vector_table
from flagopt.guards.base import NO_LIBRARY_CALLS, Evidence, Guard, Reference
from flagopt.model.guards import Breach

_FPU_ACCESS = (0xE000ED88, 0xE000ED00, 0xE000E000)
"""The register CPACR, and the addresses that a compiler reaches it from."""
_ARRAYS = (".preinit_array", ".init_array")


class StartUp(Guard):
    name = "start-up"

    def __init__(self, reference: Reference) -> None:
        own = reference.layout
        image, table = own.image, vector_table(own)
        self._reset = image.function_pointed_at(image.word(table[0], table[1] + 4) if table else image.entry)
        self._fpu_is_on = bool(self._reset and _uses_fpu_early(own.code, self._reset))
        self._first_call = _first_call(own.code, self._reset) if self._reset else None
        runs_in_place = self._reset and self._reset.section in image.sections and not own.is_copied(self._reset.section)
        self._copied = {name for name in image.sections if runs_in_place and own.is_copied(name)}
        filled = {each.name for each in own.map.inputs if "crt" not in each.file.rpartition("/")[2]}
        # With KEEP, only the compiler can empty an array, and it does so only if the constructors do nothing.
        self._arrays = {
            array: size
            for array in _ARRAYS
            if any(name.startswith(array) for name in filled)
            and not reference.kept_by_linker([Input(ANY_FILE, array)])
            and (size := _array_size(image, array))
        }

    def breaches(self, build: Evidence) -> Iterator[Breach]:
        for reset in build.image.named(self._reset.name) if self._reset else ():
            if not self._fpu_is_on and reset.is_function and _uses_fpu_early(build.code, reset):
                remedy = "Mark main() noinline, and build the start-up code with -mgeneral-regs-only."
                harm = f"makes {reset.label} use the FPU before it is switched on"
                yield Breach(harm, remedy, symbols=("main",), attribute="noinline")
            first = _first_call(build.code, reset) if self._copied and reset.is_function else None
            is_new = first and first.name != (self._first_call and self._first_call.name)
            if first and is_new and first.section in self._copied and first.name.startswith(("mem", "__aeabi_mem")):
                remedy = "Build the start-up code with -fno-tree-loop-distribute-patterns."
                harm = f"makes {reset.label} call {first.label} before that is copied to RAM"
                yield Breach(harm, remedy, (NO_LIBRARY_CALLS,))
        for array in self._arrays:
            if not _array_size(build.image, array):
                remedy = f"Write KEEP(*({array}*)) in the linker script."
                yield Breach(f"drops the constructors in {array}", remedy, loses_code=True)


def _first_call(code: Code, function: Symbol) -> Symbol | None:
    return next(iter(code.opening(function).calls), None)


def _uses_fpu_early(code: Code, function: Symbol) -> bool:
    """Ahead of the first instruction that could switch it on: a call, or a store where CPACR is in reach."""
    body = code.opening(function)
    constants = {*body.constants, *code.literals(function)}
    operands = {each.operands.rpartition("#")[2] for each in body.instructions if each.mnemonic.startswith("mov")}
    spellings = {hex(number) for address in _FPU_ACCESS for number in (address, address - 2**32)}
    switches = bool(operands & spellings) or not constants.isdisjoint(_FPU_ACCESS)
    for each in body.instructions:
        if each.is_call or (switches and each.stores):
            break
        if each.mnemonic.startswith("v"):
            return True
    return False


def _array_size(image: Image, array: str) -> int:
    start, end = (image.named(f"__{array[1:]}_{edge}") for edge in ("start", "end"))
    if start and end:
        return end[0].address - start[0].address
    return image.sections[array].size if array in image.sections else 0
