"""A build's own choice of compiler and CPU is the study's."""

import os
import shutil
from pathlib import Path

import pytest

import flagopt
from tests.support.projects import MAKEFILE, project
from tests.support.tools import ARM_GCC, PROGRAMS, need, output_of

pytestmark = pytest.mark.slow


def built_by(compiler, flags=""):
    return project({"Makefile": MAKEFILE.replace("CC = gcc", f"CC = {compiler} {flags}")})


def context_of(folder, objective="size", **options):
    result = flagopt.measure_flags(folder, "-Os", objective, **options)
    assert result.front[0].ok
    return result.report.study.context


def test_a_makefile_that_names_clang_is_tuned_with_clang_unless_another_is_given():
    need("clang")
    folder = built_by("clang")
    assert context_of(folder).compiler == "clang"
    assert context_of(folder, cc="gcc").compiler == "gcc"


def test_a_cross_compiler_off_the_path_decides_the_target_and_its_cpu_the_model(arm, tmp_path):
    (tmp_path / "sdk").mkdir()
    (tmp_path / "sdk/acme-gcc").symlink_to(shutil.which(ARM_GCC))
    folder = built_by(tmp_path / "sdk/acme-gcc", "-mcpu=cortex-a72+crypto")
    context = context_of(folder, "time")
    assert (context.compiler_command, context.target) == (str(tmp_path / "sdk/acme-gcc"), "qemu-arm")
    assert context.cpu == "cortex-a72"
    assert context_of(folder, target="qemu-arm", cpu="cortex-a53").cpu == "cortex-a53"


def test_the_sysroot_of_a_toolchain_file_is_where_qemu_finds_libraries(arm, tmp_path):
    need("cmake")
    root, debian = tmp_path / "root", Path("/usr/arm-linux-gnueabihf")
    (root / "usr").mkdir(parents=True)
    (root / "usr" / debian.name).symlink_to(debian)
    shutil.copytree(debian / "lib", root / "lib", copy_function=os.symlink)
    sources = (PROGRAMS / "project" / name for name in ("work.c", "rare.c"))
    output_of(ARM_GCC, "-shared", "-fPIC", *sources, "-o", root / "lib/libboard.so")
    files = {
        "pi.cmake": f"set(CMAKE_SYSTEM_NAME Linux)\nset(CMAKE_C_COMPILER {arm})\nset(CMAKE_SYSROOT {root})\n",
        "CMakeLists.txt": "cmake_minimum_required(VERSION 3.19)\nproject(app C)\nadd_definitions(-DANSWER=1)\n"
        "add_executable(app main.c)\ntarget_link_libraries(app board)\n",
    }
    build = 'configure = "cmake -B out --toolchain pi.cmake"\ncommand = "cmake --build out"\nartifact = "out/app"'
    assert context_of(project(files, build), "time", target="qemu-arm").compiler_command == arm


def test_the_target_that_clang_is_given_is_the_truth():
    need("clang", "ld.lld")
    rules = "app: work.c\n\tclang -target thumbv7em-none-eabi -mcpu=cortex-m7 -O2 -nostdlib -Wl,-e,work $< -o $@\n"
    context = context_of(project({"Makefile": rules}))
    assert (context.compiler, context.target, context.cpu) == ("clang", "none", "cortex-m7")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--cc", "clang"), "itself, so it cannot be tuned with"),
        (("--target", "qemu-arm"), "but the target qemu-arm runs arm"),
    ],
)
def test_a_compiler_or_target_that_the_build_would_ignore_is_refused(cli, arm, options, message):
    need("clang")
    folder = built_by(need("gcc"))
    said = cli("measure", folder, "--flags", "-Os", "--objective", "size", *options, code=2).err
    assert message in said
    assert 'make CC="$CC"' in said
    manifest = folder / "flagopt.toml"
    manifest.write_text(manifest.read_text().replace('"make"', """'make CC="$CC"'"""))
    cli("measure", folder, "--flags", "-Os", "--objective", "size", *options)
