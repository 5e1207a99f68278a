"""Tiny firmware from a few lines of C, for each ISA whose code the guards read."""

import shutil
from pathlib import Path

from tests.support.firmware import edit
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


def make_program(compiler, ldflags="", suffix=".c", **sources):
    """The same for Linux. It is built, and never run."""
    need(compiler)
    (project := Path("program").absolute()).mkdir()
    for name, text in sources.items():
        (project / f"{name}{suffix}").write_text(f"{text}\n")
    build = f'cc = "{compiler}"\nsources = {[name + suffix for name in sources]}\n'
    flags = f'cflags = "-O2 -fdata-sections"\nldflags = "{ldflags}"\n'
    (project / "flagopt.toml").write_text(f'target = "none"\n[build]\n{build}{flags}')
    return project


SEND = "void send(char letter) { UART = letter; }"
_SENDING = "void send(char); int main(void) { for (;;) send('.'); }"
VERSION = 'const char version[] = "FW 1.2.3";'
LARGE_INLINING = "-Os -flto --param=large-stack-frame=2000"


def constructor(name, body, priority=""):
    return f"__attribute__((constructor{priority})) static void {name}(void) {{ {body} }}"


def make_sending(isa, ldflags="", **sources):
    """Its main() calls send(), which one of the sources must define."""
    return make_chip(isa, ldflags, **sources, main=_SENDING)


def make_constructing(isa):
    """The UART needs its clock first."""
    clock, uart = constructor("start_clock", "CLOCKS |= 16;"), constructor("start_uart", "UART = 139;")
    return make_sending(isa, clock=clock, uart=uart + SEND)


def make_wrapped(isa):
    wrapper = "void __real_send(char); __attribute__((used)) void __wrap_send(char c) { CLOCKS = 1; __real_send(c); }"
    return make_sending(isa, "-Wl,--wrap=send", uart=f"__attribute__((used)) {SEND}", lock=wrapper)


def make_versioned(rule, version=VERSION):
    """Nothing refers to its version. `rule` goes into the script ahead of the code."""
    main = "const int table[] = {1, 2, 3}; int main(void) { for (;;) UART = table[1]; }"
    project = make_chip("arm", main=main, about=version)
    edit(project / "link.ld", "*(.text*)", f"{rule} *(.text*)")
    return project


def make_growing(isa, size, **more):
    """`LARGE_INLINING` inlines load(), whose frame has that size, and then that lies under the 400 bytes of echo()."""
    main = "void load(void), echo(void); int main(void) { FRAME(100); load(); for (;;) { echo(); echo(); } }"
    echo = "__attribute__((noinline)) void echo(void) { FRAME(400); }"
    return make_chip(isa, main=main, settings=f"void load(void) {{ FRAME({size}); }}", echo=echo, **more)
