"""What a program can do on the emulated chip, and what it is told when it does more."""

import re
import signal

import pytest

from flagopt.guards.output.comparison import abnormal_end
from flagopt.host import elf
from flagopt.model.errors import FlagoptError, InputError
from flagopt.model.trial import Status
from flagopt.targets.cortex_m.cores import choose_core
from tests.support.cortex_m import build, open_core, run

pytestmark = pytest.mark.slow
# Each is the body of the function `culprit`.
FAULTS = {
    "return WORD(0x40011004);": "reads the peripheral at 0x40011004",
    "for (int i = 0; i < 9; i++) flag += i; WORD(0x50000014) = 1;": "writes to the peripheral at 0x50000014",
    "return WORD(0xE0001004);": "reads the core's system register at 0xe0001004",
    "return WORD(0x90000000);": "reads 0x90000000, where the program has no memory",
    "return WORD(flag);": "reads 0x00000000, where the program has no memory",
    "WORD(0x08000010) = 1;": "writes to flash at 0x08000010",
    "((void (*)(void))0x1fff0001)();": "jumps to 0x1fff0000, where there is no Thumb code",
    "((void (*)(void))0x08000000)();": "jumps to 0x08000000, where there is no Thumb code",
    "__builtin_trap();": "has an undefined instruction",
    'asm("bkpt 0xab");': "stops at a breakpoint or a semihosting call",
    'asm("svc 0");': "makes a supervisor call",
    'asm("wfi");': "waits for an interrupt",
    'asm("wfe");': "waits for an interrupt",
    "while (!flag);": "is in a loop that only an interrupt could end",
    "for (;;);": "is in a loop that only an interrupt could end",
    "volatile char room[999]; room[0] = 1; return SELF() + room[0];": "overflows the stack of 8 MiB",
}
HANG, UNALIGNED = "for (;;) flag++;", "return WORD((char *)&flag + 1 + flag);"


@pytest.fixture(scope="module", params=["cortex-m0", "cortex-m4"])
def misbehaving(request, tmp_path_factory):
    """Runs one of the bodies, and gives the execution and the addresses of its function."""
    bodies, target = [*FAULTS, HANG, UNALIGNED], open_core(request.param)
    source = "#define WORD(at) (*(volatile int *)(at))\nvolatile int flag; int atoi(char *);\n"
    for index, body in enumerate(bodies):
        source += f"int culprit{index}(void) {{ {body.replace('SELF', f'culprit{index}')} return 0; }}\n"
    source += f"int (*all[])(void) = {{{', '.join(f'culprit{index}' for index in range(len(bodies)))}}};\n"
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("faults"))
        image = build(target, source + "int main(int n, char **v) { return all[atoi(v[1])](); }", "-w")
    functions = {each.name: each for each in elf.symbols(image)}

    def misbehave(body, timeout=20):
        index = bodies.index(body)
        return run(target, image, str(index), timeout=timeout), functions[f"culprit{index}"]

    misbehave.cpu = request.param
    return misbehave


@pytest.mark.parametrize("body", FAULTS)
def test_a_fault_names_the_function_and_the_address(misbehaving, body):
    execution, function = misbehaving(body)
    name, address, what = re.fullmatch(r"(\w+) \(at (\w+)\) (.*)", abnormal_end(execution).diagnostic).groups()
    assert (name, what) == (function.name, FAULTS[body])
    assert 0 <= int(address, 16) - function.address < function.size
    assert not execution.values


def test_a_hang_is_stopped_and_placed(misbehaving):
    execution, function = misbehaving(HANG, timeout=0.2)
    failure = abnormal_end(execution)
    assert failure.status is Status.TIMEOUT
    assert failure.diagnostic.startswith(f"{function.name} (at 0x") and "time ran out" in failure.diagnostic


def test_only_the_smallest_cores_fault_on_an_unaligned_word(misbehaving):
    execution, function = misbehaving(UNALIGNED)
    if misbehaving.cpu == "cortex-m0":
        assert execution.fault.problem.startswith(function.name) and "unaligned" in execution.fault.problem
    else:
        assert execution.code == 0


def test_the_address_is_that_of_the_instruction_not_of_its_block():
    target = open_core()
    image = build(target, 'int main(void) { asm("nop; mov r0, 1 << 30; nop; touch: ldr r0, [r0]; nop" ::: "r0"); }')
    (label,) = (each for each in elf.symbols(image) if each.name == "touch")
    assert run(target, image).fault.problem.startswith(f"main (at {label.address:#010x}) reads")


def test_a_long_computation_in_memory_is_not_taken_for_a_wait():
    target = open_core()
    loop = '"1: ldr r1, [%0]; subs r1, #1; str r1, [%0]; cbz r1, 2f; movs r1, #0; b 1b; 2:"'
    image = build(target, f'int n = 3000000; int main(void) {{ asm volatile({loop} :: "l"(&n) : "r1", "cc"); }}')
    assert run(target, image).code == 0


ORDINARY = r"""
#include <assert.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
__attribute__((constructor)) static void first(void) { printf("first "); }
__attribute__((destructor)) static void last(void) { printf(" last"); }
int main(int argc, char **argv)
{
    assert(argc == 1);
    FILE *file = fopen("a", "w");
    fputs("12345", file);
    fclose(file);
    int moved = !rename("a", "b") && !fopen("a", "r");
    fseek(file = fopen("b", "r"), 0, SEEK_END);
    clock_t start = clock();
    printf("%.4f %d %ld %d %d", sqrtf(argc + 1), moved, ftell(file), !!malloc(30 << 20), !malloc(1 << 30));
    exit(clock() > start ? 7 : 0);
}
"""


@pytest.mark.parametrize("cpu", ["cortex-m0plus", "cortex-m3", "cortex-m4", "cortex-m7", "cortex-m33"])
def test_the_c_library_works(cpu):
    target = open_core(cpu)
    image = build(target, ORDINARY)
    execution, failed = run(target, image), run(target, image, "more")
    assert (execution.code, execution.stdout) == (7, b"first 1.4142 1 5 1 1 last")
    assert failed.code == -signal.SIGABRT and b"argc == 1" in failed.stderr


C11 = r"""
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
_Thread_local int zero;
#ifndef ONLY_ZEROED
_Thread_local _Alignas(16) int three = 3;
#else
int three = 3;
#endif
static void say(const char *format, ...) { va_list rest; va_start(rest, format); vfprintf(stdout, format, rest); }
int main(int argc, char **argv)
{
    char text[40];
    size_t size;
    struct timespec now;
    sprintf(text, "%3zu %s", sizeof(int), "z%t");
    sscanf("77", "%zu", &size);
    printf("%s 100%%zt %jd %" PRIu64 " %td ", text, (intmax_t)1 << 40, (uint64_t)5, argv + 2 - argv);
    say("%zu %d %d ", size, zero += argc, three += argc);
    printf("%d %d", (int)((uintptr_t)aligned_alloc(256, 256) % 256), clock_gettime(CLOCK_MONOTONIC, &now));
}
"""


@pytest.mark.parametrize(("cpu", "flag"), [("cortex-m0", "-DONLY_ZEROED"), ("cortex-m4", "-flto")])
def test_what_newlib_leaves_out_of_c11_is_supplied(cpu, flag):
    target = open_core(cpu)
    assert run(target, build(target, C11, flag)).stdout == b"  4 z%t 100%zt 1099511627776 5 2 77 1 4 0 0"


def test_a_failure_of_the_emulator_is_not_the_programs():
    with pytest.raises(FlagoptError, match=r"the Cortex-M emulator failed: .*not a little-endian ELF"):
        run(open_core(), b"x" * 99)


@pytest.mark.parametrize(
    ("asked", "flags", "core"),
    [
        ("Cortex-M0+", "-march=armv6-m", "cortex-m0plus"),
        ("M4F", "-march=armv6-m", "cortex-m4"),
        (None, "-mcpu=cortex-m0 -mthumb -mcpu=cortex-m33+nodsp", "cortex-m33"),
        (None, "-march=armv7e-m+fp -mtune=cortex-m4", "cortex-m4"),
        ("cortex-m4", "-mcpu=cortex-m0", "cortex-m4"),
        ("cortex-m3", "-march=armv7-m", "cortex-m3"),
        (None, "-mcpu=cortex-m55+nomve -mfloat-abi=hard", "cortex-m55"),
    ],
)
def test_the_core_is_the_one_asked_for_or_else_the_builds(asked, flags, core):
    assert choose_core(asked, flags.split()).name == core


def test_sources_that_name_no_core_are_built_for_the_cortex_m4():
    assert "-mcpu=cortex-m4" in open_core(None).runtime.cpu_flags


@pytest.mark.parametrize(
    ("asked", "flags", "said"),
    [
        ("cortex-a53", "-march=armv6-m", "unknown CPU 'cortex-a53'"),
        ("cortex-m0", "-mcpu=cortex-m4", "whose instructions a cortex-m0 does not have"),
        (None, "-march=armv7-m", "as in --cpu cortex-m3"),
        (None, "-mcpu=cortex-r5", "no Cortex-M that flagopt knows"),
        (None, "-mcpu=cortex-m55 -mfloat-abi=hard", "Helium"),
    ],
)
def test_a_core_that_cannot_run_the_build_is_refused(asked, flags, said):
    with pytest.raises(InputError, match=said):
        choose_core(asked, flags.split())
