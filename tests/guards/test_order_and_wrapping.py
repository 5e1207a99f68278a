"""LTO changes the order of constructors and bypasses --wrap, on every ISA, whether or not the image is run."""

import pytest

from tests.support.chips import (
    CHIPS,
    SEND,
    constructor,
    make_chip,
    make_constructing,
    make_program,
    make_sending,
    make_wrapped,
)
from tests.support.firmware import edit, verdicts

LTO = "-Os -flto"
FOR_LINUX = ("gcc", "arm-linux-gnueabihf-gcc", "aarch64-linux-gnu-gcc")
NOT_BOOTED = ("riscv", "avr")
COUNTER = "static volatile int count; int take(void) { return count++; }"
EMPTY_MAIN = "int main(void) { return 0; }"


def taking(name, priority=""):
    return f"int take(void); volatile int {name}; " + constructor("begin", f"{name} = take();", priority)


def test_constructors_that_use_the_hardware_keep_their_order():
    sound, broken = verdicts(make_constructing("riscv"), "-O2", LTO)
    assert sound == "ok"
    assert "the order of the constructors start_clock() and start_uart(), which both use the hardware" in broken


def test_a_project_whose_own_lto_has_merged_its_constructors_keeps_that_order():
    edit((project := make_constructing("riscv")) / "flagopt.toml", "-Os", LTO)
    sound, broken = verdicts(project, "-O2", "-fno-lto")
    assert sound == "ok"
    assert "changes the order of the constructors start_clock() and start_uart()" in broken


def test_on_avr_lto_keeps_the_order_of_constructors_and_any_other_change_is_seen():
    uart, clock = constructor("start_uart", "UART = 139;"), constructor("start_clock", "CLOCKS |= 16;")
    project = make_sending("avr", both=f"#ifdef __OPTIMIZE_SIZE__\n{uart}{clock}\n#else\n{clock}{uart}\n#endif\n{SEND}")
    sound, broken = verdicts(project, LTO, "-O2")
    assert sound == "ok"
    assert "the order of the constructors start_clock() and start_uart()" in broken


@pytest.mark.slow
@pytest.mark.parametrize("isa", CHIPS)
def test_constructors_that_share_nothing_may_change_places(isa):
    one, other = (f"volatile int {name}; " + constructor(f"set_{name}", f"{name} = 1;") for name in ("gain", "level"))
    project = make_sending(isa, one=one, other=other, uart=constructor("start_uart", "UART = 139;") + SEND)
    assert verdicts(project, LTO) == ["ok"]


def test_constructors_with_priorities_keep_their_order_under_lto():
    project = make_sending("riscv", one=taking("one", "(101)"), other=taking("other", "(102)"), uart=COUNTER + SEND)
    assert verdicts(project, LTO) == ["ok"]


@pytest.mark.slow
@pytest.mark.parametrize("compiler", FOR_LINUX)
def test_a_linux_programs_constructors_that_share_a_variable_keep_their_order(compiler):
    project = make_program(compiler, one=taking("one"), other=taking("other"), main=COUNTER + EMPTY_MAIN)
    sound, broken = verdicts(project, "-O0", LTO)
    assert sound == "ok"
    assert "the order of the constructors begin() and begin(), which both use count" in broken


@pytest.mark.slow
@pytest.mark.parametrize("compiler", FOR_LINUX)
def test_a_linux_programs_destructors_that_print_keep_their_order(compiler):
    ending = 'int puts(const char *); __attribute__((destructor)) static void end_NAME(void) { puts("NAME"); }'
    one, other = (ending.replace("NAME", name) for name in ("one", "other"))
    (broken,) = verdicts(make_program(compiler, "-s", one=one, other=other, main=EMPTY_MAIN), LTO)
    assert "the order of the destructors end_one() and end_other(), which both use the C library's state" in broken


@pytest.mark.slow
def test_the_globals_of_an_ordinary_cxx_program_may_be_made_in_any_order():
    text = "#include <iostream>\n#include <string>\nstd::string NAME(40, 'x');"
    one, other = (text.replace("NAME", name) for name in ("one", "other"))
    assert verdicts(make_program("gcc", suffix=".cpp", one=one, other=other + EMPTY_MAIN), LTO) == ["ok"]


@pytest.mark.parametrize("isa", NOT_BOOTED)
def test_a_call_still_goes_through_its_wrapper(isa):
    sound, broken = verdicts(make_wrapped(isa), "-O3", LTO)
    assert sound == "ok"
    assert "makes main() bypass __wrap_send(). Build the file that defines send() without LTO." in broken


@pytest.mark.slow
@pytest.mark.parametrize("compiler", FOR_LINUX)
def test_a_linux_programs_call_still_goes_through_its_wrapper(compiler):
    wrapper = "int __real_take(void); int __wrap_take(void) { return __real_take() + 1; }"
    main = "int take(void); int main(void) { return take(); }"
    sound, broken = verdicts(
        make_program(compiler, "-Wl,--wrap=take", main=main, one=COUNTER, other=wrapper), "-O0", LTO
    )
    assert sound == "ok"
    assert "makes main() bypass __wrap_take()" in broken


def test_a_pointer_still_leads_to_the_wrapper():
    project = make_wrapped("arm")
    (project / "main.c").write_text("void send(char); void (*volatile out)(char) = send; int main(void) { out(1); }")
    assert "makes a pointer bypass __wrap_send()" in verdicts(project, LTO)[0]


def test_wrapping_a_prebuilt_function_is_sound_under_lto():
    main = "int ffs(int); int (*volatile find)(int) = ffs; int main(void) { for (;;) UART = find(UART); }"
    wrapper = "int __real_ffs(int); __attribute__((used)) int __wrap_ffs(int n) { CLOCKS = 1; return __real_ffs(n); }"
    assert verdicts(make_chip("arm", "-Wl,--wrap=ffs -lc -lgcc", main=main, lock=wrapper), LTO) == ["ok"]
