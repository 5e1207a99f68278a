"""The target `cortex-m`."""

import signal
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

from flagopt.host import process
from flagopt.host.emulation.unicorn import find_unicorn
from flagopt.host.files import scratch_folder
from flagopt.host.packages import BARE_METAL_GCC, host_architecture
from flagopt.measure.cycles.cortex_m.decoding import split
from flagopt.measure.cycles.cortex_m.model import CortexMModel, Visit, timings, version
from flagopt.model.bare_metal import Runtime
from flagopt.model.errors import FlagoptError, InputError
from flagopt.model.goal import INSTRUCTIONS, MODELLED_TIME
from flagopt.model.platform import Platform
from flagopt.model.run import PROGRAM, Execution
from flagopt.model.trust import SECOND_TIME, Trust
from flagopt.targets.base import RunJob, Target, TargetRequest, Tools
from flagopt.targets.cortex_m.cores import DEFAULT_CORE, Core, choose_core, known_cores, named_core
from flagopt.targets.cortex_m.faults import Stop, explain
from flagopt.targets.findings import CompilerCheck, Finding
from flagopt.targets.folder import execute_in

_HERE = Path(__file__).parent
MACHINE = _HERE / "machine"
# These make newlib's headers declare clock_gettime, and PRIu64 where the compiler brings its own stdint.h.
_DECLARING = ("-D_POSIX_TIMERS", "-D_POSIX_MONOTONIC_CLOCK", "-D_POSIX_CPUTIME", "-D__int64_t_defined=1")
_WRAPPING = ("-Wl,--wrap=_vfprintf_r,--wrap=vfprintf,--wrap=_svfprintf_r,--wrap=_vfscanf_r,--wrap=__ssvfscanf_r",)
_SECONDS_TO_REPORT = 2
_NOT_THE_EMULATORS_FAULT = {-signal.SIGXFSZ, -signal.SIGKILL, -signal.SIGTERM, -signal.SIGHUP, -signal.SIGINT}


class _Count(NamedTuple):
    address: int
    instructions: int
    cycles: float
    similar_cycles: float


class CortexMTarget(Target):
    names = ("cortex-m",)
    name = "cortex-m"
    emulated = exact = profiles = True
    compiler = BARE_METAL_GCC

    def __init__(self, request: TargetRequest) -> None:
        self._named, self._chip, self._unicorn = request.cpu, request.chip, find_unicorn()
        self._set_core(named_core(request.cpu or DEFAULT_CORE))

    def _set_core(self, core: Core) -> None:
        self._core, chip = core, self._chip
        self.platform = Platform("arm", core.name)
        self.runtime = Runtime(_runtime_files(), "flagopt_start", core.flags, _DECLARING, _WRAPPING)
        self._timing = timings()[core.timing] if core.timing else None
        self._model = self._timing and CortexMModel(self._timing, chip.flash_wait_states, chip.flash_bits // 8)
        self._similar = self._model and self._model.similar()
        self._counted = lru_cache(maxsize=2**14)(self._count)
        on_a_board = "An emulator has no such figure. Measure it on a board, through --target command:COMMAND."
        refusals = dict.fromkeys(("memory", "energy", "cycles"), on_a_board)
        if not self._model:
            modelled = ", ".join(name for name, each in known_cores().items() if each.timing and "." not in name)
            refusals["time"] = (
                f"There is no cycle model of {core.name}, only of {modelled}. "
                "Use --objective instructions, or time a board through --target command:COMMAND."
            )
        self.refusals = refusals
        time = replace(MODELLED_TIME, trust=Trust[core.trust], hertz=chip.hertz)
        self.metrics = (time, INSTRUCTIONS) if self._model else (INSTRUCTIONS,)
        borrowed = self._model and core.timing != core.name
        self._remarks = (f"The {core.name} is timed with the table of the {core.timing}.",) if borrowed else ()

    @classmethod
    def examine(cls, name: str, compiler: CompilerCheck) -> list[Finding]:
        try:
            emulator = Finding("emulator for cortex-m", True, f"Unicorn {find_unicorn().version}")
        except InputError as error:
            emulator = Finding("emulator for cortex-m", False, error.problem, error.fix)
        return [compiler(host_architecture()), compiler("arm", BARE_METAL_GCC), emulator]

    @property
    def facts(self) -> Mapping[str, str]:
        chip = self._chip
        flash = f"{chip.flash_wait_states} wait states, {chip.flash_bits} bits wide" if chip.flash_wait_states else ""
        return {
            "target": self.name,
            "CPU": self._core.name,
            "clock": f"{chip.hertz / 1e6:g} MHz" if chip.hertz else "",
            "flash": flash,
            "cycle model": version(self._core.timing),
        }

    def prepare(self, tools: Tools) -> None:
        self._set_core(choose_core(self._named, tools.machine_flags))
        self._machine = self._unicorn.build_machine(MACHINE, tools.build_for_host)

    def launcher(self) -> list[str]:
        return list(machine_command(self._machine, self._core.architecture))

    def execute(self, job: RunJob) -> list[Execution]:
        return [self._execute_once(job) for _ in range(job.runs)]

    def _execute_once(self, job: RunJob) -> Execution:
        run, flash_reads = job.run, bool(self._model and self._chip.flash_wait_states)
        with scratch_folder() as folder:
            report = folder / "counts"
            machine = machine_command(self._machine, self._core.architecture, report, job.timeout, flash_reads)
            longer = replace(job, timeout=job.timeout + _SECONDS_TO_REPORT)
            execution = execute_in(folder, longer, [*machine, run.beside_folder(PROGRAM)], run.env, process.Limits())
            *blocks, last = (report.read_text().splitlines() if report.exists() else []) or [""]
        if not last.startswith("end "):
            if execution.code in _NOT_THE_EMULATORS_FAULT:
                return execution
            raise FlagoptError(
                f"the Cortex-M emulator failed: {execution.error_text[-300:] or f'exit status {execution.code}'}",
                "Check that the program is built for a Cortex-M. If it is, report this to flagopt.",
            )
        _, how, code_address, detail = last.split()
        stop = Stop(how, int(code_address), int(detail))
        if stop.how == "exit":
            return self._with_counts(execution, blocks, job.profile)
        if stop.how == "abort":
            return replace(execution, code=-stop.detail if 0 < stop.detail < signal.NSIG else -signal.SIGABRT)
        ending, fault = explain(stop, job.image)
        return replace(execution, code=-ending, timed_out=ending == signal.SIGALRM, fault=fault)

    def _with_counts(self, execution: Execution, blocks: list[str], with_profile: bool) -> Execution:
        counts = list(map(self._counted, blocks))
        values = {"instructions": sum(count.instructions for count in counts)}
        if self._timing:
            values["time"] = round(sum(count.cycles for count in counts))
            values[SECOND_TIME + self._timing.similar] = round(sum(count.similar_cycles for count in counts))
        profile: dict[tuple[str, int], float] = defaultdict(float)
        for count in counts if with_profile else ():
            profile[PROGRAM, count.address] += count.cycles if self._model else count.instructions
        return replace(execution, values=values, remarks=self._remarks, profile=dict(profile))

    def _count(self, line: str) -> _Count:
        address, times, flash_reads, in_flash, *texts = line.split()
        code, before = (bytes.fromhex(text.strip("-")) for text in texts)
        visit = Visit(int(times), int(flash_reads), in_flash == "1", code, before)
        cycles, similar_cycles = (model.cycles(visit) if model else 0 for model in (self._model, self._similar))
        return _Count(int(address), visit.times * len(split(code)), cycles, similar_cycles)


@cache
def _runtime_files() -> dict[str, bytes]:
    return {path.name: path.read_bytes() for path in sorted((_HERE / "runtime").iterdir())}


def machine_command(
    machine: Path, architecture: str, report: Path | None = None, seconds: float = 0, flash_reads: bool = False
) -> Sequence[str]:
    """The words before the program and its arguments."""
    return str(machine), architecture, str(report or "-"), str(seconds), str(int(flash_reads))
