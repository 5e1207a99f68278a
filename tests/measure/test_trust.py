"""Modelled cycles come with a word on how far they can be trusted, and are never set against another model's."""

import json
from contextlib import chdir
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
    assert "Cycle model of cortex-a53: compared with a board." in cli("show", "a53", "--db", db).out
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
