"""A build may need as much stack as there is room for, and where that is unknown, as much as the project's own."""

import re

import pytest

from tests.support.boots import booted
from tests.support.chips import CHIPS, LARGE_INLINING, make_chip, make_growing, make_program
from tests.support.firmware import append, edit, make_board, values_of, verdicts


@pytest.mark.parametrize("isa", CHIPS)
def test_a_stack_may_not_outgrow_the_ram(isa):
    sound, broken = verdicts(make_growing(isa, 600), "-O0", LARGE_INLINING)
    assert sound == "ok"
    assert re.search(r"needs 1,1\d\d bytes of stack, and has room for 1,024: the frame of \w+\(\) has grown", broken)
    assert broken.endswith("Mark load() noinline.")


@pytest.mark.slow
@pytest.mark.parametrize("isa", CHIPS)
def test_a_handler_counts_on_top_of_the_deepest_chain(isa):
    assert verdicts(make_growing(isa, 400), LARGE_INLINING) == ["ok"]
    handled = make_growing(isa, 400, folder="handled", handler="HANDLER { FRAME(200); }")
    assert "bytes of stack, and has room for 1,024" in verdicts(handled, LARGE_INLINING)[0]


THROUGH_POINTERS = """
    static void inner(void) { FRAME(256); }
    void (*volatile second)(void) = inner;
    static void outer(void) { FRAME(256); second(); frame[0] = 0; }
    void (*volatile first)(void) = outer;
    int main(void) { FRAME(256); for (;;) first(); }
"""


@pytest.mark.slow
@pytest.mark.parametrize("isa", CHIPS)
def test_a_call_through_a_pointer_counts_in_a_function_that_is_called_through_one(isa):
    (values,) = values_of(make_chip(isa, main=THROUGH_POINTERS), "-Os")
    assert 768 <= values["stack"] <= 768 + 80
    assert values["stack-room"] == 1024 - values["ram"]


def test_such_a_call_counts_in_a_linux_program_too():
    frame = "#define FRAME(size) volatile char frame[4 * size]; frame[0] = 1"
    project = make_program("arm-linux-gnueabihf-gcc", main=frame + THROUGH_POINTERS)
    (values,) = values_of(project, "-Os", constraints=("stack<=1MiB",))
    assert 3072 <= values["stack"] <= 3072 + 80


def test_firmware_whose_figure_is_inflated_by_pointers_may_grow_by_the_room_that_it_surely_has():
    text = """
        #ifndef OWN
        #define OWN 8
        #endif
        void (*volatile hook)(void);
        #define COMMAND(name, n) static void name(void) { FRAME(400); if (hook) hook(); frame[n] = 0; }
        COMMAND(one, 1) COMMAND(two, 2) COMMAND(three, 3)
        void (*const volatile commands[])(void) = {one, two, three};
        int main(void) { FRAME(OWN); for (;;) commands[UART](); }
    """
    sound, broken = verdicts(make_chip("riscv", main=text), "-O0", "-Os -DOWN=300")
    assert sound == "ok"
    assert re.search(r"needs 1,5\d\d bytes of stack by the call graph, where your build needs 1,2\d\d", broken)


def test_two_handlers_add_up_only_if_they_have_priorities():
    handlers = "HANDLER { FRAME(200); } void on_timer(void) { FRAME(200); }"
    main = "int main(void) {\n#ifdef NESTED\n((volatile char *)0xE000E100)[0x300 + UART] = 64;\n#endif\nfor (;;); }"
    project = make_chip("arm", main=main, handlers=handlers)
    edit(project / "start.c", "[15] =", "[14] = on_timer, [15] =")
    edit(project / "start.c", "void reset(void);", "void reset(void), on_timer(void);")
    (level,) = values_of(project, "-Os")
    edit(project / "flagopt.toml", "-Os", "-Os -DNESTED")
    (nested,) = values_of(project, "-Os")
    assert 232 <= level["stack"] < 300 and 464 <= nested["stack"] < 550


def test_the_room_ends_at_a_heap_that_is_in_use():
    main = "extern char heap[]; int main(void) { FRAME(8); for (;;) heap[UART] = 0; }"
    project = make_chip("arm", main=main)
    edit(project / "link.ld", "_ebss = .; } > RAM", "} > RAM\n  .heap (NOLOAD) : { heap = .; . += 512; } > RAM")
    assert values_of(project, "-Os")[0]["stack-room"] == 512


def test_a_task_whose_room_is_unknown_may_not_need_more_unless_there_is_a_bound():
    board = make_board()
    edit(board / "kernel.h", "name##_stack", "name##_memory")
    (refused,) = verdicts(board, "-O0")
    assert re.search(r"needs \d+ bytes of stack in the task blink\(\), where your build needs \d+", refused)
    bound = re.search(r"--constraint '(stack<=\d+)'", refused)[1]
    assert verdicts(board, "-O0", constraints=(bound,)) == ["ok"]


def test_a_task_may_not_outgrow_its_array():
    board = make_board()
    edit(board / "app.c", "LED = 1;", "volatile char frame[SIZE]; frame[UART] = 1;")
    append(board / "kernel.h", "#ifdef __OPTIMIZE_SIZE__\n#define SIZE 200\n#else\n#define SIZE 8\n#endif")
    assert re.search(
        r"needs 2\d\d bytes of stack in the task blink\(\), and has room for 220", verdicts(board, "-Os")[0]
    )


RECURSION = """
    #ifndef SIZE
    #define SIZE 16
    #endif
    __attribute__((noinline)) void descend(unsigned n) { FRAME(SIZE); if (n) descend(n - 1); UART = n; }
"""


@pytest.mark.slow
def test_a_recursion_that_outgrows_the_ram_is_seen_in_the_boots():
    project = make_chip("arm", main=f"{RECURSION} int main(void) {{ for (;;) descend(10); }}")
    record, sound, broken = booted(project, "-O0", "-Os -DSIZE=96")
    assert sound == "ok"
    assert re.search(r"takes 1,\d{3} bytes of stack when it is booted, and has room for 1,024", broken)
    assert re.match(r"Your build takes [2-4]\d\d bytes of stack when it is booted", record.findings[0])


@pytest.mark.slow
def test_a_recursion_that_outgrows_a_tasks_array_is_seen_in_the_boots():
    board = make_board()
    frame = "#define FRAME(size) volatile char frame[size]; frame[0] = 0"
    edit(board / "app.c", "TASK(blink)", f"{frame}\n{RECURSION}\nTASK(blink)")
    edit(board / "app.c", "LED = 1;", "descend(4);")
    _, sound, broken = booted(board, "-Os", "-Os -DSIZE=40")
    assert sound == "ok"
    assert re.search(r"takes 2\d\d bytes of stack in a task when it is booted, and has room for 220", broken)
