"""One way to run a program, and what came of running it once."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from flagopt.model.goal import Values
from flagopt.model.trial import Conditions

MAX_OUTPUT_BYTES = 64 * 2**20
STDOUT, STDERR = "stdout", "stderr"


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
    """Each file's name in the run's folder, and where it is on the host."""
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
