"""Optuna's TPE. It is slow over hundreds of options, so each proposal changes a few of a good trial's."""

import numpy as np
import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution

from flagopt.strategies.base import Strategy
from flagopt.strategies.engine.mutation import Mutation, nearest_objective
from flagopt.strategies.history import Genes, Table, ranking

_MOST_TRIALS = 80
_INFORMATIVE_OPTIONS = 8

_PARENTS = 2
"""For each objective."""
_FIRST_CANDIDATES = 10


class Tpe(Strategy):
    def propose(self, rng: np.random.Generator) -> Genes:
        table = self.history.table(_MOST_TRIALS)
        if table is None:
            return self.uniform(rng)
        order = ranking(table.losses, table.excess)
        passed = order[np.isfinite(table.excess[order])]
        parent = rng.choice(passed[: _PARENTS * table.losses.shape[1] ** 2])
        genes: Genes = table.genes[parent].copy()
        if self.history.candidates >= _FIRST_CANDIDATES:
            for name, gene in self._suggest(rng, table, self._most_informative(rng, table, order).tolist()).items():
                genes[int(name)] = gene
        # TPE prefers what it has seen, so new settings come from the mutation.
        return Mutation(self.learner).mutated(genes, nearest_objective(table.losses, table.losses[parent]), rng)

    def _most_informative(self, rng: np.random.Generator, table: Table, order: np.ndarray) -> np.ndarray:
        """The options whose settings best sort good trials from bad."""
        place = np.argsort(order) - (len(order) - 1) / 2
        explained = np.zeros(table.genes.shape[1])
        for gene in range(int(table.genes.max()) + 1):
            has = table.genes == gene
            explained += (place @ has) ** 2 / np.maximum(has.sum(0), 1)
        explained[0] = 0  # A flag means something else at another level, so the parent's stays.
        return np.argsort(-explained * rng.uniform(0.3, 1, len(explained)))[:_INFORMATIVE_OPTIONS]

    def _suggest(self, rng: np.random.Generator, table: Table, options: list[int]) -> dict[str, int]:
        choices: dict[str, BaseDistribution] = {
            str(option): CategoricalDistribution(range(self.sizes[option])) for option in options
        }
        verbosity = optuna.logging.get_verbosity()
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        try:
            sampler = optuna.samplers.TPESampler(seed=int(rng.integers(2**32)), n_startup_trials=1)
            study = optuna.create_study(directions=["minimize"] * table.losses.shape[1], sampler=sampler)
        finally:
            optuna.logging.set_verbosity(verbosity)
        # A sampler ignores failed trials, so a failure is a complete trial that breaks a constraint.
        study.add_trials(
            optuna.trial.create_trial(
                params={str(option): int(genes[option]) for option in options},
                distributions=choices,
                values=losses.tolist(),
                constraints={"excess": min(float(excess), 1e9)},
            )
            for genes, losses, excess in zip(*table[:3], strict=True)
        )
        return study.ask(choices).params
