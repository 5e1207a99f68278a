"""From noisy samples to estimates, and telling two estimates apart."""

import math
import statistics
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple

from flagopt.model.trial import Estimate

CONFIDENCE = 0.95
_TRIMMED_FROM = 4
"""Of fewer values, a trimmed mean would leave none out."""


class Reading(NamedTuple):
    subject: str
    round: int
    """Readings of one round were taken close together in time."""
    layout: int
    value: float


def relative_noise(values: Sequence[float]) -> float:
    """The relative standard deviation, from successive differences so that drift and outliers count little."""
    if len(values) < 2 or not (centre := abs(statistics.median(values))):
        return 0.0
    steps = sorted(abs(after - before) for before, after in pairwise(values))
    # For normal noise, the smaller four fifths of the steps average 0.79 standard deviations.
    return statistics.fmean(steps[: math.ceil(0.8 * len(steps))]) / 0.79 / centre


def estimates(readings: Iterable[Reading]) -> dict[str, Estimate]:
    """An estimate for each subject of interleaved rounds.

    What a whole round has in common is the machine's drift, and is taken out. Reruns of one layout share its
    bias, so each layout gives one figure, their trimmed mean, and the interval comes from how the layouts differ.
    """
    readings = list(readings)
    ratios = all(reading.value > 0 for reading in readings)
    transform, inverse = (math.log, math.exp) if ratios else (float, float)
    scaled = [reading._replace(value=transform(reading.value)) for reading in readings]
    drift, members = _drift(scaled)
    by_layout: dict[str, dict[int, list[float]]] = defaultdict(lambda: defaultdict(list))
    for subject, turn, layout, value in scaled:
        by_layout[subject][layout].append(value - drift[turn])
    found = {}
    for subject, layouts in by_layout.items():
        own = {reading.value for reading in readings if reading.subject == subject}
        few = [statistics.median(values) for values in layouts.values() if len(values) < _TRIMMED_FROM]
        many = {layout: values for layout, values in layouts.items() if len(values) >= _TRIMMED_FROM}
        figures = [*few, *_trimmed_means(many).values()]
        freedom = max(1, len(figures) - 1)
        if len(own) == 1:
            value = own.pop()
            found[subject] = Estimate(value, 0.0, freedom, value, value)
            continue
        # A subject's own noise is part of each round's drift, and so was partly taken out with it.
        error = statistics.stdev(figures) * math.sqrt(members / max(1, members - 1) / len(figures))
        mean, margin = statistics.fmean(figures), _student((1 + CONFIDENCE) / 2, freedom) * error
        value = inverse(mean)
        found[subject] = Estimate(
            value, error * value if ratios else error, freedom, inverse(mean - margin), inverse(mean + margin)
        )
    return found


def _drift(readings: list[Reading]) -> tuple[dict[int, float], int]:
    """Each round's offset, by median polish, and the fewest subjects that an offset rests on."""
    rounds: dict[int, list[Reading]] = defaultdict(list)
    for reading in readings:
        rounds[reading.round].append(reading)
    drift = dict.fromkeys(rounds, 0.0)
    members = min(map(len, rounds.values()), default=1)
    for _ in range(4 if members > 1 else 0):
        levels: dict[str, list[float]] = defaultdict(list)
        for reading in readings:
            levels[reading.subject].append(reading.value - drift[reading.round])
        level = {subject: statistics.median(values) for subject, values in levels.items()}
        drift = _trimmed_means({turn: [r.value - level[r.subject] for r in each] for turn, each in rounds.items()})
        usual = statistics.median(drift.values())
        drift = {turn: offset - usual for turn, offset in drift.items()}
    return drift, members


def _trimmed_means(groups: dict[int, list[float]]) -> dict[int, float]:
    """The mean of each group's middle half. It withstands outliers as a median does, and needs fewer samples."""
    from scipy.stats import trim_mean  # A second to import, which an exact study never needs.

    means: dict[int, float] = {}
    for size in set(map(len, groups.values())):  # One call for each group would take seconds.
        alike = {key: values for key, values in groups.items() if len(values) == size}
        means |= zip(alike, map(float, trim_mean(list(alike.values()), 0.25, axis=1)), strict=True)
    return means


def differ(first: Estimate, second: Estimate, comparisons: int = 1) -> bool:
    """Welch's test. The best of several looks better than it is, so the risk is shared among `comparisons`."""
    variances = first.error**2, second.error**2
    if not (variance := sum(variances)):
        return first.value != second.value
    freedom = variance**2 / (variances[0] ** 2 / first.freedom + variances[1] ** 2 / second.freedom)
    threshold = _student(1 - (1 - CONFIDENCE) / 2 / max(1, comparisons), freedom)
    return abs(first.value - second.value) > threshold * math.sqrt(variance)


def rescaled(estimate: Estimate, beside: Estimate, earlier: Estimate) -> Estimate:
    """`estimate` on the scale of an earlier measurement. `beside` and `earlier` are one subject, now and then."""
    value = estimate.value * earlier.value / beside.value if beside.value else estimate.value
    error = math.hypot(estimate.error, beside.error, earlier.error)
    margin = _student((1 + CONFIDENCE) / 2, estimate.freedom) * error
    return Estimate(value, error, estimate.freedom, value - margin, value + margin)


def _student(probability: float, freedom: float) -> float:
    from scipy.special import stdtrit  # Half a second to import, which an exact study never needs.

    return float(stdtrit(freedom, probability))
