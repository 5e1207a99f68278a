from pathlib import Path

import pytest

from flagopt.model.errors import InputError
from flagopt.model.settings import Settings
from flagopt.workload.workload import load_workloads
from tests.support.fixtures import make_workload
from tests.support.tools import FEW_FLAGS

pytestmark = pytest.mark.slow


def project(run):
    folder = make_workload("copy.c", run)
    for name in ("tests/unit/in", "tests/unit/other", "data/typed"):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(name)
    return folder


def only_run(text):
    return load_workloads(Settings(str(project(text))))[0].runs()[0]


def test_the_program_finds_the_files_of_its_folder():
    run = only_run('cwd = "./tests/unit/"\nstdin = "data/typed"\noutputs = ["../sum"]')
    assert (run.cwd, run.stdin, run.outputs) == ("tests/unit", "../../data/typed", ("../sum",))
    assert sorted(run.inputs) == ["../../data/typed", "in", "other"]


def test_inputs_in_that_folder_stand_for_all_that_is_needed_of_it():
    assert list(only_run('cwd = "tests/unit"\ninputs = ["tests/unit/in"]').inputs) == ["in"]


def test_a_study_in_the_top_folder_resumes_beside_its_database_and_exports(cli, monkeypatch):
    monkeypatch.chdir(project('cwd = "."\nargs = ["data/typed", "sum"]\noutputs = ["sum"]'))
    cli("tune", ".", "--objective", "size", "--trials", 1, "--db", "flagopt.db", "--space", FEW_FLAGS)
    cli("export", "--format", "make", "--pick", "smallest", "-o", "flags.mk", "--db", "flagopt.db")
    assert Path("flagopt.db").exists()
    cli("tune", ".", "--objective", "size", "--trials", 2, "--db", "flagopt.db", "--space", FEW_FLAGS)


@pytest.mark.parametrize(
    ("run", "message"),
    [
        ('cwd = "test"', "Did you mean 'tests'"),
        ('cwd = "data/typed"', "is not a folder"),
        ('cwd = ".."', "lies outside the manifest's folder"),
        ('cwd = "/tmp"', "lies outside the manifest's folder"),
        ('cwd = "tests"\noutputs = ["../../sum"]', "lies outside the run's folder"),
    ],
)
def test_a_folder_that_cannot_be_run_in_gets_one_message(run, message):
    with pytest.raises(InputError, match=message):
        only_run(run)
