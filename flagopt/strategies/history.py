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

_SLOW, _NOTICED_SECONDS = 3, 5
"""A build is very slow if it takes this many times as long as the slowest baseline, and this much longer."""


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
    build_seconds: float = 0.0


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

    def trust(self, shape: tuple[int, ...]) -> Floats:
        """By option and gene, from 1 down to 0: how free a setting is of blame for failed or very slow builds.

        The blame for each is shared by its settings that no sound trial had. One that is often suspect takes more.
        """
        recent, trust = self.observations[-1000:], np.ones(shape)
        usual = max((each.build_seconds for each in self.observations[:40] if each.baseline), default=0)
        limit = max(_SLOW * usual, usual + _NOTICED_SECONDS) if usual else np.inf
        is_sound = np.array([each.losses is not None and each.build_seconds <= limit for each in recent])
        if is_sound.all() or not is_sound.any():
            return trust
        genes, options = as_genes([each.genome for each in recent]), np.arange(shape[0])
        suspicions, bad = np.zeros(shape), genes[~is_sound]
        np.add.at(suspicions, (options, bad), 1)
        suspicions[options, genes[is_sound]] = 0
        blame = suspicions[options, bad] ** 2
        np.multiply.at(trust, (options, bad), (1 - blame / np.maximum(blame.sum(1, keepdims=True), 1)) ** 3)
        return trust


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
