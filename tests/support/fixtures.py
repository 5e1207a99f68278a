import io
import json
import shutil
import sys
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from pathlib import Path

import pytest

from flagopt.cli import run_command
from tests.support.tools import ARM_GCC, PROGRAMS, need


@dataclass
class Ended:
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.code == 0, self.err
        return json.loads(self.out)


def flagopt_command(*words, code=0):
    """Run the command line in this process, which spares each test a second of imports."""
    out, err = io.StringIO(), io.StringIO()
    stdin, sys.stdin = sys.stdin, io.StringIO()
    try:
        with redirect_stdout(out), redirect_stderr(err):
            status = run_command(list(map(str, words)))
    finally:
        sys.stdin = stdin
    assert status == code, out.getvalue() + err.getvalue()
    return Ended(status, out.getvalue(), err.getvalue())


def make_workload(program="sums.c", run="", build="", folder="work", top=""):
    """A folder with one of tests/programs, and a manifest with these lines added."""
    need("gcc")
    folder = Path(folder).absolute()
    folder.mkdir(parents=True, exist_ok=True)
    shutil.copy(PROGRAMS / program, folder)
    (folder / "flagopt.toml").write_text(f'{top}\n[build]\nsources = ["{program}"]\n{build}\n[run.default]\n{run}\n')
    return folder


@pytest.fixture
def cli():
    return flagopt_command


@pytest.fixture
def workload():
    return make_workload


@pytest.fixture
def may_write_here(tmp_path, monkeypatch):
    """For a test whose compiler or program keeps a log in the test's folder, which confinement would forbid."""
    monkeypatch.setenv("FLAGOPT_WRITABLE", str(tmp_path))


@pytest.fixture(scope="session")
def arm():
    return need(ARM_GCC, "qemu-arm")


@pytest.fixture
def brief_timing(monkeypatch):
    """Short samples and one confirming pass, for tests of what is done, not how precisely."""
    monkeypatch.setattr("flagopt.preflight.calibration.SAMPLE_SECONDS", 0.005)
    monkeypatch.setattr("flagopt.preflight.calibration.ENERGY_SAMPLE_SECONDS", 0.005)
    monkeypatch.setattr("flagopt.evaluation.confirmation._MOST_PASSES", 1)
