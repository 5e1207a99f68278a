"""Finding a compiler for an architecture, and asking it about itself."""

import os
import re
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from flagopt.host import process
from flagopt.host.files import cached, file_digest, file_identity, require_room, scratch_folder
from flagopt.host.packages import TRIPLES, compiler_packages, host_architecture, install_command
from flagopt.model.errors import InputError
from flagopt.model.platform import architecture
from flagopt.model.trial import Flags
from flagopt.space.listing import Listing

_PROBE = Path(__file__).with_name("probe.c")
_LISTED_LEVELS = ("-O2", "-O1", "-O3", "-Os")


def compiler_environment(temporary: Path | None = None) -> dict[str, str]:
    """Messages in English, so that they can be read, and a fixed `__DATE__`, so that equal code is equal."""
    fixed = {"LC_ALL": "C", "SOURCE_DATE_EPOCH": os.environ.get("SOURCE_DATE_EPOCH", "0"), "GCC_COLORS": ""}
    return {**os.environ, **fixed, **({"TMPDIR": str(temporary)} if temporary else {})}


@dataclass(frozen=True)
class Toolchain:
    cc: str
    linker: str
    """The driver that links: `cc`, or its C++ twin."""
    name: str
    version: str
    triple: str
    banner: str

    @property
    def arch(self) -> str:
        return architecture(self.triple)

    @property
    def identity(self) -> object:
        return file_identity(self.cc), self.linker, self.banner, self.triple

    def ask(self, *arguments: str) -> str:
        return process.run([self.cc, *arguments], env=compiler_environment()).output

    def listing(self) -> Listing:
        return Listing(
            optimizers={level: self.ask("-Q", level, "--help=optimizers") for level in _LISTED_LEVELS},
            others=self.ask("-Q", "--help=common") + self.ask("-Q", "--help=target"),
            params=self.ask("-Q", "-O2", "--help=params"),
            descriptions=self.ask("--help=common"),
        )

    def objection(self, flags: Flags, link: bool) -> str | None:
        with scratch_folder() as folder:
            argv = [self.linker, *flags, *([] if link else ["-c"]), str(_PROBE), "-o", "probe"]
            finished = process.run(argv, cwd=folder, env=compiler_environment(folder))
            if finished.code == 0 and not finished.stderr:
                return None
            require_room(folder)
        return re.sub(r"(?m)^\S*: (error: |warning: )?", "", finished.complaint) or "it fails without a message"

    def libraries(self) -> Path | None:
        """The folder whose `lib` holds this compiler's C library: what QEMU needs as `-L`."""
        libc = Path(self.ask("-print-file-name=libc.so.6").strip())
        if sysroot := self.ask("-print-sysroot").strip().rstrip("/"):
            return Path(sysroot)
        return libc.parent.resolve().parent if libc.is_absolute() else None

    def build_tool(self, source: Path, flags: Sequence[str]) -> Path:
        """Compile one of flagopt's own C files, once, into the cache."""

        def compile_it() -> bytes:
            with scratch_folder() as folder:
                argv = [self.cc, "-std=gnu99", *flags, str(source), "-o", "tool"]
                finished = process.run(argv, cwd=folder, env=compiler_environment(folder))
                if finished.code:
                    require_room(folder)
                    raise InputError(
                        f"{self.cc} cannot build flagopt's {source.name}:\n{finished.complaint[-600:]}",
                        f"Is its C library there? Try: {install_command(compiler_packages(self.arch))}",
                    )
                return (folder / "tool").read_bytes()

        tool = cached("tools", (file_identity(self.cc), file_digest(source), tuple(flags)), compile_it)
        tool.chmod(0o755)
        return tool


def find_toolchain(arch: str | None, cc: str | None = None, cxx: bool = False) -> Toolchain:
    """The compiler named `cc`, or else the usual one for `arch`. With no `arch`, any will do."""
    wanted = arch or host_architecture()
    names = [cc] if cc else _usual_names(wanted)
    path = next(filter(None, (shutil.which(Path(name).expanduser() if "/" in name else name) for name in names)), None)
    if path is None:
        install = install_command(compiler_packages(wanted))
        if cc:
            raise InputError(f"cannot find the compiler '{cc}'", f"Give --cc a name on PATH or a path, or: {install}")
        raise InputError(f"no compiler for {wanted} was found (looked for {names[0]})", f"Install one: {install}")
    toolchain = _identify(str(Path(path).absolute()), cxx)
    if arch and toolchain.arch != arch:
        raise InputError(
            f"the compiler '{cc or path}' builds for {toolchain.arch}, but the target runs {arch}",
            f"Leave out --cc, or choose a --target that runs {toolchain.arch} code.",
        )
    return toolchain


def _usual_names(arch: str) -> list[str]:
    if arch == host_architecture():
        return ["gcc", "cc"]
    triple = TRIPLES.get(arch, f"{arch}-linux-gnu")
    return [f"{triple}-gcc", f"{triple.replace('-linux', '-none-linux')}-gcc"]


def _identify(cc: str, cxx: bool) -> Toolchain:
    answer = process.run([cc, "-v"], process.Limits(seconds=20), env=compiler_environment()).complaint
    banner = re.search(r"^gcc version (\d[\d.]*).*", answer, re.MULTILINE)
    triple = re.search(r"^Target: (\S+)", answer, re.MULTILINE)
    if not banner or not triple:
        raise InputError(f"'{cc}' is not GCC", "Give --cc a GCC driver, such as gcc or arm-linux-gnueabihf-gcc.")
    linker = _cxx_driver(cc, architecture(triple[1])) if cxx else cc
    return Toolchain(cc, linker, "gcc", banner[1], triple[1], banner[0].strip())


def _cxx_driver(cc: str, arch: str) -> str:
    path = Path(cc)
    twin = path.with_name(re.sub(r"(g?)cc(?!.*cc)", lambda match: f"{match[1] or 'c'}++", path.name))
    if not twin.exists():
        raise InputError(
            f"the sources include C++, but there is no {twin}",
            f"Install it: {install_command(compiler_packages(arch, 'g++'))}",
        )
    return str(twin)
