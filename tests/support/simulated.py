"""Installs the simulated compiler and the tests' own targets, for this process and for every flagopt that it starts."""

import os
import shlex
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.support import simulated_compiler
from tests.support.simulated_target import COMPILER
from tests.support.tools import ROOT, shell_script

_ENTRY_POINTS = """[flagopt.targets]
simulated = tests.support.simulated_target:Simulated
synthetic = tests.support.synthetic:Synthetic
"""


@pytest.fixture(scope="session", autouse=True)
def simulation_installed(tmp_path_factory):
    with installed(tmp_path_factory.mktemp("simulation")):
        yield


@contextmanager
def installed(folder):
    (package := folder / "simulation-1.dist-info").mkdir()
    (package / "METADATA").write_text("Name: simulation\nVersion: 1\n")
    (package / "entry_points.txt").write_text(_ENTRY_POINTS)
    (folder / "tests").symlink_to(ROOT / "tests")  # With ROOT itself on the path, an installed wheel would be hidden.
    program = shlex.join([sys.executable, "-IS", simulated_compiler.__file__])
    shell_script(folder / simulated_compiler.NAME, f'exec {program} "$@"')
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(folder)
        for variable in ("PATH", "PYTHONPATH"):
            patch.setenv(variable, str(folder), prepend=os.pathsep)
        yield


@pytest.fixture
def simulated(monkeypatch):
    """The compiler behind `--target simulated`, for a test that dictates its `figures` or counts its `builds`."""
    monkeypatch.setattr(COMPILER, "figures", COMPILER.figures)
    monkeypatch.setattr(COMPILER, "builds", [])
    return COMPILER


def space_of(*flags, levels=("-O2",)):
    """Writes a space of only these flags, and gives its path."""
    options = "".join(f'"{flag}" = {{}}\n' for flag in flags)
    Path("space.toml").write_text(f'extends = "none"\nlevels = {list(levels)}\n[options]\n{options}')
    return "space.toml"
