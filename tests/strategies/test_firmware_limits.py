"""What every strategy makes of overflows and forbidden flags, on a made-up firmware."""

from dataclasses import replace

import pytest

from flagopt.model.flags import LEVEL
from flagopt.model.goal import MODELLED_TIME, STANDARD_METRICS, Goal
from flagopt.model.memory import Region
from flagopt.model.trial import Origin, Status, Trial
from flagopt.search.observing import Observer
from flagopt.space.option import Option
from flagopt.space.space import Space
from flagopt.store.records import TrialSummary
from flagopt.strategies.registry import built_in_strategies, strategy_class

SWITCHES = tuple(Option.switch(f"-fpass{number}") for number in range(12))
SPACE = Space("made-up", (Option(LEVEL, ("-Os", "-O2", "-O3"), required=True), *SWITCHES))
FLASH = Region("FLASH", "FLASH", 1000, holds_code=True)


@pytest.mark.parametrize("name", built_in_strategies())
def test_forbidden_flags_are_never_proposed_together(name):
    strategy = strategy_class(name)(SPACE, 0)
    for flags in (("-O3",), ("-O2", "-fpass1")):
        strategy.avoidance.forbid(flags)
    proposed = [set(SPACE.flags(strategy.ask(number))) for number in range(60)]
    assert not any("-O3" in flags or {"-O2", "-fpass1"} <= flags for flags in proposed)
    assert {"-O2", "-fpass1", "-fpass2"} <= set.union(*proposed)


@pytest.mark.slow
@pytest.mark.parametrize("objective", [STANDARD_METRICS["size"], MODELLED_TIME])
def test_the_search_follows_overflowing_builds_down_to_one_that_fits(objective):
    """Only ten of the twelve passes together make it fit, which one random candidate in 2,000 has."""

    def summary(number, genome):
        size = 1490 - 50 * sum(flag.startswith("-fno-") for flag in SPACE.flags(genome))
        values = {"size": size, "FLASH": size} | ({"time": 5000} if size <= FLASH.length else {})
        status = Status.OK if size <= FLASH.length else Status.OVERFLOW
        return TrialSummary(number, genome, status, genome.hex(), values, {}, number, False)

    trial = summary(0, SPACE.genome(["-Os"]))
    own = Trial(0, Origin.BASELINE, (), "", Status.OVERFLOW, values=trial.values)
    observer = Observer(Goal((objective,), regions=(FLASH,)), [own])
    strategy = strategy_class("auto")(replace(SPACE, metrics=observer.metric_names), 0)
    while trial.status is Status.OVERFLOW and trial.number < 60:
        strategy.tell(observer.observation(trial, trial.genome))
        trial = summary(trial.number + 1, strategy.ask(trial.number + 1))
    assert trial.status is Status.OK
