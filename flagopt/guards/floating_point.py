"""Multiplies and adds are fused only if the project's own build fuses them.

A fused multiply-add rounds once instead of twice. That changes more than last digits: `a*b - a*b` is no longer zero.
"""

import re
from collections.abc import Iterator, Mapping

import capstone

from flagopt.compiler.commands import Unit
from flagopt.compiler.instruction_sets import FMA
from flagopt.firmware.image import DATA, THUMB, Image, Machine
from flagopt.guards.base import Evidence, Guard, Reference
from flagopt.guards.dynamic import dynamic_symbols
from flagopt.model.candidate import Candidate, Flags
from flagopt.model.command_line import join_params
from flagopt.model.flags import NO_FUSING, Role, Safety, last_of, levels_in, safety_of, stem
from flagopt.model.guards import Breach

_FUSED = re.compile(r"v?fn?m(add|sub)|vfn?m[as]|fn?ml[as]|fn?m(ad|sb)$|[fv]cmla")
_MODES = {
    Machine.ARM: (capstone.CS_ARCH_ARM, capstone.CS_MODE_ARM),
    Machine.AARCH64: (capstone.CS_ARCH_ARM64, capstone.CS_MODE_ARM),
    Machine.X86: (capstone.CS_ARCH_X86, capstone.CS_MODE_32),
    Machine.X86_64: (capstone.CS_ARCH_X86, capstone.CS_MODE_64),
}
_FUSE_ON_REQUEST = ("fma", "fmaf")
_CONTRACT = stem(NO_FUSING)


class FloatingPoint(Guard):
    name = "floating-point"

    @classmethod
    def applies_to(cls, reference: Reference) -> bool:
        return True

    def __init__(self, reference: Reference) -> None:
        self._sets, self._is_gcc = reference.instruction_sets, reference.toolchain.name == "gcc"
        self._files = reference.evidence.files
        units = [unit for unit in reference.build.builder.units if unit.tuned and not unit.is_assembler]
        self._has_fma = any(FMA in self._sets.features(own) for own in self._sets.own)
        self._may_fuse = self._has_fma and not all(self._stops_fusing(("-O0", *unit.flags)) for unit in units)
        # Sources that name no level have no build of their own, whose rounding would have to be kept.
        self._is_open = self._has_fma and not reference.has_own_level
        self._is_pinned = any(_CONTRACT in unit.pinned for unit in units)
        self._is_off = all(map(self._forbids_fusing, units))
        self._count: int | None = None

    def rules_out(self, flag: str) -> bool:
        if self._fuses:
            return self._stops_fusing((flag,))
        return self._is_pinned and self._starts_fusing(flag)

    def must_not_fuse(self, flag: str) -> bool:
        return not self._is_pinned and self._starts_fusing(flag)

    def breaches(self, build: Evidence) -> Iterator[Breach]:
        candidate = build.built.candidate
        flags = join_params((*candidate.flags, *(flag for own in candidate.files.values() for flag in own)))
        if self._is_open or any(safety_of(flag) is Safety.FAST_MATH and flag != NO_FUSING for flag in flags):
            return
        if self._fuses:
            if NO_FUSING not in flags and self._stops_fusing(candidate.flags) and _count(build.files) < self._own_count:
                harm = "does not fuse multiplies and adds as the project's own does, so its results round differently"
                yield Breach(harm, f"To leave the level free, build the project with {NO_FUSING}.")
            return
        can_fuse = self._has_fma or FMA in self._sets.raised_by(candidate)
        if can_fuse and not self._cannot_tell(build, flags) and _count(build.files) > self._own_count:
            harm = "fuses multiplies and adds, which the project's own does not, so its results round differently"
            yield Breach(harm, f"Add {NO_FUSING}.", () if self._is_pinned else (NO_FUSING,))

    @property
    def _own_count(self) -> int:
        """A static C library has some, whatever the project does."""
        if self._count is None:
            self._count = _count(self._files)
        return self._count

    @property
    def _fuses(self) -> bool:
        return self._may_fuse and not self._is_open and self._own_count > 0

    def _forbids_fusing(self, unit: Unit) -> bool:
        if given := last_of(_CONTRACT, unit.flags):
            return given == NO_FUSING
        standards = Role.STANDARD.among(unit.flags)
        is_c = not unit.cxx and unit.source.endswith(".c")
        return self._is_gcc and is_c and any(map(Role.ISO_C.matches, standards[-1:]))

    def _starts_fusing(self, flag: str) -> bool:
        if self._is_open or self._may_fuse or self._is_off:
            return False
        if self._has_fma:
            return Role.LEVEL.matches(flag) and not self._stops_fusing((flag,))
        return Role.MACHINE.matches(flag) and FMA in self._sets.raised_by(Candidate.of([flag]))

    def _stops_fusing(self, flags: Flags) -> bool:
        if last_of(_CONTRACT, flags) == NO_FUSING:
            return True
        deciding = (*levels_in(flags)[-1:], last_of("-fexpensive-optimizations", flags) or "")
        return self._is_gcc and any(map(Role.STOPS_FUSING.matches, deciding))

    def _cannot_tell(self, build: Evidence, flags: Flags) -> bool:
        """The flags forbid fusing, and what looks like it may be an inlined call of fma(), or data among the code."""
        if not (self._is_off or last_of(_CONTRACT, flags) == NO_FUSING):
            return False
        return any(_calls_fma(each.image) for each in self._files.values()) or any(
            each.image.is_arm and not each.image.symbols for each in build.files.values()
        )


def _calls_fma(image: Image) -> bool:
    names = {*image.by_name, *(each.name for each in dynamic_symbols(image))}
    return not names.isdisjoint(_FUSE_ON_REQUEST)


def _count(files: Mapping[str, Evidence]) -> int:
    return sum(bool(_FUSED.match(mnemonic)) for each in files.values() for mnemonic in _mnemonics(each.image))


def _mnemonics(image: Image) -> Iterator[str]:
    """Where no symbol says whether ARM code is Thumb, it is read in both ways."""
    if image.machine not in _MODES:
        return
    arch, mode = _MODES[Machine(image.machine)]
    plain = capstone.Cs(arch, mode | (capstone.CS_MODE_V8 if image.is_arm else 0))
    thumb = capstone.Cs(capstone.CS_ARCH_ARM, capstone.CS_MODE_THUMB | capstone.CS_MODE_V8)
    plain.skipdata = thumb.skipdata = True
    readers = {DATA: [], THUMB: [thumb], None: [plain, thumb]} if image.is_arm else {}
    for section in (each for each in image.sections.values() if each.executable):
        spans = image.spans(section.address, section.end) if image.is_arm else [(section.address, section.end, None)]
        for start, end, kind in spans:
            for reader in readers.get(kind, [plain]):
                yield from (each[2] for each in reader.disasm_lite(image.read(section.name, start, end), start))
