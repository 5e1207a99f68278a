"""The targets `qemu-arm` and `qemu-aarch64`."""

from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from flagopt.host import process
from flagopt.host.files import scratch_folder
from flagopt.host.packages import host_architecture
from flagopt.host.process import Limits
from flagopt.measure.cycles.catalogue import modelled_core, modelled_cpus
from flagopt.measure.cycles.model import Block
from flagopt.model.errors import FlagoptError, InputError
from flagopt.model.goal import INSTRUCTIONS, MODELLED_TIME
from flagopt.model.platform import Platform
from flagopt.model.run import PROGRAM, Execution
from flagopt.targets.base import RunJob, Target, TargetRequest, Tools
from flagopt.targets.cpus import known_cpus, named_platform
from flagopt.targets.findings import CompilerCheck, Finding, ToolBuild
from flagopt.targets.folder import execute_in, library_path
from flagopt.targets.qemu.emulator import BUILD_ONE, find_emulator, plugin_argument
from flagopt.targets.qemu.profile import costs_by_file
from flagopt.targets.qemu.source_build import BUILD_PACKAGES, build_qemu

DEFAULT_CPU = "cortex-a53"
_ADDRESS_SPACE = 12 * process.GIB  # QEMU reserves 4 GiB for a 32-bit guest before it uses any.
_CYCLES_PER_SYSCALL = 1000  # A rough figure, used only to decide whether to warn.
_ONE_BY_ONE = {"QEMU_SINGLESTEP": "1", "QEMU_ONE_INSN_PER_TB": "1"}  # It was renamed in QEMU 8.1.
_STARTS_MORE = {"arm": {2, 120, 190, 435}, "aarch64": {220, 435}}
_SLEEPS = {"arm": {29, 142, 162, 168, 265, 335, 336, 407, 413, 414}, "aarch64": {72, 73, 101, 115}}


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
            _emulated_cpu(self.platform),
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
            counting = ["-plugin", plugin_argument(plugin, report)] if plugin else []
            if job.libraries:
                counting += ["-E", ":".join([library_path(run), *self._c_library])]
            elif self._c_library and "LD_LIBRARY_PATH" not in run.env:
                counting += ["-E", f"LD_LIBRARY_PATH={self._c_library[0]}"]
            # The count depends on the environment and on the length of paths, so neither is inherited.
            env = {**run.env, **_ONE_BY_ONE} if job.slowed else run.env
            launcher = [*self.launcher(), *counting, run.beside_folder(PROGRAM)]
            execution = execute_in(folder, job, launcher, env, self._limits)
            lines = report.read_text().splitlines() if report.exists() else []
        if lines[-1:] != ["end"]:
            return execution
        blocks = [_block(line) for line in lines if line[0] == "b"]
        if job.profile:
            execution = replace(execution, profile=self._profile(blocks, job))
        syscalls = Counter({int(line.split()[1]): int(line.split()[2]) for line in lines if line[0] == "s"})
        return self._with_counts(execution, blocks, syscalls)

    def _profile(self, blocks: list[Block], job: RunJob) -> dict[tuple[str, int], float]:
        if self._core:
            costs = [tenths / 10 for tenths in self._core.model.tenths(blocks)]
        else:
            costs = [block.executions * block.length for block in blocks]
        placed = [(block.address, block.code, cost) for block, cost in zip(blocks, costs, strict=True)]
        return costs_by_file(placed, {PROGRAM: job.image, **job.libraries})

    def _with_counts(self, execution: Execution, blocks: list[Block], syscalls: Counter[int]) -> Execution:
        values = {"instructions": sum(block.executions * block.length for block in blocks)}
        if self._core:
            values["time"] = self._core.model.cycles(blocks)
        habits = {
            "starts threads or processes": syscalls.keys() & _STARTS_MORE[self.platform.arch],
            "sleeps or waits": syscalls.keys() & _SLEEPS[self.platform.arch],
            "spends much of its time in system calls": syscalls.total() > 500
            and syscalls.total() * _CYCLES_PER_SYSCALL > 0.1 * values["instructions"],
        }
        remarks = tuple(
            f"The program {habit}, but the cycle model counts only one process's own instructions, as one thread."
            for habit, seen in habits.items()
            if seen
        )
        return replace(execution, values=values, remarks=remarks)


def _emulated_cpu(platform: Platform) -> str:
    """QEMU knows few cores. The space, not the emulator, keeps code within the CPU."""
    if platform.arch == "arm":
        return "max"
    if platform.cpu == DEFAULT_CPU:
        return DEFAULT_CPU
    length = known_cpus()[platform.cpu].sve_bytes
    return f"max,sve-default-vector-length={length}" if length else "max,sve=off"


@lru_cache(maxsize=2**14)  # The C library's lines are the same in every run.
def _block(line: str) -> Block:
    _, address, executions, length, code = line.split()
    return Block(int(address), int(executions), int(length), bytes.fromhex(code))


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
