"""What called a wrapper of the linker's --wrap still does.

The linker redirects only the references that an object leaves undefined. LTO puts a function and its callers into
one object, and then there are none.
"""

from collections.abc import Iterator

from flagopt.firmware.image import Symbol
from flagopt.firmware.link_map import is_from_lto
from flagopt.guards.base import Evidence, Guard, Reference
from flagopt.guards.calls import OwnCalls
from flagopt.guards.dynamic import dynamic_symbols
from flagopt.model.command_line import CommandLine
from flagopt.model.flags import uses_lto
from flagopt.model.guards import Breach

_WRAPPER = "__wrap_"


class Wrapping(Guard):
    name = "wrap"
    for_each_library = True

    @classmethod
    def applies_to(cls, reference: Reference) -> bool:
        """A firmware's specs file may ask for it too."""
        return reference.toolchain.bare_metal or bool(CommandLine.parse(reference.link.words).linker_values("wrap"))

    def __init__(self, reference: Reference) -> None:
        own = reference.evidence
        self._own, self._calls = own.code, OwnCalls(own.code)
        wrappers = [each for each in own.image.symbols if each.is_function and each.full_name.startswith(_WRAPPER)]
        # A function of a shared or prebuilt library stays undefined, whatever the flags.
        self._wrapped = {
            wrapper: real
            for wrapper in wrappers
            for real in own.image.named(wrapper.full_name.removeprefix(_WRAPPER))
            if real.is_function and not own.layout.is_prebuilt(real)
        }
        # But a compiler may replace a call of the C library, as it does printf() with puts().
        imported = {each.name for each in dynamic_symbols(own.image) if not each.is_exported}
        self._of_imports = [each for each in wrappers if each.full_name.removeprefix(_WRAPPER) in imported]
        self.needs_symbols = bool(self._wrapped or self._of_imports) and reference.strips

    def breaches(self, build: Evidence) -> Iterator[Breach]:
        for wrapper, real in self._wrapped.items():
            if self._may_be_merged(real, build) and (caller := self._bypassing(wrapper, real, build)):
                remedy = f"Build the file that defines {real.label} without LTO."
                yield Breach(f"makes {caller} bypass {wrapper.label}", remedy, (), True, (real.name,))
        for wrapper in self._of_imports:
            if caller := self._caller_bypassing(wrapper, build):
                cure = f"-fno-builtin-{wrapper.full_name.removeprefix(_WRAPPER)}"
                yield Breach(f"makes {caller} bypass {wrapper.label}", f"Add {cure}.", (cure,), True)

    def _may_be_merged(self, real: Symbol, build: Evidence) -> bool:
        """Otherwise the linker still redirects every call, and one that is gone was dead code."""
        if not (now := build.image.named(real.name)):
            return True
        if not build.layout.map.inputs:
            return uses_lto(build.built.candidate.flags)
        return any(held and is_from_lto(held.file) for held in (build.layout.map.input_at(s.address) for s in now))

    def _caller_bypassing(self, wrapper: Symbol, build: Evidence) -> str | None:
        wanted = {each.address for each in build.image.named(wrapper.name)}
        for caller in self._own.callers.get(wrapper.address, ()):
            holders, _ = self._calls.holders(caller, build.code)
            if holders and not any(self._calls.still_calls(each, wanted, build.code) for each in holders):
                return caller.label
        return None

    def _bypassing(self, wrapper: Symbol, real: Symbol, build: Evidence) -> str | None:
        if caller := self._caller_bypassing(wrapper, build):
            return caller
        before = len(self._own.in_tables.get(real.address, ()))
        now = sum(len(build.code.in_tables.get(each.address, ())) for each in build.image.named(real.name))
        return "a pointer" if wrapper.address in self._own.in_tables and now > before else None
