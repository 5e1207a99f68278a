"""Points made to order, and each export used with its real tool as docs/exports.md says."""

import functools
import os
import subprocess
import tempfile
from dataclasses import replace
from pathlib import Path

import flagopt
from flagopt.host.elf import loaded
from flagopt.host.files import digest, write_files
from tests.support.fixtures import make_workload
from tests.support.tools import need, shell_script

FILE_NAMES = {"make": "flags.mk", "cmake": "flags.cmake", "meson": "flags.ini", "shell": "flags.sh", "flags": "flags"}
MAIN = {"main.c": "int main(void) { return 0; }\n"}
COMMANDS = {
    "make": "make -f Makefile -f flags.mk",
    "cmake": 'cmake -B out -G Ninja -DCMAKE_PROJECT_INCLUDE="$PWD/flags.cmake" && cmake --build out',
    "meson": "meson setup out --native-file flags.ini && ninja -C out",
    "shell": "sh flags.sh sh build.sh",
    "flags": "xargs sh build.sh <flags",
}


@functools.cache
def measured():
    with tempfile.TemporaryDirectory() as folder:
        return of_an_untried_build(flagopt.measure_flags(make_workload(folder=folder), "-O2", "size"))


def of_an_untried_build(result):
    """Its exports have the launcher, which must serve in any build."""
    study = result.report.study
    context = replace(study.context, built_with=replace(study.context.built_with, system="shell"))
    return replace(result, report=replace(result.report, study=replace(study, context=context)))


def point(flags, context=None, name="sums", **fields):
    """The result of a study on this machine's GCC, with one point that has these flags."""
    report = measured().report
    study = replace(report.study, name=name, context=replace(report.study.context, **(context or {})))
    trial = replace(report.points[0], flags=tuple(flags), **fields)
    return flagopt.Result(replace(report, study=study, points=(trial,)))


def built_with():
    return measured().report.study.context.built_with


def simple_build(format, sources):
    """The build files of a program `app`, whose own level is -O1."""
    if format == "cmake":
        lines = "cmake_minimum_required(VERSION 3.15)", "project(p C)", f"add_executable(app {' '.join(sources)})"
        return {"CMakeLists.txt": "\n".join([*lines, "target_compile_options(app PRIVATE -O1)"])}
    if format == "meson":
        return {"meson.build": f"project('p', 'c')\nexecutable('app', {sources}, c_args: '-O1')"}
    if format == "make":
        objects = " ".join(name.replace(".c", ".o") for name in sources)
        return {"Makefile": f"CC = gcc\nCFLAGS = -O1\napp: {objects}\n\t$(CC) $(LDFLAGS) $^ -o $@\n"}
    return {"build.sh": f'gcc -O1 {" ".join(sources)} -o app "$@"\n'}


def write(folder, files):
    write_files(Path(folder), {name: text.encode() if isinstance(text, str) else text for name, text in files.items()})


def run(command, folder=".", **variables):
    need("make", "cmake", "meson", "ninja", "gcc")
    env = {**os.environ, "TMPDIR": temporary_folder().name, "CCACHE_DISABLE": "1", **variables}
    return subprocess.run(
        command, shell=True, cwd=folder, env=env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, errors="replace"
    )


@functools.cache
def temporary_folder():
    return tempfile.TemporaryDirectory()


def build(result, format, files, folder=".", command=None, **variables):
    write(folder, {**files, FILE_NAMES[format]: result.export(format), **result.export_files()})
    return run(command or COMMANDS[format], folder, **variables)


class Spy:
    """Stands for a compiler on PATH, and notes the arguments that reach it. Defines named T... go no further."""

    def __init__(self, folder="spy", names=("gcc", "cc", "g++", "c++")):
        self.folder = Path(folder).absolute()
        self.folder.mkdir()
        for name in names:
            shell_script(
                self.folder / name,
                f"printf '%s\\0' \"$@\" >{self.folder}/call-$$\n"
                'for word; do shift; case $word in -DT*) ;; *) set -- "$@" "$word" ;; esac; done\n'
                f'exec {need(name)} "$@"',
            )
        self.env = {"PATH": f"{self.folder}:{os.environ['PATH']}"}

    def forget(self):
        for path in self.folder.glob("call-*"):
            path.unlink()

    def given(self, name, unless=None):
        """The arguments of the one command that names the file `name`. `unless` is a file not to take for it."""

        def is_it(word):
            return f"/{word}".endswith(f"/{name}") and (name == unless or not word.endswith(str(unless)))

        calls = (path.read_bytes().decode().split("\0")[:-1] for path in self.folder.glob("call-*"))
        (found,) = (argv for argv in calls if any(map(is_it, argv)))
        return found


def level(argv):
    return [word for word in argv if word.startswith("-O")][-1]


def identity(program):
    return digest(loaded(Path(program).read_bytes()).hash.encode())
