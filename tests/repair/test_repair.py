"""Flags that break a guard or the link are kept wherever they do no harm."""

import re
import subprocess
from pathlib import Path

import pytest

import flagopt
from flagopt.host.elf import loaded
from flagopt.model.events import Notice
from tests.support.firmware import add_erase, append, edit, make_board, make_project, one_bad_file
from tests.support.linux import FORTIFIED, make_linux
from tests.support.projects import make_tested

pytestmark = pytest.mark.slow
SPACE = """
extends = "none"
levels = ["-Os"]
[options]
"-flto" = { flags = ["-flto"] }
"-fivopts" = {}
"-ftree-forwprop" = {}
"""
CMAKE = """
cmake_minimum_required(VERSION 3.20)
set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)
set(CMAKE_SYSTEM_NAME Generic)
set(CMAKE_C_COMPILER arm-none-eabi-gcc)
project(fw C)
add_executable(fw.elf start.c main.c pins.c)
target_compile_options(fw.elf PRIVATE -mcpu=cortex-m4 -mthumb -Os -ffunction-sections -fdata-sections)
target_link_options(fw.elf PRIVATE -mcpu=cortex-m4 -mthumb -nostartfiles -Wl,--gc-sections)
target_link_options(fw.elf PRIVATE -T${CMAKE_SOURCE_DIR}/link.ld)
"""


@pytest.fixture(autouse=True)
def space():
    Path("space.toml").write_text(SPACE)


def tuned(project, trials=0, **options):
    return flagopt.tune(project, "size", space="space.toml", trials=trials, jobs=1, **options)


def test_a_lost_symbol_is_kept_by_the_linker_and_the_point_exports(cli):
    result = tuned(one_bad_file())
    point = result.pick("smallest")
    assert {"-flto", "-Wl,-u,vectors"} <= set(point.flags)
    assert point.values["size"] <= 204 < result.baselines[0].values["size"]
    assert result.report.gains["size"].ratio == pytest.approx(result.baselines[0].values["size"] / point.values["size"])
    assert "With LTO, the build drops the vector table" in cli("show").out
    cli("export", "--format", "make", "--pick", "smallest", "--verify")


def test_one_file_is_left_out_of_lto_where_the_link_fails(cli):
    project = one_bad_file("cmake -B out && cmake --build out", "out/fw.elf")
    (project / "CMakeLists.txt").write_text(CMAKE)
    for source in ("start.c", "main.c"):  # LTO joins the files' assembly, where the label is then defined twice.
        append(project / source, '__asm__(".pushsection .rodata.label; label: .word 1; .popsection");')
    result = tuned(project)
    point = result.pick("smallest")
    assert "-flto" in point.flags
    assert point.files == {"start.c": ("-fno-lto",)}
    assert point.values["size"] < result.baselines[0].values["size"]
    cli("export", "--format", "cmake", "--pick", "smallest", "--verify")


def test_the_printed_change_to_the_source_saves_what_it_says(cli):
    add_erase(project := make_project())
    repaired = tuned(project).pick("smallest")
    assert "-flto" in repaired.flags
    printed = cli("show").out
    saving, diff = re.search(r"saves (\d+) more bytes.*\n((?:[-+@ ].*\n)+)", printed).groups()
    assert "+__attribute__((noinline)) " in diff
    assert "noinline" not in (project / "dsp.c").read_text()
    subprocess.run(["patch", "-p1", "--dry-run"], input=diff, text=True, cwd=project, check=True)
    uid = re.search(r"--pick\s+(\w+)", printed)[1]
    with pytest.raises(flagopt.FlagoptError, match="only a patch holds"):
        flagopt.load().export("make", pick=uid)
    cli("export", "--pick", uid, "--verify", "-o", "flags.patch")
    assert "--warm-start" in Path("flags.patch").read_text()
    subprocess.run("git apply ../flags.patch && make", shell=True, cwd=project, check=True)
    assert loaded((project / "fw.elf").read_bytes()).size == repaired.values["size"] - int(saving)


def test_a_breakage_of_the_search_is_diagnosed_once_even_across_a_resume():
    board, events = make_board(), []
    edit(board / "kernel.c", "__attribute__((used)) void choose_task", "void choose_task")
    tuned(board, trials=3, strategy="random", skip_baselines=True, notify=events.append)
    trials = flagopt.resume(trials=8, jobs=1, notify=events.append).candidates()
    with_lto = [each for each in trials if "-flto" in each.flags]
    assert {each.number < trials[3].number for each in with_lto} == {True, False}
    assert all(each.ok and "-Wl,-u,choose_task" in each.flags for each in with_lto)
    assert sum(isinstance(each, Notice) and "Looking for a repair" in each.text for each in events) == 1


def test_a_linux_program_is_repaired_too(arm, workload, cli):
    folder = workload()
    called_by_assembly = 'int hook(void) { return 1; }\n__asm__(".data; .word hook; .text");'
    append(next(Path(folder).glob("*.c")), called_by_assembly)
    result = tuned(folder, trials=6, target="qemu-arm", strategy="random", skip_baselines=True)
    with_lto = [each for each in result.candidates() if "-flto" in each.flags]
    assert with_lto
    assert all(each.ok and "-Wl,-u,hook" in each.flags for each in with_lto)
    assert "LTO, the build leaves hook undefined" in cli("show").out


def test_flags_that_break_alone_are_not_avoided_while_the_best_point_passes_with_them():
    checked = "#include <string.h>\nint main(int n, char **v) { char name[16]; return *strcpy(name, v[0]) + name[n]; }"
    dead = "#ifdef __OPTIMIZE_SIZE__\nchar *strcpy(); char *unused(char **v) { return strcpy(*v, v[1]); }"
    project = make_linux("gcc", FORTIFIED, top='target = "none"', main=checked, dead=f"{dead}\n#endif")
    Path("space.toml").write_text(SPACE.replace('["-Os"]', '["-O2", "-Os"]'))
    result = tuned(project, trials=6, strategy="random", baselines=["-Os", "-Os -flto -fno-ident"], skip_baselines=True)
    assert [each.status for each in result.baselines[1:3]] == ["broken", "ok"]
    small = [each for each in result.candidates() if "-Os" in each.flags]
    assert small and all(each.ok and "-flto" in each.flags and "-fno-ident" not in each.flags for each in small)
    assert any("With -Os" in note and "by adding -flto." in note for note in result.report.notes)


def test_a_point_that_only_the_projects_tests_refuse_is_replaced_by_its_repair():
    project = make_tested()
    (project / "add.c").write_text("int add(int total, int more) { return total + more; }")
    overflows = "int add(int, int); int main(int n, char **w) { int t = 0x7ffffffe + n; return add(t, 1) > t; }"
    (project / "test.c").write_text(overflows)  # Only LTO can see that.
    edit(project / "Makefile", "test.o work.o", "test.o add.o")
    Path("space.toml").write_text(SPACE.partition('"-fivopts"')[0])
    result = tuned(project, trials=2, skip_baselines=True)
    (refused,) = (each for each in result.candidates() if "-flto" in each.flags)
    point = result.pick("smallest")
    assert (refused.status, point.flags) == ("broken", ("-Os", "-flto", "-fwrapv"))
    assert not result.report.caveats(point)
    assert flagopt.resume(jobs=1).pick("smallest") == point


def test_a_point_with_no_repair_is_offered_without_the_flag_that_its_tests_refuse():
    project = make_tested()
    checked = "int can_add(int total, int more) { return total < 9; }\nconst char table[999] = {1};"
    edit(project / "work.c", "int can_add(", f"#ifndef SMALL\n{checked}\n#endif\nint unused(")
    Path("space.toml").write_text(SPACE.partition('"-flto"')[0] + '"-DSMALL" = {}\n"-fno-ident" = {}')
    result = tuned(project, trials=4, skip_baselines=True)
    assert {each.status for each in result.candidates() if "-DSMALL" in each.flags} == {"broken"}
    assert "-DSMALL" not in result.pick("smallest").flags
    assert any("With -DSMALL, the build fails 'make check'. No repair" in note for note in result.report.notes)
