import numpy as np
import pytest

from flagopt.analysis.importance import ranked_options
from flagopt.model.candidate import Candidate
from flagopt.model.goal import STANDARD_METRICS
from flagopt.model.trial import Origin, Outcome, Status, Trial
from flagopt.strategies.prior.table import learned


def test_flags_that_matter_are_found_among_more_flags_than_trials():
    rng, effects = np.random.default_rng(0), {"-funroll-loops": -0.12, "-fno-tree-ch": 0.1}
    switches = [name for name in learned() if name.startswith("-f") and "=" not in name and name not in effects]
    trials = []
    for number in range(100):
        flags = [flag for flag in (*effects, *switches) if rng.random() < 0.3]
        time = np.exp(sum(effects.get(flag, 0) for flag in flags) + rng.normal(0, 0.03))
        trials.append(
            Trial.of(number, Origin.SEARCH, Candidate.of(("-O2", *flags)), Outcome(Status.OK, values={"time": time}))
        )
    assert len(switches) > 3 * len(trials)
    first = ranked_options(trials, STANDARD_METRICS["time"])[:2]
    assert {each.flag: each.effect < 0 for each in first} == {"-funroll-loops": True, "-fno-tree-ch": False}


def trial_with(number, candidate, time):
    return Trial.of(number, Origin.SEARCH, candidate, Outcome(Status.OK, values={"time": time}))


@pytest.mark.slow
@pytest.mark.parametrize("count", [60, 400])
@pytest.mark.parametrize("noise", ["normal", "standard_cauchy"])
def test_figures_that_owe_nothing_to_the_flags_name_none(count, noise):
    switches, named = [name for name in learned() if name.startswith("-f")], 0
    for seed in range(8):
        rng = np.random.default_rng(seed)
        chances = rng.choice([0.004, 0.05, 0.4], len(switches))
        times = np.exp(np.clip(0.05 * getattr(rng, noise)(size=count), -3, 3))
        given = (
            [rng.choice(["-O2", "-O3"]), *np.extract(rng.random(len(switches)) < chances, switches)] for _ in times
        )
        trials = [trial_with(n, Candidate.of(map(str, flags)), times[n]) for n, flags in enumerate(given)]
        named += len(ranked_options(trials, STANDARD_METRICS["time"]))
    assert named <= 1


def test_levels_single_files_flags_and_variables_are_ranked_too():
    rng, trials = np.random.default_rng(0), []
    for number in range(120):
        level, unrolled, blocked, idle = rng.random(4) < 0.4
        flags = ["-O3" if level else "-O2", *["-fno-gcse"] * int(idle)]
        candidate = Candidate.of(
            flags, {"hot.c": ("-funroll-loops",) * int(unrolled)}, {"BLOCK": "64"} if blocked else {}
        )
        time = np.exp(-0.2 * unrolled - 0.1 * blocked - 0.05 * level + rng.normal(0, 0.01))
        trials.append(trial_with(number, candidate, time))
    found = ranked_options(trials, STANDARD_METRICS["time"])
    assert [each.flag for each in found] == ["-funroll-loops (for hot.c)", "BLOCK=64", "-O3"]
