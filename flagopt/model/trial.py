"""A trial, its binary and its samples."""

import hashlib
import shlex
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import cached_property

from flagopt.model.candidate import BuildSetting, Candidate, Flags
from flagopt.model.goal import Goal, Values
from flagopt.model.guards import Breach

Conditions = Mapping[str, str | int | float]
Worth = Mapping[str, Values]
"""By flag and objective: how the figure changes without that flag, as a fraction, where that was measured."""
OWN_BUILD = "your build as it stands"
SHORT = 12
"""The most flags, besides the level, that a short point has."""


class Status(StrEnum):
    OK = "ok"
    COMPILE_ERROR = "compile-error"
    COMPILER_CRASH = "compiler-crash"
    COMPILE_TIMEOUT = "compile-timeout"
    CRASH = "crash"
    TIMEOUT = "timeout"
    WRONG_OUTPUT = "wrong-output"
    OVERFLOW = "overflow"
    """Firmware that does not fit its regions."""
    BROKEN = "broken"
    """A build that a guard refuses. Trials of both kinds keep their sizes."""


class Origin(StrEnum):
    BASELINE = "baseline"
    SEARCH = "search"
    MINIMISED = "minimised"
    COMPOSED = "composed"
    """Put together from the flags that suited each file in other trials."""
    REPAIRED = "repaired"
    """A point of the front that a guard refused, with its repair."""
    IMPORTED = "imported"
    EXTERNAL = "external"


CANDIDATES = (Origin.SEARCH, Origin.IMPORTED, Origin.EXTERNAL)
"""The trials that count against a budget."""
DERIVED = (Origin.MINIMISED, Origin.COMPOSED, Origin.REPAIRED)
"""The trials that are made from a search's results."""


class Phase(StrEnum):
    WARM_UP = "warm-up"
    REFERENCE = "reference"
    SCREEN = "screen"
    SEARCH = "search"
    CONFIRM = "confirm"


@dataclass(frozen=True)
class Failure:
    """Why a candidate is of no use."""

    status: Status
    diagnostic: str


@dataclass(frozen=True)
class Breakage:
    """The fewest flags that break a guard or the link when they are given together, and their repair."""

    flags: Flags
    cures: Flags = ()
    files: Mapping[str, Flags] = field(default_factory=dict)
    """The repair adds `cures` for the whole program, and these for single files. Both are empty if there is none."""
    reason: str = ""
    remedy: str = ""
    """What the project could change instead."""

    @property
    def repair(self) -> list[BuildSetting]:
        return Candidate.of(self.cures, self.files).build_settings

    def applies_to(self, candidate: Candidate) -> bool:
        return bool(self.flags) and set(self.flags) <= set(map(str, candidate.build_settings))


@dataclass(frozen=True)
class Binary:
    hash: str
    """Of what gets loaded, so that equal code has an equal hash wherever it was built."""
    size: int
    file_size: int
    object_size: int | None


@dataclass(frozen=True)
class Sample:
    binary: str
    run: str
    machine: str
    metric: str
    value: float
    phase: Phase
    conditions: Conditions = field(default_factory=dict)
    discarded: str | None = None


@dataclass(frozen=True)
class Estimate:
    """A noisy figure: its mean, standard error, degrees of freedom and 95% interval."""

    value: float
    error: float
    freedom: float
    low: float
    high: float


@dataclass(frozen=True)
class FunctionChange:
    name: str
    sizes: tuple[int, int]
    """In the baseline, and in the point. 0 where it was inlined or removed."""
    times: tuple[float, float] | None


@dataclass(frozen=True)
class Explained:
    """What `flagopt explain` measured of a point."""

    worth: Worth
    baseline: str
    functions: tuple[FunctionChange, ...]
    time_unit: str


@dataclass(frozen=True)
class Outcome:
    """What evaluating one flag set gave."""

    status: Status
    diagnostic: str = ""
    binary: Binary | None = None
    values: Values = field(default_factory=dict)
    checked: bool = False
    """Whether the binary was run on the target, and its output compared."""
    samples: tuple[Sample, ...] = ()
    guesses: Values = field(default_factory=dict)
    """Predictions for a candidate that was screened out. They guide the search, and are never shown."""
    profile: Mapping[str, str] = field(default_factory=dict)
    seconds: float | None = None
    """The wall time of one sample, from which a far slower candidate is cut off."""
    breakages: tuple[Breakage, ...] = ()
    """Those that this candidate was the first to show, or that a baseline was repaired for."""
    guarded: bool = False
    """Whether every guard has passed it. The dear ones are not asked about a candidate that cannot win."""
    breaches: tuple[Breach, ...] = ()
    span: tuple[float, float] | None = field(default=None, compare=False)
    """When its build began and its checks ended, in seconds since 1970."""


@dataclass(frozen=True)
class Trial:
    number: int
    """Unique in its study. It says nothing of the trial's kind: `origin` does."""
    origin: Origin
    flags: Flags
    uid: str
    status: Status
    diagnostic: str = ""
    binary: str | None = None
    values: Values = field(default_factory=dict)
    checked: bool = False
    guesses: Values = field(default_factory=dict)
    estimates: Mapping[str, Estimate] = field(default_factory=dict)
    """For noisy metrics that were confirmed on fresh samples. `values` then holds their means."""
    files: Mapping[str, Flags] = field(default_factory=dict)
    """By source file: the flags that it alone gets."""
    variables: Mapping[str, str] = field(default_factory=dict)
    profile: Mapping[str, str] = field(default_factory=dict, repr=False)
    parent: int | None = None
    """For a minimised trial, the number of the trial that it is the short form of, unless it is a chance find."""
    seconds: float | None = field(default=None, compare=False)
    breakages: tuple[Breakage, ...] = ()
    guarded: bool = field(default=False, compare=False)
    span: tuple[float, float] | None = field(default=None, compare=False)
    """These four are as in `Outcome`."""
    worth: Worth = field(default_factory=dict, compare=False)
    """Of each flag, where that has been measured."""
    allowance: Values = field(default_factory=dict, compare=False)
    """For a short form, the fraction of each objective that it was allowed to lose."""
    explained: Explained | None = field(default=None, compare=False)
    derived_after: int = field(default=0, compare=False)
    """For a derived trial, how many candidates had finished when it was made."""

    @classmethod
    def of(cls, number: int, origin: Origin, candidate: Candidate, outcome: Outcome) -> "Trial":
        return cls(
            number,
            origin,
            candidate.flags,
            trial_uid(number, candidate.flags),
            outcome.status,
            outcome.diagnostic,
            outcome.binary.hash if outcome.binary else None,
            outcome.values,
            outcome.checked,
            outcome.guesses,
            files=candidate.files,
            variables=candidate.variables,
            profile=outcome.profile,
            seconds=outcome.seconds,
            breakages=outcome.breakages,
            guarded=outcome.guarded,
            span=outcome.span,
        )

    def with_estimates(self, estimates: Mapping[str, Estimate]) -> "Trial":
        means = {name: each.value for name, each in estimates.items()}
        return replace(self, values={**self.values, **means}, estimates=estimates)

    @cached_property
    def candidate(self) -> Candidate:
        return Candidate.of(self.flags, self.files, self.variables, self.profile)

    @property
    def label(self) -> str:
        return OWN_BUILD if self.is_own_build else shlex.join(self.flags)

    @property
    def description(self) -> str:
        """All that it needs, where `label` has only the flags for the whole program."""
        return OWN_BUILD if self.is_own_build else self.candidate.description

    @property
    def length(self) -> int:
        """The number of its flags, besides the level."""
        return max(0, len(self.candidate.build_settings) - 1)

    @property
    def is_short(self) -> bool:
        return self.length <= SHORT

    @property
    def is_reduced(self) -> bool:
        """Whether it is short, or each of its flags was measured to pay."""
        return self.is_short or bool(self.worth)

    @property
    def is_own_build(self) -> bool:
        """The first baseline is the reference, and any defines that it has are the manifest's defaults."""
        return self.origin is Origin.BASELINE and not (self.flags if self.number else self.candidate.options)

    @property
    def ok(self) -> bool:
        return self.status is Status.OK

    def is_checked(self, goal: Goal) -> bool:
        """Whether it was held to all that a point must be before it ships."""
        return self.guarded and (self.checked or not goal.checks)

    @property
    def intervals(self) -> dict[str, tuple[float, float]]:
        return {name: (estimate.low, estimate.high) for name, estimate in self.estimates.items()}


def estimates_by_binary(
    trials: Iterable[Trial], confirmed: Mapping[int, Mapping[str, Estimate]]
) -> dict[str | None, dict[str, Estimate]]:
    """One binary has one figure: a baseline's, or else the latest. Only compile-time belongs to a trial's flags."""
    measured = (trial for trial in trials if trial.binary and trial.number in confirmed)
    return {
        trial.binary: {name: each for name, each in confirmed[trial.number].items() if name != "compile-time"}
        for trial in sorted(measured, key=lambda trial: (trial.origin is Origin.BASELINE, trial.origin in DERIVED))
    }


def trial_uid(position: int | str, flags: Flags) -> str:
    """`position` tells the trial from others of its study that have the same flags."""
    return hashlib.sha256(ascii((position, flags)).encode()).hexdigest()[:16]
