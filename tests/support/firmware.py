"""The small Cortex-M4 firmware in tests/programs/firmware, changed as a test needs."""

import shutil
from pathlib import Path

from flagopt.harness.opening import open_harness
from flagopt.harness.request import resolve
from flagopt.model.settings import Resources, Settings
from tests.support.tools import PROGRAMS, need

SECTIONS = "-ffunction-sections -fdata-sections -Wl,--gc-sections"
LTO = f"-Os -flto {SECTIONS}"


def make_firmware(folder="firmware"):
    need("arm-none-eabi-gcc", "make")
    return Path(shutil.copytree(PROGRAMS / "firmware", folder)).absolute()


def edit(path, old, new):
    text = path.read_text()
    assert old in text
    path.write_text(text.replace(old, new))


def make_project(folder="firmware"):
    """The same, with a manifest that runs its Makefile."""
    project = make_firmware(folder)
    build = 'command = "make"\nartifact = "fw.elf"\ncc = "arm-none-eabi-gcc"\n'
    (project / "flagopt.toml").write_text(f'target = "none"\n[build]\n{build}')
    return project


def make_board(folder="board"):
    """Sound firmware with a vendor's start-up code in C, a kernel, and code that runs from RAM."""
    need("arm-none-eabi-gcc")
    return Path(shutil.copytree(PROGRAMS / "board", folder)).absolute()


def append(path, text):
    path.write_text(f"{path.read_text()}\n{text}\n")


def set_flash(project, length):
    edit(project / "link.ld", "0x08000000, LENGTH = 16K", f"0x08000000, LENGTH = {length}")


def add_erase(project, attributes='section(".RamFunc")', rule="*(.RamFunc*)"):
    """A function in dsp.c that main() calls, and that the linker script's `rule` puts in RAM."""
    body = "volatile uint32_t *flash = (void *)0x40023C10; *flash = page; while (*flash & 1) {}"
    append(project / "dsp.c", f"__attribute__(({attributes})) void erase(unsigned page) {{ {body} }}")
    edit(project / "main.c", "    settle();", "    void erase(unsigned);\n    erase(ticks);\n    settle();")
    edit(project / "link.ld", "_sdata = .;", f"_sdata = .; {rule}")


def add_memcpy(project):
    """A memcpy of the project's own, as a loop over restricted pointers, at a level that leaves it a loop."""
    loop = "char *t = to; const char *f = from; while (n--) *t++ = *f++; return to;"
    append(project / "text.c", f"void *memcpy(void *restrict to, const void *restrict from, unsigned n) {{ {loop} }}")
    edit(
        project / "main.c",
        "        filled = 0;",
        "        __builtin_memcpy(samples, filtered, ticks);\n        filled = 0;",
    )
    edit(project / "Makefile", "-O2", "-Og")


def hide_handler(project):
    handler = "void SysTick_Handler(void) { ticks++; }"
    edit(project / "main.c", handler, f"#ifndef __OPTIMIZE_SIZE__\n{handler}\n#endif")


def drop_wildcards(project):
    edit(project / "link.ld", "*(.data*)", "*(.data)")
    edit(project / "link.ld", "*(.bss*)", "*(.bss)")
    edit(project / "Makefile", " -fdata-sections", "")


def opened(project, constraints=()):
    return open_harness(resolve(Settings(str(project), objectives=("size",), constraints=constraints), Resources(1)))


def verdicts(project, *flag_sets, constraints=()):
    """What building with each set of flags gives: `ok`, or the diagnostic."""
    with opened(project, constraints) as harness:
        builds = [harness.builder.build(harness.builder.candidate(flags.split())) for flags in flag_sets]
    return [getattr(built, "diagnostic", "ok") for built in builds]


def values_of(project, *flag_sets, constraints=()):
    """The figures of each build, whether or not it may be used."""
    with opened(project, constraints) as harness:
        builds = [harness.builder.build(harness.builder.candidate(flags.split())) for flags in flag_sets]
    return [getattr(built, "built", built).values for built in builds]


def one_bad_file(command="make", artifact="fw.elf"):
    """LTO drops its vector table, which start.c does not mark as used."""
    need("arm-none-eabi-gcc", "make", "cmake")
    project = Path(shutil.copytree(PROGRAMS / "one-bad-file", "project"))
    shutil.copytree(PROGRAMS / "builds/chip", project, dirs_exist_ok=True)
    edit(project / "start.c", "used, section", "section")
    build = f'command = "{command}"\nartifact = "{artifact}"\ncc = "arm-none-eabi-gcc"\n'
    (project / "flagopt.toml").write_text(f'target = "none"\n[build]\n{build}')
    return project
