"""Ordinary ways to build one firmware, each from a fresh checkout to a verified export."""

import re

import pytest

import flagopt
from tests.support.firmware import edit, make_firmware
from tests.support.projects import commit_all, contents
from tests.support.tools import need

pytestmark = pytest.mark.slow
CPU = "-mcpu=cortex-m4 -mthumb"
LINKING = "-nostartfiles --specs=nano.specs -Wl,--gc-sections"
CMAKE_LISTS = f"""cmake_minimum_required(VERSION 3.19)
set(CMAKE_TOOLCHAIN_FILE ${{CMAKE_SOURCE_DIR}}/cmake/arm.cmake)
project(fw C ASM)
add_executable(fw startup.s main.c dsp.c text.c delay.c)
set_target_properties(fw PROPERTIES SUFFIX .elf)
set_source_files_properties(delay.c PROPERTIES COMPILE_OPTIONS -O0)
target_link_options(fw PRIVATE -T${{CMAKE_SOURCE_DIR}}/link.ld {LINKING})
add_custom_command(TARGET fw POST_BUILD COMMAND ${{TOOLS}}/arm-none-eabi-objcopy -O binary fw.elf fw.bin)
"""
TOOLCHAIN_FILE = f"""set(CMAKE_SYSTEM_NAME Generic)
set(CMAKE_SYSTEM_PROCESSOR arm)
set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)
find_program(ARM_GCC arm-none-eabi-gcc REQUIRED)
get_filename_component(TOOLS ${{ARM_GCC}} DIRECTORY)
set(CMAKE_C_COMPILER ${{ARM_GCC}})
set(CMAKE_ASM_COMPILER ${{ARM_GCC}})
set(CMAKE_C_FLAGS_INIT "{CPU}")
set(CMAKE_ASM_FLAGS_INIT "{CPU}")
"""
MESON_BUILD = """project('fw', 'c', default_options: ['b_staticpic=false'])
delay = static_library('delay', 'delay.c', c_args: '-O0')
executable('fw.elf', 'startup.s', 'main.c', 'dsp.c', 'text.c', link_with: delay,
  link_args: '-T' + meson.current_source_dir() / 'link.ld')
"""
CROSS_FILE = f"""[binaries]
c = 'arm-none-eabi-gcc'
ar = 'arm-none-eabi-ar'
strip = 'arm-none-eabi-strip'
[built-in options]
c_args = {CPU.split()}
c_link_args = {f"{CPU} {LINKING}".split()}
[host_machine]
system = 'none'
cpu_family = 'arm'
cpu = 'cortex-m4'
endian = 'little'
"""


def as_it_is(folder):
    return "make"


def compiler_by_its_path(folder):
    edit(folder / "Makefile", "CC = arm-none-eabi-gcc", f"ARMCC := {need('arm-none-eabi-gcc')}")
    edit(folder / "Makefile", "$(CC)", "$(ARMCC)")
    return "make"


def response_files(folder):
    (folder / "compile.txt").write_text(f'{CPU}\r\n\'-O2\' "-DNAME=\\"a b\\""\r\n')
    (folder / "link.txt").write_text(f"{CPU} -Tlink.ld {LINKING}\n@objects.txt -o fw.elf")
    edit(folder / "Makefile", "$(CC) $(LDFLAGS) $(OBJECTS) -o $@", "echo $(OBJECTS) >objects.txt\n\t$(CC) @link.txt")
    edit(folder / "Makefile", "$(CC) $(CFLAGS)", "$(CC) @compile.txt $(LEVEL)")
    edit(folder / "Makefile", "CFLAGS += -O0", "LEVEL = -O0")
    return "make"


def cmake_toolchain_file(folder):
    need("cmake")
    (folder / "Makefile").unlink()
    (folder / "cmake").mkdir()
    (folder / "cmake/arm.cmake").write_text(TOOLCHAIN_FILE)
    (folder / "CMakeLists.txt").write_text(CMAKE_LISTS)
    return "cmake"


def cmake_target_options(folder):
    cmake_toolchain_file(folder)
    (folder / "CMakeLists.txt").write_text(f"{CMAKE_LISTS}target_compile_options(fw PRIVATE -O2)\n")
    return "cmake"


def meson_cross_file(folder):
    need("meson", "ninja")
    (folder / "Makefile").unlink()
    (folder / "meson.build").write_text(MESON_BUILD)
    (folder / "cross.ini").write_text(CROSS_FILE)
    return "meson"


def version_from_git(folder):
    edit(folder / "Makefile", "-Wall", """-DVERSION='"$(shell git describe --dirty)"'""")
    edit(folder / "main.c", 'send("crc"', '_Static_assert(sizeof VERSION == sizeof "v1.2", "");\nsend(VERSION')
    commit_all(folder, "v1.2")
    return "make"


@pytest.mark.parametrize(
    "change",
    [
        as_it_is,
        compiler_by_its_path,
        response_files,
        cmake_toolchain_file,
        cmake_target_options,
        meson_cross_file,
        version_from_git,
    ],
)
def test_a_firmware_goes_in_unchanged_and_its_export_gives_the_measured_binary(cli, change):
    folder = make_firmware()
    (folder / "bench.c").unlink()
    system, before = change(folder), contents(folder)
    cli("init", folder)
    result = flagopt.tune(folder, "size", trials=0, jobs=1)

    context, notes = result.report.study.context, " ".join(result.report.notes)
    assert (context.compiler_command, context.cpu) == (need("arm-none-eabi-gcc"), "cortex-m4")
    assert context.kept.levels == {"delay.c": "-O0"}
    assert "delay.c (-O0)" in notes
    assert not re.search("whole build|not tuned", notes)
    own, smallest = result.baselines[0], result.pick("smallest")
    assert "-flto" in smallest.flags
    assert smallest.values["size"] < own.values["size"]

    assert "Verified" in cli("export", "--format", system, "--pick", "smallest", "--verify").err
    assert contents(folder).items() >= before.items()
