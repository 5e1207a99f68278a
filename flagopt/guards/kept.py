"""What the manifest or the linker keeps for a reader outside the program, such as an updater, is still there."""

from collections.abc import Iterator

from flagopt.firmware.image import Image, Symbol
from flagopt.firmware.layout import ANY_FILE, Input, Layout, is_custom, standard_name
from flagopt.firmware.link_map import STUBS
from flagopt.guards.base import KEEP_VARIABLES, Evidence, Guard, Reference
from flagopt.guards.placement import COMPILERS_OWN
from flagopt.host.elf import MAGIC
from flagopt.model.command_line import CommandLine
from flagopt.model.errors import unknown
from flagopt.model.guards import Breach, GuardRecord


class KeptByTheManifest(Guard):
    name = "keep"

    @classmethod
    def applies_to(cls, reference: Reference) -> bool:
        return bool(reference.workload.recipe.keep)

    def __init__(self, reference: Reference) -> None:
        self._names, present = set(reference.workload.recipe.keep), _names_in(reference.evidence)
        if missing := self._names - present:
            raise unknown("symbol or section", min(missing), present, f"under 'keep' in {reference.workload.path}")
        self.needs_symbols = not reference.toolchain.bare_metal

    def breaches(self, build: Evidence) -> Iterator[Breach]:
        for name in sorted(self._names - _names_in(build)):
            harm = f"has lost {name}, which must be kept"
            yield Breach(harm, "Mark it used.", loses_code=True, symbols=(name,), attribute="used")


class KeptByTheLinker(Guard):
    name = "kept-by-linker"

    @classmethod
    def applies_to(cls, reference: Reference) -> bool:
        return reference.toolchain.bare_metal or bool(CommandLine.parse(reference.link.words).linker_scripts)

    def __init__(self, reference: Reference) -> None:
        own = reference.evidence
        self._own = layout = own.layout
        inputs = {symbol: held for symbol, held in _inputs(own) if symbol.name not in COMPILERS_OWN}
        kinds = {symbol: standard_name(held.section) for symbol, held in inputs.items()}
        general = {kind: Input(ANY_FILE, f"{kind}.any") for kind in kinds.values() if kind}
        asked = {*inputs.values(), *general.values(), Input(ANY_FILE, ".unknown_to_the_script")}
        kept = reference.kept_by_linker(asked)
        self._was_answered = len(kept) < len(asked)
        found = [symbol for symbol, held in inputs.items() if held in kept]
        # A KEEP of all sections of a kind says nothing about any one of them.
        wholesale = {kind for kind, section in general.items() if section in kept}
        self._named = [each for each in found if kinds[each] not in wholesale and self._is_ours(each)]
        constants = [each for each in found if each.is_variable and kinds[each] == ".rodata"]
        self._unread = _unreferenced(layout, constants) if ".rodata" in wholesale else []
        # No program can read a section that is not loaded.
        self._unread += [each for each in own.image.variables if each.section not in own.image.sections]
        self.needs_symbols = bool(self._named or self._unread) and reference.strips

    def breaches(self, build: Evidence) -> Iterator[Breach]:
        for symbol in (*self._named, *self._unread):
            now = [each for each in build.image.named(symbol.name) if each.is_function == symbol.is_function]
            where = self._own.input_name(symbol) if symbol.section in self._own.image.sections else symbol.section
            if not now:
                cures = () if symbol.is_function else (KEEP_VARIABLES,)
                harm = f"has lost {symbol.label}, which the linker keeps in {where}"
                yield Breach(harm, "Mark it used.", cures, True, (symbol.name,), "used")
            elif symbol in self._named and not any(self._is_in_place(symbol, each, build.layout) for each in now):
                remedy = "The linker script picks it by a name that this build changes: give it a section attribute."
                yield Breach(f"moves {symbol.label} from where the linker keeps it", remedy, symbols=(symbol.name,))

    def record(self) -> GuardRecord:
        if self._was_answered:
            return GuardRecord()
        return GuardRecord("The linker did not say what it keeps, so every constant that no code reads had to stay.")

    def _is_ours(self, symbol: Symbol) -> bool:
        """Other guards see to the variables in sections of their own, and to the functions that the program calls."""
        own = self._own
        if symbol.is_function:
            return symbol.address not in own.code.callers and symbol.address not in own.code.in_tables
        return not (own.map.inputs and is_custom(own.input_name(symbol)))

    def _is_in_place(self, before: Symbol, now: Symbol, build: Layout) -> bool:
        """Whether the same rule of the script has placed it, or one for the same file."""
        old, new = self._own.map.input_at(before.address), build.map.input_at(now.address)
        if not (old and old.rule and new and new.rule):
            return before.section == now.section
        return old.rule == new.rule or old.rule.files == new.rule.files != "*"


def _inputs(own: Evidence) -> Iterator[tuple[Symbol, Input]]:
    """The section that each function and variable came from, by the map, or else by the objects."""
    symbols = (*own.image.variables, *(aliases[0] for aliases in own.image.functions.values()))
    loaded = [each for each in symbols if each.section in own.image.sections]
    if own.layout.map.inputs:
        held = ((each, own.layout.map.input_at(each.address)) for each in loaded)
        return ((each, Input(found.file, found.name)) for each, found in held if found and found.file != STUBS)
    objects = (Image(data) for data in own.objects.values() if data.startswith(MAGIC))
    sections = {each.full_name: each.section for image in objects for each in image.symbols}
    return ((each, Input(ANY_FILE, sections[each.full_name])) for each in loaded if each.full_name in sections)


def _unreferenced(own: Layout, variables: list[Symbol]) -> list[Symbol]:
    image, addresses = own.image, set[int]()
    for aliases in image.functions.values():
        body = own.code.body(aliases[0])
        addresses.update(body.constants, body.accessed, body.values)
    for section in image.sections.values():
        addresses.update(word for _, word in image.words(section.name, section.address, section.end))
    referenced = set(map(image.variable_at, addresses))
    return [each for each in variables if each not in referenced]


def _names_in(build: Evidence) -> set[str]:
    """Of the program, and of the project's own shared libraries."""
    images = [build.image, *(Image(data) for data in build.built.programs[0].libraries.values())]
    return {name for image in images for name in (*image.sections, *image.by_name)}
