"""The runs and drivers that `init` writes."""

import re

import pytest

from tests.support.projects import contents
from tests.support.tools import need

pytestmark = pytest.mark.slow
READER = """#include <stdio.h>
#include "work.h"
int main(int argc, char **argv) {
    FILE *named = fopen(argv[1], "r"), *own = fopen("cases/one.txt", "r"), *out = fopen(argv[2], "w");
    return !named || !own || fprintf(out, "%u", work(getc(named) + getc(own))) < 0;
}"""
TESTS = {"tests/reader.c": READER, "tests/cases/one.txt": "1", "tests/unused.txt": "", "data/two.txt": "2"}
TESTS["tests/run.sh"] = '"$1" "cases/$2.txt" sum'
WITH_TESTS = {
    "cmake": {
        "CMakeLists.txt": "cmake_minimum_required(VERSION 3.19)\nproject(work C)\nenable_testing()\n"
        "add_library(work SHARED work.c rare.c)\ntarget_include_directories(work PUBLIC .)\nadd_subdirectory(tests)\n",
        "tests/CMakeLists.txt": "file(COPY cases DESTINATION .)\n"
        "add_executable(reader reader.c)\ntarget_link_libraries(reader work)\n"
        "add_test(NAME reads COMMAND reader ${CMAKE_SOURCE_DIR}/data/two.txt ${CMAKE_CURRENT_BINARY_DIR}/sum)\n"
        "add_test(NAME broken COMMAND reader absent sum)\n"
        "add_test(NAME scripted COMMAND sh ${CMAKE_CURRENT_SOURCE_DIR}/run.sh $<TARGET_FILE:reader> one)\n",
    },
    "meson": {
        "meson.build": "project('work', 'c')\nwork = shared_library('work', 'work.c', 'rare.c')\n"
        "reader = executable('test-reader', 'tests/reader.c', link_with: work)\n"
        "test('reads', reader, args: [files('data/two.txt'), 'sum'], workdir: meson.current_source_dir() / 'tests')\n"
        "test('broken', reader, args: ['absent', 'sum'])\n"
        "test('scripted', find_program('sh'), args: ['run.sh', reader, 'one'], workdir: meson.source_root() / 'tests')"
    },
}
# As CoreMark's: the default target builds through further calls of make, then runs the program twice.
RUNS_ITSELF = """PROGRAM = ./mark.exe
run:
\t$(MAKE) XCFLAGS=-DPERFORMANCE first.log
\t$(MAKE) XCFLAGS=-DVALIDATION second.log
$(PROGRAM): main.c
\t$(MAKE) link
link:
\t$(CC) -O2 $(XCFLAGS) main.c work.c rare.c -o $(PROGRAM)
%.log: $(PROGRAM)
\t$(PROGRAM) 0x0 $* > $@
"""


@pytest.mark.parametrize("system", WITH_TESTS)
def test_the_projects_tests_become_runs_with_their_arguments_and_folders(system, project, init, measure, arm):
    need(system)
    folder = project(TESTS | WITH_TESTS[system])
    result = init(folder)
    assert result.manifest["build"]["artifact"] == "build-flagopt/libwork.so"
    assert result.manifest["build"]["driver"].endswith("reader")
    both = {"outputs": ["sum"], "cwd": "tests"}
    assert result.manifest["run"] == {
        "reads": {"args": ["../data/two.txt", "sum"], "inputs": ["data/two.txt", "tests/cases/one.txt"], **both},
        "scripted": {"args": ["cases/one.txt", "sum"], "inputs": ["tests/cases/one.txt"], **both},
    }
    assert "# [run.broken]" in result.text
    measure(folder, "--target", "qemu-arm" if system == "cmake" else "local")


def test_a_library_gets_a_driver_that_builds_and_says_that_it_is_empty(project, init, cli, measure):
    rules = "libwork.a: $(patsubst %.c,%.o,$(filter-out main.c,$(wildcard *.c)))\n\tar rcs $@ $^\n"
    root = "#include <math.h>\ndouble root(double x) { return pow(x, 1.5); }"
    folder = project({"Makefile": rules, "root.c": root})
    before, driver = contents(folder), folder / "flagopt-driver/driver.c"
    assert "Fill in flagopt-driver/driver.c" in init(folder).out
    assert set(contents(folder).items()) >= set(before.items())
    assert "put your calls in place of this line" in cli("tune", folder, "--objective", "size", code=2).err

    text = re.sub("#error.*", 'double root(double); printf("%u %f", work(9), root(argc));', driver.read_text())
    driver.write_text(text)
    init(folder, "--force")
    assert driver.read_text() == text
    assert '#include "work.h"' in text
    measure(folder)


def test_a_default_target_that_runs_the_program_gives_way_to_one_that_only_builds(project, init, measure, arm):
    folder = project({"Makefile": RUNS_ITSELF})
    result = init(folder)
    assert result.manifest["build"] == {"command": "make mark.exe", "artifact": "mark.exe"}
    assert "'make' also runs mark.exe" in result.out
    assert [run["args"] for run in result.manifest["run"].values()] == [["0x0", "first"], ["0x0", "second"]]
    measure(folder, "--target", "qemu-arm")


def test_a_code_generator_is_not_taken_for_the_program(project, init):
    rules = (
        "app: table.h\n\t$(CC) main.c work.c rare.c -o $@\ntable.h:\n\t$(CC) -static maker.c -o maker\n\t./maker > $@\n"
    )
    result = init(project({"Makefile": rules, "maker.c": "int main(void) { return 0; }"}, "thing"))
    assert result.manifest["build"] == {"command": "make", "artifact": "app"}


def test_a_program_that_needs_arguments_is_left_with_a_run_to_fill_in(project, init):
    result = init(project({"Makefile": "app:\n\t$(CC) main.c -o app", "main.c": "int main(int n) { return n < 2; }"}))
    assert "Give the program args and inputs under [run.default]" in result.out
    assert result.manifest["run"] == {"default": {"args": [], "inputs": [], "outputs": []}}


def test_figures_that_vary_are_masked_even_for_a_program_that_runs_under_qemu(project, init, arm):
    main = '#include <stdio.h>\n#include <unistd.h>\nint main(void) { printf("sum 3\\nprocess %d\\n", getpid()); }'
    manifest = init(project({"Makefile": f"app:\n\t{arm} main.c -o app", "main.c": main})).manifest
    assert (manifest["target"], manifest["build"]) == ("qemu-arm", {"command": "make", "artifact": "app"})
    (mask,) = manifest["run"]["default"]["mask"]
    assert re.fullmatch(mask, "process 1234")[1] == " 1234"


def test_a_program_that_works_out_its_inputs_names_gets_its_whole_folder(project, init):
    main = "#include <stdio.h>\nint main(void) { char name[] = {'i', 'n', 0}; return !fopen(name, \"r\"); }"
    folder = project({"Makefile": "app:\n\t$(CC) main.c -o app", "main.c": main, "in": ""})
    assert init(folder).manifest["run"] == {"default": {"cwd": "."}}
