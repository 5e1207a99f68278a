"""Finding a QEMU, and fitting the counting plugin to it."""

import os
import re
import shutil
from dataclasses import dataclass
from pathlib import Path

from flagopt.host import process
from flagopt.host.files import cache_folder
from flagopt.host.needed_files import NEEDED_FILES
from flagopt.host.packages import install_command
from flagopt.model.errors import InputError
from flagopt.model.platform import Platform
from flagopt.targets.base import Tools
from flagopt.targets.cpus import known_cpus

SUPPORTED_APIS = range(1, 8)
BUILD_ONE = "Run 'flagopt doctor --fix' to build a QEMU with plugins, once, into the cache."
_PLUGIN = Path(__file__).with_name("plugin.c")


@dataclass(frozen=True)
class Emulator:
    path: str
    version: str
    has_plugins: bool

    def cpu_option(self, platform: Platform) -> str:
        """QEMU's CPU with the features of this core, since C libraries and programs choose their routines by them.

        `max` has every feature. It is left only where QEMU has no such core, as for 32-bit code of ARMv8.
        """
        cpu, offered = known_cpus()[platform.cpu], process.run([self.path, "-cpu", "help"]).output.split()
        if found := next((name for name in (platform.cpu, cpu.like) if name in offered), None):
            return found
        return f"max,sve-default-vector-length={cpu.sve_bytes}" if platform.arch == "aarch64" else "max"

    def plugin(self, tools: Tools) -> Path:
        def build(api: int) -> Path:
            return tools.build_for_host(_PLUGIN, ["-O2", "-shared", "-fPIC", f"-DAPI={api}"])

        answer = process.run([self.path, "-plugin", plugin_argument(build(0)), "/dev/null"]).error_text
        found = re.search(r"up to version (\d+)", answer)
        if not found:
            raise InputError(f"{self.path} cannot load plugins: {answer}", BUILD_ONE)
        if int(found[1]) not in SUPPORTED_APIS:
            raise InputError(
                f"QEMU {self.version} has plugin API version {found[1]}, and flagopt knows "
                f"{SUPPORTED_APIS[0]} to {SUPPORTED_APIS[-1]}",
                "Set FLAGOPT_QEMU to a folder that holds a QEMU from 7.2 to 11.",
            )
        return build(int(found[1]))


def plugin_argument(plugin: Path, report: Path | None = None, slow_threads: int | None = None) -> str:
    fields = {"file": plugin, "out": report, "slow": slow_threads}
    return ",".join(f"{key}={str(value).replace(',', ',,')}" for key, value in fields.items() if value is not None)


def built_folder() -> Path:
    return cache_folder() / "qemu"


def find_emulator(arch: str) -> Emulator:
    """The QEMU in FLAGOPT_QEMU or on PATH; but if that has no plugins, the one that `doctor --fix` built."""
    name, chosen = f"qemu-{arch}", os.environ.get("FLAGOPT_QEMU") or None
    path = shutil.which(name, path=chosen) or shutil.which(f"{name}-static", path=chosen)
    if chosen and not path:
        raise InputError(f"FLAGOPT_QEMU is '{chosen}', which has no {name}", "Correct it, or unset it.")
    emulator = _inspect(path) if path else None
    if not (emulator and emulator.has_plugins) and (built_folder() / name).exists():
        return _inspect(str(built_folder() / name))
    if emulator is None:
        raise InputError(f"{name} was not found", f"Install it: {install_command(['qemu-user'])}")
    return emulator


def _inspect(path: str) -> Emulator:
    version = re.search(r"version (\d[\d.]*)", process.run([path, "--version"]).output)
    if not version:
        raise InputError(f"{path} does not run", f"Remove it, or reinstall it: {install_command(['qemu-user'])}")
    if Path(path).is_relative_to(built_folder()):
        NEEDED_FILES.hold(Path(path))
    return Emulator(str(Path(path).absolute()), version[1], "-plugin" in process.run([path, "-h"]).output)
