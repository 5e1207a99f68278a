from pathlib import Path

import pytest

import flagopt
from flagopt.compiler.toolchain import find_toolchain
from flagopt.space.definition import load_definition
from flagopt.space.resolve import fitted_space
from flagopt.targets.cpus import named_platform
from flagopt.targets.runner.client import SOURCE
from tests.support.tools import need, output_of, shell_script


def test_a_compiler_is_known_by_its_macros_whatever_its_banner():
    banner = "Android (8075178, based on r437112b) clang version 14.0.1"
    shell_script("cc", f'echo "{banner}" >&2\nexec {need("clang")} "$@"')
    found = find_toolchain(None, "./cc")
    assert (found.name, found.version, found.banner) == ("clang", output_of("clang", "-dumpversion").strip(), banner)
    with pytest.raises(flagopt.InputError, match="not GCC or Clang"):
        find_toolchain(None, "true")


@pytest.mark.slow
@pytest.mark.parametrize("arch", ["arm", "aarch64"])
def test_clang_keeps_lto_and_leaves_out_the_cryptography_that_a_pi_lacks(workload, arch):
    need("clang", "ld.lld")
    toolchain = find_toolchain(arch, "clang")
    space = fitted_space(load_definition("clang"), toolchain, named_platform(arch, "cortex-a72"))
    assert "-flto" in space.option_of("-flto").flags
    expert = flagopt.measure_flags(
        workload(), [], "size", cc="clang", target=f"qemu-{arch}", cpu="cortex-a53"
    ).baselines[-1]
    for flag in (*space.option_of("-mcpu=cortex-a72").flags, expert.flags[1]):
        macros = toolchain.ask(flag, "-dM", "-E", "-xc", "/dev/null")
        assert "__ARM_FEATURE_CRC32" in macros and "__ARM_FEATURE_AES" not in macros


@pytest.mark.slow
def test_the_runner_builds_with_musl_and_its_counters_are_the_kernels():
    output_of(need("musl-gcc"), "-std=gnu99", "-static", SOURCE, "-o", "runner")
    Path("same.c").write_text(f"""#define main runner_main
        #include "{SOURCE}"
        #undef main
        #include <linux/perf_event.h>
        int main(void) {{
            Counter ours = {{.size = sizeof ours, .event = INSTRUCTIONS}};
            ours.read_format = WITH_TIMES_ENABLED_AND_RUNNING;
            struct perf_event_attr theirs = {{PERF_TYPE_HARDWARE, PERF_ATTR_SIZE_VER0, PERF_COUNT_HW_INSTRUCTIONS}};
            theirs.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
            ours.disabled = ours.inherit = ours.exclude_kernel = ours.exclude_hv = ours.enable_on_exec = 1;
            theirs.disabled = theirs.inherit = theirs.exclude_kernel = theirs.exclude_hv = theirs.enable_on_exec = 1;
            return printf("%d", memcmp(&ours, &theirs, sizeof ours)) < 0;
        }}""")
    output_of("gcc", "same.c", "-o", "same")
    assert output_of("./same") == "0"
