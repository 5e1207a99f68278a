"""What llvm-mca makes of a loop."""

import re
import shutil
import subprocess
from collections.abc import Sequence
from functools import cache

from flagopt.measure.cycles.operations import Line

# LLVM 14, which is Debian 12's default, takes the Neoverse N1 for a Cortex-A57.
_MCA = shutil.which("llvm-mca-19") or "llvm-mca"
_PASSES = 200
_TARGETS = {
    "arm": ("-mtriple=armv8.2a-linux-gnueabihf", "-mattr=+neon,+fp-armv8,+fp64,+d32,+dotprod"),
    "thumb": ("-mtriple=thumbv8.2a-linux-gnueabihf", "-mattr=+neon,+fp-armv8,+fp64,+d32,+dotprod"),
    "aarch64": ("-mtriple=aarch64-linux-gnu", "-mattr=+v8.2a,+dotprod,+fullfp16"),
}
_TAKES_A_LABEL = re.compile(r"(b(\.?\w\w)?(\.w)?|[ct]bn?z|adrp?)$")


def version() -> str:
    found = re.search(r"version (\S+)", subprocess.check_output([_MCA, "--version"], text=True))
    assert found
    return found[1]


@cache
def _simulate(source: str, encoding: str, core: str) -> float | None:
    views = ("-instruction-info=false", "-resource-pressure=false")
    command = [_MCA, *_TARGETS[encoding], *f"-mcpu={core}".split(), f"-iterations={_PASSES}", *views]
    done = subprocess.run(command, input=source, capture_output=True, text=True)
    found = re.search(r"Total Cycles:\s+(\d+)", done.stdout)
    # It goes on without a line that it cannot assemble, and says so.
    return int(found[1]) / _PASSES if found and "error" not in done.stderr else None


def cycles(lines: Sequence[Line], encoding: str, core: str) -> float | None:
    """For one pass, or None if llvm-mca cannot take one of the instructions."""
    return _simulate("\n".join(["top:", *map(_assembly, lines), ""]), encoding, core)


def _assembly(line: Line) -> str:
    operands = line.operands
    if _TAKES_A_LABEL.match(line.mnemonic) and (line.instruction.jumps or line.mnemonic.startswith("adr")):
        operands = re.sub(r"#-?\w+$", "top", operands)
    return f"{line.mnemonic} {operands}"
