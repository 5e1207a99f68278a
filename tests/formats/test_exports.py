import csv
import io
import shlex
from dataclasses import replace
from pathlib import Path

import pytest

import flagopt
from flagopt.compiler.elf import loaded
from flagopt.host.files import digest
from tests.support.fixtures import make_workload
from tests.support.tools import need, output_of

FLAGS = "-O2 -fno-ivopts --param=max-unroll-times=2 --param=max-peel-times=2 -funroll-loops -flto -Wl,--gc-sections"


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    folder = make_workload(folder=tmp_path_factory.mktemp("work"))
    found = flagopt.measure_flags(folder, FLAGS, "size")
    return replace(found, report=replace(found.report, study=replace(found.report.study, name="a\\\nb $(x) #")))


def assert_is_the_measured_binary(program, result):
    assert digest(loaded(Path(program).read_bytes()).hash.encode()) == result.front[0].binary


def test_make_gets_the_measured_binary(result, workload):
    workload(folder=".")
    Path("Makefile").write_text("CFLAGS = -O3\nsums: sums.o\n")
    Path("tuned.mk").write_text(result.export("make"))
    output_of(need("make"), "-f", "Makefile", "-f", "tuned.mk")
    assert_is_the_measured_binary("sums", result)


def test_cmake_gets_the_measured_binary_even_in_a_release_build(result, workload):
    workload(folder=".")
    Path("CMakeLists.txt").write_text("cmake_minimum_required(VERSION 3.15)\nproject(p C)\nadd_executable(sums sums.c)")
    Path("tuned.cmake").write_text(result.export("cmake"))
    output_of(
        need("cmake"), "-B", "out", "-DCMAKE_BUILD_TYPE=Release", f"-DCMAKE_PROJECT_INCLUDE={Path.cwd()}/tuned.cmake"
    )
    output_of("cmake", "--build", "out")
    assert_is_the_measured_binary("out/sums", result)


def test_meson_gets_the_measured_binary(result, workload):
    workload(folder=".")
    Path("meson.build").write_text("project('p', 'c')\nexecutable('sums', 'sums.c')")
    Path("tuned.ini").write_text(result.export("meson"))
    output_of(need("meson", "ninja"), "setup", "out", "--native-file", "tuned.ini")
    output_of("ninja", "-C", "out")
    assert_is_the_measured_binary("out/sums", result)


def test_flags_and_csv_hold_the_argv_and_no_formula(result):
    assert result.export("flags") == FLAGS + "\n"
    (row,) = csv.DictReader(io.StringIO(result.export("csv")))
    assert shlex.split(row["flags"]) == FLAGS.split() and row["flags"][0] not in "=+-@"
    assert int(row["size"]) == result.front[0].values["size"]
