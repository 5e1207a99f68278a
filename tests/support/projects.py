"""One small program, with a build for each system."""

import hashlib
import shutil
from pathlib import Path

from tests.support.tools import PROGRAMS, need, output_of

MAKEFILE = """CC = gcc
CFLAGS = -O2 -DANSWER=42
app: main.o libwork.a
\t$(CC) $(CFLAGS) $(LDFLAGS) -o app main.o -L. -lwork
libwork.a: work.o rare.o
\tar rcs $@ $^
"""
BUILDS = {
    "make": ({"Makefile": MAKEFILE}, 'command = "make"\nartifact = "app"'),
    "cmake": (
        {
            "CMakeLists.txt": "cmake_minimum_required(VERSION 3.19)\nproject(app C)\n"
            "add_library(work SHARED work.c rare.c)\nadd_executable(app main.c)\n"
            "target_compile_definitions(app PRIVATE ANSWER=42)\ntarget_link_libraries(app work)\n"
        },
        'configure = "cmake -B out -DCMAKE_BUILD_TYPE=Release"\ncommand = "cmake --build out"\nartifact = "out/app"',
    ),
    "meson": (
        {
            "meson.build": "project('app', 'c')\nwork = static_library('work', 'work.c', 'rare.c')\n"
            "executable('app', 'main.c', link_with: work, c_args: '-DANSWER=42')\n"
        },
        'configure = "meson setup out --buildtype=release"\ncommand = "ninja -C out"\nartifact = "out/app"',
    ),
    "autotools": (
        {
            "configure.ac": "AC_INIT([app], [1])\nAM_INIT_AUTOMAKE([foreign])\nAC_PROG_CC\n"
            "AC_DEFINE([ANSWER], [42], [It])\nAC_CONFIG_FILES([Makefile])\nAC_OUTPUT\n",
            "Makefile.am": "bin_PROGRAMS = app\napp_SOURCES = main.c work.c rare.c\n",
        },
        'configure = "autoreconf -i && ./configure"\ncommand = "make"\nartifact = "app"',
    ),
}


def project(files=None, build=None, system="make", folder='Zoë\'s "app" 2'):
    folder = Path(shutil.copytree(PROGRAMS / "project", Path(folder).absolute()))
    for name, text in (BUILDS[system][0] if files is None else files).items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)
    (folder / "flagopt.toml").write_text(f'name = "app"\n[build]\n{build or BUILDS[system][1]}\n')
    return folder


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path: (path.stat().st_mtime_ns, hashlib.sha256(path.read_bytes()).digest()) for path in files}


def git(folder, *words):
    need("git")
    settings = ("user.name=A", "user.email=a@example.org", "protocol.file.allow=always")
    return output_of("git", *(word for each in settings for word in ("-c", each)), *words, cwd=folder)


def commit_all(folder, tag):
    for words in (("init",), ("add", "."), ("commit", "-m", "Begin"), ("tag", "-a", tag, "-m", tag)):
        git(folder, *words)


def make_tested():
    """Built at -O0, with a test that any optimisation of work.c breaks."""
    need("gcc", "make")
    return Path(shutil.copytree(PROGRAMS / "own-tests", "tested")).absolute()
