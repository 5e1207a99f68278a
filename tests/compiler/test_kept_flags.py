"""A file that a project builds at a level of its own keeps it."""

import shlex
from pathlib import Path

import pytest

import flagopt
from flagopt.compiler.commands import Link, Unit
from flagopt.compiler.kept_flags import find_kept
from flagopt.model.candidate import Candidate
from flagopt.model.kept import Kept, Restated
from flagopt.workload.recipe import Recipe
from tests.support.firmware import edit, make_firmware


def levels(files, **manifest):
    units = [Unit(name, Path(), name, tuple(shlex.split(flags))) for name, flags in files.items()]
    return find_kept(Recipe(Path(), (), **manifest), [*units, Link("program", Path())], "gcc").levels


@pytest.mark.parametrize(
    ("files", "kept"),
    [
        ({"a.c": "-O2", "b.c": "-O2", "start.s": "", "vectors.S": "-O0"}, {}),
        ({"a.c": "-O", "b.c": "-O1", "c.c": "-O1 -Xlinker -O2"}, {}),
        ({"a.c": "-O3 -O2", "b.c": "-O3 -O2", "c.c": "-O2"}, {}),
        ({"a.c": "-Os", "b.c": "-Os", "fft.c": "-Os -O4"}, {"fft.c": "-O3"}),
        ({"a.c": "-O2", "b.c": "-O2", "wait.c": ""}, {"wait.c": "-O0"}),
        ({"wait.c": "-O0", "a.c": "-O2"}, {"wait.c": "-O0"}),
        ({"fft.c": "-Os -O3", "a.c": "-Os"}, {"fft.c": "-O3"}),
        (
            {"a.c": "-O2", "b.c": "-O2 -O0", "c.c": "-O2 -Og", "d.c": "-O2 -O0"},
            {"b.c": "-O0", "c.c": "-Og", "d.c": "-O0"},
        ),
        ({"a.c": "", "b.c": "", "wait.c": "-O0"}, {"wait.c": "-O0"}),
        ({"a.c": "-O0", "b.c": "-O0", "c.c": ""}, {}),
        ({"a.c": "-O3 -O0", "b.c": "-O3 -O0"}, {}),
    ],
)
def test_files_at_another_level_than_the_rest_are_found(files, kept):
    assert levels(files) == kept


@pytest.mark.parametrize("pattern", ["hal/wait.c", "./hal/wait.c", "wait.c", "hal", "hal/", "hal/*.c", "*/w*"])
def test_the_manifest_names_a_file_by_its_path_its_name_its_folder_or_a_pattern(pattern):
    files = {"a.c": "-O2", "b.c": "-O2", "hal/wait.c": "-O0"}
    assert levels(files, release=(pattern,)) == {}
    assert levels(files, release=("*",), pin={pattern: "-O1"}) == {"hal/wait.c": "-O1"}


def test_a_kept_file_gets_only_the_defines_of_a_candidate():
    kept, candidate = Kept({"wait.c": "-O1"}), Candidate.of(["-O3", "-flto", "-ftree-vrp", "-DBLOCK=8"])
    assert kept.flags_of(candidate, "wait.c") == ("-DBLOCK=8", "-O1", "-fno-lto")
    assert kept.flags_of(candidate, "a.c") == candidate.flags
    assert kept.flags_of(Candidate(), "wait.c") == ()


def test_an_imported_study_cannot_keep_a_flag_that_runs_code():
    with pytest.raises(ValueError, match="can be kept"):
        Kept(restated=(Restated("-fplugin=evil.so", "-O"),))


def firmware(lines=""):
    folder = make_firmware()
    (folder / "flagopt.toml").write_text(f'[build]\ncommand = "make"\nartifact = "fw.elf"\n{lines}\n')
    return folder


@pytest.mark.slow
def test_the_delay_loop_stays_until_the_notes_own_advice_releases_it():
    folder = firmware()
    edit(folder / "Makefile", "+= -O0", "+= -O0 -fno-lto")
    edit(folder / "delay.c", "void settle", "#ifdef __OPTIMIZE__\n#error optimised\n#endif\nvoid settle")
    plain, whole = (result := flagopt.measure_flags(folder, ["-Os", "-Os -flto"], "size")).front
    assert whole.values["size"] < plain.values["size"]

    advice = next(note for note in result.report.notes if "delay.c (-O0)" in note).partition("[build]: ")[2]
    (folder / "flagopt.toml").write_text((folder / "flagopt.toml").read_text() + advice)
    assert "#error optimised" in flagopt.measure_flags(folder, "-Os", "size").front[0].diagnostic


@pytest.mark.slow
@pytest.mark.parametrize(("files", "is_searched"), [("delay.o", True), ("%.o", False)])
def test_lto_is_searched_unless_the_project_turns_it_off_for_every_file(files, is_searched):
    folder = firmware()
    edit(folder / "Makefile", "delay.o: CFLAGS += -O0", f"{files}: CFLAGS += -fno-lto")
    result = flagopt.tune(folder, "size", trials=0)
    assert ("-flto" in result.pick("smallest").flags) == is_searched
    assert ("delay.o: FLAGOPT_CFLAGS += -fno-lto" in result.export("make", pick="smallest")) == is_searched
    assert result.verify("make", pick="smallest").startswith("Verified")


@pytest.mark.slow
def test_a_pinned_file_has_its_level_in_a_build_from_sources_and_a_changed_pin_stops_a_resume(workload):
    folder = workload(build='pin = { "wait.c" = "O1" }')
    edit(folder / "flagopt.toml", '"sums.c"', '"sums.c", "wait.c"')
    (folder / "wait.c").write_text("#if !__OPTIMIZE__ || __OPTIMIZE_SIZE__\n#error\n#endif\n")
    result = flagopt.tune(folder, "size", trials=0)
    assert all(trial.ok for trial in result.baselines)
    assert result.verify(pick="smallest").startswith("Verified")
    edit(folder / "flagopt.toml", '"O1"', '"-O2"')
    with pytest.raises(flagopt.InputError, match=r"pin: was 'wait\.c O1'"):
        flagopt.resume(trials=1)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('pin = ["sum.c"]', "Did you mean 'sums.c'?"),
        ('release = "nothing/*.c"', "under 'release' in [build]"),
        ('pin = "*"', "nothing would be tuned"),
        ('pin = { "sums.c" = "-O2 -g" }', "is not a level"),
    ],
)
def test_a_mistake_in_pin_or_release_gets_one_message(cli, workload, line, message):
    assert message in cli("tune", workload(build=line), "--objective", "size", code=2).err
