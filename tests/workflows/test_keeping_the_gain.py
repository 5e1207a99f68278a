"""Dropping flags costs an exact end nothing, and any other figure at most a twentieth of the gain."""

import math
import random
from dataclasses import replace

import pytest

import flagopt
from flagopt.analysis.gains import pick
from flagopt.model.candidate import Candidate
from flagopt.model.goal import STANDARD_METRICS, TIME, Goal
from flagopt.model.trial import Origin, Outcome, Status, Trial
from tests.support.simulated import space_of
from tests.support.simulated_compiler import Figures
from tests.support.simulated_target import Simulated

FLAGS = [f"-DF{number}" for number in range(24)]


@pytest.fixture
def tune(simulated, workload, monkeypatch):
    """Takes each flag's factor on the time, and the bytes that it adds. Time is modelled."""
    monkeypatch.setattr(Simulated, "metrics", (flagopt.Metric("time", "seconds", modelled=True),))

    def tune(effects, objectives="time,size", trials=6, **more):
        def figures(flags):
            given = [effects[flag] for flag in effects if flag in flags]
            time = (4 if "-O0" in flags else 1) * math.prod(factor for factor, _ in given)
            return Figures(round(time, 9), 60_000 + sum(size for _, size in given))

        simulated.figures = figures
        given = {"strategy": "random", "jobs": 1, "skip_baselines": True, "space": space_of(*effects)}
        return flagopt.tune(workload(), objectives, target="simulated", trials=trials, **given | more)

    return tune


def test_many_small_gains_in_size_are_all_kept_and_a_tolerance_can_be_taken_back(tune):
    effects = {f"-DF{number}": (1, -2 if number % 4 else 0) for number in range(48)}
    (point,) = (result := tune(effects, "size", trials=3)).front
    assert point.values["size"] == min(each.values["size"] for each in result.candidates())
    assert point.length == (60_000 - point.values["size"]) / 2 > 12
    assert all(changes["size"] > 0 for changes in point.worth.values())
    flagopt.minimize(tolerance="0.02%")
    assert flagopt.load().front[0].values["size"] == point.values["size"] + 10
    flagopt.minimize()
    assert flagopt.load().front[0].values["size"] == point.values["size"]


def test_a_flag_that_costs_much_size_for_next_to_no_time_goes(tune):
    effects = {"-DFAST": (0.7, 900), "-DHUGE": (0.995, 14_000), "-DHARMFUL": (1.001, 0), "-DIDLE": (1, 0)}
    assert tune(effects, trials=16).pick("fastest").flags == ("-O2", "-DFAST")


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_no_point_is_behind_a_measured_one_by_more_than_the_allowance(tune, simulated, seed):
    draw = random.Random(seed)
    effects = {
        flag: (
            math.exp(draw.choice([0, 0.002, 0.05]) * draw.gauss(-0.3, 1)),
            round(draw.choice([0, 9, 400]) * draw.gauss(0, 1)),
        )
        for flag in FLAGS
    }
    result = tune(effects, seed=seed)
    measured = [each.values for each in (*result.baselines, *result.trials())]
    built = list(map(simulated.figures, simulated.builds))
    room = {
        name: (gain.baseline.values[name] - min(each[name] for each in measured)) / 20
        for name, gain in result.gains.items()
    }
    assert result.pick("smallest").values["size"] == min(each.size for each in built)
    assert result.pick("fastest").values["time"] <= min(each["time"] for each in measured) + room["time"]
    for point in result.front:
        for other in measured:
            ahead = [(point.values[name] - other[name], room[name]) for name in room]
            assert min(ahead)[0] < 0 or all(gap <= allowed + 1e-9 for gap, allowed in ahead)
        assert all(max(changes.values()) > 0 for changes in point.worth.values())


def test_a_tolerance_holds_for_every_objective(tune):
    tune({"-DFAST": (0.5, 0), "-DSMALL": (1.1, -20_000), "-DLITTLE": (0.99, -10)}, trials=8)
    for each in flagopt.minimize(tolerance="3%"):
        assert "-DLITTLE" not in each.after.flags
        assert all(each.after.values[name] <= 1.03 * each.before.values[name] for name in ("time", "size"))
    assert "-DLITTLE" not in flagopt.load().pick("fastest").flags


@pytest.mark.parametrize("ends_are_short", [False, True])
def test_balanced_is_the_knee_however_long_it_is(ends_are_short):
    def point(number, time, size):
        candidate = Candidate.of(["-O2", *FLAGS[: 3 if ends_are_short and number != 1 else None]])
        return Trial.of(number, Origin.SEARCH, candidate, Outcome(Status.OK, values={"time": time, "size": size}))

    front = [point(0, 1, 900), point(1, 2, 200), replace(point(2, 9, 100), worth={"-DF0": {"size": 0.1}})]
    assert pick(front, Goal((TIME, STANDARD_METRICS["size"])), "balanced").number == 1
