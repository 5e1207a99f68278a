"""What the manifest lists under `keep` stays in every build."""

from collections.abc import Iterator

from flagopt.compiler.kept_symbols import kept_by_scripts, names_in
from flagopt.guards.base import Evidence, Guard, Reference
from flagopt.model.errors import unknown
from flagopt.model.guards import Breach


class Declared(Guard):
    name = "keep"

    @classmethod
    def applies_to(cls, reference: Reference) -> bool:
        never_run = not (reference.target.runs_programs or reference.toolchain.bare_metal)
        return bool(reference.workload.recipe.keep) or never_run

    def __init__(self, reference: Reference) -> None:
        self._names, present = set(reference.workload.recipe.keep), _names_in(reference.evidence)
        if missing := self._names - present:
            raise unknown("symbol or section", min(missing), present, f"under 'keep' in {reference.workload.path}")
        if not reference.toolchain.bare_metal:
            self._names |= kept_by_scripts(reference.build.builder.commands, reference.evidence.built)
            self.needs_symbols = bool(self._names)

    def breaches(self, build: Evidence) -> Iterator[Breach]:
        for name in sorted(self._names and self._names - _names_in(build)):
            harm = f"has lost {name}, which must be kept"
            yield Breach(harm, "Mark it used.", loses_code=True, symbols=(name,), attribute="used")


def _names_in(build: Evidence) -> set[str]:
    return {*build.image.sections, *build.image.by_name} if build.built.firmware else names_in(build.built.programs[0])
