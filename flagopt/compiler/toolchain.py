"""Finding a compiler for an architecture, and asking it about itself."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from flagopt.host import process
from flagopt.host.files import cached, file_digest, file_identity, scratch_folder
from flagopt.host.needed_files import NEEDED_FILES
from flagopt.host.packages import BARE_METAL_GCC, TRIPLES, compiler_packages, host_architecture, install_command
from flagopt.host.site import HOST, Site
from flagopt.model.candidate import Flags
from flagopt.model.command_line import CommandLine, split_params
from flagopt.model.errors import InputError
from flagopt.model.flags import LTO, stem, uses_lto
from flagopt.model.platform import Platform, architecture
from flagopt.space.listing import Listing

_PROBE = Path(__file__).with_name("probe.c")
_VERSION_MACROS = {
    "gcc": ("__GNUC__", "__GNUC_MINOR__", "__GNUC_PATCHLEVEL__"),
    "clang": ("__clang_major__", "__clang_minor__", "__clang_patchlevel__"),
}
_LISTED_LEVELS = ("-O2", "-O1", "-O3", "-Os")


def compiler_environment(temporary: Path | None = None) -> dict[str, str]:
    """Messages in English, so that they can be read, and a fixed `__DATE__`, so that equal code is equal."""
    fixed = {"LC_ALL": "C", "SOURCE_DATE_EPOCH": os.environ.get("SOURCE_DATE_EPOCH", "0"), "GCC_COLORS": ""}
    fixed["CCACHE_DISABLE"] = "1"  # Candidates would only crowd the user's own objects out of the cache.
    return {**fixed, **({"TMPDIR": str(temporary)} if temporary else {})}


@dataclass(frozen=True)
class Toolchain:
    cc: str
    linker: str
    """The driver that links: `cc`, or its C++ twin."""
    name: str
    version: str
    triple: str
    banner: str
    site: Site = HOST
    prefix: Flags = ()
    """What makes the driver build for this target: Clang's --target, or a sysroot."""

    @property
    def cxx(self) -> str:
        return _twin(self.cc)

    @property
    def major(self) -> int:
        return int(self.version.split(".")[0])

    @property
    def bare_metal(self) -> bool:
        return "linux" not in self.triple

    @property
    def has_readable_frames(self) -> bool:
        """Whether the stack is worked out from the firmware's machine code, which needs no call graph from GCC."""
        return self.bare_metal and self.triple.startswith(("arm", "thumb", "avr", "riscv"))

    @property
    def writes_call_graphs(self) -> bool:
        return self.name == "gcc" and self.major >= 10 and self.site is HOST

    def driver(self, cxx: bool = False) -> list[str]:
        return [self.cxx if cxx else self.cc, *self.prefix]

    def linker_for(self, flags: Flags, fixed: Flags) -> Flags:
        """GNU ld fails on Clang's LTO objects for ARM, so LLVM's own linker is used where it is there."""
        stems = set(map(stem, (*flags, *fixed)))
        wanted = self.name == "clang" and uses_lto((*fixed, *flags)) and "-fuse-ld" not in stems and self.site is HOST
        return ("-fuse-ld=lld",) if wanted and flags and HOST.which("ld.lld") else ()

    def building_for(self, platform: Platform) -> Platform:
        """Clang takes an ARMv8 core to have the cryptography instructions, which the Raspberry Pi 3 and 4 lack."""
        lacks = "v8" in platform.features and not {"aes", "sha2"} <= platform.features
        return replace(platform, extensions="+nocrypto") if self.name == "clang" and lacks else platform

    def tool(self, name: str) -> str | None:
        """One of the binutils for this target, in the form that understands LTO objects if there is one."""
        path = Path(self.cc)
        ours = [
            re.sub(r"gcc(?!.*gcc)", f"gcc-{name}", each.name) for each in (path, path.resolve()) if "gcc" in each.name
        ]
        names = [f"llvm-{name}-{self.major}", f"llvm-{name}"] if self.name == "clang" and name != "ld" else ours
        names += [
            f"{self.triple.replace('-unknown', '')}-{name}",
            *([name] if self.arch == host_architecture() else []),
        ]
        beside = [str(folder / each) for each in names for folder in (path.parent, path.resolve().parent)]
        return next(filter(None, map(self.site.which, [*beside, *names])), None)

    @property
    def arch(self) -> str:
        return "arm" if self.triple.startswith("thumb") else architecture(self.triple)

    @property
    def identity(self) -> object:
        return (
            self.site.identity(self.cc),
            self.linker,
            self.banner,
            self.triple,
            self.prefix,
            self.linker_for((LTO,), ()),
        )

    @property
    def at_once(self) -> int:
        return process.cores() if self.site is HOST else 1

    def ask(self, *arguments: str) -> str:
        return self.site.run([*self.driver(), *arguments], env=compiler_environment()).output

    def listing(self) -> Listing | None:
        if self.name != "gcc":
            return None
        return Listing(
            optimizers={level: self.ask("-Q", level, "--help=optimizers") for level in _LISTED_LEVELS},
            others=self.ask("-Q", "--help=common") + self.ask("-Q", "--help=target"),
            params=self.ask("-Q", "-O2", "--help=params"),
            descriptions=self.ask("--help=common"),
        )

    def objection(self, flags: Flags, link: bool) -> str | None:
        with self.site.scratch() as folder:
            self.site.write(folder / _PROBE.name, _PROBE.read_bytes())
            goal = ["-c"] if not link else ["-nostdlib", "-Wl,-e,main"] if self.bare_metal else []
            goal += self.linker_for(flags, ()) if link else ()
            argv = [self.linker, *self.prefix, *split_params(flags), *goal, _PROBE.name, "-o", "probe"]
            finished = self.site.run(argv, cwd=folder, env=compiler_environment(folder))
            if finished.code == 0 and not finished.stderr:
                return None
        return re.sub(r"(?m)^\S*: (error: |warning: )?", "", finished.error_text) or "it fails without a message"

    def libraries(self) -> Path | None:
        """The folder whose `lib` holds this compiler's C library: what QEMU needs as `-L`."""
        libc = Path(self.ask("-print-file-name=libc.so.6").strip())
        if sysroot := str(CommandLine.parse(self.prefix).sysroot or self.ask("-print-sysroot").strip()).rstrip("/"):
            return Path(sysroot)
        return libc.parent.resolve().parent if libc.is_absolute() else None

    def build_tool(self, source: Path, flags: Sequence[str]) -> Path:
        """Compile one of flagopt's own C files, once, into the cache."""

        def compile_it() -> bytes:
            with scratch_folder() as folder:
                argv = [*self.driver(), "-std=gnu99", *flags, str(source), "-o", "tool"]
                finished = HOST.run(argv, cwd=folder, env=compiler_environment(folder))
                if finished.code:
                    raise InputError(
                        f"{self.cc} cannot build flagopt's {source.name}:\n{finished.error_text[-600:]}",
                        f"Is its C library there? Try: {install_command(compiler_packages(self.arch))}",
                    )
                return (folder / "tool").read_bytes()

        tool = cached("tools", (file_identity(self.cc), file_digest(source), (*self.prefix, *flags)), compile_it)
        tool.chmod(0o755)
        return NEEDED_FILES.hold(tool)


def find_toolchain(arch: str | None, cc: str | None = None, cxx: bool = False, site: Site = HOST) -> Toolchain:
    """The compiler named `cc`, or else the usual one for `arch`. With no `arch`, any will do."""
    wanted = arch or host_architecture()
    names = [cc] if cc else _usual_names(wanted) if site is HOST else ["gcc", "cc"]
    path = next(filter(None, map(site.which, names)), None)
    if path is None:
        package = {"clang": "clang lld llvm", BARE_METAL_GCC: "gcc-arm-none-eabi libnewlib-arm-none-eabi"}.get(cc or "")
        install = install_command([package]) if package else _install(site, wanted, "gcc")
        if cc:
            raise InputError(
                f"cannot find the compiler '{cc}' on {site.name}",
                f"Give --cc a name on PATH or a path, or: {install}",
            )
        raise InputError(f"there is no compiler for {wanted} ({names[0]}) on {site.name}", f"Install one: {install}")
    toolchain = _identify(path, cxx, site)
    if toolchain.name == "clang" and arch and toolchain.arch != arch:
        toolchain = _identify(path, cxx, site, (f"--target={TRIPLES.get(arch, f'{arch}-linux-gnu')}",))
    if arch and toolchain.arch != arch:
        raise InputError(
            f"the compiler '{cc or path}' builds for {toolchain.arch}, but the target runs {arch}",
            f"Leave out --cc, or choose a --target that runs {toolchain.arch} code.",
        )
    return toolchain


def _install(site: Site, arch: str, driver: str) -> str:
    return install_command(compiler_packages(arch, driver)) if site is HOST else f"sudo apt-get install {driver}"


def _usual_names(arch: str) -> list[str]:
    if arch == host_architecture():
        return ["gcc", "cc"]
    triple = TRIPLES.get(arch, f"{arch}-linux-gnu")
    return [f"{triple}-gcc", f"{triple.replace('-linux', '-none-linux')}-gcc"]


def _identify(cc: str, cxx: bool, site: Site, prefix: Flags = ()) -> Toolchain:
    """By its predefined macros, since vendors word their banners as they like."""
    question = [cc, *prefix, "-v", "-E", "-dM", "-xc", os.devnull]
    answer = site.run(question, process.Limits(seconds=20), env=compiler_environment())
    macros = dict(re.findall(r"(?m)^#define (\w+) (\d+)$", answer.output))
    name = "clang" if "__clang_major__" in macros else "gcc"
    numbers = [macros.get(each, "") for each in _VERSION_MACROS[name]]
    triple = re.search(r"(?m)^Target: (\S+)", answer.error_text)
    if not (all(numbers) and triple):
        raise InputError(
            f"'{cc}' is not GCC or Clang", "Give --cc a driver such as gcc, clang or arm-linux-gnueabihf-gcc."
        )
    version, said = ".".join(numbers), re.search(r"(?m)^.*\b(?:gcc|clang) version \d.*", answer.error_text)
    linker = _cxx_driver(cc, architecture(triple[1]), site) if cxx else cc
    # One flag set goes to both compiling and linking, and Clang would warn of what each leaves unused.
    prefix += ("-Qunused-arguments",) if name == "clang" else ()
    banner = said[0].strip() if said else f"{name} version {version}"
    return Toolchain(cc, linker, name, version, triple[1], banner, site, prefix)


def _twin(cc: str) -> str:
    path, twins = Path(cc), {"gcc": "g++", "cc": "c++", "clang": "clang++"}
    return str(path.with_name(re.sub(r"(g?cc|clang)(?!.*(cc|clang|\+\+))", lambda match: twins[match[1]], path.name)))


def _cxx_driver(cc: str, arch: str, site: Site) -> str:
    twin = _twin(cc)
    if not site.which(twin):
        raise InputError(
            f"the sources include C++, but there is no {twin} on {site.name}",
            f"Install it: {_install(site, arch, 'g++')}",
        )
    return twin


@dataclass(frozen=True)
class Compilers:
    """The `Tools` that targets are prepared with."""

    toolchain: Toolchain
    machine_flags: Flags = ()
    """Those that the workload is built with."""
    cpu: str = ""

    @classmethod
    def for_arch(cls, arch: str) -> "Compilers":
        return cls(find_toolchain(arch))

    @property
    def arch(self) -> str:
        return self.toolchain.arch

    def libraries(self) -> Path | None:
        sysroot = CommandLine.parse(self.machine_flags).sysroot
        return sysroot if sysroot and any(sysroot.glob("lib*/ld-*")) else self.toolchain.libraries()

    def build_for_target(self, source: Path, flags: Sequence[str]) -> Path:
        return self.toolchain.build_tool(source, flags)

    def build_for_host(self, source: Path, flags: Sequence[str]) -> Path:
        native = self.toolchain.arch == host_architecture() and self.toolchain.site is HOST
        usual = not native or HOST.which("gcc") or HOST.which("cc")
        return (find_toolchain(host_architecture()) if usual else self.toolchain).build_tool(source, flags)
