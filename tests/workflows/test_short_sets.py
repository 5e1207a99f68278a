"""A study ends with a few flags, in the time that it was given."""

import time

import pytest

import flagopt

SIMULATED = {"target": "simulated", "jobs": 1}


@pytest.mark.parametrize("target", ["simulated", pytest.param("qemu-arm", marks=pytest.mark.slow)])
def test_the_ends_are_short_close_to_the_best_seen_and_never_get_longer(arm, workload, cli, target):
    result = flagopt.tune(workload(), trials=20, target=target, jobs=1)
    said = cli("show").out
    for pick, metric in (("fastest", "time"), ("smallest", "size")):
        end, best = result.pick(pick), min(each.values[metric] for each in result.trials() if each.ok)
        assert end.worth or end in result.baselines
        assert 2 * end.length < max(each.length for each in result.candidates())
        gain = result.gains[metric].baseline.values[metric] - best
        assert end.values[metric] <= best + (gain / 20 if metric == "time" else 0)
        assert set(end.flags) <= set(said.split())
    assert "is worth" in said
    flagopt.minimize(pick="smallest")
    assert flagopt.load().pick("smallest").length <= result.pick("smallest").length


def test_a_long_point_that_is_picked_is_exported_in_its_short_form(workload, cli, monkeypatch):
    monkeypatch.setattr("flagopt.workflows.tune._BUILDS_A_TRIAL_FOR_OTHER_POINTS", 0)
    result = flagopt.tune(workload(), trials=20, strategy="nsga2", seed=0, **SIMULATED)
    long = next(each for each in result.front if not each.is_short and each.origin == "search")
    exported = cli("export", "--format", "flags", "--pick", long.uid)
    assert set(exported.out.split()) < set(long.flags)
    assert "its short form" in exported.err
    assert cli("export", "--format", "flags", "--pick", long.uid).out == exported.out


@pytest.mark.slow
def test_a_deadline_cuts_the_search_and_the_summary_covers_the_whole_wait(workload, cli, simulated, monkeypatch):
    monkeypatch.setattr(time, "monotonic", lambda: 20 * len(simulated.builds))
    ended = cli("tune", workload(), "--target", "simulated", "--jobs", 1, "--trials", 5000, "--deadline", "50m")
    minutes = time.monotonic() // 60
    assert 25 < minutes < 50
    assert "deadline" in ended.err
    assert flagopt.load().pick("smallest").checked
    assert flagopt.load().pick("smallest").values["size"] == min(t.values["size"] for t in flagopt.load().trials())
    assert f"This took {minutes}m" in ended.out


def test_baselines_can_be_skipped_but_not_those_that_were_given(workload):
    result = flagopt.tune(workload(), "size", trials=0, baselines="-O2 -marm", skip_baselines=True, **SIMULATED)
    assert ("-O2", "-marm") in [each.flags for each in result.baselines]
    assert len(result.baselines) < 5
