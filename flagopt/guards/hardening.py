"""A program stays as hardened as the project builds it, with the checks of _FORTIFY_SOURCE."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from flagopt.firmware.image import Image
from flagopt.guards.base import Evidence, Guard, Reference
from flagopt.guards.dynamic import dynamic_symbols
from flagopt.model.candidate import Flags
from flagopt.model.command_line import join_params
from flagopt.model.flags import Role, Safety, last_of, levels_in, safety_of
from flagopt.model.guards import Breach, GuardRecord
from flagopt.model.units import format_some

_CHECKED = re.compile(r"__(\w+)_chk")
_POSITION_INDEPENDENT = 3
_GNU_STACK, _GNU_RELRO, _EXECUTABLE = 0x6474E551, 0x6474E552, 1
_BIND_NOW, _FLAGS, _FLAGS_1 = 24, 30, 0x6FFFFFFB
_NOW_IN = {_FLAGS: 8, _FLAGS_1: 1}
_MOST_NAMED = 4
_LOSES_SIZES = "The compiler checks a call only if it inlines enough to see the size of the buffer."


class _Protection(NamedTuple):
    features: frozenset[str]
    checked: frozenset[str]
    """The functions of the C library that it calls in their checking form."""
    names: frozenset[str]
    """All that it imports."""


class Hardening(Guard):
    name = "hardening"

    @classmethod
    def applies_to(cls, reference: Reference) -> bool:
        return True

    def __init__(self, reference: Reference) -> None:
        self._own = {name: _protection(file.image) for name, file in reference.evidence.files.items()}
        lines = {join_params(unit.flags) for unit in reference.build.builder.units if not unit.keeps_level}
        self._own_losses = set.intersection(*map(_losing_checks, lines)) if lines else set()
        self._asks_for_checks = any(map(Role.FORTIFIES.among, lines))
        # A static program imports nothing, and holds the C library's checking functions whether it calls them or not.
        is_static = not any(each.names for each in self._own.values())
        optimises = reference.has_own_level and any(set(levels_in(line)[-1:]) - {"-O0"} for line in lines)
        self._has_checks = any(each.checked for each in self._own.values())
        self._has_checks |= is_static and self._asks_for_checks and optimises

    def rules_out(self, flag: str) -> bool:
        return (self._has_checks or self._asks_for_checks) and bool(_losing_checks((flag,)) - self._own_losses)

    def breaches(self, build: Evidence) -> Iterator[Breach]:
        candidate = build.built.candidate
        lines = [join_params((*candidate.flags, *own)) for own in ((), *candidate.files.values())]
        if any(safety_of(flag) is Safety.HARDENING for line in lines for flag in line):
            return  # A search has these only under --allow, and its points are marked.
        if self._has_checks and (causes := set().union(*map(_losing_checks, lines)) - self._own_losses):
            yield Breach(f"drops checks of _FORTIFY_SOURCE with {min(causes)}", _LOSES_SIZES, of_the_flags=True)
            return
        for name, own in self._own.items():
            now = _protection(build.files[name].image)
            if lost := sorted(own.features - now.features):
                yield Breach(f"has lost {' and '.join(lost)}", "")
            # A check that is gone with its call was dead code, or the call was inlined.
            unchecked = own.checked & now.names
            if lost := sorted(each for each in unchecked if each not in now.checked or each not in own.names):
                calls = format_some([f"{each}()" for each in lost], _MOST_NAMED)
                yield Breach(f"calls {calls} without the check of _FORTIFY_SOURCE", _LOSES_SIZES)

    def record(self) -> GuardRecord:
        return GuardRecord("It keeps the checks of _FORTIFY_SOURCE." if self._has_checks else "")


def _losing_checks(flags: Flags) -> set[str]:
    deciding = (*levels_in(flags)[-1:], last_of("-finline", flags) or "", last_of("-fbuiltin", flags) or "")
    return set(Role.DROPS_FORTIFY.among(deciding))


def _protection(image: Image) -> _Protection:
    imported = frozenset(each.name for each in dynamic_symbols(image) if not each.is_exported)
    tags, segments = dict(image.dynamic_tags()), image.segment_flags
    features = {
        "position independence": image.kind == _POSITION_INDEPENDENT,
        "read-only relocations": _GNU_RELRO in segments,
        "immediate binding": _BIND_NOW in tags or any(tags.get(tag, 0) & bit for tag, bit in _NOW_IN.items()),
        "its non-executable stack": not segments.get(_GNU_STACK, _EXECUTABLE) & _EXECUTABLE,
        "the stack protector": "__stack_chk_fail" in imported,
    }
    checked = frozenset(found[1] for name in imported if (found := _CHECKED.fullmatch(name)))
    return _Protection(frozenset(name for name, has in features.items() if has), checked, imported)
