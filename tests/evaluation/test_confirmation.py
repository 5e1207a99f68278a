"""Finalists are measured again, for as long as the noise calls for."""

import json
from collections import Counter

import pytest

import flagopt

PASS = 8
"""Samples of each binary: one at each padding."""


def confirming_samples(result):
    """How many each candidate got, by its last flag."""
    samples = json.loads(result.export("json", all=True))["stored"]["samples"]
    counts = Counter(each["binary"] for each in samples if (each["phase"], each["metric"]) == ("confirm", "time"))
    return {trial.flags[-1]: counts[trial.binary] for trial in result.trials()}


def close_race(defines):
    return {0: 2.0, 1: 1.0, 2: 1.005, 3: 1.5}[defines.a]


def test_close_finalists_get_further_passes_until_they_are_known_well_enough(synthetic):
    synthetic.seconds, synthetic.noise = close_race, 0.03
    result = synthetic.tune(A=[1, 2, 3])
    counts = confirming_samples(result)
    assert counts["-DA=1"] == counts["-DA=2"]
    assert counts["-DA=1"] in range(2 * PASS, 9 * PASS, PASS)
    assert counts["-DA=3"] == PASS, "a finalist that is clearly behind needs no more"
    low, high = result.pick("fastest").intervals["time"]
    assert low < 1.005 and high > 1
    assert high - low < 0.04, "one pass would leave it about 0.05 wide"


def test_of_many_close_finalists_only_two_run_in_each_further_pass(synthetic):
    synthetic.seconds, synthetic.noise = lambda defines: 1 + 0.002 * defines.a if defines.a else 2.0, 0.15
    counts = confirming_samples(synthetic.tune(A=[1, 2, 3, 4]))
    assert min(counts.values()) >= PASS
    assert sum(counts.values()) <= (4 + 2 * 11) * PASS


def test_a_quiet_machine_needs_one_pass_however_close_the_race(synthetic):
    synthetic.seconds, synthetic.noise = close_race, 0.004
    assert set(confirming_samples(synthetic.tune(A=[1, 2])).values()) == {PASS}


def test_passes_end_on_a_machine_that_is_too_noisy_to_settle_the_race(synthetic):
    synthetic.seconds, synthetic.noise = close_race, 0.15
    assert confirming_samples(synthetic.tune(A=[1, 2]))["-DA=1"] == 12 * PASS


@pytest.mark.parametrize("status", ["wrong-output", "crash"])
def test_a_winner_that_fails_only_sometimes_is_withdrawn_and_the_next_is_confirmed(synthetic, status):
    synthetic.seconds, synthetic.noise = lambda defines: {0: 2.0, 1: 1.0, 2: 1.5}[defines.a], 0.01
    synthetic.fault = lambda defines: status if defines.a == 1 and synthetic.runs[defines] % 9 == 0 else None
    events = []
    synthetic.tune(A=[1, 2], notify=events.append)
    in_the_search = {event.trial.flags[-1]: event.trial.status for event in events if hasattr(event, "done")}
    assert in_the_search["-DA=1"] == "ok"
    assert any("withdrawn" in getattr(event, "text", "") for event in events)
    stored = flagopt.load()
    assert {trial.flags[-1]: trial.status for trial in stored.trials()}["-DA=1"] == status
    (winner,) = stored.front
    assert winner.flags == ("-O2", "-DA=2")
    assert winner.intervals["time"] == pytest.approx((1.5, 1.5), rel=0.03)
    assert stored.gains["time"].ratio == pytest.approx(2 / 1.5, rel=0.03)
