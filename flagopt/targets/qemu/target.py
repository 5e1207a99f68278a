"""The targets `qemu-arm` and `qemu-aarch64`."""

import signal
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from flagopt.host import process
from flagopt.host.files import scratch_folder
from flagopt.host.packages import host_architecture
from flagopt.host.process import Limits
from flagopt.measure.cycles.catalogue import modelled_core, modelled_cpus
from flagopt.measure.cycles.mix import Code, code_mix
from flagopt.measure.cycles.model import Block
from flagopt.model.errors import FlagoptError, InputError
from flagopt.model.goal import INSTRUCTIONS, MODELLED_TIME
from flagopt.model.platform import Platform
from flagopt.model.run import PROGRAM, Execution, Fault
from flagopt.model.trust import SECOND_TIME, THUMB_OR_NEON, Trust
from flagopt.targets.base import RunJob, Target, TargetRequest, Tools
from flagopt.targets.cpus import known_cpus, named_platform
from flagopt.targets.findings import CompilerCheck, Finding, ToolBuild
from flagopt.targets.folder import execute_in, library_path
from flagopt.targets.qemu.counts import Counts
from flagopt.targets.qemu.emulator import BUILD_ONE, find_emulator, plugin_argument
from flagopt.targets.qemu.profile import costs_by_file
from flagopt.targets.qemu.source_build import BUILD_PACKAGES, build_qemu

DEFAULT_CPU = "cortex-a53"
_ADDRESS_SPACE = 12 * process.GIB  # QEMU reserves 4 GiB for a 32-bit guest before it uses any.
_FOREIGN_SHARE = 0.02
_CRYPTOGRAPHY = (
    "The program uses the cryptography instructions, which QEMU always offers and many boards lack, "
    "such as the Raspberry Pi 3 and 4. On those, the figures do not hold."
)
_ONE_BY_ONE = {"QEMU_SINGLESTEP": "1", "QEMU_ONE_INSN_PER_TB": "1"}  # It was renamed in QEMU 8.1.


class QemuTarget(Target):
    names = ("qemu-arm", "qemu-aarch64")
    emulated = exact = True

    def __init__(self, request: TargetRequest) -> None:
        self.name = request.name.lower()
        arch, self._named = self.name.removeprefix("qemu-"), request.cpu
        platform = named_platform(arch, request.cpu or DEFAULT_CPU)
        self.emulator = find_emulator(arch)
        self._limits = Limits(memory=_ADDRESS_SPACE, writable=request.writable)
        self._plugin: Path | None = None
        self._options: list[str] = []
        self._c_library: list[str] = []
        self._set_platform(platform)

    def _set_platform(self, platform: Platform) -> None:
        self.platform, arch = platform, platform.arch
        self._core = modelled_core(arch, platform.cpu)
        on_a_board = "An emulator has no such figure. Measure it on a board, with --target ssh://user@board."
        refusals = dict.fromkeys(("memory", "energy", "cycles"), on_a_board)
        if not self.emulator.has_plugins:
            reason = f"{self.emulator.path} was built without plugins, so it cannot count cycles.\n{BUILD_ONE}"
            refusals |= dict.fromkeys(("time", "instructions"), reason)
        elif not self._core:
            refusals["time"] = (
                f"There is no cycle model of {self.platform.cpu}, only of {', '.join(modelled_cpus(arch))}.\n"
                "Count instructions with --objective instructions, or time a board with --target ssh://user@board."
            )
        self.refusals = refusals
        time = replace(MODELLED_TIME, trust=self._core.trust if self._core else None)
        self.metrics = tuple(metric for metric in (time, INSTRUCTIONS) if metric.name not in refusals)
        self.profiles = bool(self.metrics)

    @classmethod
    def examine(cls, name: str, compiler: CompilerCheck) -> list[Finding]:
        arch = name.lower().removeprefix("qemu-")
        return [compiler(host_architecture()), compiler(arch), _examine_emulator(arch)]

    @property
    def facts(self) -> Mapping[str, str]:
        return {
            "target": self.name,
            "cpu": self.platform.cpu,
            "QEMU version": ".".join(self.emulator.version.split(".")[:2]),
            "cycle model": self._core.version if self._core else "",
        }

    def prepare(self, tools: Tools) -> None:
        arch, libraries = self.platform.arch, tools.libraries()
        # Without plugins nothing is modelled, so any known core will do.
        if not self._named and tools.cpu in (modelled_cpus(arch) if self.emulator.has_plugins else known_cpus()):
            with suppress(InputError):
                self._set_platform(named_platform(arch, tools.cpu))
        self._options = [
            "-cpu",
            self.emulator.cpu_option(self.platform),
            "-seed",
            "1",
            *(["-L", str(libraries)] if libraries else []),
        ]
        # Otherwise the loader looks in the host's ld.so.cache first, and counts move when a package is installed.
        self._c_library = ["/lib"] if libraries and (libraries / "lib/libc.so.6").exists() else []
        try:
            self._plugin = self.emulator.plugin(tools) if self.metrics else None
        except InputError as error:  # It can still check outputs, which is all that a study of size needs.
            self.refusals = {**self.refusals, **dict.fromkeys(("time", "instructions"), str(error))}
            self.metrics, self.profiles = (), False

    def cannot_load(self, execution: Execution) -> str | None:
        if execution.code != -signal.SIGILL:
            return None
        return (
            f"It traps, or it or its libraries have an instruction that a {self.platform.cpu} lacks. "
            "Name the core that it is built for with --cpu."
        )

    def launcher(self) -> list[str]:
        return [self.emulator.path, *self._options]

    def execute(self, job: RunJob) -> list[Execution]:
        return [self._execute_once(job) for _ in range(job.runs)]

    def _execute_once(self, job: RunJob) -> Execution:
        execution = self._emulate(job, self._plugin)
        if execution.code < 0 and not execution.timed_out and self._plugin:
            plain = self._emulate(job, None)
            if plain.code >= 0 and (execution := self._emulate(job, self._plugin)).code < 0:
                raise FlagoptError(
                    f"QEMU {self.emulator.version} crashes with flagopt's plugin on a program that runs without it",
                    "Set FLAGOPT_QEMU to a folder with another QEMU, and report this to flagopt.",
                )
        return execution

    def _emulate(self, job: RunJob, plugin: Path | None) -> Execution:
        run = job.run
        with scratch_folder() as folder:
            report = folder / "counts"
            counting = ["-plugin", plugin_argument(plugin, report, job.slow_threads)] if plugin else []
            if job.libraries:
                counting += ["-E", ":".join([library_path(run), *self._c_library])]
            elif self._c_library and "LD_LIBRARY_PATH" not in run.env:
                counting += ["-E", f"LD_LIBRARY_PATH={self._c_library[0]}"]
            # The count depends on the environment and on the length of paths, so neither is inherited.
            env = {**run.env, **_ONE_BY_ONE} if job.slowed else run.env
            launcher = [*self.launcher(), *counting, run.beside_folder(PROGRAM)]
            execution = execute_in(folder, job, launcher, env, self._limits)
            counts = Counts.read(self.platform.arch, report.read_text()) if report.exists() else None
        if counts and job.profile:
            execution = replace(execution, profile=self._profile(counts.blocks, job))
        return self._with_counts(execution, counts) if counts else execution

    def _profile(self, blocks: list[Block], job: RunJob) -> dict[tuple[str, int], float]:
        if self._core:
            costs = [tenths / 10 for tenths in self._core.model.tenths(blocks)]
        else:
            costs = [block.executions * block.length for block in blocks]
        placed = [(block.address, block.code, cost) for block, cost in zip(blocks, costs, strict=True)]
        return costs_by_file(placed, {PROGRAM: job.image, **job.libraries})

    def _with_counts(self, execution: Execution, counts: Counts) -> Execution:
        figures, mix = {"instructions": counts.instructions}, code_mix(self.platform.arch, counts.blocks)
        if self._core:
            figures["time"], figures[SECOND_TIME + self._core.similar] = self._core.cycles(counts.blocks)
        values: dict[str, float] = {name: counts.rounded(figure) for name, figure in figures.items()}
        if self._core and self._core.trust is Trust.BOARD:
            values[THUMB_OR_NEON] = round(mix[Code.THUMB_OR_NEON], 3)
        remarks = (*counts.remarks(), *([_CRYPTOGRAPHY] if mix[Code.CRYPTOGRAPHY] else []))
        untimeable = counts.why_untimeable(mix[Code.ATOMIC]) or self._foreign_instructions(mix)
        return replace(execution, values=values, remarks=remarks, threads=counts.threads, untimeable=untimeable)

    def _foreign_instructions(self, mix: Mapping[Code, float]) -> Fault | None:
        """For 32-bit code of ARMv8, QEMU offers every extension, and a program that asks for them will use them."""
        share = mix[Code.UNKNOWN] + (0 if "v8.2" in self.platform.features else mix[Code.ARMV8_2])
        if share < _FOREIGN_SHARE:
            return None
        return Fault(
            f"{share:.0%} of its instructions are of an extension that QEMU offers and a {self.platform.cpu} lacks",
            "Turn off the program's own choice of routines by CPU, name your board's core with --cpu, "
            "or time it with --target ssh://user@board.",
        )


def _examine_emulator(arch: str) -> Finding:
    subject = f"qemu-{arch}"
    try:
        emulator = find_emulator(arch)
    except InputError as error:
        return Finding(subject, False, error.problem, error.fix, ("qemu-user",))
    if not emulator.has_plugins:
        detail = f"{emulator.path} ({emulator.version}) has no plugins, so it can tune size but not time"
        return Finding(subject, False, detail, BUILD_ONE, build=ToolBuild(BUILD_PACKAGES, build_qemu))
    return Finding(subject, True, f"{emulator.path} ({emulator.version}), with plugins")
