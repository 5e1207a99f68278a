"""Each way in which flags break firmware, and sound firmware that the same flags leave alone."""

import pytest

from tests.support.firmware import (
    LTO,
    SECTIONS,
    add_erase,
    add_memcpy,
    append,
    drop_wildcards,
    edit,
    hide_handler,
    make_board,
    make_project,
    verdicts,
)

pytestmark = pytest.mark.slow


def test_sound_firmware_with_a_kernel_and_start_up_code_in_c_passes_at_every_level():
    sorted_ = f"-Oz {SECTIONS} -Wl,--sort-section=alignment -Wl,--sort-common"
    flag_sets = ("-O0", "-O3", LTO, "-O3 -flto -flto-partition=1to1", sorted_, "-O2 -flto -fno-inline -fipa-icf")
    assert set(verdicts(make_board(), *flag_sets)) == {"ok"}


def test_sound_firmware_passes_against_an_unoptimised_build_for_a_cortex_m0():
    project = make_project()
    add_erase(project, 'noinline, long_call, section(".RamFunc")')
    edit(project / "Makefile", "-O2", "-O0")
    edit(project / "Makefile", "cortex-m4", "cortex-m0plus")
    edit(project / "startup.s", "ldr r3, [r2], #4\n    str r3, [r0], #4", "ldmia r2!, {r3}\n    stmia r0!, {r3}")
    edit(project / "startup.s", "str r3, [r0], #4", "stmia r0!, {r3}")
    assert verdicts(project, LTO, "-O2 -flto") == ["ok", "ok"]


@pytest.mark.parametrize(
    ("attributes", "rule", "remedy"),
    [
        ('section(".RamFunc")', "*(.RamFunc*)", "Mark it noinline."),
        ('section(".data.fast")', "", "Mark it noinline."),
        ('section(".text.fast")', "*(.text.fast)", "Mark it noinline"),
    ],
)
def test_lto_may_not_inline_a_function_out_of_ram(attributes, rule, remedy):
    project = make_project()
    add_erase(project, attributes, rule)
    if ".text" in rule:
        edit(project / "link.ld", "*(.text*)", "*(.text .text.[!f]* .text.fi*)")
    without, with_lto = verdicts(project, "-Os", LTO)
    assert without == "ok"
    assert with_lto.startswith(f"the build moves erase() out of RAM. {remedy}")


def test_a_method_in_ram_is_told_from_one_of_its_name_in_flash():
    board = make_board()
    write = "(int value) { *(volatile int *)0x40000000 = value; while (*(volatile int *)0x40000004) {} }"
    (board / "chip.h").write_text("struct Flash { static void write(int); }; struct Port { static void write(int); };")
    placed = f'__attribute__((INLINING section(".RamFunc"))) void Flash::write{write}'
    (board / "chip.cpp").write_text(f'#include "chip.h"\n{placed}\nvoid Port::write{write.replace("4)", "8)")}')
    (board / "go.cpp").write_text('#include "chip.h"\nextern "C" void go(int v) { Flash::write(v); Port::write(v); }')
    edit(board / "app.c", "    start_kernel();", "    void go(int);\n    go(UART);")
    edit(board / "flagopt.toml", '"app.c"', '"app.c", "chip.cpp", "go.cpp"')
    edit(board / "flagopt.toml", "-O1", "-O1 -fno-exceptions -DINLINING=noinline,")
    edit(board / "flagopt.toml", "-nostartfiles --specs=nano.specs", "-nostdlib -lc")
    sound, broken = verdicts(board, LTO, f"{LTO} -UINLINING -DINLINING=")
    assert (sound, broken) == ("ok", "the build moves Flash::write() out of ram. Mark it noinline.")


def test_a_file_that_the_script_puts_in_ram_by_its_name_stays_there():
    project = make_project()
    edit(project / "link.ld", "*(.text*)", "*(EXCLUDE_FILE(*dsp.o) .text*)")
    edit(project / "link.ld", "_sdata = .;", "_sdata = .; *dsp.o(.text*)")
    without, with_lto = verdicts(project, "-Os", LTO)
    assert without == "ok"
    assert "moves filter() out of RAM" in with_lto


def test_a_function_that_is_inlined_at_one_of_its_calls_has_left_its_region():
    board = make_board()
    edit(board / "link.ld", "  .config :", "  .itcm : { *(.itcm) } > fast AT > rom\n  .config :")
    poke = '__attribute__((section(".itcm"))) void poke(void) { LED = 2; }\nvoid (*volatile later)(void) = poke;'
    edit(board / "app.c", "int main(void)\n{", f"{poke}\nint main(void)\n{{\n    poke();\n    later();")
    edit(board / "flagopt.toml", "-O1", "-O0")
    assert verdicts(board, "-O2") == ["the build moves poke() out of fast. Mark it noinline."]


def test_data_that_the_script_picks_by_its_file_stays_in_its_region():
    project = make_project()
    edit(project / "link.ld", "}\n_estack", "  CCM (rw) : ORIGIN = 0x10000000, LENGTH = 4K\n}\n_estack")
    edit(project / "link.ld", "  .bss :", "  .ccm (NOLOAD) : { *main.o(.bss*) } > CCM\n  .bss :")
    assert "moves samples out of CCM" in verdicts(project, LTO)[0]


def test_code_in_ram_may_not_start_to_call_into_flash():
    board = make_board()
    fill = "char page_buffer[256];\n" + '__attribute__((noinline, section(".RamFunc"))) void blank(unsigned count)'
    append(board / "flash.c", f"{fill} {{ for (unsigned i = 0; i < count; i++) page_buffer[i] = 255; }}")
    edit(board / "app.c", "    start_kernel();", "    void blank(unsigned);\n    blank(UART);\n    start_kernel();")
    broken, cured = verdicts(board, "-O2", "-O2 -fno-tree-loop-distribute-patterns")
    assert "makes blank(), which runs from ram, call memset() in rom" in broken
    assert cured == "ok"


def test_memcpy_may_not_become_a_call_to_itself():
    project = make_project()
    add_memcpy(project)
    *broken, cured = verdicts(project, "-Os", "-O2", "-Os -fno-tree-loop-distribute-patterns")
    assert all(each.startswith("the build makes memcpy() call itself.") for each in broken)
    assert cured == "ok"


def test_memset_may_not_become_a_ring_of_calls():
    board = make_board()
    fill = "__attribute__((noinline)) void fill(char *to, int with, unsigned n) { while (n--) *to++ = with; }"
    append(board / "flash.c", fill)
    append(board / "app.c", "void fill(char *, int, unsigned);")
    append(board / "app.c", "void *memset(void *to, int with, unsigned n) { fill(to, with, n); return to; }")
    assert "makes memset() call itself, through fill()" in verdicts(board, "-O2")[0]


def test_a_vector_may_not_fall_back_to_the_default_handler():
    project = make_project()
    hide_handler(project)
    sound, *broken = verdicts(project, "-O3 -flto", "-Os", LTO)
    assert sound == "ok"
    assert all("points the vector for SysTick_Handler() at Default_Handler()" in each for each in broken)


@pytest.mark.parametrize(
    "definition", ["void TIMER_IRQHandler(void) { interrupts++; }", "void on_tick(void) { LED = 0; }"]
)
def test_a_handler_or_hook_may_not_fall_back_to_a_weak_body_of_its_own_name(definition):
    board = make_board()
    edit(board / "app.c", definition, f"#ifndef __OPTIMIZE_SIZE__\n{definition}\n#endif")
    name = definition.split()[1].removesuffix("(void)")
    assert all(f"{name}()" in each for each in verdicts(board, "-Os", LTO))


def test_lto_may_not_drop_a_table_that_only_the_hardware_or_the_linker_reads():
    board = make_board()
    edit(board / "startup.c", "used, ", "")
    edit(board / "kernel.h", 'used, section(".tasks"))) static', 'section(".tasks")))')
    broken, cured = verdicts(board, LTO, f"{LTO} -fno-toplevel-reorder")
    assert "no vector table" in broken and "has lost blink_entry from .tasks" in broken
    assert cured == "ok"


def test_variables_may_not_land_outside_what_the_start_up_code_prepares():
    project = make_project()
    drop_wildcards(project)
    sound, broken = verdicts(project, "-Os -flto", "-Os -fdata-sections")
    assert sound == "ok"
    assert "which the linker script does not place. Add *(.bss*) to the script." in broken


def test_code_may_not_land_in_a_section_that_the_script_does_not_name():
    board = make_board()
    edit(board / "link.ld", "*(.text .text.*)", "*(.text)")
    assert "in .text.startup, which the linker script does not place" in verdicts(board, "-O2")[0]


def test_collecting_garbage_may_not_drop_a_table_that_the_script_gathers():
    board = make_board()
    edit(board / "link.ld", "KEEP(*(.tasks))", "*(.tasks)")
    assert "has lost blink_entry from .tasks" in verdicts(board, f"-O1 {SECTIONS}")[0]


def test_the_reset_handler_may_not_use_the_fpu_before_it_is_on():
    board = make_board()
    edit(board / "flagopt.toml", "-O1", "-O1 -mfloat-abi=hard -mfpu=fpv4-sp-d16")
    work = "void far(void); for (float gain = UART; UART; far()) LED = gain *= 1.5f;"
    edit(board / "app.c", "    start_kernel();", work)
    edit(board / "startup.c", "    main();\n    for (;;) {\n    }", "    main();")
    append(board / "flash.c", "__attribute__((noipa)) void far(void) {}")
    assert "makes Reset_Handler() use the FPU before it is switched on" in verdicts(board, "-O2 -flto")[0]


def test_what_the_manifest_keeps_must_stay():
    board = make_board()
    append(board / "flagopt.toml", 'keep = ["sleep_for"]')
    assert verdicts(board, "-Os", "-O3 -flto") == [
        "ok",
        "the build has lost sleep_for, which must be kept. Mark it used.",
    ]


def test_a_link_that_strips_is_guarded_all_the_same():
    project = make_project()
    hide_handler(project)
    edit(project / "Makefile", "-Wl,--gc-sections", "-Wl,--gc-sections,-s")
    assert "SysTick_Handler()" in verdicts(project, "-Os")[0]
