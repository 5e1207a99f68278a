"""The mutation that the strategies share, in GCC's real space and with the shipped prior."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from flagopt.space.avoidance import Avoidance
from flagopt.space.definition import load_definition
from flagopt.space.resolve import modelled_space
from flagopt.strategies.engine.learner import Learner
from flagopt.strategies.engine.mutation import Mutation
from flagopt.strategies.history import History, Observation, as_genes

SPACE = replace(modelled_space(load_definition("gcc-4.9")), metrics=("time",))
CHILDREN = 100
LIKELY, UNLIKELY = "-funroll-loops", "-fgcse-las"
COMPANY = ([], ["-fno-gcse"], ["-fno-ivopts"], ["-fno-peephole2"], ["-fno-dce"], ["-fno-dse"])


def drawn(parent, flag, factor, level="-O3", sign=1):
    """How many children of `parent` have `flag`, after trials at `level` in which it multiplied the loss."""
    trials = [([level, *others, *[flag] * given], sign * factor**given) for others in COMPANY for given in (0, 1)]
    history = History.of(Observation(n, SPACE.genome(flags), (loss,)) for n, (flags, loss) in enumerate(trials))
    mutation, rng = Mutation(Learner(SPACE, history, Avoidance(SPACE))), np.random.default_rng(0)
    children = (mutation.mutated(as_genes([SPACE.genome(parent)])[0], {0: 1}, rng) for _ in range(CHILDREN))
    return Counter(each for child in children for each in SPACE.flags(child.tobytes()))[flag]


@pytest.mark.parametrize(("sign", "factor"), [(1, 0.9), (-1, 1.1)])
def test_a_flag_that_paid_here_is_drawn_though_the_prior_thinks_little_of_it(sign, factor):
    assert drawn(["-O3"], UNLIKELY, 1.0, sign=sign) < 10
    assert drawn(["-O3"], UNLIKELY, factor, sign=sign) > 35


def test_a_flag_that_cost_here_is_given_up_though_the_prior_favours_it():
    assert drawn(["-O3"], LIKELY, 1.1) < 5
    assert drawn(["-O3", LIKELY], LIKELY, 1.1) < 20


def test_what_a_flag_did_at_a_level_for_size_says_nothing_of_a_level_for_speed():
    assert drawn(["-O3"], LIKELY, 1.1, level="-Os") > 15
