"""Every vector, and every pointer in a table that the authors placed, reaches the function that it reached."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from flagopt.firmware.definitions import definitions
from flagopt.firmware.image import GLOBAL, WEAK, Image, Symbol
from flagopt.firmware.layout import Layout, is_custom
from flagopt.firmware.vectors import vector_table
from flagopt.guards.base import KEEP_VARIABLES, Evidence, Guard, Reference
from flagopt.model.guards import Breach

_DEFINE_IT = "See that its definition is compiled at every level, and mark it used."
_KEEP_IT = "Mark the table used, give it a section of its own, and wrap that in KEEP() in the linker script."


class Slot(NamedTuple):
    section: str
    table: str | None
    """The symbol that `offset` counts from. The vector table is found by the hardware, from the section's start."""
    offset: int
    handler: Symbol


class Vectors(Guard):
    name = "vectors"

    def __init__(self, reference: Reference) -> None:
        self._own = own = reference.layout
        self._slots = list(_slots(own))
        used = Counter(slot.handler.address for slot in self._slots)
        self._defaults = {at for at, aliases in own.image.functions.items() if len(aliases) > 1 or used[at] > 1}

    def breaches(self, build: Evidence) -> Iterator[Breach]:
        verdicts: dict[tuple[Symbol, Symbol], bool] = {}
        for slot in self._slots:
            if not (starts := _starts(slot, build.image)):
                if slot.table is None:
                    yield self._table_lost("drops the vector table")
                continue  # Another guard answers for a table that is gone.
            words = (build.image.word(slot.section, start + slot.offset) for start in starts)
            reached = [each for each in map(build.image.function_pointed_at, words) if each]
            for each in reached:
                if (slot.handler, each) not in verdicts:
                    verdicts[slot.handler, each] = self._is_same(slot.handler, each, build.image)
            if any(verdicts[slot.handler, each] for each in reached):
                continue
            entry = f"an entry of {slot.table}" if slot.table else "the vector"
            if reached:
                now = self._default_among(reached[0], build.image) or reached[0]
                instead = now.label if now.name != slot.handler.name else "another function of that name"
                yield Breach(f"points {entry} for {slot.handler.label} at {instead}", _DEFINE_IT, loses_code=True)
            elif slot is self._slots[0] and slot.table is None:
                yield self._table_lost(f"leaves no vector table at the start of {slot.section}")
                return
            else:
                yield Breach(f"points {entry} for {slot.handler.label} at no function", _DEFINE_IT, loses_code=True)

    def _table_lost(self, harm: str) -> Breach:
        _, start, end = vector_table(self._own) or ("", 0, 0)
        names = tuple(each.name for each in self._own.image.variables if start <= each.address < end)
        return Breach(harm, _KEEP_IT, (KEEP_VARIABLES,), True, names, "used")

    def _is_same(self, handler: Symbol, reached: Symbol, image: Image) -> bool:
        own = self._own
        before, now = own.image.functions[handler.address], {each.name for each in image.functions[reached.address]}
        twins = (each for name in now for each in own.image.named(name) if each.is_function)
        if any(each.address != handler.address and self._has_same_code(each, handler) for each in twins):
            return True  # Identical functions may be folded into one.
        default = self._default_among(reached, image)
        if default and default.address != handler.address and now.isdisjoint([handler.name]):
            return False
        shared = [each for each in before if each.name in now]
        if not shared or (default and default.address != handler.address and handler.address not in self._defaults):
            return False
        was_overridden = all(each.binding == WEAK for each in shared) and handler.binding != WEAK
        return not (was_overridden and image.named(handler.name))

    def _default_among(self, reached: Symbol, image: Image) -> Symbol | None:
        """The own build's default handler, if `reached` is that now."""
        for alias in image.functions[reached.address]:
            for each in self._own.image.named(alias.name):
                if each.address in self._defaults and self._own.image.functions[each.address][0] == each:
                    return each
        return None

    def _has_same_code(self, one: Symbol, other: Symbol) -> bool:
        code = self._own.code
        if code.bytes_of(one) == code.bytes_of(other):
            return True
        first, second = code.body(one), code.body(other)
        texts = ([(i.mnemonic, i.target or i.operands) for i in body.instructions] for body in (first, second))
        return bool(first.instructions) and next(texts) == next(texts) and first.constants == second.constants


class Overrides(Guard):
    """A function that overrides a weak default still does. LTO hides that in the image, but not in the objects."""

    name = "overrides"

    def __init__(self, reference: Reference) -> None:
        own, evidence = reference.layout, reference.evidence
        defined = {name: definitions(data) or {} for name, data in evidence.objects.items()}
        weak = {name for each in defined.values() for name, strong in each.items() if not strong}
        self._strong = {each.full_name for each in own.image.symbols if each.is_function and each.binding == GLOBAL}
        overriding = {
            file: {name for name in weak if each.get(name) and own.image.named(name)} for file, each in defined.items()
        }
        self._overriding = {file: names for file, names in overriding.items() if names}

    def breaches(self, build: Evidence) -> Iterator[Breach]:
        weak = (each.full_name for each in build.image.symbols if each.binding == WEAK)
        lost = self._strong.intersection(weak)
        for file, names in self._overriding.items():
            if (defined := definitions(build.objects.get(file, b""))) is not None:
                lost |= {name for name in names if not defined.get(name)}
        for name in sorted(lost):
            yield Breach(f"replaces {name}() with its weak default", _DEFINE_IT, loses_code=True)


def _slots(own: Layout) -> Iterator[Slot]:
    image, taken = own.image, range(0)
    if table := vector_table(own):
        section, start, end = table
        taken = range(start, end)
        for address, word in image.words(section, start, end):
            if handler := image.function_pointed_at(word):
                yield Slot(section, None, address - image.sections[section].address, handler)
    for symbol, end in _tables(own):
        for address, word in image.words(symbol.section, symbol.address, end):
            if address not in taken and (handler := image.function_pointed_at(word)):
                yield Slot(symbol.section, symbol.name, address - symbol.address, handler)


def _tables(own: Layout) -> Iterator[tuple[Symbol, int]]:
    """Placed data, each with its end. In assembly, a table is often just a label."""
    for symbol in own.image.symbols:
        held = own.map.input_at(symbol.address)
        is_label = not (symbol.is_function or symbol.name in own.map.markers or symbol.name[:1] in "$")
        if symbol.is_variable and symbol.size:
            if symbol.name and own.place_of(symbol):
                yield symbol, symbol.address + symbol.size
        elif held and held.address == symbol.address and is_custom(held.name) and is_label:
            yield symbol, min(held.address + held.size, own.code.data_ends(held.address))


def _starts(slot: Slot, image: Image) -> list[int]:
    if slot.table:
        return [each.address for each in image.named(slot.table) if each.section == slot.section]
    return [image.sections[slot.section].address] if slot.section in image.sections else []
