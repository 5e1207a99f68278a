"""Whether a gain or a constraint still holds. What could be noise never counts against it."""

from dataclasses import dataclass, replace
from enum import StrEnum

from flagopt.analysis.gains import gain
from flagopt.formats.flags_file import FlagsFile
from flagopt.measure.statistics import differ
from flagopt.model.goal import Limit, Metric
from flagopt.model.settings import Settings
from flagopt.model.trial import Trial

CAUTION = 10
"""Welch's test at 5% would fail one sound commit in forty. This shares that risk among ten checks."""


class Verdict(StrEnum):
    HOLDS = "holds"
    WITHIN_NOISE = "within the noise"
    LOST = "lost"
    EXCEEDED = "exceeded"
    NOT_REQUIRED = "not required"
    NOT_MEASURED = "not measured"


@dataclass(frozen=True)
class Figures:
    """Of one objective, at one time."""

    metric: Metric
    with_flags: float | None
    without: float | None
    gain: float | None
    """Above 1 is better."""

    @classmethod
    def of(cls, point: Trial, baseline: Trial, metric: Metric) -> "Figures":
        ours, theirs = (trial.values.get(metric.name) for trial in (point, baseline))
        known = ours is not None and theirs is not None
        return cls(metric, ours, theirs, gain(point, baseline, metric, False, 1).ratio if known else None)


@dataclass(frozen=True)
class CheckedGain:
    then: Figures
    now: Figures
    verdict: Verdict


@dataclass(frozen=True)
class CheckedLimit:
    limit: Limit
    value: float | None
    verdict: Verdict


@dataclass(frozen=True)
class CheckedFlags:
    file: FlagsFile
    settings: Settings
    """What was built and run."""
    point: Trial
    baseline: Trial
    """Both as they are today."""
    gains: list[CheckedGain]
    limits: list[CheckedLimit]
    problems: list[str]
    changes: list[str]
    notes: list[str]
    is_stale: bool
    """Whether the flags themselves fail, and not only the way that the build applies them."""


def judge_gain(point: Trial, baseline: Trial, metric: Metric, bar: float, then: float | None) -> Verdict:
    """`bar` is the least ratio that passes, and `then` the one that the study found."""
    if any(metric.name not in trial.values for trial in (point, baseline)):
        return Verdict.NOT_MEASURED
    now = gain(point, baseline, metric, False, 1)
    ours, theirs = point.estimates.get(metric.name), baseline.estimates.get(metric.name)
    if not (ours and theirs):
        reached = now.significant if now.ratio is None else now.ratio >= bar
        return Verdict.HOLDS if reached else Verdict.LOST
    if point.binary == baseline.binary and (point.variables == baseline.variables and metric.needs_run):
        return Verdict.LOST

    def side_of(ratio: float) -> int:
        """1 if the gain is surely above `ratio`, -1 if surely below, and 0 if the samples cannot tell."""
        factor = ratio if metric.maximize else 1 / ratio
        needed = replace(theirs, value=theirs.value * factor, error=theirs.error * factor)
        if not differ(ours, needed, CAUTION):
            return 0
        return 1 if metric.loss(ours.value) < metric.loss(needed.value) else -1

    if side := side_of(bar):
        return Verdict.HOLDS if side > 0 else Verdict.LOST
    # A gain that has shrunk to nothing is never surely below the bar, but it is surely far below what it was.
    return Verdict.LOST if then and then > bar and side_of((then + bar) / 2) < 0 else Verdict.WITHIN_NOISE


def judge_limit(point: Trial, limit: Limit) -> Verdict:
    if (value := point.values.get(limit.metric.name)) is None:
        return Verdict.NOT_MEASURED
    if limit.excess(value) <= 0:
        return Verdict.HOLDS
    if not (estimate := point.estimates.get(limit.metric.name)):
        return Verdict.LOST
    bound = replace(estimate, value=limit.bound, error=0.0)
    return Verdict.LOST if differ(estimate, bound, CAUTION) else Verdict.WITHIN_NOISE
