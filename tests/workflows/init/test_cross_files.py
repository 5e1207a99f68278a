"""Which of a project's toolchain files, presets and nested builds `init` turns to."""

import json
from pathlib import Path

import pytest

from flagopt.workflows.init.project_folder import ProjectFolder
from flagopt.workflows.init.systems import CMake, other_build

GENERIC, LINUX = "set(CMAKE_SYSTEM_NAME Generic)", "\ufeffSET( CMAKE_SYSTEM_NAME Linux )\r\n"
PRESETS = [
    {"name": "base", "hidden": True, "toolchainFile": "arm.cmake"},
    {"name": "host-release"},
    {"name": "Debug", "inherits": "base"},
    {"name": "Release", "inherits": ["base"]},
]


def folder_with(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)
    return ProjectFolder(Path.cwd(), sorted(map(Path, files)))


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"pi.cmake": LINUX}, "FILE=pi.cmake"),
        ({"pi.cmake": LINUX, "other.cmake": LINUX}, "build-flagopt -DCMAKE_BUILD_TYPE=Release"),
        ({"tests/pi.cmake": LINUX}, "build-flagopt -DCMAKE_BUILD_TYPE=Release"),
        ({"a.ld": "", "arm.cmake": GENERIC, "m4.cmake": "include(${DIR}/arm.cmake)"}, "FILE=m4.cmake"),
        ({"a.ld.in": "", "m0.cmake": GENERIC, "m4.cmake": GENERIC, "README.md": "Use m4.cmake"}, "FILE=m4.cmake"),
        ({"arm.cmake": GENERIC, "CMakePresets.json": json.dumps({"configurePresets": PRESETS})}, "--preset Release"),
        ({"arm.cmake": GENERIC, "CMakePresets.json": "[1"}, "FILE=arm.cmake"),
    ],
)
def test_cmake_is_first_configured_as_the_project_is_likeliest_to_ship(files, expected):
    assert expected in CMake().attempts(folder_with(files))[0].configure


@pytest.mark.parametrize(
    ("files", "options"),
    [
        (["Debug/makefile", "Release/makefile"], "--command 'make -C Release'"),
        (["tests/Makefile", "build/cmake/CMakeLists.txt"], "--configure 'cmake -S build/cmake -B build-flagopt"),
        (["platformio.ini", "lib/Makefile"], "--command 'pio run'"),
    ],
)
def test_a_build_that_is_not_run_unasked_gets_its_usual_command(files, options):
    assert other_build(folder_with(dict.fromkeys(files, ""))).commands.options.startswith(options)
