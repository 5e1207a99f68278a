"""The compiler and the target come from what the build really ran."""

import pytest

from tests.support.firmware import edit, make_firmware
from tests.support.tools import need

pytestmark = pytest.mark.slow
CPU = "-mcpu=cortex-m4 -mthumb"
SOURCES = "startup.s main.c dsp.c text.c delay.c"
BUILDS = {
    "cmake": {
        "CMakeLists.txt": f"cmake_minimum_required(VERSION 3.19)\nproject(fw C ASM)\nadd_executable(fw.elf {SOURCES})\n"
        f"target_compile_options(fw.elf PRIVATE {CPU} -Os)\n"
        f"target_link_options(fw.elf PRIVATE {CPU} -T${{CMAKE_SOURCE_DIR}}/link.ld -nostartfiles --specs=nano.specs)\n",
        "arm.cmake": "set(CMAKE_SYSTEM_NAME Generic)\nfind_program(CMAKE_C_COMPILER arm-none-eabi-gcc)\n"
        "set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)\n",
    },
    "meson": {
        "meson.build": f"project('fw', 'c', default_options: ['buildtype=minsize'])\n"
        f"executable('fw.elf', {SOURCES.split()}, "
        "link_args: ['-T' + meson.current_source_dir() / 'link.ld', '-nostartfiles', '--specs=nano.specs'])\n",
        "arm.ini": "[binaries]\nc = 'arm-none-eabi-gcc'\n"
        f"[built-in options]\nc_args = {CPU.split()}\nc_link_args = {CPU.split()}\n"
        "[host_machine]\nsystem = 'none'\ncpu_family = 'arm'\ncpu = 'cortex-m4'\nendian = 'little'\n",
    },
}


@pytest.mark.parametrize(("system", "option"), [("cmake", "TOOLCHAIN_FILE=arm.cmake"), ("meson", "cross-file=arm.ini")])
def test_firmware_is_configured_with_its_own_cross_file_and_level(system, option, init, measure):
    need(system)
    folder = make_firmware()
    (folder / "Makefile").unlink()
    for name, text in BUILDS[system].items():
        (folder / name).write_text(text)
    manifest = init(folder).manifest
    assert (manifest["target"], manifest["build"]["artifact"]) == ("none", "build-flagopt/fw.elf")
    assert manifest["build"]["configure"].endswith(option)
    assert "release" not in manifest["build"]["configure"].lower()
    measure(folder)


def test_firmware_that_overflows_its_flash_gets_a_manifest_and_the_figure(init):
    folder = make_firmware()
    edit(folder / "link.ld", "0x08000000, LENGTH = 16K", "0x08000000, LENGTH = 600")
    edit(folder / "Makefile", "CC = arm-none-eabi-gcc", f"CC = {need('arm-none-eabi-gcc')}")
    result = init(folder)
    assert (result.manifest["target"], result.manifest["build"]["artifact"]) == ("none", "fw.elf")
    assert "region `FLASH' overflowed by" in result.out
    assert result.out.endswith("--objective size")


def test_firmware_that_leaves_its_compiler_to_the_user_gets_the_usual_one(init, measure):
    folder = make_firmware()
    edit(folder / "Makefile", "CC = arm-none-eabi-gcc\n", "")
    assert init(folder).manifest["build"]["cc"] == "arm-none-eabi-gcc"
    measure(folder)
