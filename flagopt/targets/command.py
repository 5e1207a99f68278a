"""The target `command:COMMAND`: the user's own way to run a binary."""

import json
import math
import os
import shlex
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from flagopt.host.commands import portable_command
from flagopt.host.files import scratch_folder
from flagopt.host.process import Limits
from flagopt.model.errors import InputError, TargetDown
from flagopt.model.goal import CYCLES, ENERGY, INSTRUCTIONS, MEMORY, STANDARD_METRICS, TIME, metric_name
from flagopt.model.platform import Platform
from flagopt.model.redaction import Redactor, public_target
from flagopt.model.run import PROGRAM, Execution
from flagopt.targets.base import RunJob, Target, TargetRequest, Tools
from flagopt.targets.cpus import named_platform
from flagopt.targets.findings import CompilerCheck, Finding
from flagopt.targets.folder import LIBRARIES, execute_in

_MEASURED_HERE = {name for name, metric in STANDARD_METRICS.items() if not metric.needs_run}


class CommandTarget(Target):
    names = ("command:COMMAND",)
    metrics = (TIME, INSTRUCTIONS, CYCLES, MEMORY, ENERGY)
    open_ended = True

    def __init__(self, request: TargetRequest) -> None:
        self._argv = portable_command(request.name.partition(":")[2], "the target's command")
        self._cpu = request.cpu
        self.name, self._redactor = public_target(self.address), Redactor([shlex.join(self._argv)])
        self.platform = Platform("")

    @classmethod
    def examine(cls, name: str, compiler: CompilerCheck) -> list[Finding]:
        return [replace(each, needed=False) for each in super().examine(name, compiler)]  # --cc may name any.

    @property
    def address(self) -> str:
        return f"command:{shlex.join(self._argv)}"

    @property
    def facts(self) -> Mapping[str, str]:
        return {"target": "command", "CPU": self.platform.cpu}

    def prepare(self, tools: Tools) -> None:
        self.platform = named_platform(tools.arch, self._cpu) if self._cpu else Platform(tools.arch)

    def execute(self, job: RunJob) -> list[Execution]:
        executions = [self._execute_once(job)]
        while len(executions) < job.runs and executions[-1].code >= 0 and not executions[-1].crashed:
            executions.append(self._execute_once(job))
        return executions

    def _execute_once(self, job: RunJob) -> Execution:
        with scratch_folder() as folder:
            env = {**os.environ, **job.run.env, "FLAGOPT_LIBRARIES": str(folder / LIBRARIES)}
            command = execute_in(folder, job, [*self._argv, folder / PROGRAM], env, Limits(confined=False))
        command = replace(command, stderr=os.fsencode(self._redactor.without_secrets(os.fsdecode(command.stderr))))
        if command.code == os.EX_TEMPFAIL:
            raise TargetDown(f"{self.name}: {command.error_text[-300:] or 'it asks to be tried later'}")
        if command.code:
            return replace(command, stdout=b"", files={}, crashed=True)
        before, report = self._split(command.stdout)
        stdout, status = report.pop("stdout", None), report.pop("exit-status", 0)
        values = {name: value for name, value in report.items() if _is_number(value) and name not in _MEASURED_HERE}
        printed = before if stdout is None else str(stdout).encode(errors="replace")
        code = int(status) if _is_number(status) else 0
        return replace(command, code=code, stdout=printed, values=values, written=None)

    def _split(self, stdout: bytes) -> tuple[bytes, dict[str, Any]]:
        """The JSON object at the end, and what comes before it, which is taken as the program's output."""
        start = len(stdout)
        for _ in range(50):
            if (start := stdout.rfind(b"{", 0, start)) < 0:
                break
            try:
                return stdout[:start], {metric_name(key): value for key, value in json.loads(stdout[start:]).items()}
            except ValueError:
                continue
        said = self._redactor.without_secrets(stdout.decode(errors="replace"))
        raise InputError(
            f"the output of {self.name} does not end with a JSON object: {said[-200:]!r}",
            'Have it print its metrics last, as in {"time": 0.25}, or exit non-zero if the program failed.',
        )


def _is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and math.isfinite(value)
