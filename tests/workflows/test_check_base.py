"""`check --base`: what a change costs, against another commit."""

import json
import shlex
import subprocess
from pathlib import Path

import pytest

import flagopt
from flagopt.host.files import scratch_folder
from flagopt.project.revisions import find_revision
from tests.support.firmware import append, edit, make_project, set_flash
from tests.support.fixtures import flagopt_command, make_workload
from tests.support.projects import contents, project
from tests.support.repositories import commit, git
from tests.support.tools import need, output_of

pytestmark = pytest.mark.slow
TABLE = """static const unsigned char curve[300] = {1, 2, 3};
unsigned char history[100];
int corrected(int x) { volatile char big[200]; big[x] = curve[x]; return big[1] + history[x]++; }
"""


def add_table(folder):
    append(folder / "dsp.c", TABLE)
    edit(folder / "main.c", "    settle();", "    int corrected(int);\n    ticks = corrected(ticks);\n    settle();")


def moved(changes):
    return {each.name: each.after - each.before for each in changes}


def test_firmware_is_set_against_its_base_and_the_checkout_stays_as_it_is():
    folder = commit(make_project())

    def flash():
        subprocess.run("make -sB", shell=True, cwd=folder, check=True)
        return sum(map(int, output_of("arm-none-eabi-size", folder / "fw.elf").split()[6:8]))

    before = flash()
    add_table(folder)
    after, untouched = flash(), contents(folder)
    limits = "--max-growth", "FLASH=256", "--max-growth", "RAM=10%"
    found = json.loads(flagopt_command("check", folder, "--base", "main", *limits, "--json", code=1).out)
    assert contents(folder) == untouched
    code, ram, stack = map(found["growth"].get, ("FLASH", "RAM", "stack"))
    assert (code["before"], code["after"], code["room"]) == (before, after, 16384 - after)
    assert (code["verdict"], ram["change"], ram["verdict"]) == ("exceeded", 100, "holds")
    assert stack["change"] > 100 and stack["room"] == ram["room"] - stack["after"]
    assert [each["name"] for each in code["files"]] == ["dsp.c", "main.c"]
    assert code["symbols"][0] == {"name": "curve", "before": 0, "after": 300}
    set_flash(folder, after - 8)
    said = flagopt_command("check", folder, "--base", "main", "--markdown", code=1).out
    assert "**The firmware does not fit" in said and "| 8 B over |" in said


@pytest.mark.usefixtures("fresh_builds", "may_write_here")
def test_each_side_is_built_once_with_its_own_merged_export_and_lto_hides_no_file():
    folder, log = make_project(), Path("log").absolute()
    rule = f"fw.elf:\n\techo >>{log}\n\t$(CC) $(CFLAGS) $(LDFLAGS) startup.s main.c dsp.c text.c delay.c -s -o $@\n"
    (folder / "Makefile").write_text((folder / "Makefile").read_text().partition("OBJECTS")[0] + rule)
    append(folder / "Makefile", "ifneq ($(FLAGOPT_OFF),1)\nCFLAGS += -Os -flto\nendif")
    add_table(commit(folder))
    growth = flagopt.check(workload=folder, base="HEAD").growth
    assert log.read_text() == "\n\n"
    subprocess.run("make -s", shell=True, cwd=folder, check=True)
    assert growth["FLASH"].after == sum(map(int, output_of("arm-none-eabi-size", folder / "fw.elf").split()[6:8]))
    assert "corrected()" not in moved(growth["FLASH"].symbols)
    assert moved(growth["FLASH"].files)["dsp.c"] > 300 and moved(growth["RAM"].files)["dsp.c"] == 100


def test_a_linux_program_has_its_modelled_time_compared_and_its_files_named(arm):
    folder = commit(make_workload(run='args = ["400"]', build='cflags = ["-O2"]', top='target = "qemu-arm"'))
    edit(folder / "sums.c", "round < rounds", "round < 2 * rounds")
    append(folder / "sums.c", "int spare[50] = {1};")
    found = flagopt.check(workload=folder, base="main", max_growth={"time": "2%", "size": "1KiB"})
    (problem,) = found.problems
    assert problem.startswith("time (modelled cycles) grew") and found.growth["time"].change > 0
    assert moved(found.growth["ram"].symbols) == {"spare": 200} and moved(found.growth["ram"].files)["sums.c"] == 200
    edit(folder / "sums.c", "total = 0;\n        for", "__builtin_trap();\n        for")
    assert flagopt.check(workload=folder, base="main").problems[0].startswith("The working tree's build")


def test_a_stripped_program_of_a_build_of_its_own_with_a_new_manifest_and_ignored_settings():
    rules = "include local.mk\napp: main.o work.o rare.o\n\t$(CC) $^ -o $@\n\tstrip $@\n"
    folder = project({"Makefile": rules, ".gitignore": "local.mk\n*.o\n", "local.mk": "CFLAGS = -O1 -DANSWER=42"})
    manifest = (folder / "flagopt.toml").rename("flagopt.toml")
    manifest.rename(commit(folder) / "flagopt.toml")
    append(folder / "rare.c", f'const char *help(void) {{ return "{"x" * 499}"; }}')
    found = flagopt.check(workload=folder, base="main", target="local")
    assert found.passed and "Time was not compared" in found.notes[0]
    assert found.growth["size"].files[0].name == "rare.c" and moved(found.growth["size"].files)["rare.c"] > 500
    assert "help()" in moved(found.growth["size"].symbols)


@pytest.mark.quick
def test_noise_is_not_taken_for_growth_and_hides_none(synthetic, brief_timing):
    synthetic.seconds, synthetic.noise = lambda defines: 1 + 0.2 * defines.a, 0.02
    folder = commit(make_workload(top='target = "synthetic"', build='cflags = ["-DA=0"]'))
    assert [flagopt.check(workload=folder, base="main", max_growth="time=0%").passed for _ in range(3)] == [True] * 3
    edit(folder / "flagopt.toml", "A=0", "A=1")
    assert flagopt.check(workload=folder, base="main", max_growth="time=10%").growth["time"].verdict == "exceeded"


@pytest.mark.quick
def test_the_base_has_its_own_submodules_and_tags_and_a_clone_is_told_how_to_get_it(tmp_path):
    need("git")
    top, library = tmp_path / "top", tmp_path / "library"
    for folder in (top, library):
        folder.mkdir()
        (folder / "a.c").write_text("old")
        commit(folder)
    git(top, "submodule", "add", library, "library")
    git(commit(top), "tag", "v1")
    git(top, "checkout", "-qb", "topic")
    (top / "library" / "a.c").write_text("new")
    commit(top / "library")
    (commit(top) / "untracked.c").touch()
    with scratch_folder() as scratch:
        copy = find_revision(top, "main").checked_out(scratch, ())
        assert ((copy / "library" / "a.c").read_text(), git(copy, "describe", "--tags", "--dirty")) == ("old", "v1")
        assert not (copy / "untracked.c").exists()
    for number, ref in enumerate(("main", "origin/main", "v1", "HEAD~1", git(top, "rev-parse", "--short", "main"))):
        git(tmp_path, "clone", "-q", "--depth=1", top.as_uri(), clone := tmp_path / str(number))
        with pytest.raises(flagopt.InputError, match="shallow clone") as refused:
            find_revision(clone, ref)
        git(clone, *shlex.split(refused.value.fix.splitlines()[0].partition(": git ")[2]))
        assert find_revision(clone, ref).commit == git(top, "rev-parse", "main")


@pytest.mark.quick
@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("", "nothing to check"),
        ("--max-growth size=1", "--base main"),
        ("--base main --max-growth size", "FLASH=256"),
        ("--base main --max-growth szie=1", "Did you mean 'size'"),
        ("--base main --max-growth size=1KB", "1KiB"),
        ("--base main --max-growth file-size=1", "Choose from: size"),
        ("--base=--output=x", "has no commit"),
        ("--base main --min-gain 2%", "flags in a file"),
    ],
)
def test_a_bad_request_gets_its_fix(words, said, simulated):
    folder = commit(make_workload(top='target = "simulated"'))
    assert said in flagopt_command("check", "--workload", folder, *words.split(), code=2).err


@pytest.mark.usefixtures("may_write_here")
def test_a_compiler_that_the_manifest_does_not_name_costs_no_further_build():
    folder, log = make_project(), Path("log").absolute()
    (folder / "flagopt.toml").write_text(
        f'target = "none"\n[build]\ncommand = "echo >>{log}; make"\nartifact = "fw.elf"\n'
    )
    assert flagopt.check(workload=commit(folder), base="main").growth["FLASH"].change == 0
    assert log.read_text() == "\n\n"
