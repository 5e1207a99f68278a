from dataclasses import replace

import pytest

from tests.formats.exports.building import MAIN, Spy, build, built_with, point

pytestmark = pytest.mark.slow
FLAGS = ["-Os", "-fno-ivopts", "-Wl,--gc-sections"]
MACHINE = "[host_machine]\nsystem = 'linux'\ncpu_family = 'x86_64'\ncpu = 'x86_64'\nendian = 'little'\n"
FILES = MAIN | {
    "meson.build": """project('p', 'c', 'cpp', default_options: ['buildtype=release'])
add_project_arguments('-O1', '-DOWN', language: ['c', 'cpp'])
assert(meson.get_compiler('c').get_define('__OPTIMIZE_SIZE__') == '')
assert(meson.get_compiler('c').get_define('CHOSEN') == '')
work = subproject('sub').get_variable('work')
executable('app', 'main.c', 'start.S', 'more.cpp', c_args: '-O3', cpp_args: '-O3', link_with: work, link_args: '-O2')
""",
    "subprojects/sub/meson.build": "project('sub', 'c')\nwork = static_library('work', 'work.c', c_args: '-DOWN')\n",
    **dict.fromkeys(["subprojects/sub/work.c", "start.S", "more.cpp"], ""),
}
SMALL = MAIN | {"meson.build": "project('p', 'c')\nexecutable('app', 'main.c')\n"}
CROSS = "meson setup out --cross-file own.ini --cross-file flags.ini && ninja -C out"


def messages(done):
    return " ".join(line for line in done.stdout.splitlines() if line.startswith("flagopt:"))


def test_the_flags_follow_those_of_the_cross_file_the_project_and_the_target():
    own = f"[binaries]\nc = 'gcc'\ncpp = 'g++'\nar = 'ar'\n{MACHINE}"
    own += "[built-in options]\nc_args = ['-DFROM_FILE']\ncpp_link_args = ['-Wl,-z,now']\n"
    spy, flags = Spy(), ["-DCHOSEN", *FLAGS]
    done = build(point(flags), "meson", FILES | {"own.ini": own}, command=CROSS, **spy.env)
    assert (done.returncode, messages(done)) == (0, ""), done.stdout
    for source in ("main.c", "start.S", "more.cpp", "work.c"):
        assert (spy.given(source)[-3:], "-DOWN" in spy.given(source)) == (flags[:3], True)
    assert "-DFROM_FILE" in spy.given("main.c")
    assert (spy.given("app")[-4:], "-Wl,-z,now" in spy.given("app")) == (flags, True)


def test_flags_that_a_cross_file_gives_with_the_compiler_are_not_lost_and_the_advice_works():
    files = SMALL | {"own.ini": f"[binaries]\nc = ['gcc', '-mno-red-zone']\n{MACHINE}"}
    done = build(point(FLAGS), "meson", files, command=CROSS)
    assert done.returncode and "Add '-mno-red-zone' to flagopt_c" in messages(done)
    drivers = {"c": ("gcc", "-mno-red-zone"), "cpp": ("g++",)}
    result = point(FLAGS, {"built_with": replace(built_with(), drivers=drivers)})
    done = build(result, "meson", files, command=CROSS.replace("setup", "setup --wipe"))
    assert (done.returncode, messages(done)) == (0, ""), done.stdout


@pytest.mark.parametrize("own", [None, "[binaries]\nc = 'clang'\n"])
def test_a_compiler_that_the_export_replaces_is_named(own):
    command = f"meson setup out {'--native-file own.ini' if own else ''} --native-file flags.ini && ninja -C out"
    done = build(point(FLAGS), "meson", SMALL | {"own.ini": own or ""}, command=command, CC="" if own else "clang")
    assert done.returncode == 0 and "the build asks for clang, but these flags were tuned with gcc" in messages(done)


def test_meson_can_still_ask_cmake_for_a_dependency():
    files = SMALL | {"found/ThingConfig.cmake": "add_library(Thing::Thing INTERFACE IMPORTED)\n"}
    files["meson.build"] += "dependency('Thing', method: 'cmake')\n"
    done = build(point(FLAGS), "meson", files, command="Thing_DIR=$PWD/found meson setup out --native-file flags.ini")
    assert done.returncode == 0, done.stdout
