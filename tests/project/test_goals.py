"""Only what makes programs is built. Each project's `upload` stands for a programmer, and leaves a file."""

import subprocess
from pathlib import Path

import pytest

from flagopt.project.goals import narrowed
from tests.support.tools import need, shell_script

APP = "app: main.c\n\t$(CC) $(CFLAGS) main.c -o $@\n"
CMAKE = "cmake_minimum_required(VERSION 3.19)\nproject(app C)\nadd_executable(app main.c)\n"
CMAKE += "add_custom_target(flash ALL COMMAND upload $<TARGET_FILE:app> DEPENDS app)\n"
MESON = "project('app', 'c')\napp = executable('app', 'main.c')\n"
MESON += "custom_target('flash', input: app, output: 'done', command: ['upload', '@INPUT@'], build_by_default: true)\n"


def shell(command):
    return subprocess.run(command, shell=True, capture_output=True, text=True)


def narrow(files, command, configure=":"):
    for name, text in {"main.c": "int main(void) { return WANTED; }", **files}.items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(text)
    assert not shell(configure).returncode
    return narrowed(command, Path.cwd(), Path.cwd(), (), lambda asked: shell(asked).stdout)


@pytest.fixture(autouse=True)
def upload(monkeypatch):
    need("make", "gcc", "cmake", "ninja", "meson")
    Path("bin").mkdir()
    shell_script("bin/upload", f"touch {Path.cwd()}/flashed")
    monkeypatch.setenv("PATH", str(Path("bin").absolute()), prepend=":")
    monkeypatch.setenv("CFLAGS", "-DWANTED=0")


@pytest.mark.parametrize(
    ("files", "command", "configure"),
    [
        ({"Makefile": f"all: flash\nflash: app\n\tupload flash $<\n{APP}"}, "make -j 2", ":"),
        ({"Makefile": f"all: app\n\t@upload\n{APP}"}, "make clean && make all", "printf 'clean:\\n' >>Makefile"),
        (
            {"Makefile": f"all: .flashed\n.flashed: app.bin\n\tupload $<; touch $@\napp.bin: app\n\tcp $< $@\n{APP}"},
            "make",
            ":",
        ),
        ({"Makefile": f"all: a b\na: app\n\tupload app\nb:\n\tcc $(CFLAGS) main.c -o b\n{APP}"}, "make", ":"),
        ({"Makefile": f"CFLAGS =\nall: CFLAGS = -DWANTED=0\nall: app\n\tupload app\n{APP}"}, "make", ":"),
        ({"Makefile": "all:\n\t$(MAKE) -f fw.mk\n", "fw.mk": f"go: app\n\tupload app\n{APP}"}, "make", ":"),
        ({"CMakeLists.txt": CMAKE}, "cmake --build out", "cmake -B out"),
        ({"CMakeLists.txt": CMAKE}, "cmake --build out", "cmake -B out -G Ninja"),
        ({"meson.build": MESON}, "meson compile -C out", "meson setup out"),
    ],
)
@pytest.mark.slow
def test_the_program_is_built_and_not_flashed(files, command, configure):
    found = narrow(files, command, configure)
    assert "upload" in found.left_out
    built = shell(found.command)
    assert not built.returncode, built.stderr
    assert Path("app").exists() or Path("out/app").exists()
    assert not Path("flashed").exists()


def test_copying_to_a_drive_counts_as_flashing():
    assert narrow({"Makefile": f"all: app\n\tcp app /media/board\n{APP}"}, "make").command == "make app"


@pytest.mark.parametrize(
    "rules",
    [
        "all: app\n\t@echo done; size app\n\t./app </dev/null\n",
        "all: app app.1\napp.1: app\n\thelp2man ./app -o $@\n",
        "all: prepare app\nprepare:\n\tsh version.sh\n",
        "final: table.h\n\tcc main.c -o $@\ntable.h: generate\ngenerate: app\n\tpython3 table.py app\n",
    ],
)
def test_a_build_that_only_builds_is_left_as_it_is(rules):
    assert narrow({"Makefile": rules + APP}, "make") is None


@pytest.mark.parametrize("suffix", ["os", "rel", "pic_o"])
def test_a_link_is_known_whatever_the_objects_are_called(suffix):
    second = f"second: main.{suffix}\n\tcc -o $@ $<\nmain.{suffix}: main.c\n\tcc $(CFLAGS) -c -o $@ $<\n"
    assert narrow({"Makefile": f"all: app second\n{APP}{second}"}, "make") is None
    assert narrow({"Makefile": f"all: second\n\tupload second\n{second}"}, "make").command == "make second"
