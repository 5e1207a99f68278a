"""What a user asks for, and what a study remembers of it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum

from flagopt.model.errors import InputError
from flagopt.model.goal import Goal
from flagopt.model.trial import Flags

DEFAULT_TRIALS = 200
_MAX_NAME = 200
MAX_TRIALS = 1_000_000


@dataclass(frozen=True)
class Settings:
    """A request as the user made it. `None` leaves the choice to flagopt."""

    workload: str
    objectives: tuple[str, ...] = ("time", "size")
    constraints: tuple[str, ...] = ()
    targets: tuple[str, ...] = ()
    cc: str | None = None
    space: str | None = None
    strategy: str = "auto"
    seed: int = 0
    run: str | None = None
    cpu: str | None = None
    baselines: tuple[Flags, ...] = ()
    allow: tuple[str, ...] = ()
    build_on: str = "host"
    screen: str | None = None
    meter: str | None = None
    more_workloads: tuple[str, ...] = ()
    datasets: tuple[str, ...] = ()
    source: str | None = None
    build_mode: str | None = None
    link: str | None = None
    pgo: bool = False
    per_file: bool = False
    validate: tuple[str, ...] = ()
    warm_start: tuple[str, ...] = ()


@dataclass(frozen=True)
class Budget:
    """When to stop: whichever comes first. Each is a total for the study."""

    trials: int | None = None
    seconds: float | None = None
    patience: int | None = None

    def __bool__(self) -> bool:
        return self != Budget()

    def __post_init__(self) -> None:
        if self.trials is not None and not 0 <= self.trials <= MAX_TRIALS:
            raise InputError(f"--trials is {self.trials}", f"Give a number from 0 to {MAX_TRIALS:,}.")
        if self.patience is not None and self.patience < 1:
            raise InputError(f"--patience is {self.patience}", "Give a number of trials, 1 or more.")


class State(StrEnum):
    RUNNING = "running"
    INTERRUPTED = "interrupted"
    STOPPED = "stopped"
    FINISHED = "finished"


@dataclass(frozen=True)
class Context:
    """What a study's figures are figures of."""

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
    """Then its settings and flags are someone else's data, and must never be able to run a command."""
    dataset: str = ""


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
    """The time of the yardstick binary, to which drift and a pool's boards are corrected."""
    noise: Mapping[str, float] = field(default_factory=dict)
    """For each metric, the relative standard deviation of a sample."""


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
    values: Mapping[str, float]
    ratios: Mapping[str, float]
    """Against the best baseline there."""
    regression: str | None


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


def checked_name(name: str) -> str:
    if not name.strip() or not name.isprintable() or len(name) > _MAX_NAME or name.startswith("-"):
        raise InputError(
            f"{name[:40]!r} cannot name a study",
            f"Give --study up to {_MAX_NAME} printable characters that do not start with a dash.",
        )
    return name
