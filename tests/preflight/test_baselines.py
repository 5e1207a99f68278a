"""The baselines prove a workload sound before anything is stored."""

from pathlib import Path

import pytest

import flagopt

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("arm")]
ARM = ("--target", "qemu-arm")


@pytest.mark.parametrize(
    ("program", "build", "run", "message"),
    [
        ("sums.c", 'cflags = ["-DWRONG_WHEN_SMALL"]', "", "the baseline '-Os' disagrees with -O0"),
        ("sums.c", 'cflags = ["-DCRASH"]', "", "Segmentation fault"),
        ("sums.c", 'cflags = ["-Dmix=7"]', "", "does not build"),
        ("sums.c", "", 'outputs = ["result"]', "did not write 'result'"),
    ],
)
def test_unsound_baselines_stop_everything(cli, workload, program, build, run, message):
    assert message in cli("tune", workload(program, run, build), "--trials", 1, *ARM, code=2).err
    assert not Path("studies").exists()


def test_levels_that_round_differently_stop_everything(cli, workload):
    assert "tolerance = 1e-6" in cli("tune", workload("fused.c"), "--target", "qemu-aarch64", code=2).err


@pytest.mark.quick
def test_tolerance_lets_rounding_pass(workload):
    assert all(
        each.ok
        for each in flagopt.measure_flags(workload("fused.c", "tolerance = 1e-6"), [], target="qemu-aarch64").baselines
    )
