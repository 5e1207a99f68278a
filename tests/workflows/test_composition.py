"""With --per-file, points are put together from the flags that suit each file."""

from pathlib import Path

import pytest
from flagopt.analysis.composition import MOST_FILES, plans_on
from flagopt.model.composition import Cost

import flagopt
from flagopt.model.candidate import Flag
from tests.support.firmware import make_project
from tests.support.projects import project

OS, O3, UNROLL = (Flag((each,)) for each in ("-Os", "-O3", "-funroll-loops"))


def small_study(**more):
    Path("space.toml").write_text('extends = "none"\nlevels = ["-Os", "-O3"]\n[options]\n"-funroll-loops" = {}')
    return {"space": "space.toml", "trials": 2, "per_file": True, "jobs": 1, "skip_baselines": True, **more}


def composed(result):
    return [each for each in result.front if each.origin == "composed"]


def test_a_file_gets_its_own_flags_only_where_they_buy_something():
    ledger = {
        "hot.c": {(OS,): Cost(900, 100), (O3,): Cost(500, 160), (O3, UNROLL): Cost(400, 300)},
        "cold.c": {(OS,): Cost(10, 1000), (O3,): Cost(10, 2000)},
    }
    assert {plan.change: plan.own for plan in plans_on((OS,), ledger, 12)} == {
        Cost(-400, 60): {"hot.c": (O3,)},
        Cost(-500, 200): {"hot.c": (O3, UNROLL)},
    }
    assert [plan.own for plan in plans_on((OS,), ledger, 1)] == [{"hot.c": (O3,)}]


def test_only_a_few_files_get_their_own_and_they_are_those_that_gain_most():
    ledger = {f"{gain}.c": {(OS,): Cost(100, 100), (O3,): Cost(100 - gain, 110)} for gain in range(10, 90, 10)}
    fastest = min(plans_on((OS,), ledger, 12), key=lambda plan: plan.change.time)
    assert sorted(fastest.own) == sorted(ledger)[-MOST_FILES:]


@pytest.mark.slow
@pytest.mark.usefixtures("arm")
def test_a_composed_point_is_measured_short_and_exported_and_a_resume_adds_none(cli):
    result = flagopt.tune(project(), **small_study(target="qemu-arm"))
    point = min(composed(result), key=lambda each: each.values["time"])
    whole = [each for each in (*result.baselines, *result.trials()) if each.ok and not each.files]
    as_fast = [each for each in whole if each.values["time"] <= 1.01 * point.values["time"]]
    assert point.checked and point.is_short
    assert all(point.values["size"] < each.values["size"] for each in as_fast)
    assert result.verify("make", pick=point.uid).startswith("Verified")
    assert "composing" not in cli("resume").err
    assert flagopt.load().front == result.front


@pytest.mark.slow
def test_firmware_is_composed_without_being_run():
    events = []
    result = flagopt.tune(make_project(), "size", notify=events.append, **small_study())
    assert any("a candidate for each file" in getattr(each, "text", "") for each in events)
    assert result.verify().startswith("Verified")
