"""What a user asks for, and what a study remembers of it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum

from flagopt.model.built_with import BuiltWith
from flagopt.model.errors import InputError
from flagopt.model.export_form import ExportForm
from flagopt.model.goal import Goal, Values
from flagopt.model.guards import GuardRecord
from flagopt.model.kept import Kept
from flagopt.model.memory import FirmwareFindings
from flagopt.model.remedy import SourceRemedy
from flagopt.model.settings import Budget, Settings

EXTERNAL = "external"
"""The target of a study whose candidates someone else builds and measures."""
_MAX_NAME = 200


class State(StrEnum):
    RUNNING = "running"
    INTERRUPTED = "interrupted"
    STOPPED = "stopped"
    FINISHED = "finished"
    QUEUED = "queued"
    FAILED = "failed"
    """`QUEUED` and `FAILED` come from a server's queue, and are never stored with a study."""


@dataclass(frozen=True)
class Predecessor:
    """A result that a warm start sets out to beat. It is measured again, as a baseline."""

    number: int
    name: str
    """As in "faster than what you ship"."""


@dataclass(frozen=True)
class Context:
    """The program, compiler and target that a study measured."""

    workload: str
    run: str
    compiler: str
    compiler_version: str
    compiler_command: str
    target: str
    cpu: str
    space: str
    options: int
    time_unit: str = "seconds"
    caveats: Mapping[str, str] = field(default_factory=dict)
    """The safety class of each flag that is not plainly safe."""
    imported: bool = False
    """An imported study's settings and flags are someone else's data, and must never be able to run a command."""
    dataset: str = ""
    kept: Kept = Kept()
    built_with: BuiltWith = field(default_factory=BuiltWith)
    export_form: ExportForm | None = None
    firmware: FirmwareFindings | None = None
    """What a study of firmware found out at the end of its search."""
    remedies: tuple[SourceRemedy, ...] = ()
    predecessors: tuple[Predecessor, ...] = ()
    guards: Mapping[str, Mapping[str, GuardRecord]] = field(default_factory=dict)
    """By workload, and then by the guard's name. The outputs of all workloads are under ''."""
    one_job: bool = False
    """Whether it was last run with --jobs 1, which a resumed study needs too if it is to make the same trials."""
    ending: str = ""
    """Why the search last stopped, in words."""


@dataclass(frozen=True)
class Calibration:
    """How a study takes a sample. It is fixed at the start, so that all its samples compare."""

    noisy: bool = False
    runs: Mapping[str, int] = field(default_factory=dict)
    """By case: the runs in one sample, if more than one."""
    repeat: Mapping[str, int] = field(default_factory=dict)
    """By case: the value of its repeat variable."""
    warm_up: bool = False
    pace: float | None = None
    """The time of the timing reference, to which drift and a pool's boards are corrected."""
    noise: Mapping[str, float] = field(default_factory=dict)
    """For each metric, the relative standard deviation of a sample."""
    build_timeout: float | None = None
    run_timeouts: Mapping[str, float] = field(default_factory=dict)
    """By case. Time limits come from the baselines, and are kept so that a resumed study judges a candidate alike."""


@dataclass(frozen=True)
class HotFunction:
    name: str
    share: float | None
    """Of the run's time. `None` for a declared function that the binary does not have."""
    declared: bool = False


@dataclass(frozen=True)
class Validation:
    """How a point did on a run that it was not tuned on."""

    uid: str
    run: str
    status: str
    values: Values
    ratios: Mapping[str, float]
    """Against the best baseline there."""
    regression: str | None
    unproven: tuple[str, ...] = ()
    """The objectives in which it has no measurable gain there."""


@dataclass(frozen=True)
class Study:
    name: str
    settings: Settings
    goal: Goal
    context: Context
    fingerprint: Mapping[str, str]
    """Everything that must stay the same for old and new trials to compare."""
    budget: Budget = Budget()
    state: State = State.RUNNING
    seconds: float = 0.0
    calibration: Calibration = Calibration()
    notes: tuple[str, ...] = ()
    """What a reader of the figures should know."""
    hot: tuple[HotFunction, ...] = ()
    validations: tuple[Validation, ...] = ()

    @property
    def noisy_metrics(self) -> list[str]:
        return self.goal.noisy_metrics(self.calibration.noisy)

    @property
    def guard_records(self) -> list[GuardRecord]:
        return [record for records in self.context.guards.values() for record in records.values()]

    @property
    def compares_output(self) -> bool:
        """Whether its runs give anything but an exit status to check."""
        return all(record.state.get("compared", True) for record in self.guard_records)

    @property
    def is_external(self) -> bool:
        return self.context.target == EXTERNAL and not self.context.imported


def checked_name(name: str) -> str:
    if not name.strip() or not name.isprintable() or len(name) > _MAX_NAME or name.startswith("-"):
        raise InputError(
            f"{name[:40]!r} cannot name a study",
            f"Choose up to {_MAX_NAME} printable characters that do not start with a dash.",
        )
    return name
