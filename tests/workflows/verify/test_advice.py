"""When --verify fails it names the command, and following its advice makes it pass."""

from dataclasses import replace

import pytest

import flagopt
from tests.support.firmware import edit
from tests.support.projects import MAKEFILE, project
from tests.support.tools import need

pytestmark = pytest.mark.slow
FLAGS = "-Os -fno-ivopts -ffunction-sections -Wl,--gc-sections"
CMAKE = 'configure = "cmake -B out -G Ninja"\ncommand = "cmake --build out"\nartifact = "out/app"'
MESON = 'configure = "meson setup out"\ncommand = "ninja -C out"\nartifact = "out/app"'
NOTE = '.section .note.GNU-stack,"",%progbits\n'


def measured(folder, flags=FLAGS):
    """A result that can be verified, with no search."""
    result = flagopt.measure_flags(folder, flags, "size", target="none")
    assert result.front[0].ok, result.front[0].diagnostic
    return result


def failure(result, format):
    with pytest.raises(flagopt.FlagoptError) as raised:
        result.verify(format)
    return raised.value


def test_make_blames_the_rule_that_changed_an_object_and_not_the_assemblers():
    rules = (
        f"BIN = {need('gcc').removesuffix('gcc')}\nCFLAGS = -O2 -DANSWER=42\n"
        "app: start.o main.o work.o rare.o\n\t$(CC) $^ -o $@\n"
        "start.o:\n\t$(BIN)gcc -c start.s\nwork.o:\n\t$(BIN)gcc -O2 -c work.c\n"
    )
    folder = project({"Makefile": rules, "start.s": NOTE})
    result = measured(folder)
    error = failure(result, "make")
    assert "has -O2 where the point has -Os:\n  gcc -O2 -c work.c" in error.problem
    assert "write $(FLAGOPT_LAUNCHER) before the compiler" in error.fix
    edit(folder / "Makefile", "$(BIN)gcc -O2", "$(FLAGOPT_LAUNCHER) $(BIN)gcc -O2")
    assert result.verify("make").startswith("Verified")


def test_make_names_the_line_in_which_a_build_records_its_flags():
    rules = "CFLAGS = -O2 -DANSWER=42\napp: main.o work.o rare.o about.o\n\t$(CC) $^ -o $@\n"
    rules += "work.o:\n\tgcc -O2 -c work.c\n"
    rules += "about.c:\n\techo 'const char about[] = \"$(CFLAGS)\";' >$@\n"
    folder = project({"Makefile": rules})
    result = measured(folder, "-Os")
    error = failure(result, "make")
    assert "about.c now has the line" in error.problem and "'FLAGOPT_VARIABLES ='" in error.fix
    edit(folder / "Makefile", "CFLAGS =", "FLAGOPT_VARIABLES =\nCFLAGS =")
    assert result.verify("make").startswith("Verified")


def test_cmake_gets_advice_about_a_custom_command():
    rules = (
        "cmake_minimum_required(VERSION 3.19)\nproject(app C)\nadd_compile_options(-O2)\n"
        "add_custom_command(OUTPUT work.o COMMAND ${CMAKE_C_COMPILER} -O2 -c ${CMAKE_SOURCE_DIR}/work.c)\n"
        "add_executable(app main.c rare.c work.o)\ntarget_compile_definitions(app PRIVATE ANSWER=42)\n"
    )
    folder = project({"CMakeLists.txt": rules}, CMAKE)
    result = measured(folder)
    error = failure(result, "cmake")
    assert error.problem.endswith("-O2 -c work.c") and "CFLAGS" not in str(error)
    assert "In add_custom_command, write ${FLAGOPT_LAUNCHER}" in error.fix
    edit(folder / "CMakeLists.txt", "COMMAND", "COMMAND ${FLAGOPT_LAUNCHER}")
    assert result.verify("cmake").startswith("Verified")
    assert "Use --format cmake" in failure(result, "make").fix


def test_meson_gets_advice_about_a_custom_target():
    rules = (
        "project('app', 'c', default_options: 'optimization=2')\n"
        "work = custom_target(input: 'work.c', output: 'work.o', "
        "command: ['gcc', '-O2', '-c', '-o', '@OUTPUT@', '@INPUT@'])\n"
        "executable('app', 'main.c', 'rare.c', work, c_args: '-DANSWER=42')\n"
    )
    folder = project({"meson.build": rules}, MESON)
    result = measured(folder)
    error = failure(result, "meson")
    assert "-O2 -c -o work.o ../work.c" in error.problem and "CFLAGS" not in str(error)
    assert "meson.get_compiler('c').cmd_array()" in error.fix
    edit(folder / "meson.build", "'gcc'", "meson.get_compiler('c').cmd_array()")
    assert result.verify("meson").startswith("Verified")


def test_a_script_gets_advice_about_its_link():
    script = f"gcc -O2 -DANSWER=42 -c main.c work.c rare.c\n{need('gcc')} main.o work.o rare.o -o app\n"
    folder = project({"build.sh": script}, 'command = "sh build.sh"\nartifact = "app"')
    result = measured(folder)
    error = failure(result, "json")
    assert "lacks -Wl,--gc-sections:\n  gcc main.o work.o rare.o -o app" in error.problem
    assert "FLAGOPT_LAUNCHER" in error.fix
    edit(folder / "build.sh", "\n/", "\n$FLAGOPT_LAUNCHER /")
    assert "with the shell export" in result.verify("json")


def test_a_changed_source_is_blamed_and_not_the_export():
    folder = project()
    result = flagopt.tune(folder, "size", target="none", trials=0, jobs=1)
    edit(folder / "Makefile", "ANSWER=42", "ANSWER=43")
    error = failure(result, "make")
    assert "Nor do the point's flags" in error.problem and "Makefile has changed" in error.problem


def test_a_format_that_cannot_hold_the_point_does_not_verify(workload):
    result = measured(workload())
    needy = replace(result.front[0], variables={"THREADS": "2"})
    assert "THREADS=2" in failure(replace(result, report=replace(result.report, points=(needy,))), "flags").problem


def test_a_flag_that_the_trial_left_out_is_named():
    folder = project({"Makefile": MAKEFILE + "CFLAGS += -fno-omit-frame-pointer\n"})
    error = failure(measured(folder, "-O2 -fomit-frame-pointer"), "make")
    assert "has -fomit-frame-pointer, which the trial left out" in error.problem and "its meaning" in error.fix
