"""LTO changes the order of constructors and bypasses --wrap, on every ISA, whether or not the image is booted."""

import pytest

from tests.support.chips import CHIPS, make_chip
from tests.support.firmware import verdicts

MAIN = "void send(char); int main(void) { for (;;) send('.'); }"
SEND = "void send(char letter) { UART = letter; }"
WRAPPER = "void __real_send(char); __attribute__((used)) void __wrap_send(char c) { CLOCKS = 1; __real_send(c); }"
LTO = "-Os -flto"


def constructor(name, body, priority=""):
    return f"__attribute__((constructor{priority})) static void {name}(void) {{ {body} }}"


@pytest.mark.parametrize("isa", CHIPS)
def test_constructors_that_use_the_hardware_keep_their_order(isa):
    clock, uart = constructor("start_clock", "CLOCKS |= 16;"), constructor("start_uart", "UART = 139;")
    project = make_chip(isa, clock=clock, uart=uart + SEND, main=MAIN)
    sound, broken = verdicts(project, "-O2", LTO)
    assert sound == "ok"
    assert "the order of the constructors start_clock() and start_uart(), which both use the hardware" in broken


@pytest.mark.parametrize("isa", CHIPS)
def test_constructors_that_share_nothing_may_change_places(isa):
    one, other = (f"volatile int {name}; " + constructor(f"set_{name}", f"{name} = 1;") for name in ("gain", "level"))
    project = make_chip(isa, one=one, other=other, uart=constructor("start_uart", "UART = 139;") + SEND, main=MAIN)
    assert verdicts(project, LTO) == ["ok"]


@pytest.mark.parametrize(("first", "second"), [("", ""), ("(101)", "(102)")])
def test_constructors_that_share_a_variable_keep_their_order_or_have_priorities(first, second):
    helper = "static volatile int count; int take(void) { return count++; }"
    one = "int take(void); volatile int one; " + constructor("begin", "one = take();", first)
    other = "int take(void); volatile int other; " + constructor("begin", "other = take();", second)
    (verdict,) = verdicts(make_chip("riscv", one=one, other=other, helper=helper, uart=SEND, main=MAIN), LTO)
    assert verdict == "ok" if first else "begin() and begin(), which both use count" in verdict


@pytest.mark.parametrize("isa", CHIPS)
def test_a_call_still_goes_through_its_wrapper(isa):
    project = make_chip(isa, "-Wl,--wrap=send", main=MAIN, uart="__attribute__((used)) " + SEND, lock=WRAPPER)
    sound, broken = verdicts(project, "-O3", LTO)
    assert sound == "ok"
    assert "makes main() bypass __wrap_send(). Build the file that defines send() without LTO." in broken


def test_a_pointer_still_leads_to_the_wrapper():
    main = "void send(char); void (*volatile out)(char) = send; int main(void) { for (;;) out('.'); }"
    project = make_chip("arm", "-Wl,--wrap=send", main=main, uart=SEND, lock=WRAPPER)
    assert "bypass __wrap_send()" in verdicts(project, LTO)[0]


def test_wrapping_a_prebuilt_function_is_sound_under_lto():
    main = "int ffs(int); int (*volatile find)(int) = ffs; int main(void) { for (;;) UART = find(UART); }"
    wrapper = "int __real_ffs(int); __attribute__((used)) int __wrap_ffs(int n) { CLOCKS = 1; return __real_ffs(n); }"
    project = make_chip("arm", "-Wl,--wrap=ffs -lc -lgcc", main=main, lock=wrapper)
    assert verdicts(project, LTO) == ["ok"]
