"""Studies on the target cortex-m, through the command line."""

from pathlib import Path

import pytest

from flagopt.harness.opening import open_harness
from flagopt.harness.request import resolve
from flagopt.host import elf
from flagopt.model.errors import InputError
from flagopt.model.settings import Resources, Settings
from flagopt.model.trial import Status
from flagopt.preflight.reference import evaluator_for
from flagopt.targets.base import RunJob
from flagopt.workload.manifest import Manifest
from tests.support.cortex_m import BARE_METAL_GCC
from tests.support.firmware import edit, make_firmware
from tests.support.tools import FEW_FLAGS, PROGRAMS, need, output_of

pytestmark = pytest.mark.slow
ON_THE_CHIP = "--target", "cortex-m", "--jobs", "1"
SHORT_STUDY = "--space", FEW_FLAGS, "--jobs", 1
MANIFEST = 'target = "cortex-m"\n[build]\ncommand = "make"\nartifact = "fw.elf"\n'


@pytest.fixture
def firmware():
    folder = make_firmware()
    (folder / "flagopt.toml").write_text(f'{MANIFEST}driver = ["bench.c"]\n')
    return folder


def outputs(folder, *flag_sets):
    """What the driver prints, and what was built, for each."""
    with open_harness(resolve(Settings(str(folder), ("time",)), Resources(jobs=1))) as harness:
        builder = harness.builder
        builds = [builder.unguarded(harness.name, builder.candidate(flags)) for flags in flag_sets]
        jobs = (RunJob.of(built.programs[0], harness.cases[0].run, 20) for built in builds)
        return [(harness.target.execute(job)[0], built) for job, built in zip(jobs, builds, strict=True)]


def test_firmware_is_timed_by_its_driver_and_sized_by_its_real_image(cli, firmware):
    with (firmware / "flagopt.toml").open("a") as manifest:
        manifest.write('[chip]\nclock = "16 MHz"\n')
    limits = "--constraint", "size<=2KiB", "--constraint", "time<=60ms", "--baseline=-O3"
    shown = cli("tune", firmware, "--objective", "time", *limits, "--trials", 1, *SHORT_STUDY).out
    study = cli("export", "--format", "json").json
    own, fastest = study["baselines"][0], study["points"][0]
    assert study["cpu"] == "cortex-m4" and "time<=960000" in study["constraints"]
    assert own["values"]["time"] > 960_000 >= fastest["values"]["time"]
    assert f"{fastest['values']['time'] / 16:,.1f}" in shown and "16 MHz" in shown
    assert "not byte for byte the shipped code" in " ".join(shown.split())
    assert "Verified" in cli("export", "--format", "make", "--pick", "fastest", "--verify").err
    output_of("make", "-C", firmware)
    assert own["values"]["size"] == elf.loaded((firmware / "fw.elf").read_bytes()).size

    edit(firmware / "flagopt.toml", "[chip]", "[chip]\nwait-states = 2")
    assert "flash: was not set, is now 2 wait states" in cli("resume", "--trials", 2, code=2).err


def test_a_driver_computes_what_it_does_on_this_machine_even_in_a_full_chip(firmware):
    output_of(need("gcc"), firmware / "bench.c", firmware / "dsp.c", "-o", "native")
    edit(
        firmware / "link.ld", "LENGTH = 16K\n  RAM", "LENGTH = 1K\n  LAST (r) : ORIGIN = 0x08000400, LENGTH = 4\n  RAM"
    )
    edit(firmware / "link.ld", "LENGTH = 16K", "LENGTH = 1100")
    edit(firmware / "link.ld", "  _sidata", "  .last : { LONG(1) } > LAST\n  _sidata")
    edit(firmware / "Makefile", "-nostartfiles", "-nostdlib -s -Wl,--fatal-warnings")
    for execution, _ in outputs(firmware, (), ("-Os", "-flto")):
        assert execution.stdout.decode() == output_of("./native")


def test_link_time_optimisation_cannot_fold_what_only_the_real_main_sets(firmware):
    edit(
        firmware / "dsp.c",
        "void filter",
        "int passes;\nint work(int x) { for (int i = 0; i <= passes; i++) x *= x; return x; }\nvoid filter",
    )
    edit(firmware / "main.c", "    settle();", "    extern int passes;\n    passes = ADC_DATA;")
    (firmware / "bench.c").write_text("int work(int); int main(void) { return work(3); }")
    ((execution, built),) = outputs(firmware, ("-O2", "-flto"))
    assert execution.code == 9
    assert "passes" in {each.name for each in elf.symbols(built.programs[0].driven)}


@pytest.mark.quick
def test_a_driver_stands_in_for_a_function_and_prints_floats_with_the_small_c_library(firmware):
    (firmware / "bench.c").write_text(
        '#include <stdio.h>\n#include "app.h"\nvoid settle(void) { printf("%.2f", BLOCK / 3.0); }\n'
        "int main(void) { settle(); }"
    )
    ((execution, _),) = outputs(firmware, ())
    assert (execution.code, execution.stdout) == (0, b"85.33")


def test_a_format_that_the_small_c_library_lacks_is_pointed_out(firmware):
    edit(firmware / "bench.c", '"%lx\\n", (unsigned long)', '"%llx\\n", (unsigned long long)')
    with open_harness(resolve(Settings(str(firmware)), Resources(jobs=1))) as harness:
        assert "prints with %llx" in " ".join(harness.notes)


def test_code_that_the_script_puts_in_ram_pays_no_wait_states(firmware):
    with (firmware / "flagopt.toml").open("a") as manifest:
        manifest.write("[chip]\nwait_states = 4\nflash_width = 256\n")
    ((in_flash, _),) = outputs(firmware, ())
    edit(firmware / "link.ld", "*(.data*)", "*(.RamFunc) *(.data*)")
    edit(firmware / "dsp.c", "uint32_t checksum", '__attribute__((section(".RamFunc"))) uint32_t checksum')
    ((in_ram, _),) = outputs(firmware, ())
    branches = 20 * 512 * 8  # One for each bit of each round's output.
    assert in_ram.stdout == in_flash.stdout
    assert in_flash.values["time"] - in_ram.values["time"] == pytest.approx(4 * branches, rel=0.01)


@pytest.mark.parametrize(
    ("driver", "said"),
    [
        (
            "void ADC_IRQHandler(void); int main(void) { ADC_IRQHandler(); }",
            r"ADC_IRQHandler \(at 0x0800\w{4}\) reads the peripheral at 0x4001204c\nThe emulated chip has memory but",
        ),
        ('int main(void) { asm("wfi"); }', r"main \(at 0x\w{8}\) waits for an interrupt"),
        (None, r'main \(at 0x0800\w{4}\) waits for an interrupt\n.*driver = \["bench.c"\]'),
        ("int mian(void) { return 0; }", "the driver bench.c has no main"),
        ("int main(void) { return x; }", r"(?s)the driver does not compile:.*bench.c:1.*flags of main.c"),
        ("void send(void); int main(void) { send(); }", "undefined reference to `send'"),
    ],
)
def test_a_driver_that_cannot_work_is_told_why(firmware, driver, said):
    if driver:
        (firmware / "bench.c").write_text(driver)
    else:
        (firmware / "flagopt.toml").write_text(MANIFEST)
    with (
        pytest.raises(InputError, match=said),
        open_harness(resolve(Settings(str(firmware)), Resources(jobs=1))) as harness,
    ):
        evaluator_for(harness)


def test_a_candidate_that_hangs_is_stopped(firmware):
    edit(
        firmware / "dsp.c",
        "    uint32_t crc = ~0u;",
        "    uint32_t crc = ~0u;\n#ifdef HANG\nwhile (*(volatile short *)taps);\n#endif",
    )
    with open_harness(resolve(Settings(str(firmware)), Resources(jobs=1))) as harness:
        outcome = evaluator_for(harness).run(harness.builder.build(harness.builder.candidate(["-DHANG"])), insist=True)
    assert outcome.status is Status.TIMEOUT and outcome.diagnostic.startswith("checksum (at 0x")


def test_the_build_names_the_core_and_one_without_a_model_counts_instructions(cli, firmware):
    edit(firmware / "Makefile", "cortex-m4", "cortex-m7")
    said = cli("tune", firmware, code=2).err
    assert "no cycle model of cortex-m7" in said and "--objective instructions" in said
    with open_harness(resolve(Settings(str(firmware), ("instructions",)), Resources(jobs=1))) as harness:
        assert harness.context().cpu == "cortex-m7"


def test_the_same_manifest_tunes_for_size_with_nothing_run(firmware):
    with open_harness(resolve(Settings(str(firmware), targets=("none",)), Resources(jobs=1))) as harness:
        assert harness.builder.build(harness.builder.candidate([])).programs[0].driven is None


def test_firmware_from_sources_takes_a_driver_too(cli, firmware):
    ((by_make, _),) = outputs(firmware, ["-O2"])
    (firmware / "flagopt.toml").write_text(
        'target = "cortex-m"\n[build]\nsources = ["startup.s", "*.c"]\ndriver = "bench.c"\ncflags = "-mcpu=cortex-m4"\n'
        'ldflags = "-Tlink.ld -nostartfiles --specs=nano.specs"\n'
    )
    ((execution, built),) = outputs(firmware, ["-O2"])
    assert execution.stdout == by_make.stdout
    assert execution.values == pytest.approx(by_make.values, rel=0.001)
    assert "printf" not in {each.name for each in elf.symbols(built.programs[0].image)}
    assert "only for firmware" in cli("tune", firmware, "--target", "local", code=2).err


def test_a_library_is_run_by_its_driver_on_the_core_that_it_is_built_for(firmware):
    edit(firmware / "Makefile", "cortex-m4", "cortex-m0")
    edit(firmware / "Makefile", "fw.elf:", "libdsp.a: dsp.o\n\t$(AR) rcs $@ $^\n\nfw.elf:")
    edit(firmware / "flagopt.toml", "fw.elf", "libdsp.a")
    (slow, _), (fast, _) = outputs(firmware, ("-O0",), ("-O2",))
    assert slow.stdout == fast.stdout != b"" and slow.values["time"] > 2 * fast.values["time"]


def test_an_ordinary_program_is_tuned_as_it_is_and_replayed_by_a_script(cli, workload):
    need(BARE_METAL_GCC)
    folder = workload(run='args = ["3"]')
    shown = cli("tune", folder, *ON_THE_CHIP, "--cpu", "cortex-m33", "--trials", 1, "--space", FEW_FLAGS).out
    assert "borrowed" in shown and "table of the cortex-m4" in shown
    uid = cli("export", "--format", "json").json["points"][0]["uid"]
    Path("replay.sh").write_text(cli("replay", uid, "--script").out)
    output_of("gcc", PROGRAMS / "sums.c", "-o", "native")
    assert output_of("sh", "replay.sh", "out") == output_of("./native", "3")


def test_a_compiler_for_linux_is_refused(cli, workload, arm):
    assert "cortex-m has no operating system" in cli("tune", workload(), *ON_THE_CHIP, "--cc", arm, code=2).err


def test_a_profile_is_refused_rather_than_left_empty(cli, workload):
    need(BARE_METAL_GCC)
    assert "cannot write a profile" in cli("tune", workload(), *ON_THE_CHIP, "--pgo", code=2).err


@pytest.mark.quick
@pytest.mark.parametrize("clock", ['"168MHz"', '" 168 mhz"', "168_000_000", "168e6", '"0.168 GHz"', '"168M"'])
def test_a_clock_is_read_as_people_write_it(clock):
    Path("flagopt.toml").write_text(f'{MANIFEST}[chip]\nclock = {clock}\nFlash_Width = "128 bits"')
    chip = Manifest.read(Path("flagopt.toml")).chip.chip
    assert (chip.hertz, chip.flash_bits) == (pytest.approx(168e6), 128)


@pytest.mark.quick
@pytest.mark.parametrize(
    "line", ["clock = 168", 'clock = "fast"', "clock = nan", "wait-states = -1", "flash-width = 7"]
)
def test_a_chip_that_cannot_be_is_refused(line):
    Path("flagopt.toml").write_text(f"{MANIFEST}[chip]\n{line}")
    with pytest.raises(InputError, match=r"bad value for '\w+' in \[chip\]"):
        Manifest.read(Path("flagopt.toml"))


def test_doctor_finds_the_emulator_and_names_the_missing_compiler(cli, monkeypatch):
    need(BARE_METAL_GCC)
    monkeypatch.setenv("PATH", str(Path.cwd()))
    said = cli("doctor", "--target", "cortex-m", code=1).out
    assert "apt-get install gcc-arm-none-eabi libnewlib-arm-none-eabi" in said and "Unicorn 2." in said
    assert "qemu" not in said
