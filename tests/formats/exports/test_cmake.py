import json
from pathlib import Path

import pytest

from flagopt.model.kept import Kept
from tests.formats.exports.building import MAIN, Spy, build, level, point, run, write

pytestmark = pytest.mark.slow
FLAGS = ["-Os", "-fno-ivopts", "-Wl,--gc-sections"]
FILES = MAIN | {
    "CMakeLists.txt": """cmake_minimum_required(VERSION 3.19)
project(p C)
enable_language(ASM)
set_property(GLOBAL PROPERTY RULE_LAUNCH_COMPILE "env OWN_LAUNCHER=1")
add_compile_options(-O1 -DOWN)
add_subdirectory(sub)
add_library(shipped INTERFACE)
target_sources(shipped INTERFACE "$<$<BOOL:1>:${CMAKE_SOURCE_DIR}/carried.c>")
target_compile_options(shipped INTERFACE -O2)
add_executable(app main.c start.S delay.c)
target_compile_options(app PRIVATE -O3)
target_link_libraries(app shipped work -O2 -Wl,--no-gc-sections)
set_source_files_properties(main.c PROPERTIES COMPILE_OPTIONS -Og COMPILE_FLAGS -fivopts)
""",
    "sub/CMakeLists.txt": "project(sub CXX)\nadd_library(work work.cpp)\ntarget_compile_options(work PUBLIC -O2)\n",
    "toolchain.cmake": 'set(CMAKE_C_COMPILER gcc)\nset(CMAKE_C_FLAGS_INIT "-DFROM_TOOLCHAIN")\n',
    **dict.fromkeys(["sub/work.cpp", "carried.c", "start.S", "delay.c"], ""),
}
SMALL = MAIN | {"CMakeLists.txt": "cmake_minimum_required(VERSION 3.15)\nproject(p C)\nadd_executable(app main.c)\n"}


def configure(generator, more=""):
    return f'cmake -B out -G "{generator}" -DCMAKE_PROJECT_INCLUDE="$PWD/flags.cmake" {more} && cmake --build out'


@pytest.mark.parametrize("generator", ["Ninja", "Unix Makefiles"])
def test_the_flags_follow_every_way_to_set_the_projects_own(generator):
    spy, result = Spy(), point(FLAGS, {"kept": Kept(levels={"delay.c": "-O0"})})
    more = "--toolchain toolchain.cmake -DCMAKE_BUILD_TYPE=Release -DCMAKE_C_COMPILER_LAUNCHER=ccache"
    done = build(result, "cmake", FILES, "a $b", configure(generator, more), **spy.env)
    assert (done.returncode, "flagopt:" in done.stdout) == (0, False), done.stdout
    for source in ("main.c", "carried.c", "start.S", "work.cpp"):
        argv = spy.given(source)
        assert (argv[-2:], argv.count("-Os"), "-DOWN" in argv) == (FLAGS[:2], 1, True)
    assert "-DFROM_TOOLCHAIN" in spy.given("main.c")
    assert (level(spy.given("delay.c")), "-fno-ivopts" in spy.given("delay.c")) == ("-O0", False)
    assert spy.given("app")[-3:] == FLAGS


def test_a_build_that_is_there_follows_a_new_export_and_shows_its_flags():
    command = configure("Unix Makefiles", "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON")
    spy = Spy()
    assert build(point(["-Os"]), "cmake", SMALL, command=command, **spy.env).returncode == 0
    assert " -Os " in json.loads(Path("out/compile_commands.json").read_text())[0]["command"]
    spy.forget()
    write(".", {"flags.cmake": point(["-Os"], files={"main.c": ("-O3",)}).export("cmake")})
    assert run("cmake --build out", **spy.env).returncode == 0
    assert level(spy.given("main.c")) == "-O3"
