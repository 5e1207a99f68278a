"""One way to run a program, and what came of running it once."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from flagopt.model.goal import Values
from flagopt.model.trial import Conditions

MAX_OUTPUT_BYTES = 64 * 2**20
STDOUT, STDERR = "stdout", "stderr"
PROGRAM = "program"
_CLOCKS = re.compile(
    rb"\0_*(clock_gettime|gettimeofday|clock|f?times?|getrusage|alarm|setitimer|timespec_get|omp_get_wtime"
    rb"|_ZNSt6chrono\w+|_ZNSt3__16chrono\w+)(64)?[\0@]"
)


@dataclass(frozen=True)
class Reading:
    """Where a program reports a metric of its own."""

    metric: str
    pattern: str
    """A regular expression whose first group is the number."""
    source: str = STDOUT
    scale: float = 1.0


@dataclass(frozen=True)
class Run:
    name: str
    args: tuple[str, ...] = ()
    inputs: Mapping[str, Path] = field(default_factory=dict)
    """Each file's name as the program sees it from `cwd`, and where it is on the host."""
    outputs: tuple[str, ...] = ()
    stdin: str | None = None
    """One of `inputs`."""
    env: Mapping[str, str] = field(default_factory=dict)
    timeout: float | None = None
    tolerance: float | None = None
    exit_status: int | None = None
    repeat: str | None = None
    """An environment variable that tells the program how often to repeat its work."""
    pin: bool = True
    readings: tuple[Reading, ...] = ()
    ignore: tuple[str, ...] = ()
    """Regular expressions for lines of output that may differ between right runs."""
    mask: tuple[str, ...] = ()
    """Likewise for parts of a line: those that their groups match."""
    check: tuple[str, ...] = ()
    """The user's own command to judge the output with."""
    compared: tuple[str, ...] | None = None
    """The streams and outputs that are compared, if not all that the run writes."""
    weight: float = 1.0
    hot: tuple[str, ...] = ()
    fixed_work: bool = False
    cwd: str = ""
    """Where in the run's folder the program starts. The names of inputs and outputs are relative to it."""

    def in_folder(self, name: str) -> str:
        """The path of an input or an output, from the top of the run's folder."""
        return os.path.normpath(PurePosixPath(self.cwd, name))

    def beside_folder(self, name: str) -> str:
        """The path from `cwd` to what lies beside the run's folder, as the program and its libraries do."""
        return "../" * (1 + len(PurePosixPath(self.cwd).parts)) + name


@dataclass(frozen=True)
class Case:
    """A run of one of a study's workloads."""

    name: str
    run: Run
    workload: int = 0


class Plugin(NamedTuple):
    """Where the build leaves a shared object that the program loads while it runs."""

    in_tree: str
    from_manifest: str
    from_program: str

    def places(self, run: Run) -> set[str]:
        """Those where a program may look for it, from the folder that holds the program and the run's folder."""
        in_run = (self.from_manifest, run.in_folder(self.from_program), run.in_folder(PurePosixPath(self.in_tree).name))
        paths = (self.from_program, *(os.path.normpath(f"run/{each}") for each in in_run))
        return {path for path in paths if not path.startswith("../")}


@dataclass(frozen=True)
class Program:
    """What goes to a target."""

    image: bytes
    libraries: Mapping[str, bytes] = field(default_factory=dict)
    """The project's own shared libraries, by the names that they are loaded by."""
    variables: Mapping[str, str] = field(default_factory=dict)
    driven: bytes | None = None
    """For firmware, which cannot boot here: its objects linked with a driver. That runs in place of `image`."""
    plugins: Mapping[str, Plugin] = field(default_factory=dict)
    """Those of `libraries` that it loads itself."""

    @property
    def files(self) -> dict[str, bytes]:
        return {PROGRAM: self.image, **self.libraries}

    @property
    def reads_clock(self) -> bool:
        return any(_CLOCKS.search(image) for image in self.runnable.files.values())

    @property
    def runnable(self) -> "Program":
        return Program(self.driven, variables=self.variables) if self.driven else self


@dataclass(frozen=True)
class Fault:
    """Why a target stopped a program, where it knows more than a signal tells."""

    problem: str
    fix: str
    """For when the reference build does this."""


@dataclass(frozen=True)
class Execution:
    code: int
    """The exit status, or minus the signal that ended the program."""
    timed_out: bool
    seconds: float
    """Wall time, which sets timeouts. The figure to report is `values["time"]`."""
    stdout: bytes = b""
    stderr: bytes = b""
    files: Mapping[str, bytes | None] = field(default_factory=dict)
    """Each declared output, or `None` if it was not written."""
    values: Values = field(default_factory=dict)
    conditions: Conditions = field(default_factory=dict)
    remarks: tuple[str, ...] = ()
    """Reasons to doubt the values of any run of this program."""
    throttled: str | None = None
    """Why the machine was slowed down during this run, if it was."""
    crashed: bool = False
    """For a target that can tell a crash only by other means than a signal."""
    profile: Mapping[tuple[str, int], float] = field(default_factory=dict)
    """If it was asked for: the time spent at each address, by file of the program. Other code is in the file ''."""
    threads: int = 1
    """How many an emulator saw."""
    untimeable: Fault | None = None
    """Why modelled cycles say nothing about this run's time, if they do not."""
    fault: Fault | None = None
    written: Mapping[str, bytes] | None = None
    """The other files that it wrote. `None` if the target cannot tell the program's files and stderr from its own."""

    @property
    def error_text(self) -> str:
        return self.stderr.decode(errors="replace").strip()
