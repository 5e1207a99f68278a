"""Code and data stay in the region or section that the authors put them in."""

from collections.abc import Iterator

from flagopt.firmware.code import is_veneer
from flagopt.firmware.image import Symbol
from flagopt.firmware.layout import standard_name
from flagopt.guards.base import KEEP_VARIABLES, REPORT_INLINING, Evidence, Guard, Reference
from flagopt.guards.calls import OwnCalls
from flagopt.model.guards import Breach

_BY_ATTRIBUTE = "The linker script picks it by a name that this build changes: give it a section attribute instead."
_LESS_INLINING = ("-fno-inline-functions-called-once", "-fno-inline")
COMPILERS_OWN = ("CSWTCH", "__func__", "__FUNCTION__", "__PRETTY_FUNCTION__", "C", "__compound_literal")


class PlacedData(Guard):
    name = "placed-data"

    def __init__(self, reference: Reference) -> None:
        self._own = own = reference.layout
        variables = (each for each in own.image.variables if each.name not in COMPILERS_OWN)
        self._placed = [each for each in variables if own.place_of(each)]
        self._needed = {each for each in self._placed if self._is_needed(each)}

    def breaches(self, build: Evidence) -> Iterator[Breach]:
        for variable in self._placed:
            now = [each for each in build.image.named(variable.name) if not each.is_function]
            if any(each.section == variable.section for each in now):
                continue
            where = self._own.where(variable)
            if now:
                yield Breach(f"moves {variable.name} out of {where}", _BY_ATTRIBUTE, symbols=(variable.name,))
            elif variable in self._needed:
                remedy = "Mark it used, and wrap its section in KEEP() in the linker script."
                harm = f"has lost {variable.name} from {where}"
                yield Breach(harm, remedy, (KEEP_VARIABLES,), True, (variable.name,), "used")

    def _in_plain_section(self, variable: Symbol) -> bool:
        name = self._own.input_name(variable)
        return name in (standard_name(name), f"{standard_name(name)}.{variable.full_name}")

    def _is_needed(self, variable: Symbol) -> bool:
        """A bootloader, a debugger or the hardware may read it. Not so an unused variable of a file placed whole."""
        own = self._own
        if not (own.image.sections[variable.section].writable and self._in_plain_section(variable)):
            return True
        bodies = (own.code.body(aliases[0]) for aliases in own.image.functions.values())
        return any(variable.address in body.constants for body in bodies)


class PlacedCode(Guard):
    """A placed function may be inlined into its neighbours, or dropped if nothing calls it, but must not leave."""

    name = "placed-code"

    def __init__(self, reference: Reference) -> None:
        own, evidence = reference.layout, reference.evidence
        self._own = own
        functions = [aliases[0] for aliases in own.image.functions.values() if not is_veneer(aliases[0])]
        self._places = {each: place for each in functions if (place := own.place_of(each))}
        self.flags = (REPORT_INLINING,) if evidence.reports_inlining and self._places else ()
        self._inlined_before = {each for each in self._places if evidence.inlined(each.name)}
        # The report has only bare names, which a static function or a method elsewhere may share.
        mangled = " ".join(each.name for each in functions if each.name.startswith("_Z"))
        self._uniquely_named = {
            each
            for each in self._places
            if {twin.section for twin in own.image.named(each.name)} == {each.section}
            and not (each.name.startswith("_Z") or f"{len(each.name)}{each.name}" in mangled)
        }
        self._callers = own.code.callers if self._places else {}
        self._calls = OwnCalls(own.code)

    def breaches(self, build: Evidence) -> Iterator[Breach]:
        for function in self._places:
            usual = {each.section for each in self._own.image.named(function.name)}
            now = [each for each in build.image.named(function.name) if each.is_function]
            harm = f"moves {function.label} out of {self._own.where(function)}"
            if any(each.section not in usual for each in now):
                yield Breach(harm, _BY_ATTRIBUTE, symbols=(function.name,))
            elif self._was_inlined(function, build):
                by_script = standard_name(self._own.input_name(function)) == ".text"
                remedy = f"Mark it noinline{', and give it a section attribute' if by_script else ''}."
                yield Breach(harm, remedy, _LESS_INLINING, symbols=(function.name,), attribute="noinline")

    def _was_inlined(self, function: Symbol, build: Evidence) -> bool:
        """Into code that lies elsewhere."""
        inlined = build.inlined(function.name)
        if inlined is False:
            return False
        inlined = inlined and function in self._uniquely_named
        callers = self._callers.get(function.address, [])
        outside = [each for each in callers if self._places.get(each) != self._places[function]]
        successors = self._successors(function, build)
        if not successors and (function.address in self._own.code.in_tables or not build.code.is_readable):
            return True
        wanted = {each.address for each in successors if ".part" not in each.full_name}
        for caller in outside:
            holders, from_a_table = self._calls.holders(caller, build.code)
            if holders and inlined and callers == outside and function not in self._inlined_before:
                return True
            is_needed = holders or (from_a_table and not successors)
            if is_needed and not any(self._calls.still_calls(each, wanted, build.code) for each in holders):
                return True
        return False

    def _successors(self, function: Symbol, build: Evidence) -> list[Symbol]:
        named = build.image.named(function.name)
        return [each for each in named if each.is_function and each.section == function.section]
