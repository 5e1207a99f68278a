"""The system packages that flagopt needs, by their names in Debian and Ubuntu."""

import os
import platform
from collections.abc import Iterable

from flagopt.model.platform import architecture

TRIPLES = {"arm": "arm-linux-gnueabihf", "aarch64": "aarch64-linux-gnu", "x86_64": "x86_64-linux-gnu"}
BARE_METAL_GCC = "arm-none-eabi-gcc"
BARE_METAL_PACKAGES = ("gcc-arm-none-eabi", "libnewlib-arm-none-eabi")


def host_architecture() -> str:
    return architecture(platform.machine())


def compiler_packages(arch: str, driver: str = "gcc") -> list[str]:
    if arch == host_architecture():
        return [driver, "libc6-dev"]
    debian_arch = {"arm": "armhf", "aarch64": "arm64", "x86_64": "amd64"}.get(arch, arch)
    triple = TRIPLES.get(arch, f"{arch}-linux-gnu").replace("_", "-")
    return [f"{driver}-{triple}", f"libc6-dev-{debian_arch}-cross"]


def as_root(*argv: str) -> list[str]:
    return list(argv) if os.geteuid() == 0 else ["sudo", *argv]


def install_command(packages: Iterable[str]) -> str:
    return " ".join(as_root("apt-get", "install", *packages))
