"""The programs and libraries that a build made."""

import io
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from pathlib import Path

from elftools.elf.elffile import ELFFile

from flagopt.compiler.toolchain import Toolchain
from flagopt.host import elf
from flagopt.host.packages import host_architecture
from flagopt.model.flags import named_cpu
from flagopt.project.invocations import Invocation
from flagopt.project.observation import Observation
from flagopt.project.own_tests import launcher_for

_PROBES = re.compile(r"(^|/)(CMakeFiles|meson-private|conftest|\.sconf_temp)")
_EMULATED = ("arm", "aarch64")
_MICROCONTROLLER = re.compile(r"cortex-[mr]|armv[\d.]+e?-[mr]")


@dataclass(frozen=True)
class Compiler:
    """The one that a build really used for a product."""

    toolchain: Toolchain
    cpu: str

    @property
    def bare_metal(self) -> bool:
        """Some firmware is built with a compiler for Linux, and no C library."""
        return self.toolchain.bare_metal or bool(_MICROCONTROLLER.match(self.cpu))

    @property
    def is_for_cortex_m(self) -> bool:
        return bool(re.match(r"cortex-m|armv[\d.]+[es]?-m", self.cpu))

    @property
    def is_cross(self) -> bool:
        return self.bare_metal or self.toolchain.arch != host_architecture()

    @property
    def target(self) -> str | None:
        """`None` leaves the choice to `tune`, which then measures on this machine."""
        if not self.is_cross:
            return None
        return f"qemu-{self.toolchain.arch}" if self.toolchain.arch in _EMULATED and not self.bare_metal else "none"

    def launcher(self) -> list[str] | None:
        """The words that run its programs on this machine, or `None` if nothing here can."""
        return None if self.target == "none" else launcher_for(self.toolchain)

    @property
    def description(self) -> str:
        return f"{Path(self.toolchain.cc).name} {self.toolchain.version}" + (f", for {self.cpu}" if self.cpu else "")


class Kind(StrEnum):
    PROGRAM = "program"
    SHARED = "shared library"
    STATIC = "static library"


@dataclass(frozen=True)
class Product:
    name: str
    """As a manifest gives it."""
    path: Path
    kind: Kind
    compiler: Compiler = field(compare=False)
    made_by: tuple[Invocation, ...] = field(compare=False)
    """The compiles of its objects and its link, as far as they can be told."""
    sources: tuple[str, ...] = field(default=(), compare=False)
    """Of those compiles, from the top of the project."""

    @cached_property
    def image(self) -> bytes:
        return self.path.read_bytes()

    @property
    def is_program(self) -> bool:
        return self.kind is Kind.PROGRAM

    def runs(self, product: "Product") -> bool:
        """Whether to start this program is to run the code of `product`."""
        return self == product or (not product.is_program and bool(self.use_of(product)))

    def use_of(self, library: "Product") -> int:
        """How many of a shared library's functions this program calls. For a static one, whether it links it."""
        if library.kind is Kind.STATIC:
            names = {library.path.name, f"-l{library.path.stem.removeprefix('lib')}"}
            return any(Path(word).name in names for each in self.made_by for word in each.line.texts)
        return len(self._imported & library._defined)

    @cached_property
    def _defined(self) -> set[str]:
        return {symbol.name for symbol in elf.symbols(self.image) if symbol.is_function}

    @cached_property
    def _imported(self) -> set[str]:
        tables = ELFFile(io.BytesIO(self.image)).iter_sections("SHT_DYNSYM")
        symbols = (symbol for table in tables for symbol in table.iter_symbols())  # type: ignore[attr-defined]
        return {symbol.name for symbol in symbols if symbol["st_shndx"] == "SHN_UNDEF"}


def find_products(built: Observation) -> list[Product]:
    products = {}
    for path in built.made:
        name, toolchain = _name(path, built.copy.cwd), built.provenance.toolchain_of(path)
        if toolchain and not _PROBES.search(name):
            kind, made_by = _origin(path, built.invocations)
            sources = (os.path.relpath(e.cwd / source, built.copy.cwd) for e in made_by for source in e.sources)
            compiler = Compiler(toolchain, named_cpu(built.provenance.machine_flags(path)))
            products[name] = Product(name, path.resolve(), kind, compiler, made_by, tuple(sources))
    return [products[name] for name in sorted(products)]


def _origin(path: Path, invocations: Sequence[Invocation]) -> tuple[Kind, tuple[Invocation, ...]]:
    compiles, image = [each for each in invocations if each.compiles], path.read_bytes()
    if not image.startswith(elf.MAGIC):
        return Kind.STATIC, tuple(
            each for each in compiles if any(_is_member(each.output(s), image) for s in each.sources)
        )
    links = [each for each in invocations if each.links and each.output().name == path.name]
    link = sorted(links, key=lambda each: each.output() == path)[-1:]
    inputs = {Path(os.path.normpath(each.cwd / word)) for each in link for word in each.argv}
    parts = [each for each in compiles if inputs.intersection(map(each.output, each.sources))]
    is_shared = ".so" in path.suffixes or any(each.line.has("-shared") for each in link)
    return Kind.SHARED if is_shared else Kind.PROGRAM, (*parts, *link)


def _is_member(compiled: Path, archive: bytes) -> bool:
    return os.fsencode(compiled.name) + b"/" in archive


def _name(path: Path, tree: Path) -> str:
    """The name that stays when a library's version changes, and that libtool's users know."""
    if path.parent.name == ".libs" and (path.parent.parent / path.name).is_file():
        return os.path.relpath(path.parent.parent / path.name, tree)
    links = [each for each in path.parent.glob("*.so") if each.resolve() == path.resolve()]
    return os.path.relpath(min([path, *links], key=lambda each: len(each.name)), tree)
