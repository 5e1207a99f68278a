"""A search for each of a few files. They share their builds, so that one build is a trial for every file."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from flagopt.evaluation.attribution import Attributed
from flagopt.model.candidate import Candidate, Flag
from flagopt.model.composition import FileFlags, suits_one_file
from flagopt.model.flags import DEBUG_LEVELS
from flagopt.space.space import HOT_FILES, Space
from flagopt.strategies.auto.strategy import Auto
from flagopt.strategies.history import Observation

_MOST_FLAGS = 5
"""For one file, besides its level, so that a few such files still make a short list."""


class FileSearch:
    def __init__(self, space: Space, sources: Sequence[str], seed: int, timed: bool, noise: float) -> None:
        """`noise` is that of a file's time, as a fraction."""
        flags = (flag for option in space.options for flag in option.flags)
        own = {*space.meanings, HOT_FILES, *DEBUG_LEVELS}
        unfit = (f for f in flags if f in own or not all(map(suits_one_file, Candidate.of([f]).settings)))
        self._space = replace(
            space.without(dict.fromkeys(unfit)),
            starts=(),
            metrics=("time", "size") if timed else ("size",),
            noise={"time": noise},
            most_flags=_MOST_FLAGS,
        )
        self._strategies = {source: Auto(self._space, seed + index) for index, source in enumerate(sources)}
        self._timed, self._asked, self._told = timed, 0, 0

    def ask(self) -> dict[str, FileFlags]:
        """Without the files for which every set has been tried."""
        self._asked += 1
        genomes = {source: strategy.ask(self._asked) for source, strategy in self._strategies.items()}
        chosen = {source: self._space.candidate(genome) for source, genome in genomes.items() if genome}
        return {source: tuple(f for f in each.settings if isinstance(f, Flag)) for source, each in chosen.items()}

    def tell(self, given: Mapping[str, FileFlags], found: Attributed | None, baseline: bool = False) -> None:
        """Nothing says which file broke a build that failed, so each is told that it did."""
        self._told += 1
        for source, strategy in self._strategies.items():
            if not given.get(source) or (found and source not in found.costs):
                continue
            genome = self._space.genome(word for flag in given[source] for word in flag.words)
            strategy.take(genome)
            losses, code = (self._losses(found, source), found.objects[source]) if found else (None, None)
            strategy.tell(Observation(self._told, genome, losses, binary=code, baseline=baseline))

    def _losses(self, found: Attributed, source: str) -> tuple[float, ...]:
        time, size = found.costs[source]
        # Sampling may miss a file altogether.
        least = sum(each.time for each in found.costs.values()) / 1000
        return (max(time, least), size + 1) if self._timed else (size + 1,)
