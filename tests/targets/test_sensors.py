"""Sysfs trees as the kernel's documents lay them out, read through the real runner."""

import os
from contextlib import contextmanager
from pathlib import Path

import pytest

import flagopt
from flagopt.compiler.toolchain import Compilers
from flagopt.model.run import Run
from flagopt.store.store import open_store
from flagopt.targets.base import RunJob, TargetRequest
from flagopt.targets.runner.local import LocalTarget
from tests.support.tools import FEW_FLAGS, shell_script

FIRMWARE = "devices/platform/soc/soc:firmware/get_throttled"
RAPL = "class/powercap/intel-rapl:0"
PI = {
    **{f"devices/system/cpu/cpu{core}/cpufreq/scaling_cur_freq": "1200000" for core in range(256)},
    **{f"devices/system/cpu/cpu{core}/cpufreq/scaling_governor": "ondemand" for core in range(256)},
    "class/thermal/thermal_zone0/type": "battery",
    "class/thermal/thermal_zone0/temp": "99000",
    "class/thermal/thermal_zone1/type": "cpu-thermal",
    "class/thermal/thermal_zone1/temp": "51540",
    "class/thermal/cooling_device0/type": "pwm-fan",
    "class/thermal/cooling_device0/cur_state": "2",
}


@pytest.fixture
def sysfs(monkeypatch, may_write_here):
    monkeypatch.setenv("FLAGOPT_SYSFS", str(Path("sys").absolute()))

    def write(files):
        for name, text in files.items():
            Path("sys", name).parent.mkdir(parents=True, exist_ok=True)
            Path("sys", name).write_text(f"{text}\n")

    return write


@contextmanager
def machine():
    target = LocalTarget(TargetRequest("local"))
    target.prepare(Compilers.for_arch(target.platform.arch))
    try:
        yield target
    finally:
        target.close()


def run(target, script=":"):
    """The script may change the tree, as the kernel would while a program runs."""
    program = f"#!/bin/sh\ncd {Path('sys').absolute()}\n{script}".encode()
    with target.reserved():
        return target.execute(RunJob(program, Run("test"), 10, energy=True))[0]


def test_each_sample_carries_the_machines_state(sysfs):
    sysfs(PI)
    with machine() as target:
        found = run(target)
        assert "echo performance" in target.advice()[0]
    expected = {"governor": "ondemand", "frequency": 1.2e9, "temperature": 51.54, "throttled": "unknown"}
    assert expected.items() <= found.conditions.items()
    assert found.throttled is None


@pytest.mark.parametrize(
    ("before", "during", "reason"),
    [
        ({FIRMWARE: "0"}, f"echo 50005 >{FIRMWARE}", "low voltage and throttling"),
        ({FIRMWARE: "0"}, f"echo 20000 >{FIRMWARE}", "a capped clock"),  # Over before the run ended.
        ({FIRMWARE: "50000"}, ":", None),  # Long ago.
        (
            {"class/thermal/cooling_device1/type": "cpufreq-cpu0", "class/thermal/cooling_device1/cur_state": "0"},
            "echo 1 >class/thermal/cooling_device1/cur_state",
            "thermal throttling",
        ),
    ],
)
def test_throttling_is_noticed(sysfs, before, during, reason):
    sysfs(PI | before)
    with machine() as target:
        assert run(target, during).throttled == reason


def test_the_firmware_is_believed_over_sysfs(sysfs, monkeypatch):
    sysfs(PI | {FIRMWARE: "0"})
    shell_script("vcgencmd", '[ $1 = get_throttled ] && echo throttled=0x50005 || echo "frequency(48)=600000000"')
    monkeypatch.setenv("PATH", str(Path.cwd()), prepend=":")
    with machine() as target:
        found = run(target)
        assert any("power supply" in tip for tip in target.advice())
    assert (found.conditions["frequency"], found.conditions["throttle-flags"]) == (600e6, "0x50005")


def test_an_energy_counter_may_wrap(sysfs):
    sysfs({f"{RAPL}/energy_uj": 9_000_000, f"{RAPL}/max_energy_range_uj": 10_000_000, f"{RAPL}:0/energy_uj": 1})
    with machine() as target:
        assert run(target, f"echo 9500000 >{RAPL}/energy_uj").values["energy"] == 0.5
        assert run(target, f"echo 1500000 >{RAPL}/energy_uj").values["energy"] == 2


def test_power_from_hwmon_is_summed_over_the_run(sysfs):
    sysfs({"class/hwmon/hwmon2/name": "ina219", "class/hwmon/hwmon2/power1_input": 2_500_000})
    with machine() as target:
        values = run(target, "/bin/sleep 0.05").values
    assert values["energy"] == pytest.approx(2.5 * values["time"])


@pytest.mark.slow
def test_a_throttled_sample_is_discarded_and_retaken(sysfs, workload, monkeypatch):
    monkeypatch.setattr("flagopt.preflight.calibration.SAMPLE_SECONDS", 0.002)
    monkeypatch.setattr("flagopt.evaluation.confirmation._MOST_PASSES", 1)
    sysfs({FIRMWARE: "0"})
    notes = []

    def watch(event):
        notes.append(getattr(event, "text", ""))
        if notes[-1] == "searching" or "cool-down" in notes[-1]:
            sysfs({FIRMWARE: "4" if notes[-1] == "searching" else "0"})

    assert all(trial.ok for trial in flagopt.tune(workload(), trials=3, space=FEW_FLAGS, notify=watch).trials())
    with open_store() as store:
        samples = list(store.get(None).each_sample())
    assert {sample.discarded for sample in samples if sample.conditions["throttled"] == "yes"} == {"throttling"}
    assert any("slowed by throttling" in note for note in notes)


def test_runs_are_pinned_to_an_isolated_core_if_they_may_use_it(sysfs):
    def pinned(isolated):
        sysfs({"devices/system/cpu/isolated": isolated})
        with machine() as target:
            return int(run(target, "grep Cpus_allowed_list /proc/self/status").stdout.split()[1])

    first, last = min(os.sched_getaffinity(0)), max(os.sched_getaffinity(0))
    assert (pinned(first), pinned(""), pinned("1000-1001")) == (first, last, last)
