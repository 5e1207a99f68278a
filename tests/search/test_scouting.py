"""Flags are first tried on a part of a project, and only whole builds are reported."""

from pathlib import Path

import pytest

import flagopt
from flagopt.compiler.objects import Objects
from flagopt.model.events import Notice, Stage, Step
from flagopt.search import outlook
from flagopt.space.space import load_space
from flagopt.store.store import open_store
from tests.support.simulated import space_of

pytestmark = pytest.mark.slow
FILES = 10
COLD = """int cold{0}(int *a, int n) {{
    int s = 0;
    for (int i = 0; i < n; i++)
        switch (a[i] % 7) {{ case 0: s += a[i] * {0}; break; case 3: s ^= i; break; default: s--; }}
    return s;
}}
"""
HOT = """int hot(int n) { int s = 0; for (int i = 0; i < n; i++) s += i ^ (s >> 3); return s; }\n"""
MAIN = """#include <stdio.h>\nint hot(int);\nint main(int n, char **v) { printf("%d\\n", hot(40000 * n)); }\n"""


@pytest.fixture
def many_files(monkeypatch, arm):
    monkeypatch.setattr(outlook, "QUICK_BUILD_SECONDS", 0)
    (folder := Path("app")).mkdir()
    for name, text in {"main": MAIN, "hot": HOT, **{f"cold{n}": COLD.format(n) for n in range(FILES - 2)}}.items():
        (folder / f"{name}.c").write_text(text)
    (folder / "flagopt.toml").write_text('target = "qemu-arm"\n[build]\nsources = ["*.c"]\n[run.default]\n')
    return folder


def scouted(folder, objective, space, monkeypatch):
    """The result, the notes, and the files that got a scout's own flags."""
    notes, compiled, step, make = [], set(), [None], Objects.make

    def note(event):
        notes.extend([event.text] if isinstance(event, Notice) else [])
        step[0] = event.step if isinstance(event, Stage) else step[0]

    def watched(self, unit, request, *rest):
        if step[0] is Step.SCOUT and any(map(space.count, unit.added(request.candidate))):
            compiled.add(unit.name)
        return make(self, unit, request, *rest)

    monkeypatch.setattr(Objects, "make", watched)
    options = {"space": space_of(*space, levels=("-O2", "-Os")), "skip_baselines": True, "jobs": 1}
    return flagopt.tune(folder, objective, notify=note, **options), " ".join(notes), compiled


def test_time_is_scouted_on_the_hot_file_and_the_first_trial_has_what_paid(many_files, monkeypatch):
    result, notes, compiled = scouted(many_files, "time", ["-funroll-loops"], monkeypatch)
    assert compiled == {"hot.c"} and "first tried on the hot files: hot.c" in notes
    first = result.candidates()[0]
    assert (
        "-funroll-loops" in first.flags and first.values["time"] < 0.95 * result.gains["time"].baseline.values["time"]
    )
    assert not any(each.files for each in result.trials())
    events = []
    flagopt.resume(trials=25, notify=events.append)
    assert not any(isinstance(each, Stage) and each.step is Step.SCOUT for each in events)


def test_the_first_trials_keep_the_flags_of_the_baseline_that_every_reading_had(many_files):
    space = space_of("-funroll-loops", "-fweb", levels=["-O2"])
    flagopt.tune(many_files, "time", space=space, baselines=["-O2 -funroll-loops"], skip_baselines=True, jobs=1)
    with open_store() as store:
        starts = load_space(store.get(None).space()).starts
    assert starts and all("-funroll-loops" in each for each in starts)


def test_a_file_is_not_hot_for_having_a_static_function_of_a_hot_ones_name(many_files, monkeypatch):
    hidden = '__attribute__((visibility("hidden"), noinline)) ' + HOT.replace("hot", "inner")
    twin = "__attribute__((noinline)) static " + HOT.replace("hot", "work")
    (many_files / "hot.c").write_text(f"{twin}int inner(int);\nint hot(int n) {{ return work(n) + inner(n); }}\n")
    (many_files / "cold0.c").write_text(f"{twin}int cold(int n) {{ return work(n); }}\n")
    (many_files / "inner.c").write_text(hidden)
    assert scouted(many_files, "time", ["-funroll-loops"], monkeypatch)[2] == {"hot.c", "inner.c"}


def test_size_is_scouted_on_a_few_files_unless_the_budget_is_small(many_files, monkeypatch):
    result, notes, compiled = scouted(many_files, "size", ["-funroll-loops"], monkeypatch)
    assert 0 < len(compiled) <= FILES // 4 and "first tried on a sample" in notes
    assert all(each.values["size"] > 2000 for each in result.trials())
    events = []
    flagopt.tune(
        many_files, "size", trials=1, skip_baselines=True, study="short", space="space.toml", notify=events.append
    )
    assert not any(isinstance(each, Stage) and each.step is Step.SCOUT for each in events)
