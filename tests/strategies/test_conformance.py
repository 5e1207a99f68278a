"""What holds for every strategy. A new one joins by being a module of flagopt.strategies."""

import random

import pytest

from flagopt.model.flags import LEVEL
from flagopt.space.option import Option
from flagopt.space.space import Space
from flagopt.strategies.history import Observation
from flagopt.strategies.registry import built_in_strategies, strategy_class
from tests.support.spaces import violations

LEVELS = Option(LEVEL, ("-O1", "-O2"), required=True)
SPACE = Space("test", (LEVELS, *(Option.switch(f"-f{index}") for index in range(40))), conflicts=(("-f1", "-fno-2"),))

pytestmark = pytest.mark.parametrize("name", built_in_strategies())


def losses(flags):
    """Ten switches gain time and cost size. The rest do nothing."""
    on = sum(f"-f{index}" in flags for index in range(10))
    return 100 * 0.95**on, 100.0 + on + 5 * ("-O2" in flags)


def search(strategy, trials, evaluate=losses, limits=lambda found: (), start=0):
    def observed(number, genome, found):
        past = limits(found) if found else ()
        return Observation(number, genome, found, sum(max(0, each) for each in past), limits=past)

    if not start:
        baseline = strategy.space.genome(["-O2"])
        strategy.take(baseline)
        strategy.tell(observed(0, baseline, evaluate(("-O2",)))._replace(baseline=True))
    for number in range(start + 1, trials + 1):
        if (genome := strategy.ask(number)) is None:
            break
        found = evaluate(strategy.space.flags(genome))
        strategy.tell(observed(number, genome, found)._replace(binary=str(found)))
    return strategy.history.observations[1:]


def test_proposals_are_valid_and_never_repeat(name):
    genomes = [each.genome for each in search(strategy_class(name)(SPACE, 0), 40)]
    assert len(set(genomes)) == 40
    assert not any(violations(SPACE, SPACE.flags(genome)) for genome in genomes)


def test_a_small_space_is_used_up_and_then_ends(name):
    small = Space("small", (LEVELS, Option.switch("-f0"), Option.switch("-f1")))
    assert len({each.genome for each in search(strategy_class(name)(small, 0), 100)}) == 2 * 3 * 3 - 1


def test_many_asks_before_any_tell_all_differ(name):
    strategy = strategy_class(name)(SPACE, 0)
    assert len({strategy.ask(number) for number in range(20)}) == 20


@pytest.mark.slow
def test_proposals_depend_on_the_seed_and_the_trials_alone(name):
    whole = search(strategy_class(name)(SPACE, 7), 36)
    first, resumed = strategy_class(name)(SPACE, 7), strategy_class(name)(SPACE, 7)
    search(first, 23)
    for observation in reversed(first.history.observations):
        resumed.take(observation.genome)
        resumed.tell(observation)
    state = random.getstate()
    assert search(resumed, 36, start=23) == whole
    assert random.getstate() == state
    assert search(strategy_class(name)(SPACE, 8), 5) != whole[:5]


@pytest.mark.slow
def test_any_stopping_point_leads_to_the_same_next_proposal(name):
    whole = strategy_class(name)(SPACE, 3)
    search(whole, 40)
    seen = whole.history.observations
    for stop in range(1, len(seen)):
        resumed = strategy_class(name)(SPACE, 3)
        for observation in seen[:stop]:
            resumed.take(observation.genome)
            resumed.tell(observation)
        assert resumed.ask(stop) == seen[stop].genome, stop


@pytest.mark.slow
def test_a_setting_that_always_fails_is_given_up(name):
    seen = search(strategy_class(name)(SPACE, 0), 90, lambda flags: None if "-f20" in flags else losses(flags))
    assert sum(each.losses is None for each in seen[50:]) <= 7  # Blind choice would fail 13 times.


@pytest.mark.slow
def test_it_beats_chance_and_keeps_to_a_constraint(name):
    """Over several seeds, since one search's path turns on how the CPU rounds."""
    late = []
    for seed in range(3):
        strategy = strategy_class(name)(SPACE, seed)
        late += search(strategy, 60, lambda flags: losses(flags)[:1], lambda found: (1 - found[0] / 66,))[20:]
    share_of_good = sum(66 <= each.losses[0] <= 74 for each in late) / len(late)
    assert share_of_good > 0.3 if name != "random" else share_of_good < 0.3
