"""The frames that are read from machine code are those that the compiler says it made."""

import subprocess
from pathlib import Path

import pytest

from flagopt.firmware.layout import Layout
from tests.support.tools import need

# Frames that one instruction can make, and some that take several; arguments on the stack; a switch; a tail call.
SOURCE = """
    volatile int port;
    void show(const char *, ...);
    #define FRAME(size) __attribute__((noinline)) int frame##size(int n) { \\
        volatile char frame[size]; frame[port] = n; show("", n, n, n, n, n, n, n, n, n); return frame[n]; }
    FRAME(2) FRAME(60) FRAME(256) FRAME(1100) FRAME(5000)
    int choose(int n) {
        switch (port) {
        case 0: return frame2(n); case 1: return frame60(n) + n; case 2: show("", n, n, n, n, n); break;
        case 3: return frame256(n) * n; case 4: n = frame1100(n); case 5: port = 1; case 6: port = 2; case 7: port = n;
        }
        show("", n, n, n, n, n, n, n, n, n, n);
        return frame5000(n);
    }
    float scale(float by) { show(""); return by * port; }
    __attribute__((noinline)) void show(const char *text, ...) { port = *text; }
"""


@pytest.mark.parametrize(
    "compiler",
    [
        "arm-none-eabi-gcc -mcpu=cortex-m0 -mthumb -O0",
        "arm-none-eabi-gcc -mcpu=cortex-m0 -mthumb -Os",
        "arm-none-eabi-gcc -mcpu=cortex-m4 -mthumb -mfloat-abi=hard -O2",
        "arm-none-eabi-gcc -mcpu=arm7tdmi -O1",
        "riscv64-unknown-elf-gcc -march=rv32imac -mabi=ilp32 -Os -msave-restore",
        "riscv64-unknown-elf-gcc -march=rv64imac -mabi=lp64 -O0",
        "avr-gcc -mmcu=atmega2560 -Os",
        "avr-gcc -mmcu=atmega1284p -O1 -mcall-prologues -mrelax",
    ],
)
def test_each_frame_is_what_gcc_reports(compiler):
    need(compiler.split()[0])
    Path("frames.c").write_text(SOURCE)
    linking = "frames.o -nostdlib -lgcc -Wl,-e,choose,--unresolved-symbols=ignore-all -o frames.elf"
    for words in ("-fstack-usage -c frames.c", linking):
        subprocess.run([*compiler.split(), *words.split()], check=True)
    layout = Layout(Path("frames.elf").read_bytes())
    rows = (line.split("\t") for line in Path("frames.su").read_text().splitlines())
    # GCC leaves out the registers that a variadic function pushes for its arguments.
    reported = {name.rpartition(":")[2].partition(".")[0]: int(size) for name, size, _ in rows if "show" not in name}
    assert len(reported) == 7
    assert {name: layout.code.body(layout.image.named(name)[0]).frame for name in reported} == reported
