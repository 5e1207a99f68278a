"""Building one flag set. A `BuildJob` is picklable and its result holds the binary, so it can run anywhere."""

import re
import shlex
from dataclasses import dataclass
from pathlib import Path

from elftools.common.exceptions import ELFError

from flagopt.compiler.elf import describe
from flagopt.compiler.toolchain import Toolchain, compiler_environment
from flagopt.host import process
from flagopt.host.files import disk_full, require_room, scratch_folder
from flagopt.model.goal import Values
from flagopt.model.trial import Binary, Failure, Flags, Status
from flagopt.workload.workload import Recipe

COMPILER_MEMORY = 4 * process.GIB
_CRASH = re.compile(r"internal compiler error|signal terminated program|out of memory|virtual memory exhausted")
_NO_ROOM = re.compile(r"No space left on device|Disk quota exceeded|File size limit exceeded")


@dataclass(frozen=True)
class Built:
    image: bytes
    binary: Binary
    cpu_seconds: float
    seconds: float

    @property
    def values(self) -> Values:
        return {
            "size": self.binary.size,
            "file-size": self.binary.file_size,
            "object-size": self.binary.object_size,
            "compile-time": round(self.cpu_seconds, 4),
        }


class _StepFailed(Exception):
    def __init__(self, failure: Failure) -> None:
        self.failure = failure


@dataclass(frozen=True)
class BuildJob:
    toolchain: Toolchain
    recipe: Recipe
    flags: Flags
    timeout: float

    def __call__(self) -> Built | Failure:
        with scratch_folder() as folder:
            try:
                return self._build(folder)
            except _StepFailed as stop:
                if _NO_ROOM.search(stop.failure.diagnostic):
                    raise disk_full(folder.parent) from None
                require_room(folder)
                return stop.failure

    def command(self) -> str:
        """The same build as one line to paste into a shell."""
        recipe = self.recipe
        argv = [self.toolchain.linker if recipe.has_cxx else self.toolchain.cc, *recipe.cflags, *self.flags]
        return f"cd {shlex.quote(str(recipe.folder))} && {shlex.join([*argv, *recipe.sources, *recipe.ldflags])}"

    def _build(self, folder: Path) -> Built:
        recipe, steps = self.recipe, list[process.Finished]()

        def step(driver: str, *arguments: str | Path) -> None:
            limits = process.Limits(self.timeout - sum(done.seconds for done in steps), COMPILER_MEMORY)
            argv = [driver, *recipe.cflags, *self.flags, *arguments]
            steps.append(process.run(argv, limits, cwd=recipe.folder, env=compiler_environment(folder)))
            if steps[-1].code:
                raise _StepFailed(_diagnose(steps[-1], self.timeout, folder))

        objects = [folder / f"{index}.o" for index in range(len(recipe.sources))]
        for source, output in zip(recipe.sources, objects, strict=True):
            step(self.toolchain.cc, f"-frandom-seed={output.name}", "-c", source, "-o", output)
        program = folder / "program"
        step(self.toolchain.linker, *objects, *recipe.ldflags, "-o", program)
        try:
            image = program.read_bytes()
            binary = describe(image, sum(output.stat().st_size for output in objects))
        except (FileNotFoundError, ELFError):
            raise _StepFailed(Failure(Status.COMPILE_ERROR, "the compiler wrote no ELF program")) from None
        return Built(image, binary, sum(s.cpu_seconds for s in steps), sum(s.seconds for s in steps))


def _diagnose(finished: process.Finished, timeout: float, folder: Path) -> Failure:
    if finished.timed_out:
        return Failure(Status.COMPILE_TIMEOUT, f"stopped after {timeout:.0f} s")
    lines = finished.complaint.replace(f"{folder}/", "").splitlines()
    # Warnings may run to pages before the first error.
    first = next((i for i, line in enumerate(lines) if "error" in line.lower() or _CRASH.search(line)), 0)
    text = "\n".join(lines[max(0, first - 3) : first + 12])[:2000]
    if finished.code < 0:
        return Failure(Status.COMPILER_CRASH, f"ended by {process.signal_name(-finished.code)}\n{text}".strip())
    status = Status.COMPILER_CRASH if _CRASH.search(finished.complaint) else Status.COMPILE_ERROR
    return Failure(status, text or f"exit status {finished.code}")
