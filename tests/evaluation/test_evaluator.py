"""What is run, what is shared, and how a failure is recorded."""

from pathlib import Path

import pytest

import flagopt
from flagopt.store.store import open_store
from tests.support.tools import ARM_GCC, shell_script

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("arm")]
ARM = ("--target", "qemu-arm")


def test_failing_candidates_are_recorded_and_never_reach_the_front(cli, workload):
    faults = '["-DCRASH", "-DWRONG", "-DHANG", "-Dmix=7", "-DFAIL"]'
    Path("faults.toml").write_text(f'extends = "none"\nlevels = ["-O2"]\n[options]\n"-DFAULT" = {{ flags = {faults} }}')
    ended = cli("tune", workload(run='timeout = "2s"'), "--space", "faults.toml", *ARM)
    assert "Every flag set in the space has been tried" in ended.out
    points = {point["flags"][1]: point for point in cli("export", "--all").json["points"]}
    assert {flag: point["status"] for flag, point in points.items()} == {
        "-DCRASH": "crash",
        "-DWRONG": "wrong-output",
        "-DFAIL": "wrong-output",
        "-DHANG": "timeout",
        "-Dmix=7": "compile-error",
    }
    assert all(point["diagnostic"] for point in points.values())
    assert not {point["uid"] for point in points.values()} & {point["uid"] for point in cli("export").json["points"]}


def test_a_compiler_that_crashes_or_hangs_fails_only_its_candidate(cli, workload):
    shell_script("slow-gcc", f'case "$*" in *-DSLEEP*) sleep 60;; *-DDIE*) kill -SEGV $$;; esac\nexec {ARM_GCC} "$@"')
    flags = [word for each in ("-DSLEEP", "-DDIE", "-O2") for word in ("--flags", each)]
    found = cli("measure", workload(build='timeout = "8s"'), *flags, "--cc", "./slow-gcc", "--json", *ARM).json
    assert [point["status"] for point in found["points"]] == ["compile-timeout", "compiler-crash", "ok"]


@pytest.mark.quick
def test_equal_binaries_share_one_measurement(cli, workload):
    Path("inert.toml").write_text('extends = "none"\nlevels = ["-O2"]\n[options]\n"-DUNUSED" = { values = [1, 2, 3] }')
    cli("tune", workload(), "--space", "inert.toml", *ARM)
    with open_store() as store:
        timed = [sample.binary for sample in store.get(None).each_sample() if sample.metric == "time"]
    assert len(flagopt.load().candidates()) == 3 and len({trial.binary for trial in flagopt.load().candidates()}) == 1
    assert timed.count(flagopt.load().candidates()[0].binary) == 1


@pytest.mark.quick
def test_a_size_study_runs_only_what_it_would_report(workload):
    result = flagopt.tune(workload(), "size", target="simulated", strategy="random", trials=20)
    assert all(trial.checked for trial in result.front)
    assert sum(trial.checked for trial in result.candidates()) < 8
