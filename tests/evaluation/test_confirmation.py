"""Finalists are measured again, for as long as the noise calls for."""

import csv
import json
from collections import Counter

import pytest

import flagopt
from flagopt.analysis.front import distinct_front
from flagopt.model.goal import STANDARD_METRICS, Goal
from flagopt.model.trial import Estimate, Origin, Status, Trial
from flagopt.workflows.schedule import DeadlinePassed

PASS = 8
"""Samples of each binary: one at each padding."""


def confirming_samples(result):
    """How many each candidate got, by its last flag."""
    samples = json.loads(result.export("json", all=True))["stored"]["samples"]
    counts = Counter(each["binary"] for each in samples if (each["phase"], each["metric"]) == ("confirm", "time"))
    return {trial.flags[-1]: counts[trial.binary] for trial in result.candidates()}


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
    result = synthetic.tune(A=[1, 2, 3, 4])
    close = {trial.binary for trial in result.candidates() if trial.flags[-1].startswith("-DA")}
    samples = json.loads(result.export("json", all=True))["stored"]["samples"]
    taken = (each for each in samples if each["phase"] == "confirm" and each["binary"] in close)
    in_round = Counter(each["conditions"]["round"] for each in taken)
    assert {count for turn, count in in_round.items() if turn < PASS} == {4}
    assert max(count for turn, count in in_round.items() if turn >= PASS) == 2
    assert len(in_round) > 12 * PASS, "they get the samples that the others leave"
    assert in_round.total() <= 6 * 12 * PASS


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
    assert {trial.flags[-1]: trial.status for trial in stored.candidates()}["-DA=1"] == status
    (winner,) = stored.front
    assert winner.flags == ("-O2", "-DA=2")
    assert winner.intervals["time"] == pytest.approx((1.5, 1.5), rel=0.03)
    assert stored.gains["time"].ratio == pytest.approx(2 / 1.5, rel=0.03)


@pytest.mark.slow
def test_a_gain_of_five_percent_is_found_among_many_equal_binaries_on_a_very_noisy_machine(synthetic):
    synthetic.seconds, synthetic.noise = lambda defines: 1 / 1.05 if defines.a else 1.0, 0.08
    baselines = [f"-O2 -DB={value}" for value in range(4, 10)]
    found = []
    for seed in range(5):
        result = synthetic.tune(more={"study": str(seed), "baselines": baselines}, A=[1], B=[1, 2, 3])
        found.append(result.gains["time"].significant and "-DA=1" in result.pick("fastest").flags)
    assert all(found)


def test_every_trial_with_a_confirmed_binary_has_the_confirmed_figure(synthetic):
    synthetic.noise = 0.01
    synthetic.seconds = lambda defines: 3.0 if not defines.a else 1.2 if synthetic.runs[defines] <= 4 else 2.1
    result = synthetic.tune(A=[1], UNUSED=[1, 2, 3])
    alike = [trial for trial in result.candidates() if "-DA=1" in trial.flags]
    assert len(alike) == 4
    exported = json.loads(result.export("json", all=True))
    points = [each for each in (*exported["points"], *exported["minimised"]) if "-DA=1" in each["flags"]]
    times = {*(each["values"]["time"] for each in points), *(result.pick(t.uid).values["time"] for t in alike)}
    assert [pytest.approx(2.1, rel=0.02)] == list(times)


def stopping_at_round(rounds, error):
    def notify(event):
        if getattr(event, "text", "").startswith("confirming") and (event.reached or 0) >= rounds:
            raise error

    return notify


def test_an_interrupted_confirmation_goes_on_from_its_last_round(synthetic):
    synthetic.seconds, synthetic.noise = close_race, 0.004
    with pytest.raises(KeyboardInterrupt):
        synthetic.tune(A=[1], notify=stopping_at_round(5, KeyboardInterrupt))
    assert confirming_samples(flagopt.load())["-DA=1"] >= 5
    resumed = flagopt.resume()
    assert confirming_samples(resumed)["-DA=1"] == PASS
    assert resumed.gains["time"].significant


def test_a_study_whose_deadline_cuts_its_confirmation_is_not_finished_and_every_export_says_so(synthetic, cli):
    synthetic.seconds, synthetic.noise = close_race, 0.004
    result = synthetic.tune(A=[1], notify=stopping_at_round(2, DeadlinePassed("confirming")))
    exported = json.loads(result.export("json"))
    assert (exported["state"], exported["points"][0]["unconfirmed"]) == ("interrupted", ["time"])
    assert next(csv.DictReader(result.export("csv").splitlines()))["unconfirmed"] == "time"
    for format in ("make", "cmake", "meson", "shell"):
        assert "time is unconfirmed" in result.export(format)
    assert "time is unconfirmed" in cli("export", "--format", "flags").err
    assert "unconfirmed" not in flagopt.resume().export("json")


def test_a_lucky_timing_displaces_no_confirmed_point_before_or_after_it_is_confirmed(synthetic):
    synthetic.noise = 0.004
    synthetic.seconds = lambda defines: 1.0 if defines.a else 2.0
    winner = synthetic.tune(trials=2, A=range(1, 9)).pick("fastest")
    known = set(synthetic.runs)
    lucky = lambda defines: 0.5 if synthetic.runs[defines] <= 5 else 1.5  # noqa: E731
    synthetic.seconds = lambda defines: (1.0 if defines.a else 2.0) if defines in known else lucky(defines)
    with pytest.raises(KeyboardInterrupt):
        flagopt.resume(trials=8, notify=stopping_at_round(1, KeyboardInterrupt))
    assert flagopt.load().front == (winner,)
    assert flagopt.resume().pick("fastest").values["time"] == pytest.approx(1.0, rel=0.02)


def test_a_point_too_imprecise_to_tell_from_a_baseline_does_not_replace_it():
    def trial(number, origin, size, time, spread):
        estimate = Estimate(time, time * spread / 2.365, 7, time * (1 - spread), time * (1 + spread))
        plain = Trial(number, origin, (), str(number), Status.OK, binary=str(number), values={"size": size})
        return plain.with_estimates({"time": estimate})

    goal = Goal((STANDARD_METRICS["time"], STANDARD_METRICS["size"]))
    baseline = trial(0, Origin.BASELINE, 1000, 1.0, 0.01)
    vague, precise = (trial(1, Origin.SEARCH, 900, time, spread) for time, spread in ((1.2, 0.32), (1.005, 0.01)))
    assert distinct_front([baseline, vague], goal) == [baseline, vague]
    assert distinct_front([baseline, precise], goal) == [precise]


def test_a_worth_that_noise_hides_is_not_shown_as_zero(synthetic, cli):
    synthetic.seconds, synthetic.noise = lambda defines: 1.0 if defines.a else 2.0, 0.02
    worth = synthetic.tune("time,size", A=[1], C=[1]).pick("fastest").worth
    assert worth["-DA=1"]["time"] == pytest.approx(1, rel=0.2)
    assert worth["-DC=1"] == {"size": 1.0}
    assert "- was not measured, or is within the noise." in cli("show").out
