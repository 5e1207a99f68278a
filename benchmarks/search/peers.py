"""Other tuners, as strategies: so each gets flagopt's own space, baselines, evaluator and budget."""

import math
import random
from abc import abstractmethod

import numpy as np
import optuna

from flagopt.strategies.base import Strategy
from flagopt.strategies.history import Observation

Losses = tuple[float, ...] | None


class Peer(Strategy):
    """A tuner with a state of its own. Its candidates are repaired for it, and one that it repeats costs no trial."""

    def __init__(self, space, seed):
        super().__init__(space, seed)
        self._known: dict[bytes, Losses] = {}
        self._started = False

    @abstractmethod
    def start(self, baselines: list[Observation]) -> None: ...

    @abstractmethod
    def learn(self, losses: Losses) -> None:
        """How the last proposal did."""

    def ask(self, number):
        if not self._started:
            self.start([each for each in self.history.observations if each.losses])
            self._started = True
        rng = np.random.default_rng([self.seed, number])
        while (genome := self.space.repair(bytes(map(int, self.propose(rng))))) in self._known:
            self.learn(self._known[genome])
        return genome

    def tell(self, observation):
        super().tell(observation)
        self._known[observation.genome] = observation.losses
        if not observation.baseline:
            self.learn(observation.losses)


class OpenTuner(Peer):
    """The package from PyPI with its default ensemble, and parameters of the kinds that its GCC example uses."""

    def start(self, baselines):
        import opentuner
        from opentuner.api import TuningRunManager
        from opentuner.measurement.interface import DefaultMeasurementInterface
        from opentuner.search.manipulator import ConfigurationManipulator, EnumParameter, IntegerParameter

        random.seed(self.seed)
        np.random.seed(self.seed)
        manipulator = ConfigurationManipulator()
        for index, (option, size) in enumerate(zip(self.space.options, self.sizes.tolist(), strict=True)):
            name = str(index)
            manipulator.add_parameter(
                IntegerParameter(name, 0, size - 1) if option.range else EnumParameter(name, list(range(size)))
            )
        seeds = [{str(index): gene for index, gene in enumerate(each.genome)} for each in baselines]

        class Interface(DefaultMeasurementInterface):
            def seed_configurations(self):
                return seeds

        args = opentuner.default_argparser().parse_args(["--database", "sqlite://", "--no-dups"])
        self._result = opentuner.Result
        self._manager = TuningRunManager(Interface(args=args, manipulator=manipulator), args)

    def propose(self, rng):
        while (desired := self._manager.get_next_desired_result()) is None:
            pass
        self._desired = desired
        return [desired.configuration.data[str(index)] for index in range(len(self.sizes))]

    def learn(self, losses):
        result = self._result(time=losses[0]) if losses else self._result(state="ERROR", time=math.inf)
        self._manager.report_result(self._desired, result)


class _Optuna(Peer):
    sampler: type[optuna.samplers.BaseSampler]

    def start(self, baselines):
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        directions = ["minimize"] * len(baselines[0].losses)
        self._study = optuna.create_study(directions=directions, sampler=self.sampler(seed=self.seed))
        self._choices = {
            str(index): optuna.distributions.CategoricalDistribution(range(size))
            for index, size in enumerate(self.sizes.tolist())
        }
        for each in baselines:
            self._study.enqueue_trial(dict(zip(self._choices, each.genome, strict=True)))

    def propose(self, rng):
        self._trial = self._study.ask(self._choices)
        params = self._trial.params
        return [params[name] for name in self._choices]

    def learn(self, losses):
        self._study.tell(self._trial, losses, None if losses else optuna.trial.TrialState.FAIL)


class StockTpe(_Optuna):
    sampler = optuna.samplers.TPESampler


class StockNsga2(_Optuna):
    sampler = optuna.samplers.NSGAIISampler


class CkRandom(Strategy):
    """As Collective Knowledge explores: a random level, and each option present with probability 0.1."""

    def propose(self, rng):
        genes = np.where(rng.random(len(self.sizes)) < 0.1, rng.integers(1, np.maximum(self.sizes, 2)), 0)
        genes[0] = rng.integers(self.sizes[0])
        return np.minimum(genes, self.sizes - 1)


class GroupMethod(Peer):
    """Our own code for the method of GroupTuner (Gao and others, LCTES 2025), from its description.

    A pool of ten; about half the options of one pass group change; a worse child gets in by annealing.
    """

    _POOL, _COOLING, _FIRST_HEAT = 10, 0.985, 0.05

    def start(self, baselines):
        self._groups = np.array([option.group for option in self.space.options])
        self._best_baseline = min(baselines, key=lambda each: each.losses)
        self._pool: list[tuple[float, np.ndarray]] = []
        self._heat, self._random = self._FIRST_HEAT, random.Random(self.seed)
        self._child = np.frombuffer(self._best_baseline.genome, np.uint8)
        self.learn(self._best_baseline.losses)

    def propose(self, rng):
        filling = len(self._pool) < self._POOL
        parent = self._pool[0 if filling else rng.integers(self._POOL)][1]
        changed = (self._groups == rng.choice(np.unique(self._groups))) & (rng.random(len(parent)) < 0.5)
        self._child = np.where(changed, (parent + rng.integers(1, np.maximum(self.sizes, 2))) % self.sizes, parent)
        return self._child

    def learn(self, losses):
        self._heat *= self._COOLING
        if losses and len(self._pool) < self._POOL:
            self._pool.append((losses[0], self._child))
        elif losses:
            worst = max(range(self._POOL), key=lambda index: self._pool[index][0])
            behind = losses[0] / self._pool[worst][0] - 1
            if behind < 0 or self._random.random() < math.exp(-behind / self._heat):
                self._pool[worst] = losses[0], self._child
