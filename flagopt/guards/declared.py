"""What the manifest lists under `keep` stays in every build."""

from collections.abc import Iterator

from flagopt.firmware.image import Image
from flagopt.guards.base import Evidence, Guard, Reference
from flagopt.model.errors import unknown
from flagopt.model.guards import Breach


class Declared(Guard):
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


def _names_in(build: Evidence) -> set[str]:
    """Of the program, and of the project's own shared libraries."""
    images = [build.image, *(Image(data) for data in build.built.programs[0].libraries.values())]
    return {name for image in images for name in (*image.sections, *image.by_name)}
