"""Kernels whose cycles are added up by hand from Arm's manuals, against a real run under the emulator.

Each sum follows its kernel's lines in order. A taken branch takes 3 cycles, or 2 on the M0+, and all end with one.
"""

from functools import cache
from pathlib import Path

import pytest

from flagopt.host import elf
from flagopt.measure.cycles.cortex_m.decoding import decode
from tests.support.cortex_m import build, open_core, run

pytestmark = pytest.mark.slow
M0, M0PLUS, M3, M4, M33 = "cortex-m0", "cortex-m0plus", "cortex-m3", "cortex-m4", "cortex-m33"
SLOW_M0, SLOW_M0PLUS = f"{M0}.small-multiply", f"{M0PLUS}.small-multiply"

# r0 points to 64 words of RAM, the first of which points to itself.
KERNELS = {
    "counted_loop": (
        "movs r1, #10; 1: adds r2, r1; subs r1, #1; bne 1b; bx lr",
        {M0: 1 + 10 * 2 + 9 * 3 + 1 + 3, M0PLUS: 1 + 10 * 2 + 9 * 2 + 1 + 2, M3: 52, M4: 52},
    ),
    "neighbouring_loads": (
        "ldr r1, [r0]; ldrh r2, [r0, #4]; ldrb r3, [r0, #8]; bx lr",
        {M0: 2 + 2 + 2 + 3, M0PLUS: 2 + 2 + 2 + 2, M3: 2 + 1 + 1 + 3, M4: 2 + 1 + 1 + 3},
    ),
    "chased_pointers": (
        "ldr r1, [r0]; ldr r2, [r1]; ldr r3, [r2]; bx lr",
        {M0: 2 + 2 + 2 + 3, M0PLUS: 2 + 2 + 2 + 2, M3: 2 + 2 + 2 + 3, M4: 2 + 2 + 2 + 3},
    ),
    "separated_loads": ("ldr r1, [r0]; adds r2, #1; ldr r3, [r0, #4]; bx lr", {M3: 2 + 1 + 2 + 3, M4: 2 + 1 + 2 + 3}),
    "stores": (
        "str r1, [r0, #4]; strb r2, [r0, #8]; bx lr",
        {M0: 2 + 2 + 3, M0PLUS: 2 + 2 + 2, M3: 1 + 1 + 3, M4: 1 + 1 + 3},
    ),
    "saved_registers": (
        "push {r4, r5, lr}; ldmia r0!, {r2, r3, r4, r5}; pop {r4, r5, pc}",
        {M0: 4 + 5 + (4 + 3), M0PLUS: 4 + 5 + (3 + 3), M3: 4 + 5 + (1 + 3 + 2), M4: 4 + 5 + (1 + 3 + 2)},
    ),
    "call": (
        "mov r3, lr; bl 1f; bx r3; 1: bx lr",
        {M0: 1 + 4 + 3 + 3, M0PLUS: 1 + 3 + 2 + 2, M3: 1 + 3 + 3 + 3, M4: 1 + 3 + 3 + 3},
    ),
    "jump_to_the_next_instruction": ("b 1f; 1: bx lr", {M0: 3 + 3, M0PLUS: 2 + 2, M3: 3 + 3, M4: 3 + 3}),
    "multiply": (
        "muls r1, r2; bx lr",
        {M0: 1 + 3, M0PLUS: 1 + 2, SLOW_M0: 32 + 3, SLOW_M0PLUS: 32 + 2, M3: 1 + 3, M4: 1 + 3},
    ),
    "special_registers": ("mrs r1, primask; msr primask, r1; dmb; bx lr", {M0: 4 + 4 + 4 + 3, M0PLUS: 3 + 3 + 3 + 2}),
    "across_pages": (
        ".rept 3000; ldr r1, [r0]; .endr; bx lr",
        {M0: 3000 * 2 + 3, M0PLUS: 3000 * 2 + 2, M3: 2 + 2999 + 3, M4: 2 + 2999 + 3},
    ),
    "wide_multiplies": (
        "mla r1, r2, r3, r1; smull r1, r2, r3, r3; umlal r1, r2, r3, r3; bx lr",
        {M3: 2 + 4 + 5 + 3, M4: 1 + 1 + 1 + 3},
    ),
    "divide": ("movs r1, #7; udiv r2, r0, r1; sdiv r2, r0, r1; bx lr", {M3: 1 + 7 + 7 + 3, M4: 1 + 7 + 7 + 3}),
    "double_words": ("ldrd r2, r3, [r0, #8]; strd r2, r3, [r0, #16]; bx lr", {M3: 3 + 3 + 3, M4: 3 + 3 + 3}),
    "folded_it": ("cmp r0, #0; ite eq; moveq r1, #1; movne r1, #2; bx lr", {M3: 1 + 0 + 2 + 3, M4: 1 + 0 + 2 + 3}),
    "unfolded_it": ("cmp.w r0, #0; it ne; movne r1, #2; bx lr", {M3: 1 + 1 + 1 + 3, M4: 1 + 1 + 1 + 3}),
    "return_not_taken": ("cmp r0, #0; it eq; bxeq lr; cbz r0, 1f; nop; 1: bx lr", {M4: 1 + 0 + 1 + 1 + 1 + 3}),
    "jump_table": ("movs r1, #1; tbb [pc, r1]; .byte 1, 2; nop; bx lr", {M3: 1 + (2 + 2) + 3, M4: 1 + (2 + 2) + 3}),
    "signal_processing": ("smlad r1, r2, r3, r1; qadd16 r1, r2, r3; ssat r1, #16, r1; bx lr", {M4: 1 + 1 + 1 + 3}),
    "independent_floats": ("vadd.f32 s0, s4, s5; vmul.f32 s1, s4, s5; vneg.f32 s2, s4; bx lr", {M4: 1 + 1 + 1 + 3}),
    "dependent_floats": ("vadd.f32 s0, s4, s5; vmul.f32 s1, s0, s5; vstr s1, [r0, #4]; bx lr", {M4: 2 + 2 + 2 + 3}),
    "fused_floats": ("vfma.f32 s0, s4, s5; vmla.f32 s1, s4, s5; bx lr", {M4: 3 + 3 + 3}),
    "float_divide": ("vdiv.f32 s0, s4, s5; vsqrt.f32 s1, s4; vneg.f32 s2, s4; bx lr", {M4: 14 + 14 + 1 + 3}),
    "integers_beside_a_float_divide": (
        "vdiv.f32 s0, s4, s5; adds r1, #1; adds r2, #1; vneg.f32 s2, s4; bx lr",
        {M4: 14 + 0 + 0 + 1 + 3},
    ),
    "float_memory": (
        "vldr s0, [r0]; vldr d1, [r0, #8]; vpush {d8, d9}; vpop {s16, s17, s18, s19}; bx lr",
        {M4: 2 + 3 + 5 + 5 + 3},
    ),
    "float_moves": (
        "vmov s0, r1; vmov r1, r2, d0; vcmp.f32 s0, s1; vmrs APSR_nzcv, fpscr; bx lr",
        {M4: 1 + 2 + 1 + 1 + 3},
    ),
}
ON_THE_M4 = {name: each for name, each in KERNELS.items() if M4 in each[1]}
IN_RAM = ".ramfunc"


def measured(target, kernels):
    """What the target's profile gives each of `kernels`, which map a name to code and a section."""
    functions = "".join(
        f'.section {section}, "ax"; .balign 4; .thumb_func; {name}: {code}; .ltorg; .size {name}, . - {name};'
        for name, (code, section) in kernels.items()
    )
    calls = "".join(f"void {name}(void *) __attribute__((long_call)); {name}(words);" for name in kernels)
    assembler = f".syntax unified; {functions} .text".replace('"', '\\"')
    image = build(target, f'asm("{assembler}"); void *words[64] = {{words}}; int main(void) {{ {calls} }}')
    execution = run(target, image, profile=True)
    assert execution.code == 0, execution.fault
    return {
        each.name: sum(cost for (_, at), cost in execution.profile.items() if 0 <= at - each.address < each.size)
        for each in elf.symbols(image)
        if each.name in kernels
    }


@cache
def cycles_on(cpu, like):
    return measured(open_core(cpu), {name: (code, ".text") for name, (code, sums) in KERNELS.items() if like in sums})


@pytest.mark.parametrize(("name", "cpu"), [(name, cpu) for name, (_, sums) in KERNELS.items() for cpu in sums])
def test_a_kernel_takes_the_cycles_of_the_manual(name, cpu):
    assert cycles_on(cpu, cpu)[name] == KERNELS[name][1][cpu]


def test_the_m33_borrows_the_table_of_the_m4():
    assert cycles_on(M33, M4) == {name: sums[M4] for name, (_, sums) in ON_THE_M4.items()}


@pytest.mark.parametrize("cpu", ["cortex-m1", "cortex-m7", "cortex-m23", "cortex-m35p", "cortex-m55"])
def test_a_core_without_a_model_counts_instructions(cpu):
    kernels = {name: (KERNELS[name][0], ".text") for name in ("counted_loop", "call")}
    assert measured(open_core(cpu), kernels) == {"counted_loop": 1 + 10 * 3 + 1, "call": 4}


def test_the_loops_and_selects_of_armv8_1_run():
    source = "int main(int n, char **v) { int sum; asm volatile ("
    source += '"movs %0, #0; dls lr, %1; 1: adds %0, #5; le lr, 1b; cmp %0, #15; csinc %0, %1, %0, ne"'
    source += ' : "=&l"(sum) : "r"(n) : "lr", "cc"); return sum; }'
    target = open_core("cortex-m55")
    image = build(target, source)
    assert [run(target, image, *args).code for args in (("a", "b"), ("a",))] == [16, 2]


def test_wait_states_slow_branches_constants_and_wide_code_but_not_code_in_ram():
    loop, wide = KERNELS["counted_loop"][0], ".rept 15; add.w r1, r1, r2; .endr; nop; bx lr"
    constant = "ldr r1, =0x12345678; ldr r2, [r0]; movs r3, #1; movs r3, #1; bx lr"
    kernels = {"loop": (loop, ".text"), "wide": (wide, ".text"), "constant": (constant, ".text")}
    kernels |= {f"{name}_in_ram": (code, IN_RAM) for name, (code, _) in kernels.items()}
    assert measured(open_core(M4, flash_wait_states=3, flash_bits=64), kernels) == {
        "loop": 52 + 10 * 3,  # It is entered once and branches back nine times.
        "wide": 2 + 3 + 8 * 4,  # 64 bytes are eight reads of four cycles, which the core must wait for.
        "constant": (2 + 1 + 1 + 1 + 3) + 3 + 3,
        "loop_in_ram": 52,
        "wide_in_ram": 15 + 1 + 3,
        "constant_in_ram": 2 + 1 + 1 + 1 + 3,
    }


def test_watching_the_flash_changes_no_result():
    """A hook on a load leaves the emulator inside an IT block, unless the machine corrects that."""
    source = Path(__file__).parents[2] / "programs" / "sums.c"
    plain, watched = open_core(M4), open_core(M4, flash_wait_states=1)
    image = build(plain, source, "-Os")
    first, second = run(plain, image), run(watched, image)
    assert (second.stdout, second.values["instructions"]) == (first.stdout, first.values["instructions"])
    assert second.values["time"] > first.values["time"]


def test_an_it_does_not_carry_over_to_the_next_block():
    decode(bytes.fromhex("08bf"))
    assert not decode(bytes.fromhex("7047"))[0].conditional
