"""`auto` in GCC's real space, with the shipped prior, on made-up programs."""

import math
from dataclasses import replace

import pytest

from flagopt.space.definition import load_definition
from flagopt.space.resolve import modelled_space
from flagopt.strategies.auto import Auto
from flagopt.strategies.history import Observation
from flagopt.strategies.prior.table import chance_of_mattering, likely_effect

SPACE = modelled_space(load_definition("gcc-4.9"))


def tried(metric, effects, trials):
    strategy, seen = Auto(replace(SPACE, metrics=(metric,)), 0), []
    baselines = [SPACE.genome([level]) for level in ("-O1", "-O2", "-O3", "-Os")]
    for number in range(len(baselines) + trials):
        genome = baselines[number] if number < len(baselines) else strategy.ask(number)
        seen.append(SPACE.flags(genome))
        value = math.prod(effects.get(flag, 1.0) for flag in seen[-1])
        strategy.take(genome)
        strategy.tell(Observation(number, genome, (value,), binary=str(value), baseline=number < len(baselines)))
    return seen[len(baselines) :]


@pytest.mark.slow
def test_a_gain_that_the_prior_thinks_unlikely_is_found_and_kept():
    assert chance_of_mattering(SPACE, "-O3", "-fgcse-las") < 0.05
    last = tried("time", {"-O3": 0.8, "-fgcse-las": 0.9}, 55)[-15:]
    assert sum("-fgcse-las" in flags for flags in last) > 7


def test_a_search_for_size_stays_mostly_at_the_level_that_is_smallest():
    assert sum(flags[0] == "-Os" for flags in tried("size", {"-Os": 0.9}, 20)) >= 16
    assert sum(flags[0] != "-Os" for flags in tried("size", {"-O1": 0.9}, 20)) >= 16


def test_the_prior_knows_a_flag_by_its_level_and_a_number_by_its_side():
    assert chance_of_mattering(SPACE, "-O3", "-fno-sched-pressure") > 0.5
    assert chance_of_mattering(SPACE, "-Os", "-fno-sched-pressure") < 0.1
    assert likely_effect("--param=max-inline-insns-auto=200", "time") > 10 * likely_effect("-fgcse-las", "time")
    assert likely_effect("-fno-such-flag", "time") is None
