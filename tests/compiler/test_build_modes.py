import shutil
from pathlib import Path

import pytest

import flagopt
from tests.support.tools import FEW_FLAGS, PROGRAMS, need, shell_script

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("mode", ["direct", "assembler", "bitcode"])
def test_every_mode_builds_the_filter_right(arm, mode):
    need("clang")
    result = flagopt.measure_flags("bw-filter", "-O2 -flto", target="qemu-arm", build_mode=mode)
    assert all(trial.ok for trial in (*result.front, *result.baselines))
    assert result.report.study.context.compiler == ("clang" if mode == "bitcode" else "gcc")


@pytest.mark.quick
def test_a_static_program_holds_its_c_library(workload):
    sizes = [
        flagopt.measure_flags(workload(), "-O2", "size", link=how).front[0].values["size"]
        for how in ("dynamic", "static")
    ]
    assert sizes[1] > 50 * sizes[0]


@pytest.mark.parametrize("target", ["local", "qemu-arm", "qemu-aarch64"])
def test_clang_has_a_space_of_its_own_on_every_target(arm, workload, target):
    result = flagopt.tune(workload(), "size", cc=need("clang"), target=target, strategy="random", trials=6)
    assert result.report.study.context.space == "clang"
    assert sum(trial.ok for trial in result.candidates()) >= 5
    assert any("-mllvm" in trial.flags for trial in result.trials())
    assert result.verify().startswith("Verified")


def test_a_space_for_another_compiler_is_refused(cli, workload):
    assert "is for gcc" in cli("tune", workload(), "--cc", need("clang"), "--space", "gcc-4.9", code=2).err


def firmware(flash_bytes, extra=""):
    need("arm-none-eabi-gcc")
    shutil.copy(PROGRAMS / "firmware.c", ".")
    Path("link.ld").write_text((PROGRAMS / "firmware.ld").read_text().replace("FLASH_BYTES", str(flash_bytes)))
    flags = 'cflags = "-mcpu=cortex-m4 -mthumb"\nldflags = "-nostdlib -T link.ld"'
    Path("flagopt.toml").write_text(f'target = "none"\n[build]\nsources = ["firmware.c"]\n{flags}\n{extra}')


def test_firmware_is_labelled_as_not_run_and_keeps_its_vector_table(cli):
    firmware(4096)
    assert "(not run)" in cli("tune", ".", "--objective", "size,ram,stack", "--trials", 2, "--space", FEW_FLAGS).out
    document = cli("export").json
    assert all(point["not_run"] for point in document["points"])
    with_lto = [each for each in (*document["baselines"], *document["points"]) if "-flto" in each["flags"]]
    assert "lost vectors" in with_lto[0]["diagnostic"]
    assert all(any("vectors" in flag for flag in each["flags"]) for each in with_lto if each["status"] == "ok")
    values = document["baselines"][2]["values"]
    assert values["ram"] == 404
    arrays, exception_frame = 4 * (64 + 32), 36
    assert arrays <= values["stack"] - exception_frame <= arrays + 40


def test_a_baseline_that_does_not_fit_in_flash_is_skipped(cli):
    firmware(180)
    assert "The baseline '-O0' is skipped" in cli("tune", ".", "--trials", 0).err


def test_what_cannot_be_done_without_running_is_refused(cli):
    firmware(4096)
    assert "Nothing runs" in cli("tune", ".", "--objective", "time", code=2).err
    firmware(4096, 'keep = ["vector"]')
    assert "Did you mean 'vectors'?" in cli("tune", ".", code=2).err


@pytest.mark.usefixtures("may_write_here")
def test_cxx_is_preprocessed_again_only_when_flags_change_its_macros():
    log = Path("log").absolute()
    spy = shell_script("spy-gcc", f'echo "$@" >>{log}\nexec gcc "$@"')
    Path("spy-g++").symlink_to(need("g++"))
    Path("a.cpp").write_text("int main() {\n#ifdef __FAST_MATH__\nreturn 1;\n#endif\n}")
    Path("flagopt.toml").write_text('[build]\nsources = ["a.cpp"]')
    result = flagopt.measure_flags(".", ["-O2 -fno-ivopts", "-O2 -ffast-math"], "size", cc=spy, jobs=1)
    assert [trial.status for trial in result.front] == ["ok", "wrong-output"]
    assert [
        flag in " ".join(line for line in log.read_text().splitlines() if "-E a.cpp" in line)
        for flag in ("-fno-ivopts", "-ffast-math")
    ] == [False, True]
