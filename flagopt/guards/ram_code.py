"""Code that runs from RAM or other memory, as it must while the flash is erased, needs nothing new from the flash."""

from collections.abc import Iterator

from flagopt.firmware.code import is_veneer
from flagopt.firmware.image import Symbol
from flagopt.guards.base import NO_LIBRARY_CALLS, Evidence, Guard, Reference
from flagopt.model.guards import Breach


class RamCode(Guard):
    name = "ram-code"

    def __init__(self, reference: Reference) -> None:
        self._own = own = reference.layout
        functions = (aliases[0] for aliases in own.image.functions.values() if not is_veneer(aliases[0]))
        in_ram = [each for each in functions if own.place_of(each) and own.is_in_other_memory(each.section)]
        self._needed = {each: self._needed_by(each) for each in in_ram}
        self._sections = {each.section for each in in_ram}
        self._flash = own.region(own.text_output or "") or own.text_output
        usual = own.default_outputs(".text") | own.default_outputs(".rodata")
        self._in_flash = {name for name in usual if name not in own.image.sections or not own.is_in_other_memory(name)}

    def breaches(self, build: Evidence) -> Iterator[Breach]:
        for function, needed in self._needed.items():
            where = self._own.where(function)
            subject = f"makes {function.label}, which runs from {where},"
            for each in self._with_new_helpers(function, build):
                for callee in build.code.reaches(each):
                    names = {alias.name for alias in build.image.functions[callee.address]}
                    if callee.section in self._in_flash and names.isdisjoint(needed):
                        yield Breach(f"{subject} call {callee.label} in {self._flash}", *_remedy(callee, where))
                for variable in filter(None, map(build.image.variable_at, build.code.body(each).constants)):
                    if variable.section in self._in_flash and self._is_new_there(variable):
                        yield Breach(f"{subject} read {variable.name} in {self._flash}", *_remedy(variable, where))

    def _needed_by(self, function: Symbol) -> set[str]:
        """The names of all that it may call in the own build."""
        seen, waiting = {function}, [function]
        while waiting:
            callees = set(self._own.code.reaches(waiting.pop())) - seen
            seen |= callees
            waiting += callees
        return {alias.name for each in seen for alias in self._own.image.functions[each.address]}

    def _with_new_helpers(self, function: Symbol, build: Evidence) -> list[Symbol]:
        """The function as it is now, and those beside it that the own build had inlined."""
        found = [s for s in build.image.named(function.name) if s.is_function and s.section == function.section]
        for each in found:
            callees = (callee for callee in build.code.reaches(each) if callee.section in self._sections)
            found += [callee for callee in callees if callee not in found and not self._own.image.named(callee.name)]
        return found

    def _is_new_there(self, variable: Symbol) -> bool:
        return not any(each.section in self._in_flash for each in self._own.image.named(variable.name))


def _remedy(needed: Symbol, where: str) -> tuple[str, tuple[str, ...]]:
    """With the flags that may cure it."""
    if needed.name.startswith(("__gnu_thumb1_case", "CSWTCH")):
        cure = "-fno-tree-switch-conversion" if needed.name.startswith("CSWTCH") else "-fno-jump-tables"
        return "Build its file with -fno-jump-tables -fno-tree-switch-conversion.", (cure,)
    if needed.name.startswith(("mem", "str", "__aeabi_mem")):
        return f"If it has a loop that copies or fills, build its file with {NO_LIBRARY_CALLS}.", (NO_LIBRARY_CALLS,)
    if needed.name.startswith("__"):
        return f"Have the linker script put that part of libgcc in {where} too.", ()
    if needed.is_function:
        return f"Mark {needed.label} always_inline, or put it in {where} too.", ()
    return f"Give {needed.name} a section attribute that keeps it in {where}.", ()
