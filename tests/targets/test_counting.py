"""QEMU counts what the real core would run, and time is refused where a count cannot stand for it."""

from pathlib import Path

import pytest

import flagopt
from flagopt.model.run import Run
from flagopt.targets.base import RunJob
from flagopt.targets.cpus import known_cpus
from tests.support.kernels import MODES, target
from tests.support.tools import PROGRAMS, need, output_of

pytestmark = pytest.mark.slow
DOT_PRODUCT, AES = '-DINSTRUCTION="0xfc220d44"', '-DINSTRUCTION="0xffb00302"'


def built(arch, source, *flags):
    output_of(need(MODES[arch][1]), "-O1", "-pthread", *flags, PROGRAMS / source, "-o", "program")
    return Path("program").read_bytes()


def run(arch, image, *args, cpu="cortex-a53"):
    return target(arch, cpu).execute(RunJob(image, Run("default", args), 300))[0]


def threads_manifest(way):
    build = f'[build]\nsources = ["{PROGRAMS / "threads.c"}"]\nldflags = ["-pthread"]'
    Path("flagopt.toml").write_text(f'target = "qemu-aarch64"\n{build}\n[run.default]\nargs = ["{way}"]')
    need("aarch64-linux-gnu-gcc", "qemu-aarch64")
    return "."


@pytest.mark.parametrize("arch", ["arm", "aarch64"])
def test_threads_lose_no_counts(arch):
    image = built(arch, "threads.c")
    alone = run(arch, image, "alone").values["instructions"]
    for way, work in (("apart", 1), ("map", 1.5)):
        together = run(arch, image, way)
        assert together.threads == 3
        assert together.values["instructions"] == pytest.approx(work * alone, rel=0.01)


def test_threads_that_work_apart_are_timed_exactly():
    result = flagopt.tune(threads_manifest("apart"), "time", trials=0, skip_baselines=True)
    assert not result.report.study.calibration.noisy
    assert any("3 threads" in note for note in result.report.notes)


@pytest.mark.parametrize(
    ("way", "reason"),
    [("spin", "as it does when one spins"), ("lock", "keep waiting for each other"), ("sleep", "sleeps or polls")],
)
def test_time_is_refused_where_threads_wait_or_spin(way, reason, cli):
    said = cli("tune", threads_manifest(way), "--objective", "time", "--skip-baselines", code=2).err
    assert reason in " ".join(said.split()) and "ssh://" in said


def test_size_can_still_be_tuned_where_threads_spin():
    assert flagopt.tune(threads_manifest("spin"), "size", trials=0, skip_baselines=True).front[0].checked


def test_a_64_bit_program_sees_only_the_features_of_its_core():
    image = built("aarch64", "extensions.c")
    atomics, dot_product, sve, memory_copy = 1 << 8, 1 << 20, 1 << 22, 1 << 43
    for name, cpu in known_cpus().items():
        if cpu.runs("aarch64"):
            first, second = (int(word, 16) for word in run("aarch64", image, cpu=name).stdout.split())
            assert bool(first & atomics) == bool(first & dot_product) == ("v8.2" in cpu.features), name
            assert bool(first & sve) == bool(cpu.sve) and not second & memory_copy, name


def test_a_32_bit_program_gets_no_modelled_time_from_instructions_that_its_core_lacks():
    image = built("arm", "extensions.c", DOT_PRODUCT)
    assert run("arm", image, cpu="cortex-a7").stdout == b"0\n"
    assert "cortex-a72 lacks" in run("arm", image, cpu="cortex-a72").untimeable.problem
    assert not run("arm", image, cpu="cortex-a76").untimeable


def test_optional_cryptography_is_pointed_out():
    assert "cryptography" in run("arm", built("arm", "extensions.c", AES)).remarks[0]


def test_a_build_for_a_newer_core_is_told_to_name_it(cli):
    Path("main.c").write_text('int main(void) { __asm__ volatile(".inst.w 0xe8d00faf"); }')  # lda, of ARMv8
    Path("flagopt.toml").write_text('target = "qemu-arm"\n[build]\nsources = ["main.c"]')
    said = cli("tune", ".", "--cpu", "cortex-a7", "--skip-baselines", code=2).err
    assert "cortex-a7 lacks" in " ".join(said.split())
