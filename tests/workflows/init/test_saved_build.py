"""A study takes over the build that `init` made, unless anything has changed since."""

import tempfile
from pathlib import Path

import pytest

from flagopt.project import saved_build

pytestmark = pytest.mark.slow


@pytest.fixture
def built(project, init, monkeypatch, tmp_path):
    """A project after `init`, and the number of times that it has been built."""
    (tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "scratch"))
    monkeypatch.setattr(saved_build, "LEAST_SECONDS", 0)
    monkeypatch.setattr(saved_build, "_INCIDENTAL", (*saved_build._INCIDENTAL, "PYTEST_CURRENT_TEST"))
    (log := tmp_path / "log").touch()
    monkeypatch.setenv("FLAGOPT_WRITABLE", str(log))
    folder = project({"Makefile": f"app: main.o work.o rare.o\n\t$(CC) $^ -o $@\n\techo >>'{log}'\n"})
    init(folder)
    return folder, lambda: len(log.read_text())


def test_the_build_is_taken_over_once_and_gives_the_same_study(built, cli):
    folder, builds = built
    options = "--objective", "size", "--skip-baselines", "--trials", 1, "--space", "space.toml"
    Path("space.toml").write_text('extends = "none"\nlevels = ["-O1", "-Os"]\n[options]\n"-fivopts" = {}')
    cli("tune", folder, *options)
    assert builds() == 2  # By init, and with the export.
    assert not list(Path(tempfile.gettempdir()).glob("flagopt-scratch-*"))
    cli("resume", "--trials", 2)
    assert "Verified" in cli("export", "--format", "make", "--verify").err


@pytest.mark.parametrize("changed", ["source", "environment"])
def test_after_a_change_the_project_is_built_again(built, measure, monkeypatch, changed):
    folder, builds = built
    if changed == "source":
        (folder / "work.h").write_text((folder / "work.h").read_text() + "\n")
    else:
        monkeypatch.setenv("CFLAGS", "-DMORE")
    measure(folder)
    assert builds() == 2
