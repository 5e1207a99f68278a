"""For each guard, by its name: a function that makes a sound project, and gives it with flags that break it."""

from tests.support.chips import LARGE_INLINING, make_chip, make_constructing, make_growing, make_versioned, make_wrapped
from tests.support.firmware import (
    LTO,
    add_erase,
    add_memcpy,
    append,
    drop_wildcards,
    edit,
    hide_handler,
    make_board,
    make_project,
)
from tests.support.linux import COPIES, DIVIDES, FORTIFIED, MULTIPLIES, make_linux, make_versioned_library
from tests.support.projects import make_tested
from tests.support.tools import ARM_GCC

FAULTS = {}


def fault(name):
    return lambda make: FAULTS.setdefault(name, make)


@fault("vectors")
def hidden_handler():
    hide_handler(project := make_project())
    return project, "-Os"


@fault("overrides")
def hidden_hook():
    hook = "void on_tick(void) { LED = 0; }"
    edit((board := make_board()) / "app.c", hook, f"#ifndef __OPTIMIZE_SIZE__\n{hook}\n#endif")
    return board, "-Os"


@fault("placed-code")
def inlined_out_of_ram():
    add_erase(project := make_project())
    return project, LTO


@fault("placed-data")
def table_that_nothing_names():
    edit((board := make_board()) / "kernel.h", 'used, section(".tasks"))) static', 'section(".tasks")))')
    return board, LTO


@fault("ram-code")
def loop_in_ram_that_becomes_memset():
    board = make_board()
    fill = "char page_buffer[256];\n" + '__attribute__((noinline, section(".RamFunc"))) void blank(unsigned count)'
    append(board / "flash.c", f"{fill} {{ for (unsigned i = 0; i < count; i++) page_buffer[i] = 255; }}")
    edit(board / "app.c", "    start_kernel();", "    void blank(unsigned);\n    blank(UART);\n    start_kernel();")
    return board, "-O2"


@fault("orphans")
def sections_that_the_script_does_not_name():
    drop_wildcards(project := make_project())
    return project, "-Os -fdata-sections"


@fault("recursion")
def memcpy_that_calls_itself():
    add_memcpy(project := make_project())
    return project, "-Os"


@fault("start-up")
def fpu_before_it_is_on():
    board = make_board()
    edit(board / "flagopt.toml", "-O1", "-O1 -mfloat-abi=hard -mfpu=fpv4-sp-d16")
    work = "void far(void); for (float gain = UART; UART; far()) LED = gain *= 1.5f;"
    edit(board / "app.c", "    start_kernel();", work)
    edit(board / "startup.c", "    main();\n    for (;;) {\n    }", "    main();")
    append(board / "flash.c", "__attribute__((noipa)) void far(void) {}")
    return board, "-O2 -flto"


@fault("constructors")
def uart_before_its_clock():
    return make_constructing("arm"), LTO


@fault("wrap")
def wrapper_that_is_bypassed():
    return make_wrapped("arm"), LTO


@fault("kept-by-linker")
def version_that_nothing_names():
    return make_versioned("KEEP(*(.rodata.version))"), LTO


@fault("stack")
def large_frame_inlined_into_main():
    return make_growing("arm", 600), LARGE_INLINING


@fault("keep")
def inlined_though_kept():
    append((board := make_board()) / "flagopt.toml", 'keep = ["sleep_for"]')
    return board, "-O3 -flto"


@fault("behaviour")
def wait_that_only_counts():
    main = """void idle(void); static void wait(unsigned rounds) { while (rounds--) idle(); }
    int main(void) { for (;;) { UART = 1; wait(500); UART = 0; wait(500); } }"""
    return make_chip("arm", main=main, hook="void idle(void) {}"), LTO


@fault("tests")
def overflow_that_only_a_test_reaches():
    return make_tested(), "-O2"


@fault("instruction-set")
def division_that_the_cpu_lacks():
    return make_linux(ARM_GCC, "-O2 -mtune=cortex-a9", main=DIVIDES), "-O2 -mcpu=cortex-a53"


@fault("floating-point")
def fused_on_a_newer_cpu():
    return make_linux(ARM_GCC, top='cpu = "cortex-a53"', main=MULTIPLIES), "-O2 -mcpu=cortex-a53"


@fault("exports")
def older_version_of_a_symbol():
    return make_versioned_library(), "-O2 -flto"


@fault("hardening")
def buffer_whose_size_is_lost():
    return make_linux("gcc", FORTIFIED, main=COPIES), "-O2 -fno-inline"
