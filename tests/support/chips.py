"""Tiny firmware from a few lines of C, for each ISA whose code the guards read."""

import shutil
from pathlib import Path

from tests.support.tools import PROGRAMS, need

_OWN_START = "-nostartfiles -nostdlib -Tlink.ld -Wl,--gc-sections -lgcc"
CHIPS = {
    "arm": ("arm-none-eabi-gcc", "-mcpu=cortex-m0 -mthumb", _OWN_START),
    "riscv": ("riscv64-unknown-elf-gcc", "-march=rv32imac -mabi=ilp32", _OWN_START),
    "avr": ("avr-gcc", "-mmcu=atmega168", "-Wl,--gc-sections"),
}


def make_chip(isa, ldflags="", folder="chip", **sources):
    """Each keyword is a file's name and its text, in the order of the link."""
    compiler, machine, linking = CHIPS[isa]
    need(compiler)
    project = Path(shutil.copytree(PROGRAMS / "chips", folder)).absolute()
    for name, text in sources.items():
        (project / f"{name}.c").write_text(f'#include "chip.h"\n{text}\n')
    names = [f"{name}.c" for name in (*["start"] * (isa != "avr"), *sources)]
    (project / "flagopt.toml").write_text(
        f'target = "none"\n[build]\ncc = "{compiler}"\nsources = {names}\n'
        f'cflags = "{machine} -Os -ffunction-sections -fdata-sections"\nldflags = "{linking} {ldflags}"\n'
    )
    return project
