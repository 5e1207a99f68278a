"""Which Cortex-M core a study is for."""

import re
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from flagopt.model.errors import InputError, unknown

DEFAULT_CORE = "cortex-m4"
_ALSO_RUNS = {
    "v6": "",
    "v7": "v6",
    "v7e": "v6 v7",
    "v7e-dp": "v6 v7 v7e",
    "v8-base": "v6",
    "v8": "v6 v7 v7e v8-base",
    "v8.1": "v6 v7 v7e v7e-dp v8-base v8",
}
_BY_MARCH = {
    "armv6-m": "v6",
    "armv6s-m": "v6",
    "armv7-m": "v7",
    "armv7e-m": "v7e",
    "armv8-m.base": "v8-base",
    "armv8-m.main": "v8",
    "armv8.1-m.main": "v8.1",
}


@dataclass(frozen=True)
class Core:
    """One table of cores.toml, which explains the fields."""

    name: str
    architecture: str
    timing: str | None = None
    trust: str = "MANUAL"
    has_float_unit: bool = False

    @property
    def flags(self) -> tuple[str, ...]:
        scalar = "+nomve" if self.architecture == "v8.1" else ""
        return f"-mcpu={self.name}{scalar}", "-mthumb", *(["-mfloat-abi=hard"] if self.has_float_unit else [])

    def runs(self, architecture: str) -> bool:
        return architecture in (self.architecture, *_ALSO_RUNS[self.architecture].split())


@cache
def known_cores() -> dict[str, Core]:
    tables = tomllib.loads(Path(__file__).with_name("cores.toml").read_text())
    return {name: Core(name, **table) for name, table in tables.items()}


def named_core(written: str) -> Core:
    """Takes the spellings of data sheets too: Cortex-M0+, M4F."""
    name = re.sub(r"^(cortex[-_ ]?)?m", "cortex-m", written.strip().lower())
    name = re.sub(r"m0\+(?=$|\.)", "m0plus", name).partition("+")[0].removesuffix("f")
    if name not in known_cores():
        raise unknown("CPU", written, known_cores(), "for --target cortex-m")
    return known_cores()[name]


def choose_core(asked: str | None, built_for: Sequence[str]) -> Core:
    """`built_for` are the build's -m options."""
    options = {name: value for name, _, value in (flag.partition("=") for flag in built_for)}
    own = known_cores().get(options.get("-mcpu", "").partition("+")[0])
    machine = " ".join(f"{name}={options[name]}" for name in ("-mcpu", "-march") if name in options)
    architecture = _BY_MARCH.get(options.get("-march", "").partition("+")[0]) or (own and own.architecture)
    if not architecture:
        raise InputError(
            f"the build is for {machine or 'no named CPU'}, which is no Cortex-M that flagopt knows",
            f"Have it compile and link with flags such as: {' '.join(named_core(asked or DEFAULT_CORE).flags)}",
        )
    core = named_core(asked) if asked else own or known_cores().get(options.get("-mtune", ""))
    if not core:
        likely = next(each for each in known_cores().values() if each.architecture == architecture)
        raise InputError(f"the build has {machine}, but names no core", f"Name it, as in --cpu {likely.name}.")
    if not core.runs(architecture):
        raise InputError(
            f"the build is for {machine}, whose instructions a {core.name} does not have",
            "Leave out --cpu, or change the build.",
        )
    if architecture == "v8.1" and _has_vectors(machine, options.get("-mfloat-abi", "soft")):
        raise InputError(
            f"the build is for {machine}, and the emulator has no Helium (MVE) instructions",
            "Build with +nomve after the core's name, or tune for size with --target none.",
        )
    return core


def _has_vectors(machine: str, float_abi: str) -> bool:
    enabled = "+mve" in machine if "-march" in machine else not re.search(r"\+no(mve|dsp)(?!\.)", machine)
    return enabled and float_abi != "soft"
