"""A run that is sure to lose is cut short, long before the time that -O0 would allow it."""

import time

from tests.support.synthetic import Defines


def seconds(defines):
    """-O0 takes 20 s, so no run is taken to hang before 85 s. The cut-off goes by the clock, so -O2 really waits."""
    time.sleep(0.1 if defines == Defines() else 0)
    return {0: 0.1, 1: 4, 2: 60}[defines.a] if defines.optimised else 20


def statuses(result):
    return {" ".join(trial.flags[1:]): trial.status for trial in result.candidates()}


def test_a_run_is_cut_off_at_three_times_its_rivals_and_five_seconds(synthetic):
    synthetic.seconds = seconds
    assert statuses(synthetic.tune(A=[1, 2])) == {"-DA=1": "ok", "-DA=2": "timeout"}
    assert 5.3 <= synthetic.timeouts[Defines(a=2)] < 20


def test_a_slow_run_is_left_to_finish_if_its_binary_is_the_smallest(synthetic):
    synthetic.seconds = lambda defines: 60 if defines.c else seconds(defines)
    result = synthetic.tune("time,size", A=[2], C=[1])
    assert (statuses(result)["-DA=2"], statuses(result)["-DC=1"]) == ("timeout", "ok")
    assert result.pick("smallest").values["time"] == 60


def test_the_manifests_own_timeout_is_never_shortened(synthetic):
    synthetic.seconds = seconds
    assert statuses(synthetic.tune(run="timeout = 70", A=[2]))["-DA=2"] == "ok"
    assert synthetic.timeouts[Defines(a=2)] == 70
