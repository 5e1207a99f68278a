"""Whole studies of firmware: making it fit, and keeping it working."""

import re
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest

import flagopt
from flagopt.store.rows import result_columns
from flagopt.store.store import open_store
from tests.support.chips import make_chip
from tests.support.firmware import (
    LTO,
    add_memcpy,
    append,
    drop_wildcards,
    edit,
    hide_handler,
    make_board,
    make_project,
    set_flash,
)

pytestmark = pytest.mark.slow
SPACE = """
extends = "none"
levels = ["-O2", "-Os", "-Og"]
[options]
"-flto" = { flags = ["-flto"] }
"-fdata-sections" = { flags = ["-fdata-sections"] }
"-ftree-loop-distribute-patterns" = {}
"-ftree-forwprop" = {}
"-fivopts" = {}
"""


@pytest.fixture
def tune(cli):
    """With a small space, which takes no time to fit to the compiler."""
    Path("space.toml").write_text(SPACE)

    def run(project, *options, trials=3, objective="size", code=0):
        given = "--objective", objective, "--space", "space.toml", "--trials", trials, "--jobs", 1
        return cli("tune", project, *given, *options, code=code)

    return run


def used_by_the_linker(project, region, *flags):
    """By the project's own Makefile, with no flagopt involved."""
    cpu = f"CPU=-mcpu=cortex-m4 -mthumb -Wl,--print-memory-usage {' '.join(flags)}"
    said = subprocess.run(["make", "-B", cpu], cwd=project, capture_output=True, text=True, check=False).stdout
    return int(re.search(rf"{region}: +(\d+) B", said)[1])


def test_firmware_that_overflows_is_made_to_fit_and_explained(cli, tune):
    project = make_project()
    set_flash(project, 640)
    printed = tune(project, trials=6).out
    result, before = flagopt.load(), used_by_the_linker(project, "FLASH")
    own, point = result.baselines[0], result.pick("smallest")
    assert (own.status, own.values["FLASH"], own.values["RAM"]) == ("overflow", before, 1032)
    used = point.values["FLASH"]
    assert f"Fits: FLASH {used} of 640 bytes, {640 - used} to spare (it was {before - 640} over)" in printed
    assert all((trial.status == "overflow") == (trial.values["FLASH"] > 640) for trial in result.trials())
    assert not {"-O0", "-O3"} & {trial.label for trial in result.baselines}
    assert result.verify().startswith("Verified")

    flash, *_, stack = cli("explain", "--json").json["point"]["regions"]
    assert flash["region"] == {"name": "FLASH", "before": before, "after": used}
    assert sum(each["after"] - each["before"] for each in flash["files"]) == used - before
    # LTO has inlined dsp.c into main(), and its bytes are still its own.
    assert "-flto" in point.flags and {each["name"]: each["after"] for each in flash["symbols"]}["filter()"] == 0
    assert {each["name"]: each["after"] for each in flash["files"]}["dsp.c"] > 100
    assert stack["region"] == {"name": "stack", "before": own.values["stack"], "after": point.values["stack"]}
    assert "FLASH by file" in cli("explain").out


def test_time_is_tuned_within_a_flash_that_the_own_build_overflows(tune):
    project = make_project()
    set_flash(project, 640)
    append(project / "flagopt.toml", 'driver = ["bench.c"]')
    assert "Fits: FLASH" in tune(project, "--target", "cortex-m", objective="time", trials=2).out
    result = flagopt.load()
    assert "time" not in result.baselines[0].values
    assert all(point.checked and point.values["FLASH"] <= 640 for point in result.front)


def test_when_nothing_fits_the_result_says_what_is_in_the_way(cli, tune):
    project = make_project()
    edit(project / "Makefile", "nano.specs", "nosys.specs")
    edit(project / "main.c", "    settle();", '    __builtin_sprintf((char *)samples, "%d", ticks);')
    append(project / "link.ld", "end = _ebss;")
    append(Path("space.toml"), '"--specs=nano.specs" = { group = "link", safety = "semantics" }')
    printed = tune(project, trials=1).out
    assert re.search(r"Nothing fits. The closest is \w{8}: FLASH [\d,]+ of 16,384 bytes, [\d,]+ over", printed)
    assert re.search(r"\d  _svfprintf_r\(\)", printed)
    assert re.search(r"libc.a\(\S*dtoa.o\) +sprintf, for main\(\)", printed)
    assert re.search(r"--allow semantics would save [\d,]+ bytes with --specs=nano.specs, and then it fits", printed)
    assert cli("export").json["points"] == []
    assert "Fits: FLASH" in tune(project, "--allow", "semantics", "--study", "nano", trials=8).out


def test_a_study_whose_footer_filled_the_flash_is_counted_again_when_it_resumes(cli, tune):
    project = make_chip("arm", main="int main(void) { FRAME(64); for (;;); }")
    footer = ".footer ORIGIN(FLASH) + LENGTH(FLASH) - 4 : { LONG(1) } > FLASH"
    edit(project / "link.ld", "  .bss", f"  {footer}\n  .bss")
    assert re.search(r"Fits: FLASH \d+ of 4,096 .*; stack \d+ of 1,024 bytes", tune(project, objective="FLASH").out)
    true = flagopt.load()
    with open_store(None) as store:
        records = store.get(true.name)
        every = (*records.baselines(), *records.candidates(), *records.minimised())
        as_released = [replace(each, values={"size": each.values["size"], "FLASH": 4096}) for each in every]
        records.revalue(as_released, [0])
    assert "not comparable" in cli("replay", true.baselines[0].uid).out
    assert "flagopt now counts FLASH more exactly" in cli("resume", "--jobs", 1).err
    result = flagopt.load()
    assert [each.values["FLASH"] for each in result.candidates()] == [
        each.values["FLASH"] for each in true.candidates()
    ]
    best, truly = (each.pick("FLASH").values for each in (result, true))
    assert (best["FLASH"], best["stack"]) == (truly["FLASH"], truly["stack"])
    assert "counts" not in cli("resume", "--jobs", 1).err


def test_a_region_is_an_objective_and_a_constraint_in_any_letter_case(cli, tune):
    board = make_board()
    tune(board, "--constraint", "ROM<=1K", "--constraint", "RAM<=0x400", objective="rom", trials=1)
    document = cli("export", "--pick", "smallest").json
    assert (document["objectives"][0]["name"], document["constraints"]) == ("rom", ["rom<=1024", "RAM<=1024"])
    assert document["firmware"]["fit"].startswith(f"Fits: rom {document['points'][0]['values']['rom']} of 1,024 bytes")
    assert "Did you mean 'config'?" in tune(board, "--constraint", "confg<=1K", "--study", "typo", code=2).err


def test_a_study_from_before_the_guards_loses_its_broken_points_and_keeps_its_meaning_of_ram(cli, tune, monkeypatch):
    board = make_board()
    edit(board / "flash.c", 'noinline, section(".RamFunc"))) void erase(', 'section(".RamFunc"))) void erase(')
    with monkeypatch.context() as released:
        released.setattr("flagopt.guards.guards.GUARDS", ())
        released.setattr("flagopt.harness.guarding._regions", lambda references: ())
        released.setattr("flagopt.store.records.result_columns", lambda t: result_columns(replace(t, guarded=False)))
        tune(board, "--constraint", "RAM<=1KiB", "--baseline", f"{LTO} -fno-tree-loop-distribute-patterns", trials=1)
    smallest = flagopt.load().pick("smallest")
    refused = cli("export", "--format", "make", "--pick", smallest.uid, code=2).err
    assert f"Trial {smallest.number} is withdrawn" in refused
    assert "moves erase() out of ram" in refused.partition("must not be used")[2]
    assert flagopt.load().pick("smallest").values["size"] > smallest.values["size"]
    assert cli("export").json["constraints"] == ["ram<=1024"]


def test_the_search_finds_the_flag_that_keeps_memcpy_a_loop_and_remembers_it(cli, tune):
    project = make_project()
    add_memcpy(project)
    tune(project, trials=2)
    cli("resume", "--trials", 6, "--jobs", 1)
    result = flagopt.load()
    assert all(trial.ok for trial in result.trials() if trial.flags[0] != "-Og")
    assert {"-Os", "-fno-tree-loop-distribute-patterns"} <= set(result.pick("smallest").flags)


@pytest.mark.parametrize(
    ("change", "cause", "advice"),
    [
        (hide_handler, "-Os", "points the vector for SysTick_Handler() at Default_Handler()"),
        (drop_wildcards, "-fdata-sections", "Add *(.bss*) to the script."),
    ],
)
def test_a_cause_is_tried_again_only_with_its_repair(tune, change, cause, advice):
    project = make_project()
    change(project)
    assert advice in tune(project, "--strategy", "random", trials=5).out
    result = flagopt.load()
    assert all(trial.ok and trial.files for trial in (*result.trials(), *result.front) if cause in trial.flags)
