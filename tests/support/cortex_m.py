"""Programs for the emulated Cortex-M, built and run without a study."""

from pathlib import Path

from flagopt.compiler.command_lines import link_line
from flagopt.compiler.commands import Link
from flagopt.compiler.runtime.program import with_runtime
from flagopt.compiler.toolchain import Compilers, find_toolchain
from flagopt.model.bare_metal import Chip
from flagopt.model.run import Run
from flagopt.targets.base import RunJob, TargetRequest
from flagopt.targets.registry import open_target
from tests.support.tools import need, output_of

BARE_METAL_GCC = "arm-none-eabi-gcc"


def open_core(cpu="cortex-m4", **chip):
    need(BARE_METAL_GCC, "gcc")
    target = open_target(TargetRequest("cortex-m", cpu, chip=Chip(**chip)))
    target.prepare(Compilers(find_toolchain("arm", BARE_METAL_GCC), target.runtime.cpu_flags))
    return target


def build(target, source, *flags):
    """`source` is a path, or C as text."""
    if isinstance(source, str):
        Path("source.c").write_text(source)
        source = Path("source.c")
    toolchain = find_toolchain("arm", BARE_METAL_GCC)
    link = Link(
        "program", Path.cwd(), (*target.runtime.cpu_flags, *target.runtime.cflags, "-O1", *flags), (str(source), "-lm")
    )
    output_of(*link_line(toolchain, with_runtime(link, target.runtime, toolchain), (), str), "-o", "program")
    return Path("program").read_bytes()


def run(target, image, *args, timeout=20, profile=False):
    return target.execute(RunJob(image, Run("test", args), timeout, profile=profile))[0]
