"""What a user asks for. Each option of `tune` is declared here, and nowhere else."""

from dataclasses import dataclass, replace
from typing import Any

from flagopt.model.candidate import Flags
from flagopt.model.errors import InputError
from flagopt.model.parameters import (
    DURATION,
    FLAG_SETS,
    JOINED_NAMES,
    NAMES,
    NUMBER,
    SWITCH,
    TEXT,
    TEXTS,
    WORD,
    Group,
    Parameter,
    parameters_of,
)

EXTERNAL_TRIALS = FUZZ_TRIALS = 200
"""The default budgets of a study that someone else measures, and of fuzzing. `tune` needs none."""
MAX_TRIALS = 1_000_000
_METRICS = (
    "time",
    "size",
    "instructions",
    "file-size",
    "object-size",
    "ram",
    "stack",
    "compile-time",
    "memory",
    "energy",
)
_TARGETS = ("local", "qemu-arm", "qemu-aarch64", "cortex-m", "none", "ssh://", "command:")
_CLASSES = ("fast-math", "semantics", "unwind", "hardening", "threads")
_MODES = ("direct", "objects", "assembler", "bitcode")


# fmt: off
@dataclass(frozen=True)
class Settings:
    """What a study keeps of its request. The fields' names are the stored JSON. `None` leaves a choice to flagopt."""

    workload: str
    objectives: tuple[str, ...] = Parameter(
        "--objective", NAMES, Group.COMMON, "NAMES",
        f"What to improve, with commas: {', '.join(_METRICS)}, or a declared metric. By default time,size.",
        ("time,size", *_METRICS), keyword="objectives", remote=True, compared=False,
    ).declared(())
    constraints: tuple[str, ...] = Parameter(
        "--constraint", NAMES, Group.GOAL, "LIMIT", "A limit, as in 'size<=32KiB'.",
        keyword="constraints", remote=True, compared=False,
    ).declared(())
    targets: tuple[str, ...] = Parameter(
        "--target", TEXTS, Group.COMMON, "TARGET",
        "local, qemu-arm, qemu-aarch64, cortex-m, none, ssh://[user@]host[:port] or command:COMMAND. "
        "Repeat it for a pool.",
        _TARGETS, compared=False,
    ).declared(())
    cc: str | None = Parameter(
        "--cc", TEXT, Group.BUILD, "COMPILER", "GCC or Clang. By default, the target's GCC.", compared=False
    ).declared(None)
    space: str | None = Parameter(
        "--space", TEXT, Group.SEARCH, "NAME", "gcc, gcc-4.9, clang or a file.", ("gcc", "gcc-4.9", "clang"),
        remote=True, compared=False,
    ).declared(None)
    strategy: str = Parameter(
        "--strategy", TEXT, Group.SEARCH, "NAME", "auto, nsga2, tpe or random.", ("auto", "nsga2", "tpe", "random"),
        remote=True, compared=False,
    ).declared("auto")
    seed: int = Parameter(
        "--seed", NUMBER, Group.SEARCH, "N", "Another seed gives another search.",
        remote=True, bounds=(0, 2**63 - 1), compared=False,
    ).declared(0)
    run: str | None = Parameter(
        "--run", JOINED_NAMES, Group.RUNS, "NAMES", "Which of the manifest's runs, or all.", remote=True, compared=False
    ).declared(None)
    cpu: str | None = Parameter(
        "--cpu", TEXT, Group.BUILD, "NAME",
        "The CPU that the program ships for, all of whose instructions it may then use.",
        ("cortex-a53", "native"), remote=True, compared=False,
    ).declared(None)
    baselines: tuple[Flags, ...] = Parameter(
        "--baseline", FLAG_SETS, Group.GOAL, "FLAGS", "Flags to beat, such as those you ship.",
        keyword="baselines", remote=True,
    ).declared(())
    allow: tuple[str, ...] = Parameter(
        "--allow", NAMES, Group.SEARCH, "CLASSES", f"Also search flags that change meaning: {', '.join(_CLASSES)}.",
        _CLASSES, remote=True,
    ).declared(())
    build_on: str = Parameter(
        "--build-on", WORD, Group.BUILD, "WHERE", "host, or target for the board's own compiler.", ("host", "target"),
        compared=False,
    ).declared("host")
    screen: str | None = Parameter(
        "--screen", TEXT, Group.MACHINES, "TARGET", "Let this emulator spare the board.", ("qemu-arm", "qemu-aarch64")
    ).declared(None)
    meter: str | None = Parameter(
        "--meter", TEXT, Group.MACHINES, "COMMAND", "A command that prints a meter's joules so far.", compared=False
    ).declared(None)
    more_workloads: tuple[str, ...] = ()
    datasets: tuple[str, ...] = Parameter(
        "--dataset", TEXTS, Group.RUNS, "FILE", "For a run that takes one. Repeatable.", compared=False
    ).declared(())
    source: str | None = Parameter(
        "--source", TEXT, Group.BUILD, "DIR", "The source tree of a workload such as zlib.", compared=False
    ).declared(None)
    build_mode: str | None = Parameter(
        "--build-mode", TEXT, Group.BUILD, "NAME", f"The way from sources to a program: {', '.join(_MODES)}.", _MODES,
        compared=False,
    ).declared(None)
    link: str | None = Parameter(
        "--link", TEXT, Group.BUILD, "HOW", "dynamic or static.", ("dynamic", "static"), compared=False
    ).declared(None)
    pgo: bool = Parameter(
        "--pgo", SWITCH, Group.SEARCH, "", "Also search profile-guided builds.", remote=True
    ).declared(False)
    per_file: bool = Parameter(
        "--per-file", SWITCH, Group.SEARCH, "", "Also give a few files their own flags.", remote=True
    ).declared(False)
    validate: tuple[str, ...] = Parameter(
        "--validate", NAMES, Group.RUNS, "RUN", "Check the front on this run or dataset, or none. Default: all others.",
        compared=False,
    ).declared(())
    warm_start: tuple[str, ...] = Parameter(
        "--warm-start", TEXTS, Group.SEARCH, "STUDY|FILE", "Begin with what a study, or a JSON export, found.",
        compared=False,
    ).declared(())
    skip_baselines: bool = Parameter(
        "--skip-baselines", SWITCH, Group.GOAL, "", "Build only the reference and one -O level to beat.",
        remote=True, compared=False,
    ).declared(False)


@dataclass(frozen=True)
class Budget:
    """When to stop: whichever comes first. Each is a total for the study. With none, the search decides."""

    trials: int | None = Parameter(
        "--trials", NUMBER, Group.COMMON, "N", "The study's total number of candidates. By default, it decides.",
        remote=True, bounds=(0, MAX_TRIALS),
    ).declared(None)
    seconds: float | None = Parameter(
        "--time-budget", DURATION, Group.COMMON, "TIME", "The study's total search time, as in 10m.", remote=True
    ).declared(None)
    patience: int | None = Parameter(
        "--patience", NUMBER, Group.SEARCH, "N", "Stop after N trials that did not improve the front.",
        remote=True, bounds=(1, MAX_TRIALS),
    ).declared(None)

    def __bool__(self) -> bool:
        return self != Budget()

    def after(self, spent: float) -> "Budget":
        """With its time counted from now, in a study that has `spent` some already."""
        return self if self.seconds is None else replace(self, seconds=spent + self.seconds)

    def overridden_by(self, given: "Budget") -> "Budget":
        return replace(self, **{name: limit for name, limit in vars(given).items() if limit is not None})

    def covering(self, made: int) -> "Budget":
        """Never fewer trials than the study has `made`."""
        return self if self.trials is None else replace(self, trials=max(self.trials, made))

    def __post_init__(self) -> None:
        if self.trials is not None and not 0 <= self.trials <= MAX_TRIALS:
            raise InputError(f"--trials is {self.trials}", f"Give a number from 0 to {MAX_TRIALS:,}.")
        if self.patience is not None and self.patience < 1:
            raise InputError(f"--patience is {self.patience}", "Give a number of trials, 1 or more.")


@dataclass(frozen=True)
class Resources:
    """What one command works with. It changes no result, and is not stored."""

    jobs: int | None = Parameter(
        "--jobs", NUMBER, Group.MACHINES, "N", "Builds at once. By default, one for each core."
    ).declared(None)
    cluster: str | None = Parameter(
        "--cluster", TEXT, Group.MACHINES, "ADDRESS", "A Dask scheduler to build and run on."
    ).declared(None)
    study: str | None = Parameter(
        "--study", TEXT, Group.STORE, "NAME", "The study's name. By default, the workload's."
    ).declared(None)
    db: str | None = Parameter(
        "--db", TEXT, Group.STORE, "PATH|URL", "The database. By default FLAGOPT_DB, else studies/flagopt.db."
    ).declared(None)
    deadline: float | None = Parameter(
        "--deadline", DURATION, Group.COMMON, "TIME", "End the whole command within this time, as in 10m."
    ).declared(None)
# fmt: on


def keywords_of(*given: Settings | Budget) -> dict[str, Any]:
    """As `tune` takes them, but for the workloads."""
    return {keyword: getattr(each, p.field) for each in given for keyword, p in parameters_of(type(each)).items()}


PARAMETERS = parameters_of(Settings, Budget, Resources)
"""Every option of `tune`, by its keyword. The other commands take those that are listed for them below."""
FOR_RESUME = ("trials", "time_budget", "deadline", "patience", "jobs", "target", "cpu", "validate", "cluster", "db")
FOR_SWEEP = ("objectives", "target", "cc", "run", "dataset")
FOR_MEASURE = (*FOR_SWEEP, "cpu", "jobs", "build_on", "meter", "source", "build_mode", "link")
FOR_FUZZ = ("target", "cc", "space", "run", "trials", "time_budget", "seed", "jobs", "db")
FOR_REPLAY = ("target", "cc", "run", "dataset", "db")
FOR_CHECK = ("target", "cc", "cpu", "run", "dataset", "jobs", "build_on", "meter", "source")
FOR_EXPLAIN = (*FOR_REPLAY, "jobs")
