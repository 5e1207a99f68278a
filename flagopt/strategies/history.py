"""The finished trials, as strategies see them."""

import bisect
from collections.abc import Iterable
from typing import NamedTuple

import moocore
import numpy as np
from numpy.typing import NDArray

from flagopt.space.space import Genome

Genes = NDArray[np.uint8]
Indices = NDArray[np.intp]
Floats = NDArray[np.float64]


class Observation(NamedTuple):
    number: int
    genome: Genome
    losses: tuple[float, ...] | None
    """One for each objective; less is better. `None` if the trial failed, and NaN where it was not measured."""
    excess: float = 0.0
    """How far the trial lies outside the constraints."""
    binary: str | None = None
    baseline: bool = False
    limits: tuple[float, ...] = ()
    """For each constraint, how far past its bound the trial lies, relative to it. Below zero is inside."""


class Table(NamedTuple):
    """Observations as arrays. A failure has the worst losses seen, and an infinite excess."""

    genes: Genes
    losses: Floats
    excess: Floats
    limits: Floats


class History:
    def __init__(self) -> None:
        self.observations: list[Observation] = []
        """In the order of asking, whatever the order of telling."""
        self.candidates = 0

    @classmethod
    def of(cls, observations: Iterable[Observation]) -> "History":
        history = cls()
        for each in observations:
            history.add(each)
        return history

    def add(self, observation: Observation) -> None:
        bisect.insort(self.observations, observation)
        self.candidates += not observation.baseline

    def table(self, most: int, upto: int | None = None) -> Table | None:
        """At most `most` of the first `upto` observations: half are the best, and half the latest."""
        seen = self.observations[:upto]
        passed = [each.losses for each in seen if each.losses is not None]
        if not passed:
            return None
        worst = tuple(_filled(np.array(passed, float)).max(axis=0))
        losses = _filled(np.array([each.losses or worst for each in seen], float))
        excess = np.array([np.inf if each.losses is None else each.excess for each in seen])
        rows = np.arange(len(seen))
        if len(seen) > most:
            best = ranking(losses, excess)[: most // 2]
            rows = np.union1d(best, np.setdiff1d(rows, best)[len(best) - most :])
        blank = (0.0,) * next(len(each.limits) for each in seen if each.losses is not None)
        limits = _filled(np.array([seen[row].limits or blank for row in rows], float))
        return Table(as_genes([seen[row].genome for row in rows]), losses[rows], excess[rows], limits)

    def failing_settings(self) -> list[tuple[int, int]]:
        """Settings, as (option, gene), that have been in too many failures and no success for that to be chance."""
        recent = self.observations[-1000:]
        failed = [each.genome for each in recent if each.losses is None]
        passed = [each.genome for each in recent if each.losses is not None]
        if len(failed) < 3 or not passed:
            return []
        failures, successes = as_genes(failed), as_genes(passed)
        # About one setting in a thousand fails so often in a row by chance.
        enough = max(3, np.log(1e-3 / failures.shape[1]) / np.log(len(failed) / len(recent)))
        return [
            (int(index), gene)
            for gene in range(int(failures.max()) + 1)
            for index in np.flatnonzero(((failures == gene).sum(0) >= min(enough, 12)) & ~(successes == gene).any(0))
        ]


def _filled(figures: Floats) -> Floats:
    """Firmware that overflows is not run. It gets the median of whatever needs a run."""
    for column in figures.T:
        if (missing := np.isnan(column)).any():
            column[missing] = 1.0 if missing.all() else np.median(column[~missing])
    return figures


def on_log_scale(losses: Floats) -> Floats:
    """Effects multiply. Losses of both signs have no logarithm, and are brought to about the same range."""
    one_sign = (losses > 0).all() or (losses < 0).all()
    return np.asarray(np.sign(losses) * np.log(np.abs(losses)) if one_sign else losses / (np.ptp(losses) or 1) / 2)


def as_genes(genomes: list[Genome]) -> Genes:
    return np.frombuffer(b"".join(genomes), np.uint8).reshape(len(genomes), -1)


def ranking(losses: Floats, excess: Floats) -> NDArray[np.intp]:
    """Row numbers from best to worst: within the constraints first, then by Pareto rank, repeats last."""
    _, first, group = np.unique(np.column_stack([losses, excess]), axis=0, return_index=True, return_inverse=True)
    distinct = losses[first]
    rank = moocore.pareto_rank(distinct) if losses.shape[1] > 1 else distinct[:, 0]
    repeated = first[group] != np.arange(len(losses))
    return np.lexsort((rank[group], repeated, excess))
