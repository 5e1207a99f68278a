"""Nothing lands in a section that the linker script does not place, where start-up code would miss it."""

from collections.abc import Iterator

from flagopt.firmware.image import Image
from flagopt.firmware.layout import standard_name
from flagopt.guards.base import Evidence, Guard, Reference
from flagopt.model.guards import Breach


class Orphans(Guard):
    name = "orphans"

    def __init__(self, reference: Reference) -> None:
        own = reference.layout
        sections = own.image.sections
        self._known = own.scripted.union(sections)
        # Where the own build leaves code or constants to ld, their sections' names change with every inlining.
        self._left_to_ld = {standard_name(name) for name in sections.keys() - own.scripted} & {".text", ".rodata"}
        self._ends = {
            output: symbol.name
            for name, output in own.map.markers.items()
            for symbol in own.image.named(name)
            if output in sections and sections[output].writable and symbol.address == sections[output].end
        }

    def breaches(self, build: Evidence) -> Iterator[Breach]:
        image = build.image
        for name in image.sections:
            if name not in self._known and standard_name(name) not in self._left_to_ld:
                kind = standard_name(name) or (".ARM.exidx" if name.startswith(".ARM.exidx") else name)
                harm = f"puts {_first_in(image, name, 0)} in {name}, which the linker script does not place"
                yield Breach(harm, f"Add *({kind}*) to the script.", _cures(name))
        # ld appends an orphan to an output section of the same name, behind the symbol that marks its end.
        for output, marker in self._ends.items():
            for end in image.named(marker):
                if any(each.section == output and each.address >= end.address for each in image.variables):
                    harm = (
                        f"puts {_first_in(image, output, end.address)} behind {marker}, where the script places nothing"
                    )
                    yield Breach(harm, f"Add *({output}*) to the script, ahead of {marker}.")


def _cures(section: str) -> tuple[str, ...]:
    """For the sections that a level brings in by itself."""
    if section.startswith((".text.startup", ".text.exit", ".text.hot", ".text.unlikely")):
        return ("-fno-reorder-functions",)
    return ("-fno-merge-constants",) if ".str1." in section or section.startswith(".rodata.cst") else ()


def _first_in(image: Image, section: str, start: int) -> str:
    held = (each for each in image.symbols if each.section == section and each.size and each.address >= start)
    return next((each.label for each in held if each.name), "data")
