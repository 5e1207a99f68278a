"""NSGA-II from DEAP's operators, one child at a time so that no core waits for a generation."""

import random
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from deap import base, tools

from flagopt.strategies.base import Strategy
from flagopt.strategies.engine.mutation import Mutation, nearest_objective
from flagopt.strategies.history import Floats, Genes

_POPULATION = 4
"""For each objective. A study has hundreds of trials, not thousands, so it is small."""
_MOST_TRIALS = 96


class _Fitness(base.Fitness):  # type: ignore[misc]
    """Deb's rule: of two trials, the one that is nearer the constraints wins, whatever its losses."""

    def __init__(self, losses: Floats, excess: float) -> None:
        self.weights = (-1.0,) * len(losses)
        self.excess = excess
        super().__init__(tuple(losses))

    def dominates(self, other: "_Fitness", obj: slice = slice(None)) -> bool:
        return self.excess < other.excess if self.excess != other.excess else bool(super().dominates(other, obj))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Fitness) and (self.excess, self.wvalues) == (other.excess, other.wvalues)

    def __hash__(self) -> int:
        return hash(self.wvalues)


class _Individual(list[int]):
    def __init__(self, genes: Genes, losses: Floats, excess: float) -> None:
        super().__init__(genes.tolist())
        self.fitness = _Fitness(losses, excess)


class Nsga2(Strategy):
    def propose(self, rng: np.random.Generator) -> Genes:
        table = self.history.table(_MOST_TRIALS)
        if table is None:
            return self.uniform(rng)
        # Trials with equal figures are nearly always one binary, and would crowd out all variety.
        distinct = {
            (*losses, excess): _Individual(genes, losses, excess)
            for genes, losses, excess in zip(*table[:3], strict=True)
        }
        with global_random(rng):
            population = tools.selNSGA2(list(distinct.values()), _POPULATION * table.losses.shape[1] ** 2)
            mother, father = (_tournament(population) for _ in range(2))
            # A flag means something else at another level.
            child, _ = tools.cxUniform(list(mother), list(father), 0.5 * (mother[0] == father[0]))
        aim = nearest_objective(table.losses, np.array(mother.fitness.values))
        return Mutation(self.learner).mutated(np.array(child, np.uint8), aim, rng)


def _tournament(population: list[_Individual]) -> _Individual:
    first, second = random.choices(population, k=2)
    if first.fitness.dominates(second.fitness) or second.fitness.dominates(first.fitness):
        return first if first.fitness.dominates(second.fitness) else second
    return max(first, second, key=lambda each: float(each.fitness.crowding_dist))


@contextmanager
def global_random(rng: np.random.Generator) -> Iterator[None]:
    """DEAP draws on the `random` module, whose state belongs to whoever called flagopt."""
    state = random.getstate()
    random.seed(int(rng.integers(2**63)))
    try:
        yield
    finally:
        random.setstate(state)
