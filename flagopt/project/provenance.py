"""Which of a build's compilers made a file, and for which machine."""

import os
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from elftools.common.exceptions import ELFError

from flagopt.compiler.toolchain import Toolchain, find_toolchain
from flagopt.host import elf
from flagopt.model.candidate import Flags
from flagopt.model.errors import InputError
from flagopt.model.flags import named_cpu
from flagopt.project.archives import members
from flagopt.project.invocations import Invocation


class Provenance:
    def __init__(self, invocations: Sequence[Invocation], known: Toolchain | None = None) -> None:
        """A call of the same program as `known`, by whatever name, is taken to be `known`."""
        self._failed = [each for each in invocations if each.failed and (each.links or each.compiles)]
        self._invocations = [each for each in invocations if not each.failed and (each.links or each.compiles)]
        self._known = known
        self._toolchains: dict[tuple[str, str, bool], Toolchain | None] = {}

    def toolchain_of(self, path: Path) -> Toolchain | None:
        found = Counter(filter(None, map(self.toolchain, self._calls_behind(path))))
        return found.most_common(1)[0][0] if found else None

    def last_to_fail(self) -> Toolchain | None:
        """If no call failed, ld may have, after the last compile."""
        calls = self._failed or self._invocations
        return self.toolchain(calls[-1]) if calls else None

    def machine_flags(self, path: Path) -> Flags:
        """Those of the calls that made `path` if they name a CPU, or else those of most compiles."""
        toolchain = self.toolchain_of(path)
        naming = [each for each in self._calls_behind(path) if named_cpu(each.options)]
        calls = naming or [each for each in self._invocations if each.compiles and self.toolchain(each) == toolchain]
        found = Counter(map(_machine_flags, calls))
        return found.most_common(1)[0][0] if found else ()

    def toolchain(self, call: Invocation) -> Toolchain | None:
        """None if the program only has a compiler's name."""
        key = call.compiler, call.target, call.cxx
        if key not in self._toolchains:
            self._toolchains[key] = None
            with suppress(InputError):
                self._toolchains[key] = self._identified(call)
        return self._toolchains[key]

    def calls_of(self, toolchain: Toolchain) -> list[Invocation]:
        """Leaves out those of other compilers, such as the one that makes a cross build's host tools."""
        return [each for each in self._invocations if _builds_alike(self.toolchain(each), toolchain)]

    def _identified(self, call: Invocation) -> Toolchain:
        known = self._known
        if known and os.path.realpath(call.compiler) in map(os.path.realpath, (known.cc, known.cxx)):
            found = known
        else:
            found = find_toolchain(None, _driver_for_c(Path(call.compiler)))
        if found.name != "clang" or not call.target or f"--target={call.target}" in found.prefix:
            return found
        others = (word for word in found.prefix if not word.startswith("--target="))
        targeted = replace(found, prefix=(f"--target={call.target}", *others))
        targeted = replace(targeted, triple=targeted.ask("-print-target-triple").strip() or call.target)
        return found if targeted.triple == found.triple else targeted

    def _calls_behind(self, path: Path) -> list[Invocation]:
        """The link of `path`. For an archive, or a file that ld linked, the compiles that may have gone into it."""
        image = path.read_bytes()
        compiles = [each for each in self._invocations if each.compiles]
        to_assembler = [each for each in compiles if each.line.has("-S")]
        if image.startswith(b"!<"):
            held = {data for _, data in members(path)}
            return [each for each in compiles if held.intersection(map(each.made, each.sources))] or to_assembler
        if not image.startswith(elf.MAGIC):
            return []
        if link := link_of(image, self._invocations):
            return [link]
        return [each for each in compiles if _kind(each.made(each.sources[0])) == _kind(image)] or to_assembler


def link_of(image: bytes, invocations: Sequence[Invocation]) -> Invocation | None:
    """The call that linked `image`, which may have been moved or stripped since."""
    wanted = identity(image)
    return next((each for each in reversed(invocations) if each.links and identity(each.made()) == wanted), None)


def identity(image: bytes) -> str | None:
    with suppress(ELFError):
        return elf.loaded(image).hash
    return None


def _machine_flags(call: Invocation) -> Flags:
    """As they would be given from any folder."""
    flags, sysroot = call.line.machine_flags, call.line.sysroot
    return tuple(f"--sysroot={call.cwd / sysroot}" if sysroot and f.startswith("--sysroot=") else f for f in flags)


def _driver_for_c(path: Path) -> str:
    twin = path.with_name(path.name.replace("clang++", "clang").replace("g++", "gcc").replace("c++", "cc"))
    return str(twin if twin.is_file() else path)


def _kind(image: bytes) -> bytes:
    """The magic, the word size, the byte order and the machine."""
    return image[:6] + image[18:20]


def _builds_alike(one: Toolchain | None, other: Toolchain) -> bool:
    return one is not None and (one.banner, one.triple) == (other.banner, other.triple)
