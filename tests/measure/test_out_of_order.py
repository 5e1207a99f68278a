"""Kernels whose cycles on the Cortex-A72 and A76 are worked out on paper.

Every loop ends with `subs; bne`. The A72 takes three instructions a cycle, with two integer pipelines and one for
loads; the A76 four, with three and two. A multiply takes 3 cycles and 2, and a load 4.
"""

import pytest

from tests.support.kernels import MODES, measure

pytestmark = pytest.mark.slow
PASSES = 100_000
# 32-bit code, 64-bit code, cycles on the A72, cycles on the A76.
KERNELS = {
    "width": (  # Six instructions, spread over the pipelines.
        "ldr r3,[r1]; add r4,r2,r2; vadd.f64 d0,d1,d1; mul r5,r2,r2",
        "ldr x3,[x1]; add x4,x2,x2; fadd d0,d1,d1; mul w5,w2,w2",
        6 / 3,
        6 / 4,
    ),
    "integer pipelines": (".rept 11; add r3,r2,r2; .endr", ".rept 11; add x3,x2,x2; .endr", 12 / 2, 12 / 3),
    "load pipelines": (".rept 6; ldr r3,[r1]; .endr", ".rept 6; ldr x3,[x1]; .endr", 6 / 1, 6 / 2),
    "a divide holds its pipeline": ("udiv r3,r2,r2", "udiv w3,w2,w2", 12, 5),
    "a chain within a pass overlaps with the next": (  # Two for the one multiplier.
        "mul r3,r2,r2; mul r4,r3,r2",
        "mul w3,w2,w2; mul w4,w3,w2",
        2,
        2,
    ),
    "a chain from pass to pass": ("mul r3,r4,r2; mul r4,r3,r2", "mul w3,w4,w2; mul w4,w3,w2", 2 * 3, 2 * 2),
    "a chain that takes two passes to close": (  # Two multiplies and three moves, in two passes.
        "mul r5,r3,r2; mul r5,r5,r2; mov r3,r4; mov r6,r5; mov r4,r6",
        "mul w5,w3,w2; mul w5,w5,w2; mov w3,w4; mov w6,w5; mov w4,w6",
        (2 * 3 + 3) / 2,
        (2 * 2 + 3) / 2,
    ),
    "a chain through the accumulator": ("vfma.f64 d0,d1,d1", "fmadd d0,d1,d1,d0", 3, 2),
    "a chain through a factor": ("vfma.f64 d0,d0,d1", "fmadd d0,d0,d1,d2", 7, 4),
    "a chain through two blocks": (
        "mul r3,r3,r2; b 2f; 2: mul r3,r3,r2",
        "mul w3,w3,w2; b 2f; 2: mul w3,w3,w2",
        2 * 3,
        2 * 2,
    ),
    "a chain that is longer on every other pass": (  # Two multiplies, then three.
        "tst r7,#1; beq 2f; mul r3,r3,r2; 2: mul r3,r3,r2; mul r3,r3,r2",
        "tst x9,#1; beq 2f; mul w3,w3,w2; 2: mul w3,w3,w2; mul w3,w3,w2",
        2.5 * 3,
        2.5 * 2,
    ),
    "a chain through a call": (
        "b 3f; 2: mul r3,r3,r2; mul r3,r3,r2; bx lr; 3: bl 2b; mul r3,r3,r2",
        "b 3f; 2: mul w3,w3,w2; mul w3,w3,w2; ret; 3: bl 2b; mul w3,w3,w2",
        3 * 3,
        3 * 2,
    ),
    "a chain through memory": (  # Load, add and store.
        "ldr r3,[r1]; add r3,r3,r2; str r3,[r1]",
        "ldr x3,[x1]; add x3,x3,x2; str x3,[x1]",
        4 + 1 + 1,
        4 + 1 + 1,
    ),
    "a chain through a saved register": (  # Store, load and multiply.
        "push {r3,r4}; mov r3,#0; pop {r3,r4}; mul r3,r3,r2",
        "str x3,[sp,#-16]!; mov x3,#0; ldr x3,[sp],#16; mul w3,w3,w2",
        1 + 4 + 3,
        1 + 4 + 2,
    ),
    "no chain through different addresses": (  # Five instructions.
        "ldr r3,[r1]; add r3,r3,r2; str r3,[r1,#8]",
        "ldr x3,[x1]; add x3,x3,x2; str x3,[x1,#8]",
        5 / 3,
        5 / 4,
    ),
    "a chain too long for the window to hide": (  # 61 sums of 4 cycles or 2, among 63 instructions; 128 more fit.
        "vadd.f64 d0,d1,d1; .rept 60; vadd.f64 d0,d0,d1; .endr",
        "fadd d0,d1,d1; .rept 60; fadd d0,d0,d1; .endr",
        61 * 4 * 63 / (63 + 128),
        61 * 2 * 63 / (63 + 128),
    ),
}


@pytest.mark.parametrize("cpu", ["cortex-a72", "cortex-a76"])
@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("name", KERNELS)
def test_a_kernel_costs_what_it_does_on_paper(cpu, mode, name):
    in_32_bits, in_64_bits, on_a72, on_a76 = KERNELS[name]
    time = measure(mode, in_64_bits if mode == "aarch64" else in_32_bits, PASSES, cpu)["time"]
    assert time / PASSES == pytest.approx(on_a72 if cpu == "cortex-a72" else on_a76, abs=0.002)


def test_the_order_of_independent_instructions_does_not_matter():
    stalls = measure("arm", "ldr r3,[r1]; add r3,r3,r2; ldr r4,[r1]; add r4,r4,r2", PASSES, "cortex-a72")
    overlaps = measure("arm", "ldr r3,[r1]; ldr r4,[r1]; add r3,r3,r2; add r4,r4,r2", PASSES, "cortex-a72")
    assert stalls["time"] == overlaps["time"]
