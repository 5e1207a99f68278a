"""What a study is after: metrics, objectives and constraints."""

import math
import re
import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from flagopt.model.errors import InputError, unknown
from flagopt.model.memory import Region
from flagopt.model.trust import Trust
from flagopt.model.units import parse_quantity

Values = Mapping[str, int | float]
_FURTHEST = 1e18
TIMED = ("time", "cycles", "instructions", "energy")
"""The metrics that grow with a run's work."""


@dataclass(frozen=True)
class Metric:
    name: str
    unit: str
    maximize: bool = False
    needs_run: bool = True
    modelled: bool = False
    trust: Trust | None = field(default=None, compare=False)
    """Of the model, if it is modelled."""
    hertz: float | None = field(default=None, compare=False)
    """The clock by which modelled cycles can be read as time."""

    @property
    def label(self) -> str:
        return f"{self.name} (modelled {self.unit})" if self.modelled else self.name

    @property
    def least_gain(self) -> float:
        """A smaller gain, as a fraction, is reported as none."""
        return 0.005 if self.name in TIMED else 0.001

    def ratio(self, ours: float, theirs: float) -> float | None:
        """Above 1 if `ours` is better. `None` unless both are positive, and near enough to compare."""
        if min(ours, theirs) <= 0 or max(ours, theirs) / _FURTHEST > min(ours, theirs):
            return None
        return ours / theirs if self.maximize else theirs / ours

    def loss(self, value: float) -> float:
        """The value, signed so that less is better."""
        return -value if self.maximize else value


BUILD_METRICS = (
    Metric("size", "bytes", needs_run=False),
    Metric("file-size", "bytes", needs_run=False),
    Metric("object-size", "bytes", needs_run=False),
    Metric("ram", "bytes", needs_run=False),
    Metric("stack", "bytes", needs_run=False),
    Metric("compile-time", "seconds", needs_run=False),
)
TIME = Metric("time", "seconds")
MODELLED_TIME = Metric("time", "cycles", modelled=True)
INSTRUCTIONS = Metric("instructions", "instructions")
CYCLES = Metric("cycles", "cycles")
MEMORY = Metric("memory", "bytes")
ENERGY = Metric("energy", "joules")
SCREENED_CYCLES = "modelled-cycles"
STANDARD_METRICS = {m.name: m for m in (TIME, INSTRUCTIONS, CYCLES, MEMORY, ENERGY, *BUILD_METRICS)}


@dataclass(frozen=True)
class Limit:
    """One `--constraint`."""

    metric: Metric
    operator: str
    bound: float

    def excess(self, value: float) -> float:
        """How far past the bound `value` lies, relative to the bound. Above zero breaks the limit."""
        over = value - self.bound if "<" in self.operator else self.bound - value
        if over == 0 and "=" not in self.operator:
            return 1e-9
        return over / (abs(self.bound) or 1)

    def __str__(self) -> str:
        return f"{self.metric.name}{self.operator}{self.bound:.12g}"


@dataclass(frozen=True)
class Goal:
    objectives: tuple[Metric, ...]
    limits: tuple[Limit, ...] = ()
    checks: bool = True
    """Whether programs are run to check them. On the target `none` they cannot be."""
    regions: tuple[Region, ...] = ()
    """Those that firmware must fit in."""

    @property
    def metrics(self) -> tuple[Metric, ...]:
        return tuple(dict.fromkeys((*self.objectives, *(limit.metric for limit in self.limits))))

    @property
    def region_metrics(self) -> tuple[Metric, ...]:
        return tuple(Metric(name, "bytes", needs_run=False) for name in dict.fromkeys(r.metric for r in self.regions))

    @property
    def needs_run(self) -> bool:
        return any(metric.needs_run for metric in self.metrics)

    def standard_name(self, name: str) -> str:
        """For a region, the standard metric that flags move in the same way. Any other name stays."""
        region = next((each for each in self.regions if each.metric == name), None)
        return name if region is None else "size" if region.holds_code else "ram"

    def noisy_metrics(self, noisy_runs: bool) -> list[str]:
        return [m.name for m in self.metrics if m.name == "compile-time" or (m.needs_run and noisy_runs)]

    def covers(self, values: Values) -> bool:
        return all(metric.name in values for metric in self.metrics)

    def losses(self, values: Values) -> tuple[float, ...]:
        return tuple(metric.loss(values[metric.name]) for metric in self.objectives)

    def excesses(self, values: Values) -> tuple[float, ...]:
        return tuple(limit.excess(values[limit.metric.name]) for limit in self.limits)

    def admits(self, values: Values) -> bool:
        return self.covers(values) and all(excess <= 0 for excess in self.excesses(values))


def combined(parts: Mapping[str, Values], weights: Sequence[float]) -> Values:
    """The weighted geometric mean of each metric, and each part's own figure as `METRIC@PART`."""
    each = list(parts.values())
    if len(each) == 1:
        return each[0]
    values = {}
    for name in (name for name in each[0] if all(name in part for part in each)):
        figures = [part[name] for part in each]
        forth, back = (math.log, math.exp) if min(figures) > 0 else (float, float)
        values[name] = back(statistics.fmean(map(forth, figures), weights))
        values |= {f"{name}@{part}": figure for part, figure in zip(parts, figures, strict=True)}
    return values


def metric_name(written: str) -> str:
    return written.strip().lower().replace("_", "-")


def parse_goal(
    objectives: Sequence[str],
    constraints: Sequence[str],
    offered: Sequence[Metric],
    refusals: Mapping[str, str],
) -> Goal:
    """Resolve names against the `offered` metrics. `refusals` says why a standard one is not among them."""
    by_name = {metric.name: metric for metric in offered}

    def find(kind: str, written: str) -> Metric:
        name = metric_name(written)
        # A region keeps the spelling of its linker script, so RAM is a region where ram is the standard metric.
        alike = (metric for metric in offered if metric_name(metric.name) == name)
        if found := by_name.get(written.strip()) or by_name.get(name) or next(alike, None):
            return found
        if name in STANDARD_METRICS:
            raise InputError(
                f"this {'target' if STANDARD_METRICS[name].needs_run else 'build'} cannot measure '{name}'",
                refusals.get(name, f"Choose from: {', '.join(by_name)}"),
            )
        raise unknown(kind, written, [*by_name, *STANDARD_METRICS])

    def parse_limit(text: str) -> Limit:
        match = re.fullmatch(r"\s*([\w.$-]+)\s*([<>]=?)(.+)", text)
        if not match:
            raise InputError(f"cannot read the constraint '{text}'", "Write it like 'size<=32KiB', in quotes.")
        metric = find("metric", match[1])
        if metric.modelled and re.search(r"[\d\s][nuµm]?s\s*$", match[3].lower()):
            if not metric.hertz:
                raise InputError(
                    f"the constraint '{text}' is a duration, but time is modelled in cycles here",
                    'Give a number of cycles, such as 2M. For cortex-m, clock = "48MHz" under [chip] allows both.',
                )
            return Limit(metric, match[2], parse_quantity(match[3], "seconds") * metric.hertz)
        return Limit(metric, match[2], parse_quantity(match[3], metric.unit))

    if not objectives:
        raise InputError("no objective was given", "Name at least one, as in --objective time,size.")
    return Goal(
        tuple(dict.fromkeys(find("objective", name) for name in objectives)),
        tuple(parse_limit(text) for text in constraints),
    )
