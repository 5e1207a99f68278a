"""What every strategy is."""

import itertools
from abc import ABC, abstractmethod
from functools import cached_property

import numpy as np

from flagopt.space.avoidance import Avoidance
from flagopt.space.space import Genome, Space
from flagopt.strategies.engine.learner import Learner
from flagopt.strategies.history import Genes, History, Observation

_TRIES = 30


class Strategy(ABC):
    """Proposes candidates, and is told how they did.

    `tell` gets the baselines first, then each trial as it finishes, failures too; on resuming it gets them
    all again. `ask` may be called many times between two `tell`s. A subclass writes `propose`, as a function
    of `history` and `rng` alone: that is what lets an interrupted study go on as if it had not been.
    """

    def __init__(self, space: Space, seed: int) -> None:
        self.space = space
        self.seed = seed
        self.history = History()
        self.sizes = np.array([len(option.settings) for option in space.options])
        """How many values each gene has."""
        self.avoidance = Avoidance(space)
        """`ask` steers every proposal clear of the flags that this forbids."""
        self.focus: list[int] = []
        """The objectives that are still worth trials, where that is known. A strategy is free to ignore it."""
        self._taken: set[Genome] = set()

    @abstractmethod
    def propose(self, rng: np.random.Generator) -> Genes:
        """The next candidate. If it breaks a constraint it is repaired, and if it is not new this is called again."""

    def ask(self, number: int) -> Genome | None:
        """A candidate that has not been tried, or `None` if the space has no more."""
        rng = np.random.default_rng([self.seed % 2**64, number])
        proposals = itertools.chain(
            (list(self.space.genome(flags)) for flags in self.space.starts),
            (self.propose(rng) for _ in range(3)),
            (self.uniform(rng) for _ in range(_TRIES)),
            # Only a space that is nearly used up gets this far, so it is small enough to list.
            itertools.islice(itertools.product(*map(range, self.sizes)), 2**18),
        )
        for genes in proposals:
            steered = self.avoidance.steered(np.asarray([genes], np.uint8))
            genome = self.space.repair(steered.tobytes())
            if self.is_new(genome) and not self.avoidance.is_forbidden(steered)[0]:
                self.take(genome)
                return genome
        return None

    def tell(self, observation: Observation) -> None:
        self.history.add(observation)

    def take(self, genome: Genome) -> None:
        """Never propose `genome`: it has been asked for before."""
        self._taken.add(genome)

    @cached_property
    def learner(self) -> Learner:
        return Learner(self.space, self.history, self.avoidance)

    @property
    def under_way(self) -> int:
        """How many candidates have been asked for, and not yet told."""
        return max(0, len(self._taken) - len(self.history.observations))

    def is_new(self, genome: Genome) -> bool:
        return genome not in self._taken

    def uniform(self, rng: np.random.Generator) -> Genes:
        return rng.integers(self.sizes).astype(np.uint8)
