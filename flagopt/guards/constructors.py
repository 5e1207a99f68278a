"""Constructors that may depend on one another run in the order that they ran in, and so do destructors.

GCC's LTO merges those of one priority into a single function, where they run in the order of the older arrays
.ctors and .dtors. That is right for AVR, which still has those, and the reverse of .init_array and .fini_array.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import combinations
from typing import NamedTuple

from flagopt.firmware.code import Code
from flagopt.firmware.effects import Effect, Effects, relocations
from flagopt.firmware.image import Image, Symbol
from flagopt.guards.base import Evidence, Guard, Reference
from flagopt.host.elf import MAGIC
from flagopt.model.guards import Breach

_NO_PRIORITY = 65535
_MERGED = re.compile(r"(?:_GLOBAL__|_GLOBAL__sub_|_sub_)[ID]_(\d{5})_\d")
_WITH_A_PRIORITY = re.compile(r"\.(init_array|fini_array|ctors|dtors)\.(\d+)$")


class _Kind(NamedTuple):
    name: str
    array: str
    older_array: str
    """As AVR still has. It is run from the other end."""


_CONSTRUCTORS, _DESTRUCTORS = _Kind("constructor", "init_array", "ctors"), _Kind("destructor", "fini_array", "dtors")


class _Entry(NamedTuple):
    function: Symbol
    twin: int
    """How many ahead of it have its name, as static functions may."""
    priority: int


_Pair = tuple[_Entry, _Entry, Effect]
"""In the order in which they run, with something that both may touch."""


class _Position(NamedTuple):
    entry: int
    call: int | None
    """Among those of the function that it was merged into. `None` if it was inlined there."""


class Constructors(Guard):
    name = "constructors"
    for_each_library = True

    @classmethod
    def applies_to(cls, reference: Reference) -> bool:
        return True

    def __init__(self, reference: Reference) -> None:
        self._own = own = reference.evidence
        kinds = (_CONSTRUCTORS,) if reference.toolchain.bare_metal else (_CONSTRUCTORS, _DESTRUCTORS)
        self._pairs = {kind: pairs for kind in kinds if (pairs := list(_dependent(own, kind)))}
        self._merged = [kind for kind in kinds if any(_MERGED.match(f.name) for _, f in _listed(own.code, kind))]
        self.needs_symbols = bool(self._pairs or self._merged) and reference.strips

    def breaches(self, build: Evidence) -> Iterator[Breach]:
        for kind, pairs in self._pairs.items():
            yield from _out_of_order(kind, pairs, build.code)
        # Where the project's own LTO has merged them, only a build that has them apart can tell what they are.
        for kind in self._merged:
            yield from _out_of_order(kind, _dependent(build, kind), self._own.code)


def _out_of_order(kind: _Kind, pairs: Iterable[_Pair], code: Code) -> Iterator[Breach]:
    """The first of one build's `pairs` that another's `code` does not run in the same order."""
    functions = [function for _, function in _listed(code, kind)]
    merging_keeps_order = not _bounds(code.image, kind.array)
    for first, second, shared in pairs:
        one, other = _position(first, functions, code), _position(second, functions, code)
        if one and other and not _is_ahead(one, other, merging_keeps_order):
            yield _breach(kind, first, second, shared)
            return


def _is_ahead(one: _Position, other: _Position, merging_keeps_order: bool) -> bool:
    if one.entry != other.entry:
        return one.entry < other.entry
    return merging_keeps_order if one.call is None or other.call is None else one.call < other.call


def _breach(kind: _Kind, first: _Entry, second: _Entry, shared: Effect) -> Breach:
    names = first.function.name, second.function.name
    one, other = (_label(each.function) for each in (first, second))
    what = shared if isinstance(shared, str) else shared.label
    harm = f"changes the order of the {kind.name}s {one} and {other}, which both use {what}"
    attribute = "init_priority" if names[0].startswith("_GLOBAL_") else kind.name
    return Breach(harm, f"Give them priorities, as with __attribute__(({attribute}(101))).", symbols=names)


def _label(function: Symbol) -> str:
    """C++ has one for each file, and names it after the file or the first thing in it."""
    name = re.sub(r"^_GLOBAL__sub_[ID]_", "", function.name)
    return function.label if name == function.name else f"in the file of {function._replace(name=name, kind=0).label}"


def _dependent(build: Evidence, kind: _Kind) -> Iterator[_Pair]:
    """The pairs that only the order of the link puts in order."""
    listed = _listed(build.code, kind)
    if len(listed) < 2:
        return
    names, entries = Counter[str](), []
    for (_, function), priority in zip(listed, _priorities(build, kind, listed), strict=True):
        entries.append(_Entry(function, names[function.name], priority))
        names[function.name] += 1
    effects = Effects(build.code)
    touched = {each: effects.of(each.function) for each in entries}
    for first, second in combinations(touched, 2):
        shared = touched[first] & touched[second] if build.code.is_readable else {"what they share"}
        if shared and first.priority == second.priority:
            yield first, second, min(shared, key=str)


def _position(entry: _Entry, functions: list[Symbol], code: Code) -> _Position | None:
    name = entry.function.name
    places = [index for index, each in enumerate(functions) if name in _names(each, code.image)]
    if entry.twin < len(places):
        return _Position(places[entry.twin], 0)
    for index, function in enumerate(functions):
        if (merged := _MERGED.match(function.name)) and int(merged[1]) == entry.priority:
            calls = [each.name for each in code.body(function).calls]
            return _Position(index, calls.index(name) if calls.count(name) == 1 else None)
    return None  # The compiler has done its work for it.


def _names(function: Symbol, image: Image) -> set[str]:
    return {alias.name for alias in image.functions[function.address]}


def _listed(code: Code, kind: _Kind) -> list[tuple[int, Symbol]]:
    """The functions of an array in the order of their priorities, each with the address of its entry."""
    image, is_older = code.image, not _bounds(code.image, kind.array)
    bounds = _bounds(image, kind.older_array if is_older else kind.array)
    if not (bounds and (section := image.section_at(bounds.start))):
        return []
    found = dict(code.pointers(section.name, bounds.start, bounds.stop))
    for address, value in relocations(image).items():
        if address in bounds and isinstance(value, int) and (function := image.function_pointed_at(value)):
            found[address] = function
    return sorted(((at, function) for at, function in found.items() if at in bounds[::2]), reverse=is_older)


def _bounds(image: Image, array: str) -> range:
    start, end = (image.value_of(f"__{array}_{edge}") for edge in ("start", "end"))
    section = image.sections.get(f".{array}")
    marked = range(start or 0, end or 0)
    return marked or (range(section.address, section.end) if section else marked)


def _priorities(build: Evidence, kind: _Kind, listed: list[tuple[int, Symbol]]) -> list[int]:
    """The names of the input sections have them. With no map, the objects tell how many entries have each."""
    if build.layout.map.inputs:
        held = (build.layout.map.input_at(address) for address, _ in listed)
        return [_priority(each.name if each else "", kind) for each in held]
    sections = (s for data in build.objects.values() if data.startswith(MAGIC) for s in Image(data).sections.values())
    given = sorted(
        priority
        for each in sections
        if (priority := _priority(each.name, kind)) != _NO_PRIORITY
        for _ in range(each.size // build.image.word_size)
    )
    return [*given, *[_NO_PRIORITY] * len(listed)][: len(listed)]


def _priority(section: str, kind: _Kind) -> int:
    match = _WITH_A_PRIORITY.match(section)
    if not match or match[1] not in (kind.array, kind.older_array):
        return _NO_PRIORITY
    return int(match[2]) if match[1] == kind.array else _NO_PRIORITY - int(match[2])
