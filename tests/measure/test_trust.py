"""Modelled cycles come with a word on how far they can be trusted, and are never set against another model's."""

import json
import shutil
import sqlite3
from contextlib import chdir, closing
from pathlib import Path

import pytest

import flagopt
from tests.support.tools import ARM_GCC, PROGRAMS, need

pytestmark = pytest.mark.slow
A72 = "Cycle model of cortex-a72: compared with another model."


@pytest.fixture(scope="module")
def db(tmp_path_factory):
    need(ARM_GCC)
    need("qemu-arm")
    with chdir(folder := tmp_path_factory.mktemp("trust")):
        Path("flagopt.toml").write_text(f'target = "qemu-arm"\n[build]\nsources = ["{PROGRAMS / "sums.c"}"]')
        Path("one.toml").write_text('extends = "none"\nlevels = ["-O2"]\n[options]\n"-DN" = { values = [1] }')
        for core in ("a53", "a72"):
            flagopt.tune(".", "time", cpu=f"cortex-{core}", space="one.toml", trials=1, study=core, db="both.db")
    return folder / "both.db"


def test_the_word_is_on_the_terminal_in_exports_and_in_the_page(db, cli):
    assert "Cycle model of cortex-a53: compared with another model." in cli("show", "a53", "--db", db).out
    assert A72 in cli("show", "a72", "--db", db).out
    for format in ("make", "cmake"):
        assert f"# {A72}\n" in flagopt.load("a72", db=db).export(format)
    assert '"trust": "compared with another model"' in cli("report", "a72", "--db", db).out


def test_the_word_survives_an_export_and_an_import(db):
    Path("a72.json").write_text(flagopt.load("a72", db=db).export("json"))
    flagopt.import_studies("a72.json", db="new.db")
    assert json.loads(flagopt.load("a72", db="new.db").export("json"))["trust"] == "compared with another model"


def test_cycles_of_two_models_are_not_compared(db, cli):
    assert "not comparable" in cli("compare", "a53", "a72", "--db", db).out
    assert "1.000×" in cli("compare", "a72", "a72:fastest", "--db", db).out


def quirk(*values):
    build = f'[build]\nsources = ["{PROGRAMS / "quirk.c"}"]\ncflags = ["-marm", "-mcpu=cortex-a53"]'
    Path("flagopt.toml").write_text(f'target = "qemu-arm"\n{build}')
    Path("n.toml").write_text(f'extends = "none"\nlevels = ["-O2"]\n[options]\n"-DN" = {{ values = {list(values)} }}')
    return flagopt.tune(".", "time", space="n.toml", trials=3, jobs=1, skip_baselines=True, db="quirk.db")


def test_a_gain_that_a_second_model_does_not_share_is_marked_everywhere(arm, cli):
    result, doubt = quirk(1), "does not survive under the model of cortex-a55"
    assert result.pick("fastest").flags == ("-O2", "-DN=1")
    shown = " ".join(cli("show", "--db", "quirk.db").out.split())
    assert doubt in shown and "[gain does not survive on cortex-a55]" in shown
    assert doubt in result.export("make")
    document = json.loads(result.export("json"))
    for described in (document["gains"]["time"], document["points"][0]):
        assert described["second_model"]["ratio"] < 1 and not described["second_model"]["survives"]


def test_of_two_near_equal_points_the_one_whose_gain_survives_is_offered(arm):
    result = quirk(1, 2)
    assert min(result.candidates(), key=lambda trial: trial.values["time"]).flags == ("-O2", "-DN=1")
    assert result.pick("fastest").flags == ("-O2", "-DN=2")
    assert "The gain in time over the best baseline survives" in (export := result.export("make"))
    assert "compared with a board" in export  # All of this is ARM code.


def test_a_study_whose_counts_were_flattered_does_not_resume(db):
    shutil.copy(db, "old.db")
    with closing(sqlite3.connect("old.db")) as database, database:
        database.execute("UPDATE trials SET figures = json_set(figures, '$.time', figures ->> 'time' / 2)")
    with pytest.raises(flagopt.InputError, match="figures no longer compare") as refused:
        flagopt.resume("a72", trials=2, db="old.db")
    assert "--warm-start a72" in str(refused.value)
