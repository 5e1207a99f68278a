"""Dropping flags as part of the search, in GCC's real space and with figures that are made up."""

from dataclasses import replace

from flagopt.search.pruning import Pruning
from flagopt.space.definition import load_definition
from flagopt.space.resolve import modelled_space
from flagopt.strategies.auto import Auto
from flagopt.strategies.history import Observation

SPACE = replace(modelled_space(load_definition("gcc-4.9")), metrics=("size",))
TINY_GAINS = {"-fgcse-las": -4, "-fgcse-sm": -4, "-fno-dse": -4}
HARMFUL = {"-fno-ivopts": 8, "-fno-tree-ter": 8, "-fno-move-loop-invariants": 8, "-fno-if-conversion": 8}


def test_flags_with_tiny_gains_are_kept_and_not_tried_again_after_each_harmful_one():
    strategy, effects = Auto(SPACE, 0), TINY_GAINS | HARMFUL
    pruning, tries = Pruning(strategy, [True]), []

    def measure(genome, **more):
        size = 150_000 + sum(effects.get(flag, 0) for flag in SPACE.flags(genome))
        strategy.take(genome)
        strategy.tell(Observation(len(strategy.history.observations), genome, (size,), **more))

    measure(SPACE.genome(["-Os", "-fno-dce"]), baseline=True)
    effects["-fno-gcse"] = -1000
    measure(SPACE.genome(["-Os", *effects]))
    while genome := pruning.next():
        tries.append(genome)
        measure(genome)
    assert set(SPACE.flags(pruning.shortest(0))) == {"-Os", "-fno-gcse", *TINY_GAINS}
    assert len(tries) <= 15
