"""Whatever lays out a run's files, apart from a target, keeps to its cwd too."""

import subprocess
from pathlib import Path

import pytest

import flagopt
from tests.support.fixtures import make_workload

pytestmark = pytest.mark.slow
RUN = """cwd = "tests/unit"
args = ["../../data/in", "../sum"]
inputs = ["data/in"]
outputs = ["../sum"]
check = ["sh", "-c", 'case $PWD in */tests/unit) cmp ../sum "$FLAGOPT_EXPECTED/../sum" ;; *) false ;; esac']
"""


def test_a_check_and_a_replay_script_start_in_the_runs_cwd():
    folder = make_workload("copy.c", RUN)
    (folder / "tests/unit").mkdir(parents=True)
    (folder / "data").mkdir()
    (folder / "data/in").write_bytes(b"\1\2")
    result = flagopt.tune(folder, objectives=["size"], trials=0)
    subprocess.run(["sh", "-c", flagopt.script(result.front[0].uid), "sh", "again"], check=True)
    assert Path("again/run/tests/sum").read_text() == "3\n"
