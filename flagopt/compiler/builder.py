"""Building one flag set. A `BuildJob` is picklable and its result holds the binary, so it can run anywhere."""

import re
import shlex
from dataclasses import dataclass
from pathlib import Path

from elftools.common.exceptions import ELFError

from flagopt.compiler.dependencies import project_files
from flagopt.compiler.elf import describe
from flagopt.compiler.toolchain import Toolchain, compiler_environment
from flagopt.host import process
from flagopt.host.files import disk_full
from flagopt.model.goal import Values
from flagopt.model.trial import Binary, Failure, Flags, Status
from flagopt.workload.workload import Recipe

COMPILER_MEMORY = 4 * process.GIB
_PADDING = Path(__file__).with_name("padding.s")
_CRASH = re.compile(r"internal compiler error|signal terminated program|out of memory|virtual memory exhausted")
_NO_ROOM = re.compile(r"No space left on device|Disk quota exceeded|File size limit exceeded")


@dataclass(frozen=True)
class Built:
    image: bytes
    binary: Binary
    cpu_seconds: float
    seconds: float
    layouts: tuple[bytes, ...] = ()
    """The same code at other addresses, one image for each padding."""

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
    paddings: tuple[int, ...] = ()
    """Also link the program behind each of these numbers of idle bytes."""

    def __call__(self) -> Built | Failure:
        with self.toolchain.site.scratch() as folder:
            try:
                return self._build(folder)
            except _StepFailed as stop:
                if _NO_ROOM.search(stop.failure.diagnostic):
                    raise disk_full(folder.parent) from None
                return stop.failure

    def command(self) -> str:
        """The same build as one line to paste into a shell."""
        recipe = self.recipe
        argv = [self.toolchain.linker if recipe.has_cxx else self.toolchain.cc, *recipe.cflags, *self.flags]
        return f"cd {shlex.quote(str(recipe.folder))} && {shlex.join([*argv, *recipe.sources, *recipe.ldflags])}"

    def _build(self, folder: Path) -> Built:
        recipe, site, steps = self.recipe, self.toolchain.site, list[process.Finished]()
        project = site.mirror(recipe.folder, lambda: project_files(recipe))

        def step(seconds: float, driver: str, *arguments: str | Path) -> process.Finished:
            argv = [driver, *recipe.cflags, *self.flags, *arguments]
            limits = process.Limits(seconds, COMPILER_MEMORY)
            return site.run(argv, limits, cwd=project, env=compiler_environment(folder))

        def required(driver: str, *arguments: str | Path) -> None:
            steps.append(step(self.timeout - sum(done.seconds for done in steps), driver, *arguments))
            if steps[-1].code:
                raise _StepFailed(_diagnose(steps[-1], self.timeout, folder))

        objects = [folder / f"{index}.o" for index in range(len(recipe.sources))]
        for source, output in zip(recipe.sources, objects, strict=True):
            required(self.toolchain.cc, f"-frandom-seed={output.name}", "-c", source, "-o", output)
        program = folder / "program"
        link: list[str | Path] = [*objects, *recipe.ldflags, "-o", program]
        required(self.toolchain.linker, *link)
        image = site.read(program)
        try:
            binary = describe(image, sum(map(site.size, objects)))
        except ELFError:
            raise _StepFailed(Failure(Status.COMPILE_ERROR, "the compiler wrote no ELF program")) from None

        def padded(size: int) -> bytes:
            site.write(folder / "padding.s", _PADDING.read_bytes().replace(b"SIZE", b"%d" % size))
            linked = step(self.timeout, self.toolchain.linker, folder / "padding.s", "-Wl,-u,flagopt_padding", *link)
            return image if linked.code else site.read(program)  # Flash may have no room to spare.

        layouts = tuple(padded(size) if size else image for size in self.paddings)
        return Built(image, binary, sum(s.cpu_seconds for s in steps), sum(s.seconds for s in steps), layouts)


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
