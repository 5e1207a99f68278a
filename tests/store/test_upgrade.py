"""Older shapes that the recorded databases in tests/compatibility do not hold."""

import sqlite3
from contextlib import closing
from dataclasses import fields

import flagopt
from flagopt.harness.fingerprint import run_entries
from flagopt.model.fingerprint import in_words
from flagopt.model.run import Case, Reading, Run
from flagopt.store.upgrade import upgrade_fingerprint

EVERY_SETTING = {
    "args": ("é", "b"),
    "outputs": ("out",),
    "stdin": "in",
    "env": {"A": "1"},
    "tolerance": 0.5,
    "exit_status": 3,
    "repeat": "N",
    "pin": False,
    "readings": (Reading("score", r"(\d+)"),),
    "ignore": ("x",),
    "check": ("cmp",),
    "compared": ("stdout",),
    "weight": 2.0,
    "fixed_work": True,
    "cwd": "sub",
}


def test_every_key_of_a_study_of_several_workloads_and_runs_reads_as_it_did():
    phrases = ["the manifest's run", "the source a of b.c of zlib", "the dataset x@2:y of zlib:fast", "per-file"]
    phrases += ["defines and variables of lua", "cflags of zlib", "QEMU version"]
    upgraded = upgrade_fingerprint(dict.fromkeys(phrases, "1"), "zlib+lua", "zlib:fast, lua:all")
    assert list(upgraded)[1:3] == ["source[zlib]:a of b.c", "dataset[zlib:fast]:x@2:y"]
    assert list(map(in_words, upgraded))[:-1] == phrases
    assert upgrade_fingerprint(upgraded, "zlib+lua", "zlib:fast, lua:all") == upgraded


def test_a_run_with_every_setting_has_the_digest_that_2918c8e_stored():
    cases = [Case("one", Run("one", **EVERY_SETTING)), Case("two", Run("two"))]
    assert run_entries(cases)["run_settings"] == "contents:ea2698f3171dcdcc437c9b7ec2b1a7c2"


def test_a_new_setting_of_a_run_is_fingerprinted_or_named_here_as_deciding_no_figure():
    elsewhere, deciding_no_figure = {"name", "inputs"}, {"timeout", "hot"}
    later = {"mask": ("x",)}
    assert {each.name for each in fields(Run)} == {*EVERY_SETTING, *later, *elsewhere, *deciding_no_figure}
    for name, value in (EVERY_SETTING | later).items():
        assert run_entries([Case("", Run("", **{name: value}))]) != run_entries([Case("", Run(""))]), name


def test_short_forms_take_the_next_numbers_and_a_resumed_search_goes_on_after_them(workload):
    first = flagopt.tune(workload(), target="simulated", trials=10, jobs=1)
    last = first.candidates()[-1].number
    shorts = {each.number for each in first.front if each.origin == "minimised"}
    assert shorts and all(last < number < last + 10 for number in shorts)
    resumed = flagopt.resume(trials=12).candidates()
    assert max(shorts) < resumed[10].number < last + 10
    straight = flagopt.tune(workload(), target="simulated", trials=12, jobs=1, study="straight").candidates()
    assert [each.uid for each in resumed] == [each.uid for each in straight]


def test_a_limit_that_was_stored_in_kb_keeps_its_bound(workload):
    flagopt.tune(workload(), "size", target="simulated", constraints="size<=32000", trials=0, skip_baselines=True)
    with closing(sqlite3.connect("studies/flagopt.db")) as stored, stored:
        assert stored.execute("UPDATE studies SET settings = replace(settings, '<=32000', '<=32KB')").rowcount
    assert flagopt.resume(trials=1).report.study.goal.limits[0].bound == 32000
