"""`check` judges the build that ships, through the ordinary life of a project."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

import flagopt
from flagopt.workflows.init.versioned_names import lasting_name
from tests.support.firmware import append, edit
from tests.support.fixtures import flagopt_command
from tests.support.repositories import commit
from tests.support.tools import PROGRAMS, need

pytestmark = pytest.mark.slow
SPACE = 'extends = "none"\nlevels = ["-Os"]\n[options]\n"-fno-inline" = { flags = ["-fno-inline"] }'
BY_HAND = "ifneq ($(FLAGOPT_OFF),1)\nTUNED = {}\nendif\n"


def case(name):
    need("arm-none-eabi-gcc", "make", "git")
    return Path(shutil.copytree(PROGRAMS / name, name)).absolute()


def tuned(folder):
    Path("space.toml").write_text(SPACE)
    result = flagopt.tune(folder, "size", space="space.toml", trials=0, skip_baselines=True)
    (folder / "flags.json").write_text(result.export("json", pick="smallest"))
    return result.pick("smallest")


def test_a_file_that_the_merged_export_does_not_reach_fails_the_check_and_is_named():
    folder = case("two-makes")
    build = 'command = "make -C lib && make -C app"\nartifact = "app/fw.elf"\ncc = "arm-none-eabi-gcc"'
    (folder / "flagopt.toml").write_text(f'target = "none"\n[build]\n{build}')
    (folder / "flags.mk").write_text("# flagopt\n" + BY_HAND.format(" ".join(tuned(folder).flags)))

    def merge(name):
        edit(folder / name / "Makefile", "-O0", "-O0 $(TUNED)")
        append(folder / name / "Makefile", "include ../flags.mk")
        return flagopt.check(folder / "flags.json")

    unmerged = flagopt.check(folder / "flags.json")
    assert unmerged.passed and "includes no export" in unmerged.notes[-1]
    (problem,) = merge("app").problems
    assert "lib/mix.c: built without -Os" in problem and "main.c" not in problem
    merged = merge("lib")
    assert merged.passed and "gives the same binary" in merged.notes[-1]


def test_a_commit_that_renames_the_artifact_and_outputs_that_come_and_go_change_nothing():
    folder = case("versioned-name")
    edit(folder / "Makefile", "-o $@", "-o $@\n\tarm-none-eabi-objcopy -O binary $@ update.bin")
    edit(folder / "Makefile", "-Os", "-O0")
    (folder / ".gitignore").write_text("*.elf\n*.bin\n")
    subprocess.run(["make", "-s"], cwd=commit(folder), check=True)
    flagopt_command("init", folder)
    assert 'artifact = "fw-*.elf"' in (folder / "flagopt.toml").read_text()
    tuned(folder)
    (commit(folder) / "update.bin").unlink()
    found = json.loads(flagopt_command("check", folder / "flags.json", "--json").out)
    assert (found["passed"], found["changes"]) == (True, [])
    edit(folder / "Makefile", "update.bin", "update.bin\n\tcp $@ fw-copy.elf")
    assert "matches both" in flagopt_command("check", folder / "flags.json", code=2).err


@pytest.mark.parametrize(
    ("name", "others", "written"),
    [
        ("out/fw_v1.4.2-13-g0a1b2c3-dirty.elf", [], "out/fw_*.elf"),
        ("inav_8.0.1_MATEKF405.elf", ["inav_8.0.1_MATEKF722.elf"], "inav_*_MATEKF405.elf"),
        ("app-2027-01-02.elf", [], "app-*.elf"),
        ("fw-1.2.elf", ["fw-boot.elf"], "fw-1.2.elf"),
        ("lua5.4", [], "lua5.4"),
        ("fw-stm32f405.elf", [], "fw-stm32f405.elf"),
    ],
)
def test_init_writes_a_wildcard_for_a_version_and_for_nothing_else(name, others, written):
    assert lasting_name(name, others, Path()) == written
