"""A measurement that says nothing about the flags is never reported as a gain, or held against a candidate."""

import re
from pathlib import Path

import pytest

import flagopt
from flagopt.model.errors import InputError
from flagopt.model.events import TrialFinished
from tests.support.tools import FEW_FLAGS

pytestmark = pytest.mark.slow
ON_ARM = "--target", "qemu-arm"
SCORE = "[metric.score]\npattern = 'score (\\S+)'\ngoal = 'max'"


def add_to_run(folder, line):
    manifest = folder / "flagopt.toml"
    manifest.write_text(manifest.read_text().replace("[run.default]\n", f"[run.default]\n{line}\n"))


@pytest.mark.parametrize("target", ["qemu-arm", "local"])
def test_a_run_without_its_input_is_stopped_with_what_was_seen(arm, cli, workload, brief_timing, target):
    folder = workload("tells.c", 'args = "file data.txt"')
    (folder / "data.txt").touch()
    said = cli("tune", folder, "--target", target, "--trials", 0, code=2).err
    assert "at -O0 and" in said
    assert "it printed 'nothing to do'" in said
    assert ("in system libraries" in said) == (target == "qemu-arm")
    assert not Path("flagopt.db").exists()
    add_to_run(folder, "inputs = " + re.search(r"\['data.txt'\]", said)[0])
    assert "own work" not in cli("tune", folder, *ON_ARM, "--trials", 0).out


def test_an_idle_run_among_others_gets_a_note_and_size_needs_none(arm, workload):
    folder = workload("tells.c", 'args = "file absent"\n[run.busy]\nargs = "sum"')
    notes = flagopt.tune(folder, run="all", target="qemu-arm", trials=0).report.notes
    assert [note[:17] for note in notes if "own work" in note] == ["The run 'default'"]
    assert flagopt.tune(folder, "size", target="qemu-arm", trials=0, study="size").front


def test_a_silent_static_program_with_nothing_to_do_is_stopped_too(arm, cli, workload):
    folder = workload("tells.c", 'args = "file absent"', 'link = "static"')
    assert "own work" in cli("tune", folder, *ON_ARM, "--trials", 0, code=2).err


def right_and_wrong(folder):
    found = flagopt.measure_flags(folder, ["-O2", "-O2 -DWRONG"], "size", target="qemu-arm")
    assert [each.status for each in found.front] == ["ok", "wrong-output"]
    return found.report


@pytest.mark.parametrize(
    ("what", "named"), [("date", "'…' in stdout"), ("elapsed", "'Total time (secs): …' in stdout")]
)
def test_a_time_is_masked_and_named_and_the_result_beside_it_is_still_compared(arm, workload, what, named):
    assert named in "".join(right_and_wrong(workload("tells.c", f'args = "{what}"')).findings)


@pytest.mark.parametrize(("what", "line"), [("heap", "buffer at …"), ("stack", "it's at …"), ("static", "…: table")])
def test_an_address_gets_a_mask_that_works(arm, cli, workload, what, line):
    folder = workload("tells.c", f'args = "{what}"')
    said = cli("tune", folder, *ON_ARM, "--objective", "size", "--trials", 0, code=2).err
    assert f"\n    {line}\n" in said
    assert "undefined behaviour" not in said and "floating" not in said
    add_to_run(folder, re.search("mask = .*", said)[0])
    right_and_wrong(folder)


def test_output_that_changes_during_the_search_stops_it_and_blames_no_candidate(arm, workload):
    news = Path("news").absolute()
    news.write_text("a")

    def change(event):
        if isinstance(event, TrialFinished):
            news.write_text("b")

    with pytest.raises(InputError, match="no longer prints what it did"):
        flagopt.tune(workload("tells.c", f'args = ["news", "{news}"]'), target="qemu-arm", jobs=1, notify=change)
    assert {trial.status for trial in flagopt.load().candidates()} == {"ok"}


@pytest.mark.parametrize("what", ["rate", "coarse"])
def test_a_score_from_the_clock_is_refused_under_an_emulator(arm, cli, workload, what):
    folder = workload("tells.c", f'args = "{what}"\n{SCORE}')
    said = cli("tune", folder, *ON_ARM, "--objective", "score", code=2).err
    assert "worked out from the clock" in said and "--objective time" in said
    assert flagopt.tune(folder, "time", target="qemu-arm", trials=0).front


def test_a_score_of_the_programs_own_work_is_taken_though_it_reads_the_clock(arm, workload):
    folder = workload("tells.c", f'args = "accuracy"\n{SCORE}')
    assert flagopt.measure_flags(folder, "-O2", "score", target="qemu-arm").front[0].values["score"] > 0


def test_a_fixed_time_under_an_emulator_is_not_pointed_to_a_score(arm, cli, workload):
    said = cli("tune", workload("for_a_while.c"), *ON_ARM, code=2).err
    assert "fixed amount of work" in said and "metric" not in said


def test_printing_the_elapsed_time_costs_no_sampling(arm, workload):
    folder = workload("tells.c", 'args = "nanoseconds"\nignore-lines = "^took"')
    result = flagopt.tune(folder, "time", target="qemu-arm", space=FEW_FLAGS, trials=1)
    assert not result.report.study.calibration.noisy
    assert not result.front[0].intervals
