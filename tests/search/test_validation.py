"""A result is tried on the runs and datasets that it was not tuned on."""

from pathlib import Path

import pytest

import flagopt
from tests.support.simulated import space_of
from tests.support.simulated_compiler import Figures, figures_in
from tests.support.simulated_target import Simulated, execution

TIMES = {"tuned": 0.5, "alike": 0.8, "unmoved": 0.99, "slowed": 1.2}
"""By a run's argument, the factor that -DA has on its time. -DB saves a tenth on every run."""


@pytest.fixture
def tune(simulated, workload, monkeypatch):
    def execute(self, job):
        flags, (name,) = figures_in(job.image).code.split(), job.run.args
        time = (4 if "-O0" in flags else 1) * (TIMES.get(name, 1) if "-DA" in flags else 1)
        fails = name == "broken" or (name == "miscompiled" and "-DA" in flags)
        return [execution(job, time * (0.9 if "-DB" in flags else 1), "crash" if fails else None)] * job.runs

    def tune(*others, flags=("-DA",), first='args = "tuned"', **more):
        folder = workload(run=first + "".join(f'\n[run.{name}]\nargs = "{name}"' for name in others))
        given = {"space": space_of(*flags), "strategy": "random", "trials": 4, "jobs": 1, "skip_baselines": True}
        return flagopt.tune(folder, "time", target="simulated", **given | more)

    simulated.figures = lambda flags: Figures(code=" ".join(each for each in flags if each[:2] in ("-O", "-D")))
    monkeypatch.setattr(Simulated, "execute", execute)
    return tune


def test_the_summary_leads_with_the_other_runs_and_a_gain_that_vanishes_does_not_hold(tune, cli):
    gain = tune("alike", "unmoved", "slowed", "broken").gains["time"]
    assert gain.held_out == pytest.approx({name: 1 / TIMES[name] for name in ("alike", "unmoved", "slowed")})
    assert (gain.ratio, gain.holds, cli("export").json["gains"]["time"]["holds"]) == (2, False, False)
    said = " ".join(cli("show").out.split())
    assert said.index("1.01× on unmoved") < said.index("the gain does not hold") < said.index("2.00× better")
    assert "alike time 1.25× holds" in said and "REGRESSES" in said and "Nothing was checked on the run broken" in said
    assert "On the run unmoved, its gain in time does not hold" in cli("export", "--format", "flags").err


def test_with_one_run_the_gain_is_known_for_that_input_alone_until_another_is_added(tune, cli):
    assert tune().gains["time"].holds is None
    assert "known for this input alone" in cli("show").out
    assert tune("alike").gains["time"].holds
    assert not tune("alike", validate="none").gains["time"].held_out


def test_a_point_that_fails_on_another_run_makes_way(tune):
    result = tune("miscompiled", flags=("-DA", "-DB"))
    assert [point.flags for point in result.front] == [("-O2", "-DB")] and result.gains["time"].holds
    assert {each.status for each in result.trials() if "-DA" in each.flags} == {"crash"}


def test_the_manifests_datasets_are_held_out_when_another_is_given(tune):
    Path("work").mkdir()
    for name in ("tuned", "alike"):
        Path("work", name).touch()
    result = tune(first='args = "{dataset}"\ndatasets = ["tuned", "alike"]', dataset="work/tuned")
    assert result.gains["time"].held_out == {"default/alike": 1.25}
