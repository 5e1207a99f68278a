"""Which instructions a compiler may use with given flags, and which an ELF file says that it needs.

Both are sets of features, such as `armv8`, `neon` or `avx2`. A newer instruction set has those of the older ones too.
"""

import io
import os
import re
from collections.abc import Container, Iterable, Iterator
from contextlib import suppress
from functools import cache, partial
from pathlib import Path

from elftools.common.exceptions import ELFError
from elftools.elf.elffile import ELFFile

from flagopt.compiler.commands import Unit
from flagopt.compiler.toolchain import Toolchain, compiler_environment
from flagopt.host.files import cached, file_digest
from flagopt.model.candidate import Candidate, Flags
from flagopt.model.command_line import join_params
from flagopt.model.flags import Role, stem

Features = frozenset[str]
FMA = "fma"

_MACROS = re.compile(r"(?m)^#define (\w+) (0x[\dA-Fa-f]+|\d+)$")
_FEATURE_MACRO = re.compile(r"__ARM_FEATURE_(\w+)(?<!_DEFAULT)|__ARM_(NEON)|__FP_FAST_(FMA)F?|__riscv_([a-z]|z\w+)")
_X86_MACRO = re.compile(r"__([0-9A-Z][0-9A-Z_]*)__")
_ARM_FP_BITS = {2: "fp16", 4: "vfp", 8: "double-precision"}
# By the values of these tags in the "Addenda to the ABI for the Arm Architecture".
_ARM_VERSIONS = {2: 4, 3: 5, 4: 5, 5: 5, 6: 6, 7: 6, 8: 6, 9: 6, 10: 7, 11: 6, 12: 6, 13: 7, 22: 9}
_ARM_ATTRIBUTES: dict[str, dict[str, Container[int]]] = {
    "TAG_FP_ARCH": {"vfp": range(1, 9), "vfpv3": range(3, 9), FMA: range(5, 9), "fp-armv8": (7, 8), "d32": (3, 5, 7)},
    "TAG_ADVANCED_SIMD_ARCH": {"neon": range(1, 5)},
    "TAG_CPU_ARCH": {"thumb2": (8, 10, 13, 14, 15, *range(17, 23))},
    "TAG_DIV_USE": {"idiv": (2,)},
}


def compiler_features(toolchain: Toolchain, flags: Flags) -> Features:
    """By the compiler's own answer, so that its defaults and a wrapper's flags count. Empty if it refuses `flags`."""

    def ask() -> bytes:
        features = set(_predefined(toolchain.ask(*flags, "-E", "-dM", "-xc", os.devnull), toolchain.arch))
        if features and toolchain.arch == "arm":  # No macro tells the FPU's version, or how many registers it has.
            with toolchain.site.scratch() as folder:
                argv = [*toolchain.driver(), *flags, "-c", "-xc", os.devnull, "-o", "empty.o"]
                if not toolchain.site.run(argv, cwd=folder, env=compiler_environment(folder)).code:
                    features |= declared_features(toolchain.site.read(folder / "empty.o"))
        return " ".join(sorted(features)).encode()

    if any(flag.endswith("=native") for flag in flags):  # Machines may share a cache.
        return frozenset(ask().decode().split())
    return frozenset(
        cached("features", (file_digest(Path(__file__)), toolchain.identity, flags), ask).read_text().split()
    )


def _predefined(macros: str, arch: str) -> Iterator[str]:
    for name, text in _MACROS.findall(macros):
        value = int(text, 16 if text.startswith("0x") else 10)
        named = _FEATURE_MACRO.fullmatch(name) or (re.fullmatch("x86_64|i.86", arch) and _X86_MACRO.fullmatch(name))
        if named and value:
            yield next(filter(None, named.groups())).lower()
        elif name == "__ARM_ARCH":
            yield from _arm_versions(value // 100 or value)  # 801 stands for 8.1.
        elif name == "__ARM_FP":
            yield from (feature for bit, feature in _ARM_FP_BITS.items() if value & bit)


def declared_features(image: bytes) -> Features:
    """From the build attributes, which only files for 32-bit ARM have."""
    features: set[str] = set()
    with suppress(ELFError):
        for section in ELFFile(io.BytesIO(image)).iter_sections("SHT_ARM_ATTRIBUTES"):
            for vendor in section.iter_subsections("aeabi"):  # type: ignore[attr-defined]
                for each in (each for scope in vendor.iter_subsubsections() for each in scope.iter_attributes()):
                    meanings = _ARM_ATTRIBUTES.get(each.tag, {})
                    features.update(feature for feature, values in meanings.items() if each.value in values)
                    if each.tag == "TAG_CPU_ARCH" and each.value > 1:
                        features.update(_arm_versions(_ARM_VERSIONS.get(each.value, 8)))
    return frozenset(features)


def _arm_versions(newest: int) -> Iterator[str]:
    return (f"armv{version}" for version in range(4, newest + 1))


class InstructionSets:
    """Those of one build. Each file has its own, since a project may build one alone for a newer CPU."""

    def __init__(self, toolchain: Toolchain, units: Iterable[Unit]) -> None:
        self._files = {unit: _machine_options(unit.flags) for unit in units if unit.tuned and not unit.is_assembler}
        self.features = cache(partial(compiler_features, toolchain))
        self.own = frozenset(self._files.values())
        """The options that say which machine, for each kind of file."""

    def options(self, candidate: Candidate) -> set[tuple[Flags, Flags]]:
        """For each kind of file, its own options for the machine, and those that `candidate` adds, if it adds any."""
        if not any(map(_machine_options, (candidate.flags, *candidate.files.values()))):
            return set()
        pairs = {(own, _machine_options(unit.added(candidate))) for unit, own in self._files.items()}
        return {(own, added) for own, added in pairs if added}

    def added_by(self, own: Flags, flags: Flags) -> Features:
        """By any one of `flags` alone, which takes far fewer questions than there are ways to combine them."""
        return Features().union(*(self.features((*own, flag)) for flag in flags)) - self.features(own)

    def raised_by(self, candidate: Candidate) -> Features:
        return Features().union(*(self.added_by(*pair) for pair in self.options(candidate)))


def _machine_options(argv: Flags) -> Flags:
    """Without -mtune, which only orders instructions, and without paths, which hold in one folder alone."""
    flags = Role.MACHINE.among(join_params(argv))
    return tuple(flag for flag in flags if stem(flag) != "-mtune" and not flag.startswith(("--specs", "--sysroot")))
