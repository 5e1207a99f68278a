"""What the trials so far say of each change. It starts from the prior, and a regression corrects that."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import ThreadpoolController

from flagopt.space.avoidance import Avoidance
from flagopt.space.space import Space
from flagopt.strategies.engine.effects import regress
from flagopt.strategies.history import Floats, Genes, History, Table, as_genes, on_log_scale
from flagopt.strategies.prior.encoding import Encoding
from flagopt.strategies.prior.table import KINDS, Prior, prior_for

MOST_TRIALS = 200
_ROUNDS = 4
_CHANCE = {"size": 0.0005, "time": 0.003, None: 0.003}
"""By kind of metric: how far any change of the code moves the figure, in ways that no model predicts."""
_SURPRISE = {"size": 0.001, "time": 0.015, None: 0.015}
"""The same: how far beyond its prior an effect is looked for."""
_NOT_ADDITIVE = 0.15
"""The share of a trial's distance from the best that is not put down to its flags."""
_IF_INERT = 0.1


class Effects(NamedTuple):
    """What settings do to the logarithm of a figure."""

    mean: Floats
    variance: Floats

    def against(self, genes: Genes) -> "Effects":
        """From effects by option and gene: those of making each single change to `genes`."""
        own = np.arange(len(genes)), genes
        return Effects(self.mean - self.mean[own][:, None], self.variance + self.variance[own][:, None])

    def expected_gain(self) -> Floats:
        """Softplus is close to that of a normal effect."""
        scale = 0.58 * np.sqrt(self.variance) + 1e-9
        return np.asarray(scale * np.logaddexp(0, -self.mean / scale))


class Learner:
    """A `column` is the number of an objective, or of a limit after those."""

    def __init__(self, space: Space, history: History, avoidance: Avoidance) -> None:
        self.space, self.history, self.encoding, self._avoidance = space, history, Encoding(space), avoidance
        self.optional = np.array([not option.required for option in space.options])
        self._priors: dict[str, Prior] = {}
        self._fits: dict[tuple[bool, int], Effects] = {}
        self._by_level: dict[tuple[int, int], Effects] = {}
        self._trust: Floats | None = None
        self._fitted_to = 0
        self.lag = 0
        """How many trials may end before it learns from them."""
        self._threads = ThreadpoolController()

    def metric(self, column: int) -> str:
        return self.space.metrics[column] if column < len(self.space.metrics) else ""

    def chance(self, column: int) -> float:
        """An effect below this is as good as none."""
        return _CHANCE[KINDS.get(self.metric(column))]

    def effects(self, level: int, column: int) -> Effects:
        """By option and gene, against leaving the option to `level`."""
        self._catch_up()
        if (level, column) not in self._by_level:
            changes = self.of_changes(bool(self.encoding.small[level]), column)
            self._by_level[level, column] = self._by_setting(level, changes)
        return self._by_level[level, column]

    def trust(self, genes: Genes) -> Floats:
        """By option and gene, from 1 down to 0: the chance that `genes` may be given that setting, and builds well."""
        self._catch_up()
        if self._trust is None:
            self._trust = self.history.trust(self.encoding.real.shape[1:])
        trust = self._trust.copy()
        for setting in self._avoidance.closed_to(genes):
            trust[setting] = 0
        return trust

    def of_changes(self, small: bool, column: int) -> Effects:
        """By coordinate, at the levels for size or at the others. A flag means something else at the other kind."""
        self._catch_up()
        if (small, column) not in self._fits:
            table, prior = self.history.table(MOST_TRIALS), self._prior(small, column)
            with self._threads.limit(limits=1):  # The other cores are compiling.
                self._fits[small, column] = self._fitted(table, prior, small, column) if table else prior
        return self._fits[small, column]

    def tried(self, small: bool) -> NDArray[np.bool_]:
        """By coordinate: whether a trial at that kind of level has passed with it."""
        passed = [each.genome for each in self.history.observations if each.losses]
        genes = as_genes(passed) if passed else np.zeros((0, len(self.optional)), np.uint8)
        return np.asarray(self.encoding.points(genes[self.encoding.small[genes[:, 0]] == small]).any(0))

    def _catch_up(self) -> None:
        if (seen := len(self.history.observations)) > self._fitted_to + min(self.lag, self._fitted_to // 4):
            self._fits, self._by_level, self._trust, self._fitted_to = {}, {}, None, seen

    def _prior(self, small: bool, column: int) -> Effects:
        if (metric := self.metric(column)) not in self._priors:
            self._priors[metric] = prior_for(self.space, self.encoding, metric)
        return Effects(self._priors[metric].mean[int(small)], self._priors[metric].spread[int(small)] ** 2)

    def _fitted(self, table: Table, prior: Effects, small: bool, column: int) -> Effects:
        alike = np.isfinite(table.excess) & (self.encoding.small[table.genes[:, 0]] == small)
        if alike.sum() < 2:
            return prior
        objectives, metric = table.losses.shape[1], self.metric(column)
        figures = (
            on_log_scale(table.losses[alike, column])
            if column < objectives
            else table.limits[alike, column - objectives]
        )
        points, chance = self.encoding.points(table.genes[alike]), self.chance(column)
        shrunk = np.where(self._inert(small), _IF_INERT, 1)
        mean, variance, tried = prior.mean * shrunk, prior.variance * shrunk**2, np.ptp(points, axis=0) > 0
        noise = chance**2 + self.space.noise.get(metric, 0) ** 2 + (_NOT_ADDITIVE * (figures - figures.min())) ** 2
        # It is not shrunk: two flags that each do the same thing also give one binary.
        surprise = _SURPRISE[KINDS.get(metric)]
        mean[tried], variance[tried] = regress(
            points[:, tried], figures, mean[tried], np.sqrt(variance[tried]), _ROUNDS, surprise, noise
        )
        return Effects(mean, variance)

    def _inert(self, small: bool) -> NDArray[np.bool_]:
        """By coordinate: whether two trials that differed in it gave one binary."""
        first: dict[str, bytes] = {}
        pairs = [
            (first[each.binary], each.genome)
            for each in self.history.observations[-5 * MOST_TRIALS :]
            if each.binary and each.losses and self.encoding.small[each.genome[0]] == small
            if first.setdefault(each.binary, each.genome) != each.genome
        ]
        if not pairs:
            return np.zeros(len(self.encoding.names), bool)
        before, after = (self.encoding.points(as_genes(list(side))) for side in zip(*pairs, strict=True))
        # Two values on one side of a number's default may well act alike.
        return np.asarray(((before > 0) != (after > 0)).any(0) & (self.encoding.owner > 0))

    def _by_setting(self, level: int, changes: Effects) -> Effects:
        lengths, owner = self.encoding.coordinates[level], self.encoding.owner
        firsts = np.flatnonzero(np.diff(owner, prepend=-1))
        mean, variance = np.zeros((2, *self.encoding.real.shape[1:]))
        mean[owner[firsts]] = np.add.reduceat(lengths * changes.mean[:, None], firsts)
        variance[owner[firsts]] = np.add.reduceat(lengths**2 * changes.variance[:, None], firsts)
        return Effects(mean, variance)
