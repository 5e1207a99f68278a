"""No flag that is searched by default may change a floating-point result."""

from pathlib import Path

import pytest

from flagopt.compiler.toolchain import find_toolchain
from flagopt.model.candidate import Candidate
from flagopt.space.definition import load_definition
from flagopt.space.resolve import fitted_space, searched_space
from flagopt.targets.cpus import named_platform
from tests.support.spaces import violations
from tests.support.tools import PROGRAMS, need, output_of

pytestmark = pytest.mark.slow
DRIVER = """#include <stdio.h>
typedef void Kernel(const float *, const double *, int, double *);
Kernel %s;
int main(void) {
    static float a[999]; static double b[999], out[8];
    for (int i = 0; i < 999; i++) a[i] = b[i] = (i * 7919 %% 1009 - 400) / 3.7;
    Kernel *kernels[] = {%s, 0};
    for (Kernel **each = kernels; *each; each++, puts("")) {
        (*each)(a, b, 999, out);
        for (int i = 0; i < 8; i++) printf("%%a ", out[i]);
    }
}
"""


def results(toolchain, flag_sets):
    names = [f"kernel{index}" for index in range(len(flag_sets))]
    for name, flags in zip(names, flag_sets, strict=True):
        # Fusing a multiply and an add is the compilers' own default on ARM, whatever flagopt does.
        given = ["-O3", *Candidate.of(flags).compile_flags, "-ffp-contract=off", "-fno-lto", f"-DNAME={name}"]
        output_of(*toolchain.driver(), *given, "-c", PROGRAMS / "rounding.c", "-o", f"{name}.o")
    Path("driver.c").write_text(DRIVER % (", ".join(names), ", ".join(names)))
    output_of("aarch64-linux-gnu-gcc", "-static", "driver.c", *(f"{name}.o" for name in names), "-o", "driver")
    return output_of("qemu-aarch64", "driver").splitlines()


@pytest.mark.parametrize(
    ("cc", "name", "at_once", "reorders"),
    [("aarch64-linux-gnu-gcc", "gcc", 5, "-ffast-math"), ("clang", "clang", 1, "-mllvm -force-vector-width=4")],
)
def test_every_default_flag_keeps_the_rounding(cc, name, at_once, reorders):
    need(cc, "aarch64-linux-gnu-gcc", "qemu-aarch64")
    toolchain = find_toolchain("aarch64", cc)
    fitted = fitted_space(load_definition(name), toolchain, named_platform("aarch64", "cortex-a53"))
    space = searched_space(fitted, (), ())
    flags = [flag for each in space.options for flag in ((each.flags[0], each.flags[-1]) if each.range else each.flags)]
    count = len(flags) // at_once + (at_once > 1)
    groups = [[*flags[start::count]] for start in range(count)]
    groups = [each for group in groups for each in ([[f] for f in group] if violations(space, group) else [group])]
    groups = [[*group, *space.needs.get(group[0], ())] for group in groups]
    plain, reordered, *others = results(toolchain, [["-O0"], [reorders], *groups])
    assert reordered != plain and reorders not in flags
    assert [group for group, found in zip(groups, others, strict=True) if found != plain] == []
