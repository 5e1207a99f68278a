"""Data that only a tool outside the firmware reads."""

import pytest

from flagopt.firmware.layout import Input
from tests.support.chips import VERSION, make_chip, make_program, make_versioned
from tests.support.firmware import edit, opened, verdicts
from tests.support.tools import need

LTO = "-Os -flto"


@pytest.mark.parametrize(
    "rule",
    [
        "*boot/*.o(.text*) KEEP (*(SORT(.rodata.vers*))) /* The first opened no comment. */",
        "KEEP(*(.rodata*))",
        "INCLUDE kept.ld",
    ],
)
def test_lto_may_not_drop_a_constant_that_the_linker_keeps(rule):
    project = make_versioned(rule)
    (project / "kept.ld").write_text("KEEP(*(.rodata.version))")
    broken, cured = verdicts(project, LTO, f"{LTO} -fno-toplevel-reorder")
    assert "the build has lost version, which the linker keeps in .rodata.version. Mark it used." in broken
    assert cured == "ok"


def test_a_constant_that_the_linker_does_not_keep_may_go():
    project = make_versioned("/* KEEP(*(.rodata.version)) */ *(.rodata.version)")
    edit(project / "flagopt.toml", "-Wl,--gc-sections", "")
    assert verdicts(project, LTO) == ["ok"]


def test_a_file_that_the_linker_keeps_by_its_path_stays():
    project = make_versioned("KEEP(boot/*.o(.rodata*))")
    (project / "boot").mkdir()
    (project / "Makefile").write_text(
        "CC = arm-none-eabi-gcc\nCFLAGS = -mcpu=cortex-m0 -mthumb -Os\n"
        "boot/about.o: about.c\n\t$(CC) $(CFLAGS) -c $< -o $@\n"
        "fw.elf: start.o main.o boot/about.o\n\t$(CC) $(CFLAGS) -nostdlib -Tlink.ld -Wl,--gc-sections $^ -o $@\n"
    )
    (project / "flagopt.toml").write_text('target = "none"\n[build]\ncommand = "make fw.elf"\nartifact = "fw.elf"\n')
    sound, broken = verdicts(project, "-Os -fdata-sections", LTO)
    assert sound == "ok"
    assert "has lost version" in broken and "table" not in broken


def test_a_build_that_runs_the_linker_itself_keeps_what_that_keeps():
    project = make_versioned("KEEP(*(.rodata.version))")
    (project / "Makefile").write_text(
        "CC = arm-none-eabi-gcc\nCFLAGS = -mcpu=cortex-m0 -mthumb -Os -fdata-sections\n"
        "fw.elf: start.o main.o about.o\n\tarm-none-eabi-ld -T link.ld --gc-sections --cref -Map=fw.map -o $@ $^\n"
    )
    (project / "flagopt.toml").write_text('target = "none"\n[build]\ncommand = "make"\nartifact = "fw.elf"\n')
    with opened(project) as harness:
        (guards,) = harness.builder.guards.values()
        version, table = Input("about.o", ".rodata.version"), Input("main.o", ".rodata.table")
        assert guards.reference.kept_by_linker([version, table]) == {version}


@pytest.mark.parametrize("isa", ["avr", "riscv"])
def test_other_chips_linkers_answer_too(isa):
    with opened(make_chip(isa, main="int main(void) { for (;;); }")) as harness:
        (guards,) = harness.builder.guards.values()
        vectors, code = Input("main.o", ".vectors"), Input("main.o", ".text.unused")
        assert guards.reference.kept_by_linker([vectors, code]) == {vectors}


def test_a_section_that_is_not_loaded_keeps_its_contents():
    project = make_versioned("", f'__attribute__((section(".about"))) {VERSION}')
    edit(project / "link.ld", "  .data :", "  .about 0 (INFO) : { KEEP(*(.about)) }\n  .data :")
    assert "has lost version, which the linker keeps in .about" in verdicts(project, LTO)[0]


def test_lld_is_asked_too():
    project = make_versioned("KEEP(*(.rodata.version))")
    (project / "lld").mkdir()
    (project / "lld" / "ld").symlink_to(need("ld.lld"))
    edit(project / "flagopt.toml", "-nostartfiles", "-Blld -nostartfiles")
    edit(project / "about.c", "const char", "#ifndef __OPTIMIZE_SIZE__\nstatic\n#endif\nconst char")
    sound, broken = verdicts(project, "-Os -fno-ipa-cp", "-O2")
    assert sound == "ok" and "has lost version" in broken and "table" not in broken


def test_a_linux_program_keeps_what_its_script_keeps():
    project = make_program("gcc", "-Wl,-T,kept.ld", main="int main(void) { return 0; }", about=VERSION)
    (project / "kept.ld").write_text("SECTIONS { .about : { KEEP(*(.rodata.version)) } } INSERT BEFORE .rodata;")
    sound, broken = verdicts(project, "-O3", LTO)
    assert sound == "ok" and "has lost version" in broken
