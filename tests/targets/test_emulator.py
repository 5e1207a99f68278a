"""What is particular to running under QEMU."""

import json
import os
from pathlib import Path

import pytest

import flagopt
from tests.support.tools import need, shell_script

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("arm")]
ARM = ("--target", "qemu-arm")


def test_without_plugins_size_works_and_time_names_the_fix(cli, workload, monkeypatch):
    shell_script("qemu-arm", f'[ "$1" = -h ] && exit\nexec {need("qemu-arm")} "$@"')
    monkeypatch.setenv("FLAGOPT_QEMU", str(Path.cwd()))
    assert "flagopt doctor --fix" in cli("tune", workload(), *ARM, code=2).err
    assert "has no plugins" in cli("doctor", *ARM, code=1).out
    assert json.loads(flagopt.measure_flags(workload(), "-O2", "size", target="qemu-arm").export())["points"][0][
        "checked"
    ]


def test_figures_do_not_depend_on_the_environment_or_on_paths(workload, monkeypatch, fresh_builds):
    def cycles(folder):
        return flagopt.measure_flags(workload(folder=folder), "-O2", target="qemu-arm").front[0].values["time"]

    first = cycles("a")
    Path("tmp, é's").mkdir()
    monkeypatch.setenv("PADDING", "x" * 999)
    monkeypatch.setattr("tempfile.tempdir", os.fspath(Path("tmp, é's").absolute()))
    assert cycles('a "long" folder\'s näme') == first


def test_an_unknown_plugin_api_still_lets_size_be_tuned(cli, workload, monkeypatch):
    monkeypatch.setattr("flagopt.targets.qemu.emulator.SUPPORTED_APIS", range(90, 99))
    assert "plugin API version" in cli("tune", workload(), *ARM, code=2).err
    assert flagopt.tune(workload(), "size", target="qemu-arm", trials=0).front[0].checked
