"""What a firmware does in the emulator, where its source says what that must be."""

import subprocess
import tomllib

import pytest

from flagopt.boot.bootable import Bootable
from flagopt.boot.emulator import Emulator, Ending, Job, Kind
from flagopt.boot.scenario import EVERY_ADDRESS, Answer, Policy, Scenario, Step
from flagopt.compiler.toolchain import Compilers
from flagopt.firmware.layout import Layout
from flagopt.host.packages import host_architecture
from tests.support.boots import make_bootable
from tests.support.firmware import edit

DATA = 0x40011004


def boot(project, events=60):
    build = tomllib.loads((project / "flagopt.toml").read_text())["build"]
    words = [*build["cflags"].split(), *build["sources"], *build["ldflags"].split()]
    subprocess.run([build["cc"], *words, "-Wl,-Map=a.map"], cwd=project, check=True)
    firmware = Bootable.of(Layout((project / "a.out").read_bytes(), (project / "a.map").read_text()))
    emulator = Emulator.built(Compilers.for_arch(host_architecture()).build_for_host)
    scenario = Scenario((Step(0, (Answer(EVERY_ADDRESS, Policy.MIXED, 1),)),), events)
    [[run]] = emulator.run(firmware, [Job(scenario, 10**6)], effort=10**6)
    return run


def sent(run):
    return run.events["value"][(run.events["kind"] == Kind.WRITE) & (run.events["address"] == DATA)].tolist()


@pytest.mark.parametrize("cpu", ["cortex-m4", "cortex-m33"])
def test_tasks_keep_their_registers_and_stacks_across_switches(cpu):
    run = boot(make_bootable(cpu, "-mfloat-abi=hard", files=["tasks.c"]))
    assert sent(run)[:6] == [101, 202, 102, 204, 103, 206]
    main, *tasks = run.stacks
    assert main.top == 0x20000800 and len(tasks) == 2
    assert all(104 <= task.depth < 512 for task in tasks)


def test_a_masked_interrupt_waits_until_it_is_unmasked():
    main = """void IRQ0_Handler(void) { DATA = 9; }
    int main(void) {
        IRQ_PRIORITIES = 0x80; ENABLE_IRQ = 1;
        ASM("cpsid i\\n wfi"); DATA = 1; ASM("cpsie i"); DATA = 2;
        __asm__ volatile("msr basepri, %0\\n wfi" : : "r"(0x80)); DATA = 3;
        __asm__ volatile("msr basepri, %0" : : "r"(0x90)); DATA = 4;
    }"""
    assert sent(boot(make_bootable(main=main))) == [1, 9, 2, 3, 9, 4]


def test_only_a_more_urgent_interrupt_ends_a_wait_in_a_handler():
    main = """static volatile int done;
    void IRQ0_Handler(void) { DATA = 1; ENABLE_IRQ = 2; while (!done) {} DATA = 3; }
    void IRQ1_Handler(void) { DATA = 2; done = 1; }
    int main(void) { IRQ_PRIORITIES = 0x4080; ENABLE_IRQ = 1; while (!done) {} DATA = 4; }"""
    assert sent(boot(make_bootable("cortex-m0", main=main))) == [1, 2, 3, 4]


@pytest.mark.parametrize("cpu, level", [("cortex-m0", "-O0"), ("cortex-m4", "-Os"), ("cortex-m55+nomve", "-O2")])
def test_long_delay_loops_are_skipped_to_their_exact_ends(cpu, level):
    main = """int main(void) {
        volatile unsigned up; for (up = 0; up < 400000003; up++) {} DATA = up;
        volatile unsigned short down = 60000; while (down > 7) down--; DATA = down;
        for (unsigned i = 0; i < 90000; i += 3) { ASM("nop"); if (i == 30000) DATA = i; }
        unsigned sum = 0; for (unsigned i = 0; i < 1000; i++) { ASM(""); sum += i; } DATA = sum;
    }"""
    run = boot(make_bootable(cpu, level, main=main))
    assert sent(run) == [400000003, 7, 30000, 499500]
    assert run.ending == Ending.RETURNED and run.events["rounds"][0] > 399_999_000


def test_an_image_behind_a_boot_loader_uses_its_rom_its_bit_band_and_code_in_ram():
    main = """static volatile unsigned flags;
    __attribute__((section(".fast"))) volatile unsigned apart;
    __attribute__((noinline, long_call, section(".data.code"))) void in_ram(void) { DATA = apart; }
    void SysTick_Handler(void) { DATA = 3; }
    int main(void) {
        REGISTER(0xE000ED08) = 0x08004000;
        (*(void (***)(void))0x1FFF1FF8)[2]();
        REGISTER(0x22000000 + ((unsigned)&flags - 0x20000000) * 32 + 4 * 5) = 1; DATA = flags;
        apart = 7; in_ram();
        TICK_CONTROL = 7; ASM("wfi");
    }"""
    edit((project := make_bootable(main=main)) / "link.ld", "0x08000000", "0x08004000")
    run = boot(project)
    assert sent(run) == [32, 7, 3] and Kind.ROM_CALL in run.events["kind"]


def test_the_low_water_mark_counts_frames_and_the_exception_on_top():
    main = """void SysTick_Handler(void) { volatile char frame[200]; frame[0] = DATA = 1; }
    int main(void) { volatile char frame[400]; frame[0] = 1; TICK_CONTROL = 7; for (;;) ASM("wfi"); }"""
    [stack] = boot(make_bootable(main=main)).stacks
    assert 400 + 32 + 200 <= stack.depth <= 400 + 32 + 200 + 32
