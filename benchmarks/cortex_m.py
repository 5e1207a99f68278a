"""The target cortex-m: what a trial costs, and what tuning gains within a flash budget.

A plain way is a build and a run that counts nothing: under Debian's qemu-system-arm, or under Unicorn, which is
flagopt's emulator. Costs are CPU time, of this process and its children, with the ways taking turns on each flag set.
"""

import os
import shutil
import subprocess
from collections.abc import Callable, Mapping
from itertools import product
from pathlib import Path

import flagopt
from benchmarks.common import FLAGOPT, PROGRAMS, ROOT, SUSAN, main, report
from flagopt.compiler.command_lines import link_line
from flagopt.compiler.commands import Link
from flagopt.compiler.runtime.program import with_runtime
from flagopt.compiler.toolchain import Compilers, find_toolchain
from flagopt.harness.opening import open_harness
from flagopt.harness.request import resolve
from flagopt.host.emulation.unicorn import find_unicorn
from flagopt.model.settings import Resources, Settings
from flagopt.model.trial import Status
from flagopt.preflight.reference import evaluator_for
from flagopt.targets.base import TargetRequest
from flagopt.targets.cortex_m.target import MACHINE, machine_command
from flagopt.targets.registry import open_target

GCC = "arm-none-eabi-gcc", "-mcpu=cortex-m4", "-mthumb"
SEMIHOSTED = "--specs=rdimon.specs", "start.o", "-Wl,--section-start=.vectors=0,-u,vectors"
QEMU = "qemu-system-arm", "-M", "mps2-an386", "-display", "none", "-monitor", "none", "-serial", "none"
CANDIDATES = 30
Flags = tuple[str, ...]


def _run(*argv: object) -> None:
    subprocess.run(list(map(str, argv)), check=True, capture_output=True, timeout=300)


def _emulate(*args: str) -> None:
    if not shutil.which(QEMU[0]):
        raise SystemExit(f"first: sudo apt-get install {QEMU[0]}")
    config = ",".join(["enable=on", *(f"arg={each}" for each in ("program", *args))])
    _run(*QEMU, "-semihosting-config", config, "-kernel", "program")


def _cpu_seconds() -> float:
    return sum(os.times()[:4])


def _compare(what: str, workload: str, plain: Mapping[str, Callable[[Flags], None]]) -> None:
    """A trial is the build, the guards, the run, the check of its output and the model."""
    study = flagopt.tune(workload, target="cortex-m", trials=CANDIDATES, jobs=1, db="study.db")
    distinct = {trial.binary: trial.flags for trial in study.candidates() if trial.ok}
    _run(*GCC, "-c", PROGRAMS / "cortex_m_start.s", "-o", "start.o")
    with open_harness(resolve(Settings(workload, targets=("cortex-m",)), Resources(jobs=1))) as harness:
        evaluator = evaluator_for(harness)

        def trial(flags: Flags) -> None:
            outcome = evaluator.run(evaluator.build(harness.builder.candidate(flags)), insist=True)
            assert outcome.status is Status.OK and "time" in outcome.values

        ways = {"flagopt": trial, **plain}
        seconds = dict.fromkeys(ways, 0.0)
        for flags, (name, way) in product(distinct.values(), ways.items()):
            start = _cpu_seconds()
            way(flags)
            seconds[name] += (_cpu_seconds() - start) / len(distinct)
    for name in plain:
        ratio = seconds["flagopt"] / seconds[name]
        figure = f"{ratio:.2f}× ({seconds['flagopt']:.2f} s against {seconds[name]:.2f} s; {len(distinct)} flag sets)"
        report(f"a trial of {what} against a plain build and a run under {name}", figure, "1.3×", ratio <= 1.3)


def _firmware() -> None:
    shutil.copytree(ROOT / "tests/programs/firmware", ".", dirs_exist_ok=True)
    Path("flagopt.toml").write_text(
        'target = "cortex-m"\n[build]\ncommand = "make"\nartifact = "fw.elf"\ndriver = ["bench.c"]\n'
    )


def program_trial() -> None:
    args, toolchain = ("corners", "scene.pgm", "out.pgm"), find_toolchain("arm", GCC[0])
    uncounted = [str(PROGRAMS / "no_counts.c"), "-Wl,--wrap=start_counting"]
    machine = find_unicorn().build_machine(MACHINE, Compilers(toolchain).build_for_host, uncounted)
    unicorn = machine_command(machine, "v7e")
    bare = Link("program", Path.cwd(), (*GCC[1:], "-mfloat-abi=hard", "-std=c99"), (str(SUSAN / "susan.c"), "-lm"))
    linked = with_runtime(bare, open_target(TargetRequest("cortex-m")).runtime, toolchain)

    def under_qemu(flags: Flags) -> None:
        _run(*link_line(toolchain, bare, flags, str), *SEMIHOSTED, "-o", "program")
        _emulate(*args)

    def under_unicorn(flags: Flags) -> None:
        _run(*link_line(toolchain, linked, flags, str), "-o", "program")
        _run(*unicorn, "program", *args)

    shutil.copy(SUSAN / "scene.pgm", ".")
    _compare("susan", "susan", {"Unicorn": under_unicorn, "QEMU": under_qemu})


def firmware_trial() -> None:
    def plain(flags: Flags) -> None:
        """What a change of flags makes stale: three objects, the image, and the driver's program."""
        objects = "main.o", "dsp.o", "text.o"
        _run(*GCC, "-O2", "-ffunction-sections", "-fdata-sections", *flags, "-c", "main.c", "dsp.c", "text.c")
        link = *GCC, *flags, "--specs=nano.specs", "-Wl,--gc-sections"
        _run(*link, "-Tlink.ld", "-nostartfiles", "startup.o", "delay.o", *objects, "-o", "fw.elf")
        _run(*link, "bench.o", *objects[1:], *SEMIHOSTED, "-o", "program")
        _emulate()

    _firmware()
    _run(*GCC, "-c", "startup.s", "delay.c")
    _run(*GCC, "-O2", "-c", "bench.c")
    _compare("the firmware", ".", {"QEMU": plain})


def within_flash() -> None:
    _firmware()
    result = flagopt.tune(".", "time", constraints=["size<=1200B"], db="study.db")
    _run(*FLAGOPT, "export", "--db", "study.db", "--format", "make", "--pick", "fastest", "--verify")
    own, best = result.baselines[0].values, result.front[0].values
    ratio = own["time"] / best["time"]
    figure = f"{ratio:.2f}× ({own['time']:,} to {best['time']:,} modelled cycles, {own['size']} to {best['size']} B)"
    report("a verified export within 1,200 bytes against the build as it stands", figure, "1.2×", ratio >= 1.2)


if __name__ == "__main__":
    main({part.__name__: part for part in (program_trial, firmware_trial, within_flash)})
