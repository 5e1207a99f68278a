"""What another package can add through the public classes."""

from pathlib import Path

import pytest

import flagopt

pytestmark = pytest.mark.usefixtures("brief_timing")


def test_a_package_adds_a_target_and_a_strategy(workload, monkeypatch):
    Path("extra-1.dist-info").mkdir()
    Path("extra-1.dist-info/METADATA").write_text("Name: extra\nVersion: 1\n")
    Path("extra-1.dist-info/entry_points.txt").write_text(
        "[flagopt.targets]\nbench = tests.support.extension:Bench\n"
        "[flagopt.strategies]\nlevels = tests.support.extension:LevelsFirst\n"
    )
    monkeypatch.syspath_prepend(Path.cwd())
    result = flagopt.tune(workload(), "time", target="bench:7", cc="simulated-gcc", strategy="levels", trials=2)
    assert [(len(trial.flags), trial.values["time"]) for trial in result.candidates()] == [(2, 7), (2, 7)]
