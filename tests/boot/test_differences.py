"""Builds that behave differently are refused in the user's terms, and sound ones are not."""

import pytest

from tests.support.boots import LTO, booted, make_bootable, reach
from tests.support.chips import make_chip
from tests.support.firmware import edit, make_board, make_project

pytestmark = pytest.mark.slow
# With -fno-inline, WRONG is 1. That stands in for a compiler's fault.
WRONG = "#ifdef __NO_INLINE__\n#define WRONG 1\n#else\n#define WRONG 0\n#endif\n"
SENDING = "void send(char); int main(void) { for (;;) send('.'); }"


@pytest.mark.quick
def test_another_order_is_told_with_both_functions_and_lines():
    clock = "__attribute__((constructor)) static void start_clock(void) { CLOCKS = 16; }"
    uart = "void send(char c) { DATA = c; }\n__attribute__((constructor)) static void start_uart(void) { BAUD = 139; }"
    _, plain, with_lto = booted(make_bootable(clock=clock, uart=uart, main=SENDING), "-O2", LTO)
    assert plain == "ok"
    assert "start_uart() (uart.c:3) writes 0x8b to 0x40011008 before start_clock() (clock.c:2) writes 0x10" in with_lto


def test_a_wrapper_that_is_bypassed_is_told_by_the_access_that_is_missing():
    lock = "void __real_send(char); __attribute__((used)) void __wrap_send(char c) { STATUS; __real_send(c); }"
    project = make_bootable(ldflags="-Wl,--wrap=send", main=SENDING, uart="void send(char c) { DATA = c; }", lock=lock)
    _, verdict = booted(project, LTO)
    assert "writes 0x2e to 0x40011004, where in your build __wrap_send() (lock.c:2) reads 0x40011000" in verdict


def test_a_wait_on_a_variable_that_lacks_volatile_names_it_and_the_advice_works():
    main = (
        "unsigned now(void); int main(void) { TICK_CONTROL = 7; for (;; DATA = 1) for (int t = now(); now() == t;); }"
    )
    tick = "static unsigned ticks; void SysTick_Handler(void) { ticks++; } unsigned now(void) { return ticks; }"
    _, verdict = booted(project := make_bootable(main=main, tick=tick), LTO)
    assert "goes on waiting after an interrupt has changed ticks" in verdict and "Declare ticks volatile." in verdict
    edit(project / "tick.c", "static unsigned", "static volatile unsigned")
    assert booted(project, LTO)[1] == "ok"


def test_a_wait_may_get_shorter_but_not_vanish():
    main = """void idle(void); static void wait(unsigned rounds) { while (rounds--) idle(); }
    int main(void) { for (;;) { DATA = 0; wait(500); DATA = 1; wait(500); } }"""
    _, verdict = booted(project := make_bootable(cflags="-O0", main=main, hook="void idle(void) {}"), LTO)
    assert "a wait has all but vanished: main() (main.c:3) writes 0x1 to 0x40011004" in verdict
    edit(project / "main.c", "idle(); }", '__asm__ volatile("nop"); }')
    assert booted(project, "-O3 -flto -funroll-loops")[1] == "ok"


def test_a_write_of_unset_memory_is_a_finding_and_hides_no_later_difference():
    main = "void start(int *); int main(void) { int timer[10]; *timer = 9; start(timer); for (;;) DATA = 4 + WRONG; }"
    timer = "void start(int *timer) { CLOCKS = timer[9]; BAUD = timer[0]; }"
    record, sound, wrong = booted(make_bootable(main=WRONG + main, timer=timer), LTO, "-fno-inline")
    [finding] = record.findings
    assert "start() (timer.c:2) writes memory that was never set to 0x40023844" in finding
    assert sound == "ok"
    assert "writes 0x5 to 0x40011004, where in your build main() (main.c:7) writes 0x4 to 0x40011004" in wrong


def test_a_function_that_no_boot_reaches_is_called_directly():
    main = """static void command(const unsigned char *text, int *reply) { if (*text == 3) *reply = text[1] + WRONG; }
    void (*volatile hook)(const unsigned char *, int *);
    int main(void) { hook = command; for (;;) DATA = 1; }"""
    _, sound, wrong = booted(make_bootable(main=WRONG + main), "-O2 -flto", "-fno-inline")
    assert sound == "ok" and "when command() is called, " in wrong


def test_a_function_that_other_files_may_call_is_called_directly_too():
    unused = "int checksum(const char *text) { return DATA = *text * 3 + WRONG; }"
    project = make_bootable(ldflags="-Wl,-u,checksum", main="int main(void) { for (;;) DATA = 1; }", sum=WRONG + unused)
    assert "when checksum() is called, " in booted(project, "-fno-inline")[1]


def test_the_search_finds_answers_that_lead_deep():
    main = """int main(void) {
        for (int i = 0; i < 3; i++) DATA = i;
        if ((CLOCKS & 15) == 5 && (STATUS & 15) == 9 && (BAUD & 15) == 3) DATA = 7 + WRONG;
        for (;;) {} }"""
    assert "writes 0x8 to 0x40011004" in booted(make_bootable(main=WRONG + main), "-fno-inline")[1]


BY_CHANCE = {
    "addresses": """static char buffer[40] = "a";
        int main(void) { char local[8]; for (;; BAUD = (unsigned)main) DATA = (unsigned)buffer, DATA = (int)local; }""",
    "checksum": """extern unsigned _sidata[];
        int main(void) { unsigned sum = 0; for (unsigned *at = (void *)0x08000000; at < _sidata;) sum += *at++;
        for (DATA = sum;;) DATA = 1; }""",
    "overrun": """char before[8] = {1}, line[8] = {2}, after[8] = {3};
        __attribute__((noipa)) void take(char *to, int count) { while (count--) *to++ = DATA; }
        int main(void) { for (;; DATA = *(volatile char *)before + *(volatile char *)after)
            take(line, STATUS & 15); }""",
    "overrun on the stack": """__attribute__((noipa)) void send(char *from, int count)
        { while (count--) DATA = *from++; }
        int main(void) { for (;;) { char a[2] = {1, 2}, b[4] = {3, 4, 5, 6}, c[2] = {7, 8};
            send(a, 2); send(c, 2); send(b, STATUS & 7); } }""",
    "argument that is a bool": """void (*volatile hook)(_Bool); static void power(_Bool on) { DATA = !on << 8 | 3; }
        int main(void) { for (hook = power;;) DATA = 1; }""",
    "load through an argument": """void (*volatile hook)(int);
        static void look(int at) { DATA = 2; int unused = ((int *)0x50000000)[at & 7]; }
        int main(void) { for (hook = look;;) DATA = 1; }""",
    "index": """int before[4] = {1, 2, 3, 4}, table[4] = {5, 6, 7, 8}, after[4] = {9, 10, 11, 12};
        int main(void) { for (;; DATA = before[STATUS & 3] + after[STATUS & 3])
            if (table[STATUS & 7] & 1) BAUD = 1; }""",
    "moment of an interrupt": """static volatile int a, b; void SysTick_Handler(void) { a = b = 1; }
        int main(void) { for (TICK_CONTROL = 7, BAUD = 1;;) { if (a) a = 0, DATA = 1; if (b) b = 0, DATA = 2; } }""",
    "undeclared memory": """void *memset(void *, int, unsigned);
        int main(void) { char *screen = (char *)0xC0000000; BAUD = 1;
        for (int i = 0; i < 4096; i++) screen[i] = 0; for (;;) DATA = screen[5]; }""",
}


@pytest.mark.parametrize("kind", BY_CHANCE)
def test_what_the_reference_does_by_chance_is_not_compared(kind):
    record, *verdicts = booted(make_bootable(main=BY_CHANCE[kind]), "-O0", "-O3 -flto")
    assert verdicts == ["ok", "ok"] and reach(record) > 50


@pytest.mark.parametrize("make", [make_board, make_project])
def test_sound_firmware_passes_at_the_plain_levels_and_with_lto(make):
    record, *verdicts = booted(make(), "-O2", "-O3", LTO)
    assert verdicts == ["ok"] * 3 and reach(record) >= 25 and not record.findings


def test_constructors_and_virtual_calls_of_cxx_are_compared():
    project = make_bootable(cflags="-fno-exceptions -fno-rtti", files=["ports.cpp"])
    (project / "ports.cpp").write_text(
        f"""{WRONG}#include "chip.h"
        struct Port {{ Port() {{ CLOCKS = 1; }} virtual void put(int c) {{ DATA = c + WRONG; }} }} port;
        Port *volatile chosen = &port;
        int main() {{ for (;;) chosen->put(2); }}"""
    )
    _, sound, wrong = booted(project, LTO, "-fno-inline")
    assert sound == "ok" and "Port::put() (ports.cpp:7) writes 0x3 to 0x40011004" in wrong


def test_an_image_that_overflows_its_flash_and_its_ram_as_it_stands_is_booted():
    main = """volatile char big[3000]; const volatile char table[20000] __attribute__((section(".rodata"))) = {1};
    __attribute__((noipa)) void fill(void) { for (int i = 0; i < 3000; i++) big[i] = *table; }
    int main(void) { for (;; DATA = big[2999] + WRONG) fill(); }"""
    _, sound, wrong = booted(make_bootable(main=WRONG + main), "-O2", "-fno-inline")
    assert sound == "ok" and "writes 0x2 to 0x40011004" in wrong


def test_an_image_that_is_not_booted_says_why_and_what_is_left_unchecked():
    record, verdict = booted(make_chip("riscv", main="int main(void) { for (;;) UART = 1; }"), LTO)
    assert verdict == "ok"
    assert "not booted, because only little-endian Cortex-M" in record.coverage and "delay loop" in record.coverage
    [record] = booted(make_bootable(main="int main(void) { __builtin_trap(); }"))
    assert "not booted, because main() (main.c:2) meets a trap" in record.coverage
