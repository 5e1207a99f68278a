"""Kernels whose cycles on the Cortex-A7 and A55 are worked out on paper.

Every loop ends with `subs; bne`. Beside each kernel is what issues in each cycle of one pass.
"""

import pytest

from tests.support.kernels import MODES, measure

pytestmark = pytest.mark.slow
PASSES = 100_000
A7 = {
    "empty": ("", 1),  # subs bne
    "register sums do not pair": ("add r3,r2,r2; add r4,r2,r2; add r5,r2,r2", 4),  # add | add | add subs | bne
    "constant sums pair": ("add r3,r2,#1; add r4,r2,#1; add r5,r2,#1; add r6,r2,#1", 3),  # add add | add add | subs bne
    "load then use": ("ldr r3,[r1]; add r4,r3,r2", 4),  # ldr | | add subs | bne
    "an address is needed early": ("ldr r3,[r1]; ldrb r4,[r1,r3]", 5),  # ldr | | | ldrb subs | bne
    "multiply then use": ("mul r3,r2,r2; add r4,r3,r2", 5),  # mul | | | add subs | bne
    "the accumulator is forwarded": ("mla r3,r2,r2,r3; mla r3,r2,r2,r3", 3),  # mla | mla | subs bne
    "a divide stops all else": ("udiv r3,r2,r2", 13),  # udiv for 12 | subs bne
    "a stall reaches into the next pass": ("vmul.f64 d0,d0,d1", 7),  # vmul subs | bne | 5 idle
    "NEON issues alone": ("vadd.i32 q0,q1,q1", 3),  # vadd | vadd | subs bne
    "many registers": ("ldm r1,{r3,r4,r5,r6}", 3),  # ldm | ldm | subs bne
}
# 32-bit code, 64-bit code, cycles.
A55 = {
    "sums pair": (  # add add | add add | subs bne
        "add r3,r2,r2; add r4,r2,r2; add r5,r2,r2; add r6,r2,r2",
        "add x3,x2,x2; add x4,x2,x2; add x5,x2,x2; add x6,x2,x2",
        3,
    ),
    "a load pairs with a store": ("ldr r3,[r1]; str r2,[r1]", "ldr x3,[x1]; str x2,[x1]", 2),  # ldr str | subs bne
    "two loads do not": ("ldr r3,[r1]; ldr r4,[r1]", "ldr x3,[x1]; ldr x4,[x1]", 3),  # ldr | ldr subs | bne
    "load then use": ("ldr r3,[r1]; add r4,r3,r2", "ldr x3,[x1]; add x4,x3,x2", 4),  # ldr | | add subs | bne
    "a shifted operand is needed early": (  # add | | add subs | bne
        "add r3,r2,r2; add r4,r2,r3,lsl #2",
        "add x3,x2,x2; add x4,x2,x3,lsl #2",
        4,
    ),
    "floating point pairs": (  # add add | subs bne
        "vadd.f64 d0,d2,d2; vadd.f64 d1,d2,d2",
        "fadd d0,d2,d2; fadd d1,d2,d2",
        2,
    ),
    "128-bit vectors do not": (  # add | add subs | bne
        "vadd.i32 q0,q2,q2; vadd.i32 q1,q2,q2",
        "add v0.4s,v2.4s,v2.4s; add v1.4s,v2.4s,v2.4s",
        3,
    ),
    "a stall reaches into the next pass": ("vadd.f64 d0,d0,d1", "fadd d0,d0,d1", 4),  # add subs | bne | |
    "the divider takes one at a time": ("vdiv.f64 d0,d1,d1", "fdiv d0,d1,d1", 19),  # div subs | bne | 17 idle
}


@pytest.mark.parametrize("mode", ["arm", "thumb"])
@pytest.mark.parametrize("name", A7)
def test_a_kernel_costs_on_the_a7_what_it_does_on_paper(mode, name):
    body, cycles = A7[name]
    assert measure(mode, body, PASSES, "cortex-a7")["time"] / PASSES == pytest.approx(cycles, abs=0.001)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("name", A55)
def test_a_kernel_costs_on_the_a55_what_it_does_on_paper(mode, name):
    body, cycles = A55[name][mode == "aarch64"], A55[name][2]
    assert measure(mode, body, PASSES, "cortex-a55")["time"] / PASSES == pytest.approx(cycles, abs=0.001)
