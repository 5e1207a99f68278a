"""Which CPU a machine has, and what that CPU runs."""

import re
import tomllib
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from flagopt.model.errors import InputError, unknown
from flagopt.model.platform import Platform

_ARM_LIMITED = "0x41"


@dataclass(frozen=True)
class Cpu:
    part: int
    features: frozenset[str]
    sve: frozenset[str] = frozenset()
    sve_bytes: int = 0
    aarch32: bool = True
    like: str = ""

    def runs(self, arch: str) -> bool:
        return self.aarch32 if arch == "arm" else "v8" in self.features

    def features_for(self, arch: str) -> frozenset[str]:
        return self.features if arch == "arm" else self.features | self.sve


@cache
def known_cpus() -> dict[str, Cpu]:
    tables = tomllib.loads(Path(__file__).with_name("cpus.toml").read_text())
    return {
        name: Cpu(**table | {key: frozenset(table.get(key, "").split()) for key in ("features", "sve")})
        for name, table in tables.items()
    }


def named_platform(arch: str, cpu: str) -> Platform:
    cpus = {name: each for name, each in known_cpus().items() if each.runs(arch)}
    if cpu.lower() in known_cpus().keys() - cpus.keys():
        bits, other = (32, "aarch64") if arch == "arm" else (64, "arm")
        raise InputError(
            f"{cpu.lower()} does not run {bits}-bit code",
            f"Name another CPU, or build for {other}, as with --target qemu-{other}.",
        )
    if cpu.lower() not in cpus:
        raise unknown("CPU", cpu, cpus, f"for {arch}")
    return Platform(arch, cpu.lower(), cpus[cpu.lower()].features_for(arch))


def cpu_fields(cpuinfo: str, core: int | None = None) -> dict[str, str]:
    """The fields of /proc/cpuinfo, as they stand for `core`, or else for the last core."""
    fields: dict[str, str] = {}
    paragraphs = [dict(re.findall(r"(?m)^(\S[^:\n]*?)\s*:[ \t]*(.*)$", text)) for text in cpuinfo.split("\n\n")]
    for paragraph in sorted(paragraphs, key=lambda each: each.get("processor") == str(core)):
        fields |= paragraph
    return fields


def arm_cpu_name(fields: dict[str, str]) -> str:
    part = int(fields.get("CPU part", "0"), 0) if fields.get("CPU implementer") == _ARM_LIMITED else None
    return next((name for name, cpu in known_cpus().items() if cpu.part == part), "")


def described_platform(arch: str, fields: dict[str, str]) -> Platform:
    """The platform of an ARM machine that runs `arch` code, from its `cpu_fields`."""
    name = arm_cpu_name(fields)
    cpu = known_cpus().get(name)
    features = set(fields.get("Features", "").split())
    if "asimd" in features:  # A 64-bit kernel does not list what 32-bit code may use.
        features |= {"v8", "vfp", "vfpv3", "vfpv4", "vfpd32", "neon", "idiva"}
    if "neon" in features:
        features.add("vfpd32")
    # "CPU architecture" is no guide: it says 7 for the ARM1176, and for a Cortex-A53 under a 32-bit kernel.
    features |= cpu.features & {"v8", "v8.2"} if cpu else set()
    if "crc32" in features:
        features.add("v8")
    if features >= {"asimdhp", "asimddp"}:  # Compilers use these two for every core that has v8.2 in cpus.toml.
        features.add("v8.2")
    if features & {"vfpv3", "v8"}:
        features.add("v7")
    # Compilers take a core to have NEON, and SVE if it can, but some chips and kernels leave these out.
    has_vectors = "neon" in features or name == "arm1176jzf-s"
    runs_all = cpu and cpu.runs(arch) and has_vectors and (arch == "arm" or cpu.sve <= features)
    return Platform(arch, name if runs_all else "", frozenset({"v6", *features}))
