"""Data that only a tool outside the firmware reads."""

import pytest

from tests.support.chips import make_chip
from tests.support.firmware import edit, verdicts

MAIN = "const int table[] = {1, 2, 3}; int main(void) { for (;;) UART = table[1]; }"
VERSION = 'const char version[] = "FW 1.2.3";'
LTO = "-Os -flto"


@pytest.mark.parametrize(
    "rule",
    [
        "KEEP(*(.rodata.version))",
        "*boot/*.o(.text*) KEEP (*(SORT(.rodata.vers*))) /* The first opened no comment. */",
        "KEEP(*(.rodata*))",
        "INCLUDE kept.ld",
    ],
)
def test_lto_may_not_drop_a_constant_that_the_linker_keeps(rule):
    project = make_chip("arm", main=MAIN, about=VERSION)
    (project / "kept.ld").write_text("KEEP(*(.rodata.version))")
    edit(project / "link.ld", "*(.text*)", f"{rule} *(.text*)")
    broken, cured = verdicts(project, LTO, f"{LTO} -fno-toplevel-reorder")
    assert "the build has lost version, which the linker keeps in .rodata.version. Mark it used." in broken
    assert cured == "ok"


def test_a_constant_that_the_linker_does_not_keep_may_go():
    project = make_chip("arm", main=MAIN, about=VERSION)
    edit(project / "flagopt.toml", "-Wl,--gc-sections", "")
    edit(project / "link.ld", "*(.text*)", "/* KEEP(*(.rodata.version)) */ *(.rodata.version) *(.text*)")
    assert verdicts(project, LTO) == ["ok"]


def test_a_file_that_the_linker_keeps_by_its_path_stays():
    project = make_chip("arm", main=MAIN, about=VERSION)
    (project / "boot").mkdir()
    (project / "Makefile").write_text(
        "CC = arm-none-eabi-gcc\nCFLAGS = -mcpu=cortex-m0 -mthumb -Os\nboot/about.o: about.c\n\t$(CC) $(CFLAGS) -c $< -o $@\n"
        "fw.elf: start.o main.o boot/about.o\n\t$(CC) $(CFLAGS) -nostdlib -Tlink.ld -Wl,--gc-sections $^ -o $@\n"
    )
    (project / "flagopt.toml").write_text('target = "none"\n[build]\ncommand = "make fw.elf"\nartifact = "fw.elf"\n')
    edit(project / "link.ld", "*(.text*)", "KEEP(boot/*.o(.rodata*)) *(.text*)")
    sound, broken = verdicts(project, "-Os -fdata-sections", LTO)
    assert sound == "ok"
    assert "has lost version" in broken and "table" not in broken


def test_a_section_that_is_not_loaded_keeps_its_contents():
    project = make_chip("arm", main=MAIN, about=f'__attribute__((section(".about"))) {VERSION}')
    edit(project / "link.ld", "  .data :", "  .about 0 (INFO) : { KEEP(*(.about)) }\n  .data :")
    assert "has lost version, which the linker keeps in .about" in verdicts(project, LTO)[0]
