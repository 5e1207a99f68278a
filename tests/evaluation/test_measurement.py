"""Timing on a noisy machine: this one, or the synthetic one where a test depends on the figures."""

import threading
from collections import Counter
from pathlib import Path

import pytest

import flagopt
from flagopt.store.store import open_store
from tests.support.tools import FEW_FLAGS, shell_script

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("brief_timing")]


def samples(metric="time"):
    with open_store() as store:
        return [sample for sample in store.get(None).each_sample() if sample.metric == metric]


def test_the_front_and_the_baselines_are_confirmed_on_fresh_interleaved_samples(cli, workload):
    assert "95% interval" in cli("tune", workload(run='args = ["2000"]'), "--trials", 12, "--space", FEW_FLAGS).out
    document = cli("export").json
    for point in (*document["points"], *document["baselines"]):
        low, high = point["intervals"]["time"]
        assert low < point["values"]["time"] < high
    assert {sample.phase for sample in samples()} == {"warm-up", "reference", "search", "confirm"}
    assert {"cpu", "cores", "governor", "throttled"} <= set(samples()[-1].conditions)
    confirming = [sample.binary for sample in samples() if sample.phase == "confirm"]
    assert set(Counter(confirming).values()) == {8}
    assert len(set(confirming[: len(set(confirming))])) == len(set(confirming))


@pytest.mark.quick
def test_a_clear_loser_gets_one_sample(cli, synthetic):
    synthetic.seconds, synthetic.noise = lambda defines: defines.a or 1, 0.02
    result = synthetic.tune(A=[2, 3])
    searching = Counter(sample.binary for sample in samples() if sample.phase in ("search", "warm-up"))
    assert [searching[trial.binary] for trial in result.candidates() if len(trial.flags) > 1] == [1, 1]
    assert max(searching.values()) > 1
    assert "no measurable gain" in cli("show").out


@pytest.mark.quick
def test_the_repeat_variable_is_raised_and_figures_are_for_one_repeat(synthetic):
    synthetic.seconds = lambda defines: 1e-6
    result = synthetic.tune(run='repeat = "REPEAT"', trials=0)
    assert result.report.study.calibration.repeat["default"] > 100
    assert result.front[0].values["time"] == pytest.approx(1e-6)


def test_a_program_reports_its_own_time_and_metrics(workload):
    metrics = "[metric.time]\npattern = 'took (\\S+) ms'\nunit = 'ms'\n"
    metrics += "[metric.score]\npattern = 'score: (\\S+)'\ngoal = 'max'"
    result = flagopt.measure_flags(workload("reports.c", metrics), ["-O2", "-Os"], "score,time")
    assert [trial.values["score"] for trial in result.front] == [0.5, 0.75]
    assert result.front[0].values["time"] == pytest.approx(0.25, abs=0.001)
    assert result.pick("score").flags == ("-Os",)


def test_memory_and_compile_time_are_objectives(workload, fresh_builds):
    point = flagopt.measure_flags(workload(), "-O2", "memory,compile-time").front[0]
    assert 100_000 < point.values["memory"] < 10_000_000
    assert set(point.intervals) == {"memory", "compile-time"}


def test_energy_needs_a_sensor_or_a_meter(cli, workload, monkeypatch):
    monkeypatch.setenv("FLAGOPT_SYSFS", str(Path.cwd()))
    assert "no powercap or hwmon sensor" in cli("tune", workload(), "--objective", "energy", code=2).err
    shell_script("meter", f"echo ... >>{Path.cwd()}/used; wc -c <{Path.cwd()}/used")
    result = flagopt.measure_flags(workload(), "-O2", "energy", meter="./meter")
    assert result.front[0].values["energy"] == pytest.approx(4 / result.report.study.calibration.runs["default"])


def test_a_meter_that_never_moves_is_refused(cli, workload, brief_timing):
    shell_script("meter", "echo 12.5")
    said = cli("tune", workload(), "--objective", "energy", "--meter", "./meter", "--skip-baselines", code=2).err
    assert "counted no energy while the program ran" in said
    assert not Path("studies").exists()


@pytest.mark.usefixtures("may_write_here")
def test_nothing_compiles_while_a_program_is_timed_even_for_another_study(workload):
    log = Path("log").absolute()
    shell_script(
        "noisy-gcc", f'case "$*" in *-frandom-seed*) echo +cc >>{log}; gcc "$@"; echo -cc >>{log};; *) gcc "$@";; esac'
    )
    folder = workload("marks.c", f'args = ["{log}"]')
    arguments = {"trials": 4, "cc": "./noisy-gcc", "objectives": "time", "space": FEW_FLAGS}
    studies = [
        threading.Thread(target=flagopt.tune, args=[folder], kwargs={"study": name, **arguments}) for name in "ab"
    ]
    for step in ("start", "join"):
        for study in studies:
            getattr(study, step)()
    under_way = Counter()
    for mark in log.read_text().split():
        under_way[mark[1:]] += 1 if mark[0] == "+" else -1
        assert under_way["run"] <= 1 and not (under_way["run"] and under_way["cc"])
    assert len(flagopt.load("a").candidates()) == len(flagopt.load("b").candidates()) == 4


def test_doctor_says_how_noisy_this_machine_is(cli):
    assert "a sample varies by" in cli("doctor", "--target", "local").out
