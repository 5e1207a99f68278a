"""The commands of one build, under one time limit, and what a failure among them means."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from flagopt.compiler.toolchain import compiler_environment
from flagopt.host import confinement, process
from flagopt.host.files import disk_full, enclosing_scratch
from flagopt.host.site import Host, Site
from flagopt.model.trial import Failure, Status

COMPILER_MEMORY = 4 * process.GIB
_CRASH = re.compile(
    r"internal compiler error|signal terminated program|out of memory|virtual memory exhausted|PLEASE submit a bug"
)
_NO_ROOM = re.compile(r"No space left on device|Disk quota exceeded|File size limit exceeded")


class StepFailed(Exception):
    def __init__(self, failure: Failure, finished: process.Finished | None = None) -> None:
        self.failure, self.finished = failure, finished


class Steps:
    def __init__(self, site: Site, folder: Path, timeout: float, writable: tuple[Path, ...] = ()) -> None:
        self.site, self.folder, self.timeout, self.writable = site, folder, timeout, writable
        self.seconds = self.cpu_seconds = 0.0
        self.said: list[str] = []
        """What each command wrote to stderr, where guards read GCC's report of inlining."""

    def uncounted(self) -> "Steps":
        """For a command that is no part of the build."""
        return Steps(self.site, self.folder, self.timeout, self.writable)

    def run(self, argv: Sequence[str | Path], cwd: Path, env: Mapping[str, str] | None = None) -> process.Finished:
        limits = process.Limits(max(0.01, self.timeout - self.seconds), COMPILER_MEMORY, writable=self.writable)
        finished = self.site.run(argv, limits, cwd=cwd, env={**compiler_environment(self.folder), **(env or {})})
        self.seconds += finished.seconds
        self.cpu_seconds += finished.cpu_seconds
        if finished.code:
            finished.require_started()
            if _NO_ROOM.search(finished.error_text):
                raise disk_full(self.folder.parent)
            raise StepFailed(self._with_confinement_advice(self._diagnose(finished), finished, cwd), finished)
        self.said.append(finished.error_text)
        return finished

    def _with_confinement_advice(self, failure: Failure, finished: process.Finished, cwd: Path) -> Failure:
        writable = (*enclosing_scratch(self.folder, cwd), *self.writable)
        said = f"{finished.output[-20000:]}\n{finished.error_text}"
        advice = confinement.advice(said, cwd, writable) if isinstance(self.site, Host) else ""
        return replace(failure, diagnostic=f"{failure.diagnostic}\n{advice}".strip())

    def _diagnose(self, finished: process.Finished) -> Failure:
        if finished.timed_out:
            return Failure(Status.COMPILE_TIMEOUT, f"stopped after {self.timeout:.0f} s")
        said = finished.error_text
        if "error" not in said.lower():  # Ninja passes the compiler's messages to stdout.
            said = f"{finished.output[-20000:]}\n{said}".strip()
        lines = said.replace(f"{self.folder}/", "").splitlines()
        # Warnings may run to pages before the first error.
        errors = (
            i for i, line in enumerate(lines) if re.search(r"(?i)(?<![\w=-])error\b", line) or _CRASH.search(line)
        )
        first = next(errors, max(0, len(lines) - 9))
        text = "\n".join(line[:400] for line in lines[max(0, first - 3) : first + 12])[:2000]
        if finished.code < 0:
            return Failure(Status.COMPILER_CRASH, f"ended by {process.signal_name(-finished.code)}\n{text}".strip())
        status = Status.COMPILER_CRASH if _CRASH.search(said) else Status.COMPILE_ERROR
        return Failure(status, text or f"exit status {finished.code}")
