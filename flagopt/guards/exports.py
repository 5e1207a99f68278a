"""A shared library keeps every symbol and version that it exports. So does a program, for its plug-ins."""

import re
from collections.abc import Iterator

from flagopt.guards.base import Evidence, Guard, Reference
from flagopt.guards.dynamic import DynamicSymbol, dynamic_symbols
from flagopt.model.flags import Safety
from flagopt.model.guards import Breach, GuardRecord
from flagopt.model.run import PROGRAM
from flagopt.model.units import format_some

_FROM_THE_LINKER = re.compile(r"_{1,2}(end|edata|bss_(start|end))_{0,2}")
# Whoever uses a template or an inline function of the C++ library compiles a copy of their own.
_FROM_THE_CXX_LIBRARY = re.compile(r"_Z(T[VIS]|GV)?Z*(N[KVRO]*)?(S[tabsiod]|9__gnu_cxx)|_Z(n[wa][jm]Pv|d[la]PvS_)$")
_MOST_NAMED = 4


class Exports(Guard):
    name = "exports"

    @classmethod
    def applies_to(cls, reference: Reference) -> bool:
        return not reference.toolchain.bare_metal

    def __init__(self, reference: Reference) -> None:
        self._lets_inlines_go = Safety.SEMANTICS in map(str.lower, reference.settings.allow)
        exported = {name: _exported(file) for name, file in reference.evidence.files.items()}
        # A program holds copies of its libraries' variables, and those are the libraries' to export.
        theirs = {each.name for name, symbols in exported.items() if name != PROGRAM for each in symbols}
        exported[PROGRAM] = [each for each in exported[PROGRAM] if each.name not in theirs]
        has_plug_ins = any(each.name in ("main", "_start") for each in exported[PROGRAM])
        self._own = {
            name: {
                each.name + each.version
                for each in symbols
                if not _is_optional(each, self._lets_inlines_go or (name == PROGRAM and not has_plug_ins))
            }
            for name, symbols in exported.items()
        }

    def breaches(self, build: Evidence) -> Iterator[Breach]:
        for name, own in self._own.items():
            if lost := own and sorted(own - {each.name + each.version for each in _exported(build.files[name])}):
                where = "the program" if name == PROGRAM else name
                yield Breach(
                    f"no longer exports {format_some(lost, _MOST_NAMED)} from {where}",
                    _remedy(lost[0]),
                    loses_code=True,
                    symbols=tuple(dict.fromkeys(each.partition("@")[0] for each in lost)),
                )

    def record(self) -> GuardRecord:
        count = sum(map(len, self._own.values()))
        but = ", and may lose those of C++ templates and inline functions" if self._lets_inlines_go else ""
        return GuardRecord(f"It keeps {count} exported symbol{'s' * (count > 1)}{but}." if count else "")


def _exported(file: Evidence) -> list[DynamicSymbol]:
    return [each for each in dynamic_symbols(file.image) if each.is_exported]


def _is_optional(symbol: DynamicSymbol, any_inline: bool) -> bool:
    is_inline = symbol.is_weak and symbol.name.startswith("_Z")
    is_unneeded = is_inline and (any_inline or _FROM_THE_CXX_LIBRARY.match(symbol.name))
    return bool(is_unneeded or _FROM_THE_LINKER.fullmatch(symbol.name))


def _remedy(symbol: str) -> str:
    if "@" in symbol.replace("@@", ""):
        return "LTO does not see .symver in assembly. Use __attribute__((symver(...))), or build that file without LTO."
    if symbol.startswith("_Z"):
        return "If no user needs the library's copy of a template or an inline function, add --allow semantics."
    return "Mark it used."
