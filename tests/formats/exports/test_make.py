from dataclasses import replace
from pathlib import Path

import pytest

from flagopt.model.kept import Kept
from tests.formats.exports.building import MAIN, Spy, build, built_with, level, point, run, write
from tests.support.tools import need

pytestmark = pytest.mark.slow
FLAGS = ["-Os", "-fno-ivopts", "-Wl,--gc-sections"]
LINK = "app: main.o\n\t$(CC) main.o -o app\n"
COMPILE = "main.o: main.c\n\t{} -c main.c\n"
MAKEFILES = {
    "assigned": "CFLAGS = -O3 -DOWN\n",
    "expanded at once": "CFLAGS := -O3 -DOWN\n",
    "override": "override CFLAGS += -O3 -DOWN\n",
    "for a target": "main.o: CFLAGS += -O3 -DOWN\n",
    "replaced for a target": "main.o: override CFLAGS := -O3 -DOWN\n",
    "for a pattern": "%.o: CFLAGS += -O3 -DOWN\n",
    "after CFLAGS": "CPPFLAGS = -O3 -DOWN\n",
    "its own variables": "OPT = -O3 -DOWN\nXCC = gcc\n" + COMPILE.format("$(XCC) $(OPT)"),
    "written out": COMPILE.format("cd . && gcc -O3 -DOWN"),
    "a path in CC": "CC = {spy}/gcc\nCPPFLAGS = -O3 -DOWN\n",
    "a path in its own variable": "AT = {spy}/\nXCC = $(AT)gcc -DOWN\n" + COMPILE.format("$(XCC) -O3"),
    "a path that the shell found": "XCC := $(shell command -v gcc)\n" + COMPILE.format("$(XCC) -O3 -DOWN"),
    "a canned recipe": "define BUILD\n{spy}/gcc -O3 -DOWN -c $<\ntrue\nendef\nmain.o: main.c\n\t$(BUILD)\n",
    "a quoted path": "XCC := '{spy}/gcc'\n" + COMPILE.format("$(XCC) -O3 -DOWN"),
    "a path that the rule quotes": "CC = {spy}/gcc\n" + COMPILE.format('"$(CC)" -O3 -DOWN'),
    "everything exported": "export\nCC = {spy}/gcc\nCPPFLAGS := -O3 $(shell echo -DOWN)\n",
    "its own PATH": "export PATH := {spy}:$(PATH)\n" + COMPILE.format("gcc -O3 -DOWN"),
    "ccache": "CC = ccache gcc\nCPPFLAGS = -O3 -DOWN\n",
    "ccache and a path": "CC = ccache {spy}/gcc\nCPPFLAGS = -O3 -DOWN\n",
    "a script": "CC = ./cc.sh\nCPPFLAGS = -O3 -DOWN\n",
    "one shell": ".ONESHELL:\nSHELL = bash\n.SHELLFLAGS = -eu -c\n" + COMPILE.format("x=-O3\n\tgcc $$x -DOWN"),
    "a make within": 'main.o:\n\t$(MAKE) -f inner.mk CC="$(CC)"\nCC = {spy}/gcc\nexport CFLAGS = -DOWN\n',
}
OTHERS = {"inner.mk": "CPPFLAGS = -O3\nmain.o:\n", "cc.sh": '#!/bin/sh\nexec gcc "$@"\n'}
WAYS = {
    "after": ("{}", "make -f Makefile -f flags.mk"),
    "included first": ("include flags.mk\n{}", "make"),
    "in the environment": ("{}", "MAKEFILES=flags.mk make"),
}


def made(makefile, command=None, result=None, files=MAIN, folder="."):
    spy = Spy()
    write(folder, {"cc.sh": OTHERS["cc.sh"]})
    Path(folder, "cc.sh").chmod(0o755)
    files = {"inner.mk": OTHERS["inner.mk"], **files, "Makefile": makefile.replace("{spy}", str(spy.folder))}
    done = build(result or point(FLAGS), "make", files, folder, command, **spy.env)
    assert done.returncode == 0, done.stdout
    return spy, done.stdout


def assert_once_and_last(spy):
    argv = spy.given("main.c")
    assert (argv[-2:], argv.count("-Os"), "-DOWN" in argv) == (FLAGS[:2], 1, True)
    assert spy.given("app")[-3:] == FLAGS


@pytest.mark.parametrize("kind", MAKEFILES)
def test_the_flags_follow_the_projects_own_however_it_sets_them(kind):
    need("ccache")
    spy, said = made(LINK + MAKEFILES[kind])
    assert_once_and_last(spy)
    assert "flagopt:" not in said


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("kind", ["a path in its own variable", "a make within"])
def test_it_does_not_matter_where_the_export_is_read(kind, way):
    makefile, command = WAYS[way]
    assert_once_and_last(made(makefile.format(LINK + MAKEFILES[kind]), command, folder="a b")[0])


@pytest.mark.quick
def test_flags_on_the_command_line_stay():
    assert_once_and_last(made(LINK, "make -f Makefile -f flags.mk 'CFLAGS=-O3 -DOWN' CC=$(command -v gcc)")[0])


def test_without_the_launcher_the_variables_carry_the_flags_as_in_version_0_1():
    defines = [r'-DTA="it\'s #1 $x"', r"-DTB=\#"]
    result = point([*FLAGS, *defines], files={"main.c": ("-O1",)})
    spy, _ = made("CFLAGS = -O3\nmain: main.o\n", "make -f Makefile -f flags.mk FLAGOPT_USE_LAUNCHER=", result)
    argv = spy.given("main.c")
    assert (level(argv), [word for word in argv if word.startswith("-DT")]) == ("-O1", defines)
    assert "-Wl,--gc-sections" in spy.given("main")


def test_a_makefile_still_finds_itself_and_its_tools():
    makefile = (
        "CC = {spy}/gcc\nHERE := $(firstword $(MAKEFILE_LIST))\nall:\n\t@echo $(HERE) $(shell $(CC) -dumpmachine)\n"
    )
    assert made(makefile, "MAKEFILES=flags.mk make")[1].split() == ["Makefile", built_with().triple]


def test_tools_that_are_named_after_the_compiler_are_still_found():
    cc = need("arm-none-eabi-gcc")
    made(f"CC = {cc}\nall:\n\t$(CC:gcc=size) -V && $(dir $(CC))arm-none-eabi-nm -V && ls $(dir $(CC))../include\n")


def test_a_link_of_objects_with_any_suffix_gets_the_flags():
    assert made("all:\n\tgcc -c main.c -o main.sho\n\tgcc -o app main.sho\n")[0].given("app")[-3:] == FLAGS


def test_a_kept_file_is_found_in_a_response_file():
    result = point(FLAGS, {"kept": Kept(levels={"main.c": "-O0"})})
    spy, _ = made("main.o:\n\tgcc @words -o main.o\n", result=result, files=MAIN | {"words": "-O2 -c\n'main.c'\n"})
    assert spy.given("main.o")[-2:] == ["-O0", "-fno-lto"]


def test_one_command_for_several_objects_gives_each_its_flags():
    result, files = point(FLAGS, files={"hot.c": ("-O3",)}), MAIN | {"hot.c": ""}
    spy, _ = made("all:\n\tgcc -c hot.c main.c\n\tgcc hot.o main.o\n", result=result, files=files)
    assert [level(spy.given(name)) for name in files] == ["-Os", "-O3"]


def test_a_specs_file_reaches_a_command_once():
    cc = need("arm-none-eabi-gcc")
    result = point(["-Os", "--specs=nosys.specs"], {"built_with": replace(built_with(), triple="arm-none-eabi")})
    for compiler in ("arm-none-eabi-gcc", cc):
        Path("app").unlink(missing_ok=True)
        done = build(result, "make", MAIN | {"Makefile": f"app:\n\t{compiler} $(CFLAGS) $(LDFLAGS) main.c -o app\n"})
        assert done.returncode == 0, done.stdout


def test_a_cross_build_makes_its_own_tools_without_the_flags():
    cc = Path(need("aarch64-linux-gnu-gcc")).name
    result = point(["-mcpu=cortex-a53"], {"built_with": replace(built_with(), triple="aarch64-linux-gnu")})
    spy, said = made(
        f"CC = {cc}\nmain.o: gen\nHOSTCC = {{spy}}/gcc\ngen:\n\t$(HOSTCC) $(CFLAGS) main.c -o gen && ./gen\n",
        result=result,
    )
    assert spy.given("gen") == ["main.c", "-o", "gen"]
    assert "so it runs without the flags that were tuned with gcc" in said


def test_libtool_does_not_filter_the_flags_of_a_shared_library():
    need("libtoolize", "autoreconf")
    files = {
        "configure.ac": "AC_INIT([w], [1])\nAM_INIT_AUTOMAKE([foreign no-dependencies])\nAC_PROG_CC\n"
        "LT_INIT([disable-static])\nAC_CONFIG_FILES([Makefile])\nAC_OUTPUT\n",
        "Makefile.am": "lib_LTLIBRARIES = libw.la\nlibw_la_SOURCES = w.c\nlibw_la_CFLAGS = -DOWN\n",
        "w.c": "int w;\n",
    }
    write(".", files)
    assert run("autoreconf -i && ./configure").returncode == 0
    spy = Spy()
    done = build(point(FLAGS), "make", {}, **spy.env)
    assert done.returncode == 0, done.stdout
    assert (spy.given("w.c")[-2:], "-DOWN" in spy.given("w.c")) == (FLAGS[:2], True)
    assert spy.given(".libs/libw.so.0.0.0")[-3:] == FLAGS
