"""A default result runs on the machine that the project's own build runs on, and rounds as that does."""

import json
import re
import subprocess
from pathlib import Path

import pytest

import flagopt
from flagopt.compiler.instruction_sets import compiler_features
from flagopt.compiler.toolchain import find_toolchain
from tests.support.firmware import verdicts
from tests.support.linux import DIVIDES, MULTIPLIES, make_linux
from tests.support.tools import ARM_GCC, need, output_of, shell_script

pytestmark = pytest.mark.slow
A53 = "-O2 -mcpu=cortex-a53"


def tune(project, **options):
    space = 'extends = "gcc-4.9"\nlevels = ["-O2"]\nexclude = ["-f*", "--param*", "-Wl*", "-mtune"]\n'
    Path("machines.toml").write_text(space)
    return flagopt.tune(project, "time", target="qemu-arm", space="machines.toml", trials=3, jobs=1, **options)


def run_export(result, project, cpu, *arguments):
    (project / "flags.mk").write_text(result.export("make", pick="fastest"))
    output_of("make", "-B", "-f", "Makefile", "-f", "flags.mk", cwd=project)
    argv = ["qemu-arm", "-cpu", cpu, "-L", "/usr/arm-linux-gnueabihf", project / "app", *arguments]
    return subprocess.run(argv, capture_output=True, text=True)


def test_a_study_keeps_to_an_older_cpu_until_a_newer_one_is_named(arm):
    project = make_linux(ARM_GCC, "-O2 -mtune=cortex-a9", main=DIVIDES)
    result = tune(project)
    assert all(trial.ok for trial in (*result.baselines, *result.trials()))
    assert run_export(result, project, "cortex-a9").returncode == 0
    assert "instruction set (" not in result.export("make", pick="fastest")
    promised = re.search(r"add --cpu cortex-a53\. .* ([\d.]+)× better", " ".join(result.report.notes))
    assert float(promised[1]) > 2

    named = flagopt.resume("app", cpu="cortex-a53", trials=12)
    assert named.pick("fastest").values["time"] < result.pick("fastest").values["time"] / 2
    assert "raises the instruction set" in named.export("make", pick="fastest")
    assert run_export(named, project, "cortex-a9").returncode != 0
    with pytest.raises(flagopt.InputError, match="--cpu: was cortex-a53, is now not set"):
        tune(project)


def test_a_named_cpu_brings_no_fusing_and_its_export_can_be_checked(arm, cli):
    project = make_linux(ARM_GCC, main=MULTIPLIES)
    result = tune(project, cpu="cortex-a53")
    assert all(trial.ok for trial in (*result.baselines, *result.trials()))
    assert result.report.caveats(result.pick("fastest")) == []
    assert run_export(result, project, "max", "0.1").stdout.startswith("4999 ")
    file = project / "flags.json"
    assert "raises the instruction set" in cli("export", "--pick", "fastest", "-o", file).err
    cli("check", file)
    document = json.loads(file.read_text())
    file.write_text(json.dumps(document | {"setup": document["setup"] | {"cpu": None}}))
    assert "name the CPU" in cli("check", file, code=1).out


def test_a_wrappers_own_flags_count_as_the_projects(arm):
    wrapper = shell_script("sdk-arm-linux-gnueabihf-gcc", f'exec {ARM_GCC} -mfpu=neon "$@"')
    assert verdicts(make_linux(str(wrapper), main=DIVIDES), "-O3 -mfpu=neon") == ["ok"]
    tuned, neon, registers = verdicts(
        make_linux(ARM_GCC, main=DIVIDES), "-mtune=cortex-a53", "-mfpu=neon", "-mfpu=vfpv3"
    )
    assert tuned == "ok" and "neon" in neon and "d32" in registers


def test_a_file_whose_attributes_ask_for_more_is_refused_whatever_the_flags_say(arm):
    newer = '#ifdef __OPTIMIZE_SIZE__\n__asm__(".eabi_attribute Tag_CPU_arch, 14");\n#endif\n'
    assert "armv8" in verdicts(make_linux(ARM_GCC, main=DIVIDES, newer=newer + "int one;"), "-Os")[0]


def test_the_manifests_cpu_applies_only_where_it_fits(arm):
    top = 'cpu = "cortex-a7"'
    fitting, newer = verdicts(make_linux(ARM_GCC, top=top, main=DIVIDES), "-O2 -mcpu=cortex-a7", A53)
    assert fitting == "ok" and "a cortex-a7 lacks" in newer
    assert "name the CPU" in verdicts(make_linux("aarch64-linux-gnu-gcc", top=top, main=DIVIDES), A53)[0]
    with pytest.raises(flagopt.InputError, match="Did you mean 'cortex-a7'"):
        verdicts(make_linux(ARM_GCC, top='cpu = "cortexa7"', main=DIVIDES))


def test_this_machine_is_no_board():
    toolchain = find_toolchain(None, need("gcc"))
    flag = "-march=native" if toolchain.arch == "x86_64" else "-mcpu=native"
    assert compiler_features(toolchain, (flag,)) > compiler_features(toolchain, ())
    assert "name the CPU" in verdicts(make_linux("gcc", main=DIVIDES), flag)[0]
    assert verdicts(make_linux("gcc", top='cpu = "native"', main=DIVIDES), flag) == ["ok"]


@pytest.mark.parametrize(("own", "same", "other"), [("-O2", "-O3", "-O1"), ("-O0", "-O2 -ffp-contract=off", "-O2")])
def test_where_every_cpu_can_fuse_a_build_does_as_the_projects_own(own, same, other):
    project = make_linux("aarch64-linux-gnu-gcc", own, main=MULTIPLIES)
    sound, broken, allowed = verdicts(project, same, other, f"{other} -ffast-math")
    assert sound == allowed == "ok" and "round differently" in broken
