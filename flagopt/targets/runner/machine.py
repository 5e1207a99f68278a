"""What `local` and `ssh://` share: a Linux machine with a runner on it."""

import os
import re
from abc import abstractmethod
from collections.abc import Mapping
from contextlib import AbstractContextManager

from flagopt.model.errors import InputError, TargetDown
from flagopt.model.goal import CYCLES, ENERGY, INSTRUCTIONS, MEMORY, TIME
from flagopt.model.platform import NATIVE, Platform
from flagopt.model.run import MAX_OUTPUT_BYTES, PROGRAM, Execution, Run
from flagopt.targets.base import RunJob, Target
from flagopt.targets.cpus import arm_cpu_name, cpu_fields, described_platform, named_platform
from flagopt.targets.folder import LIBRARIES, library_path
from flagopt.targets.runner.client import RunnerClient, RunResult
from flagopt.targets.runner.link import Link
from flagopt.targets.runner.sensors import MachineState, Sensors

_NOT_STARTED = 127


class Machine(Target):
    def __init__(self, name: str, arch: str, cpuinfo: str, cpu: str | None, isolated: str = "") -> None:
        """`isolated` is the kernel's list of the cores that it keeps other programs off, as in `2-3`."""
        self.name = name
        self._core = max(map(int, re.findall(r"\d+", isolated)), default=None)
        fields = cpu_fields(cpuinfo, self._core)
        self.cpu_name = arm_cpu_name(fields) or fields.get("model name") or f"{arch} {fields.get('CPU part', '')}"
        self._cores = len(re.findall(r"(?m)^processor\s*:", cpuinfo))
        self.platform = self._platform(arch, fields, cpu)
        self.metrics = (TIME, MEMORY)
        self._client: RunnerClient | None = None
        self._sensors: Sensors

    def _platform(self, arch: str, fields: dict[str, str], cpu: str | None) -> Platform:
        cpu = None if (cpu or "").lower() == NATIVE else cpu
        if arch not in ("arm", "aarch64"):
            if cpu:
                fix = f"Leave it out, or give --cpu {NATIVE} to build for this machine's own."
                raise InputError(f"--cpu names an ARM core, but {self.name} is {arch}", fix)
            return Platform(arch, NATIVE if self.is_host and arch == "x86_64" else "")
        own = described_platform(arch, fields)
        chosen = named_platform(arch, cpu) if cpu else own
        if lacking := chosen.features - own.features:
            raise InputError(
                f"{self.name} cannot run code for {cpu}: it lacks {', '.join(sorted(lacking))}",
                "Leave out --cpu.",
            )
        return chosen

    @abstractmethod
    def _connect(self) -> Link:
        """A link whose far end has just started the runner."""

    @property
    def client(self) -> RunnerClient:
        if self._client is None or not self._client.link.alive:
            self._client = RunnerClient(self.name, self._connect())
        return self._client

    @property
    def facts(self) -> Mapping[str, str]:
        features = " ".join(sorted(self.platform.features - {"v8.2"}))  # That one follows from the core and the rest.
        return {"architecture": self.platform.arch, "CPU": self.cpu_name, "CPU features": features}

    def _find_metrics(self) -> None:
        """Find out what this machine can measure."""

        def pinned() -> RunResult:
            settings = ["cwd=.", "keep-env=1", f"core={self._core}"]
            return self.client.run(["sh", "-c", "cat /proc/self/status"], 10, settings)[0]

        # A container may be kept off the isolated cores.
        if self._core is None or f"Cpus_allowed_list:\t{self._core}\n".encode() not in (pinned().outputs[0] or b""):
            self._core = self.client.core
        self._sensors = Sensors(self.client, self._core)
        ran = pinned()  # On big.LITTLE, a counter may work on one kind of core only.
        offered = {
            CYCLES: ran.cycles > 0,
            INSTRUCTIONS: ran.instructions > 0,
            ENERGY: bool(self._sensors.energy_setting),
        }
        self.metrics = (TIME, MEMORY, *(metric for metric, there in offered.items() if there))
        no_counters = (
            "Its kernel offers this user no hardware counters on the timed core. "
            "Try 'sudo sysctl kernel.perf_event_paranoid=2' there, or count under --target qemu-arm."
        )
        self.refusals = {
            "cycles": no_counters,
            "instructions": no_counters,
            "energy": self._sensors.energy_refusal,
        }

    def reserved(self) -> AbstractContextManager[object]:
        return self.client.locked()

    def execute(self, job: RunJob) -> list[Execution]:
        assert self._client, "not reserved"  # To reconnect here would be to time without the lock.
        client, run = self._client, job.run
        settings = [f"cwd=run/{run.in_folder('.')}/", "fresh=1", f"runs={job.runs}", f"file-size={MAX_OUTPUT_BYTES}"]
        settings += [f"env={name}={value}" for name, value in run.env.items()]
        inputs = {f"run/{run.in_folder(name)}": client.place_data(source) for name, source in run.inputs.items()}
        for path, name in job.plugins.items():
            if path.startswith("run/"):
                inputs[path] = f"{LIBRARIES}/{name}"
            else:
                client.place_code(path, job.libraries[name])
        settings += [word for path, source in inputs.items() for word in (f"input={path}", f"from={source}")]
        energy = self._sensors.energy_setting if job.energy else None
        settings += [energy] if energy else []
        settings += [f"stdin=run/{run.in_folder(run.stdin)}"] if run.stdin else []
        settings += [f"core={self._core}"] if run.pin else []
        settings += [f"env={library_path(run)}"] if job.libraries else []
        client.place_code(PROGRAM, job.image)
        for name, image in job.libraries.items():
            client.place_code(f"{LIBRARIES}/{name}", image)
        files = tuple(f"run/{run.in_folder(name)}" for name in run.outputs)
        results = client.run([run.beside_folder(PROGRAM), *run.args], job.timeout, settings, files)
        if results[-1].code == _NOT_STARTED and client.lost_code():
            client.link.close(clean_up=True)
            raise TargetDown(f"{self.name}: its files have been deleted")
        state = self._sensors.state(client)
        return [self._execution(ran, run, state, bool(energy)) for ran in results]

    def _execution(self, ran: RunResult, run: Run, state: MachineState, energy: bool) -> Execution:
        seconds = ran.nanoseconds / 1e9
        values = {
            "time": seconds,
            "memory": ran.peak_bytes,
            "cycles": ran.cycles,
            "instructions": ran.instructions,
        }
        values = {name: value for name, value in values.items() if value >= 0}
        stdout, stderr, *files = ran.outputs
        return Execution(
            ran.code,
            bool(ran.timed_out),
            seconds,
            stdout or b"",
            stderr or b"",
            dict(zip(run.outputs, files, strict=True)),
            values | ({"energy": self._sensors.joules(ran)} if energy else {}),
            {"cpu": self.cpu_name, "cores": self._cores, **state.conditions},
            throttled=state.throttled,
            written={os.path.relpath(path, f"run/{run.cwd}"): data for path, data in ran.written.items()},
        )

    def advice(self) -> list[str]:
        return self._sensors.advice()

    def close(self) -> None:
        if self._client:
            self._client.link.close(clean_up=True)
