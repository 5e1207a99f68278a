"""Studies whose exports must carry more than one line of flags."""

import shutil
from dataclasses import replace

import pytest

import flagopt
from tests.formats.exports.building import build, identity
from tests.support.firmware import edit, make_firmware
from tests.support.projects import BUILDS, MAKEFILE, project
from tests.support.tools import need

pytestmark = pytest.mark.slow


def test_the_manifests_flags_reach_the_users_own_build():
    manifest = f'{BUILDS["make"][1]}\ncflags = "-DANSWER=7 -O3"\nldflags = "-Wl,-z,now"'
    folder = project({"Makefile": MAKEFILE.replace(" -DANSWER=42", "")}, manifest)
    result = flagopt.measure_flags(folder, "-Os", "size", target="none")
    assert result.export("flags") == "-DANSWER=7 -O3 -Wl,-z,now -Os\n"
    assert result.verify("make").startswith("Verified")
    assert build(result, "make", {}, shutil.copytree(folder, "mine")).returncode == 0
    assert identity("mine/app") == result.front[0].binary


def test_one_command_that_compiles_and_links_keeps_a_pinned_file():
    files = {"Makefile": "app:\n\t$(CC) -O2 -DANSWER=42 main.c work.c rare.c -o app -lm\n"}
    folder = project(files, f'{BUILDS["make"][1]}\npin = {{ "work.c" = "-O0" }}')
    result = flagopt.measure_flags(folder, "-Os -flto", "size", target="none")
    assert result.report.study.context.kept.levels == {"work.c": "-O0"}
    assert result.verify("make").startswith("Verified")


def test_meson_keeps_the_flags_that_its_cross_file_gives_with_the_compiler():
    cross = f"[binaries]\nc = ['{need('aarch64-linux-gnu-gcc')}', '-mcpu=cortex-a72']\nar = 'aarch64-linux-gnu-ar'\n"
    cross += "[host_machine]\nsystem = 'linux'\ncpu_family = 'aarch64'\ncpu = 'cortex-a72'\nendian = 'little'\n"
    files, manifest = BUILDS["meson"]
    folder = project(files | {"pi.ini": cross}, manifest.replace("setup", "setup --cross-file pi.ini"))
    result = flagopt.measure_flags(folder, "-Os -fno-ivopts", "size", target="none")
    assert "'-mcpu=cortex-a72']" in result.export("meson")
    assert result.verify("meson").startswith("Verified")


def test_meson_carries_a_profile(arm, tmp_path):
    (tmp_path / "space.toml").write_text('extends = "none"\nlevels = ["-O3"]\n')
    result = flagopt.tune(project(system="meson"), pgo=True, space="space.toml", target="qemu-arm", trials=2, jobs=1)
    guided = next(trial for trial in result.trials() if trial.profile)
    assert result.verify("meson", pick=guided.uid).startswith("Verified")


def test_firmware_that_a_guard_refuses_does_not_verify():
    folder = make_firmware()
    edit(folder / "link.ld", "*(.bss*)", "*(.bss)")
    edit(folder / "Makefile", " -fdata-sections", "")
    (folder / "flagopt.toml").write_text('[build]\ncommand = "make"\nartifact = "fw.elf"\n')
    result = flagopt.measure_flags(folder, "-Os -fdata-sections", "size", target="none")
    (broken,) = result.front
    assert broken.status == "broken"
    stored_unguarded = replace(broken, status=type(broken.status).OK, diagnostic="")
    with pytest.raises(flagopt.FlagoptError, match=r"must not be used \(broken\).*\.bss"):
        replace(result, report=replace(result.report, points=(stored_unguarded,))).verify("make")
