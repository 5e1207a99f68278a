"""The kind of machine that code is built for."""

from dataclasses import dataclass

NATIVE = "native"
"""As the name of a CPU, that of the machine which runs the program."""


@dataclass(frozen=True)
class Platform:
    arch: str
    """`arm`, `aarch64`, `x86_64`, or whatever else `uname -m` says."""
    cpu: str = ""
    """As GCC names it, `native`, or empty if that is not known."""
    features: frozenset[str] = frozenset()
    """As Linux lists them, plus `v6`, `v7` and `v8` for the ARM versions that it runs."""
    extensions: str = ""
    """What follows the CPU's name in its flag, as in `+nocrypto`."""

    @property
    def cpu_flag(self) -> str | None:
        """The flag that lets the compiler use all of this CPU."""
        if not self.cpu:
            return None
        return f"-mcpu={self.cpu}{self.extensions}" if self.arch in ("arm", "aarch64") else f"-march={self.cpu}"


def architecture(name: str) -> str:
    """The architecture in a GNU triple or in `uname -m`."""
    machine = name.split("-")[0]
    if machine in ("arm64", "aarch64"):
        return "aarch64"
    return "arm" if machine.startswith("arm") else machine
