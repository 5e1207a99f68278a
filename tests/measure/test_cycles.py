"""Kernels whose Cortex-A53 cycles are worked out on paper, run under the real QEMU and plugin.

A block costs the cycle in which its last instruction issues, half a cycle for each slot used in that cycle,
and 0.6 for leaving. Every loop ends with `subs; bne`, which may issue together.
"""

import pytest

from tests.support.kernels import MODES, measure

pytestmark = pytest.mark.slow
# 32-bit code, 64-bit code, cycles for one pass; and what issues in each cycle.
KERNELS = {
    "empty": ("", "", 1.6),  # subs bne
    "independent": (  # add add | add add | subs bne
        "add r3,r2,r2; add r4,r2,r2; add r5,r2,r2; add r6,r2,r2",
        "add x3,x2,x2; add x4,x2,x2; add x5,x2,x2; add x6,x2,x2",
        3.6,
    ),
    "chain": (  # add | add | add | add subs | bne
        "add r3,r3,r2; add r3,r3,r2; add r3,r3,r2; add r3,r3,r2",
        "add x3,x3,x2; add w3,w3,w2; add x3,x3,x2; add x3,x3,x2",
        5.1,
    ),
    "load then use": ("ldr r3,[r1]; add r4,r3,r2", "ldr x3,[x1]; add x4,x3,x2", 5.1),  # ldr | | | add subs | bne
    "load then store": ("ldr r3,[r1]; str r3,[r1]", "ldr x3,[x1]; str x3,[x1]", 4.1),  # ldr | | str subs | bne
    "two loads": ("ldr r3,[r1]; ldr r4,[r1]", "ldr x3,[x1]; ldr x4,[x1]", 3.1),  # ldr | ldr subs | bne
    "shifted": (  # add | | add subs | bne
        "add r3,r2,r2,lsl #2; add r4,r3,r2",
        "add x3,x2,x2,lsl #2; add x4,x3,x2",
        4.1,
    ),
    "multiply": ("mul r3,r2,r2; add r4,r3,r2", "mul x3,x2,x2; add x4,x3,x2", 5.1),  # mul | | | add subs | bne
    "divide": ("udiv r3,r2,r2; add r4,r3,r2", "udiv x3,x2,x2; add x4,x3,x2", 22.1),  # udiv, 19 idle | add subs | bne
    "float": (  # add | | | | add subs | bne
        "vadd.f64 d0,d1,d1; vadd.f32 s4,s1,s1",
        "fadd d0,d1,d1; fadd s2,s0,s0",
        6.1,
    ),
    "many registers": ("ldm r1,{r3,r4,r5,r6}", None, 3.6),  # ldm | ldm | subs bne
}


@pytest.mark.parametrize(
    ("mode", "name"),
    [(mode, name) for mode in MODES for name in KERNELS if KERNELS[name][mode == "aarch64"] is not None],
)
def test_a_kernel_costs_what_it_does_on_paper(mode, name):
    body, cycles = KERNELS[name][mode == "aarch64"], KERNELS[name][2]
    short, long = measure(mode, body, 10_000), measure(mode, body, 20_000)
    assert long["time"] - short["time"] == round(10_000 * cycles)
    assert long["instructions"] - short["instructions"] == 10_000 * (2 + len([i for i in body.split(";") if i]))


@pytest.mark.quick
def test_a_better_schedule_of_the_same_instructions_is_faster():
    stalls = measure("arm", "ldr r3,[r1]; add r3,r3,r2; ldr r4,[r1]; add r4,r4,r2", 1000)
    overlaps = measure("arm", "ldr r3,[r1]; ldr r4,[r1]; add r3,r3,r2; add r4,r4,r2", 1000)
    assert stalls["instructions"] == overlaps["instructions"]
    assert stalls["time"] > 1.25 * overlaps["time"]


def test_thumb_code_across_page_ends_is_counted_in_full():
    body = "nop; .rept 3000; add.w r3,r3,r2; .endr"
    extra = measure("thumb", body, 3)["instructions"] - measure("thumb", body, 2)["instructions"]
    assert extra == 3003
