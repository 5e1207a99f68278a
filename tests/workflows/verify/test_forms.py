"""An export takes the plainest form that gives the measured binary, and reaches nothing else."""

import re
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

import flagopt
from flagopt.store.store import open_store
from flagopt.web.downloads import export_file
from tests.formats.exports.building import identity, run, write
from tests.support.firmware import edit
from tests.support.projects import BUILDS, MAKEFILE, project
from tests.support.tools import FEW_FLAGS, need

pytestmark = pytest.mark.slow
FLAGS = "-Os -fno-ivopts -ffunction-sections -Wl,--gc-sections"
APP = "CFLAGS = -O2 -DANSWER=42\nall: app boot\napp: main.o work.o rare.o\n\t$(CC) $(LDFLAGS) $^ -o $@\n"
BOOT = {
    "boot.c": "int main(int count, char **words) { int sum = 0; while (count--) sum += *words[count]; return sum; }\n"
}


def measured(files, build=None, flags=FLAGS):
    result = flagopt.measure_flags(project(files, build, folder="app"), flags, "size", target="none")
    assert result.front[0].ok, result.front[0].diagnostic
    return result


def built(command, folder="app", **variables):
    """In a copy, so that each build is a clean one."""
    shutil.rmtree("built", ignore_errors=True)
    done = run(command, shutil.copytree(folder, "built"), **variables)
    assert done.returncode == 0, done.stdout
    return Path("built")


def test_a_study_finds_the_form_and_its_patch_leaves_it_resumable(cli):
    folder = project({"Makefile": APP + "boot: boot.o\n", **BOOT}, folder="app")
    boot = identity(built("make") / "boot")
    result = flagopt.tune(folder, "size", target="none", trials=0, jobs=1, space=FEW_FLAGS)
    text, tuned = result.export("make"), result.front[0].binary
    assert "app: override CFLAGS += $(FLAGOPT_CFLAGS)" in text and "Unverified" not in text and text.count("\n") <= 20
    assert export_file(result.report, result.front[0], "make").content.decode() == text

    with open_store(result.db) as store:  # As an earlier release stored it.
        store.get(None).save(context=replace(result.report.study.context, export_form=None))
    cli("export", "-o", "flags.patch")
    assert run("git apply ../flags.patch", folder).returncode == 0
    assert (folder / "flags.mk").read_text() == text
    assert [identity(built("make") / "boot"), identity("built/app")] == [boot, tuned]
    assert identity(built("make 'CFLAGS=-O2 -DANSWER=42'") / "app") == tuned
    assert identity(built("make", FLAGOPT_OFF="1") / "app") == result.baselines[0].binary
    assert "a/Makefile" not in flagopt.resume(trials=0).export("patch")


def test_flags_outlast_a_new_version_in_the_name_and_reach_a_link_that_has_no_variable():
    rules = "V = 1\nCFLAGS = -O2 -DANSWER=42\napp-$(V).elf: main.o work.o rare.o\n\t$(CC) $^ -o $@\n"
    result = measured({"Makefile": rules}, 'command = "make"\nartifact = "app-*.elf"')
    result.verify("make")
    write("app", {"flags.mk": (text := result.export("make"))})
    assert "launcher" not in text
    assert identity(built("make -f Makefile -f flags.mk V=2") / "app-2.elf") == result.front[0].binary


def test_a_prerequisite_that_ld_links_does_not_inherit_the_flags():
    result = measured({"Makefile": APP + "app: | boot\nboot: boot.o\n\tld -e main $< -o $@\n", **BOOT})
    result.verify("make")
    assert "FLAGOPT_OBJECTS = main.o rare.o work.o" in result.export("make")


def test_an_archive_a_rules_own_variable_and_a_kept_file_need_no_launcher():
    rules = MAKEFILE + "OPT = -O3\n%.o: %.c\n\t$(CC) $(CFLAGS) $(OPT) -c $<\n"
    result = measured({"Makefile": rules}, f'{BUILDS["make"][1]}\npin = {{ "rare.c" = "-O0" }}', "-Os -flto")
    result.verify("make")
    text = result.export("make")
    assert "OPT += $(FLAGOPT_CFLAGS)" in text and "rare.o: FLAGOPT_CFLAGS = -O0 -fno-lto" in text
    assert text.count("\n") <= 20


def test_images_that_share_a_tuned_object_or_hold_the_artifact_are_named():
    rules = APP + "boot: boot.o work.o rare.o\nall: both\nboth: both.c app\n\tgcc boot.c both.c -o both\n"
    both = '__asm__(".section .rodata; .incbin \\"app\\"; .text");\n'
    said = measured({"Makefile": rules, "both.c": both, **BOOT}).verify("make")
    assert "share a tuned object, so they change too, and were not measured: boot, both." in said


def test_the_launcher_lies_apart_names_its_rule_and_spares_other_images(cli):
    rules = (
        "HERE ?= $(dir $(lastword $(MAKEFILE_LIST)))\nall:\n\tgcc -O0 boot.c -o boot\n"
        "\tgcc -O0 -DANSWER=42 -include $(HERE)sdk.h main.c work.c rare.c -o app\n"
    )
    folder = project(
        {"Makefile": "include sdk/rules.mk\n", "sdk/rules.mk": rules, "sdk/sdk.h": "", **BOOT}, folder="app"
    )
    result = flagopt.tune(folder, "size", target="none", trials=0, jobs=1, space=FEW_FLAGS)
    assert "Unchanged: boot." in cli("export", "--verify", "-o", "app/flags.mk").err
    text = (folder / "flags.mk").read_text()
    assert "It needs a launcher" in text and "work.c rare.c -o app" in text and text.count("\n") <= 20
    assert identity(built("make -f Makefile -f flags.mk") / "app") == result.front[0].binary

    edit(folder / "Makefile", "\n", "\ninclude flags.mk\n")
    edit(folder / "sdk/rules.mk", "rare.c -o app", "rare.c $(CFLAGS) $(LDFLAGS) -o $@")
    edit(folder / "sdk/rules.mk", "all:\n\tgcc -O0 boot.c -o boot\n", "app:\n")
    cli("export", "--verify", "-o", "flags.patch")
    assert run("git apply ../flags.patch", folder).returncode == 0
    assert not list(folder.glob("*launcher*"))
    assert identity(built("make") / "app") == result.front[0].binary


def test_a_patch_reaches_each_make_of_a_build():
    files = {
        "lib/Makefile": "CFLAGS = -O2\r\nwork.o: ../work.c\r\n\t$(CC) $(CFLAGS) -c $<",
        "Makefile": "CFLAGS = -O2 -DANSWER=42\napp: main.o rare.o\n\t$(CC) $(LDFLAGS) $^ lib/work.o -o $@\n",
    }
    result = measured(files, 'command = "make -C lib && make"\nartifact = "app"')
    result.verify("patch")
    write(".", {"flags.patch": result.export("patch")})
    assert identity(built("git apply ../flags.patch && make -C lib && make") / "app") == result.front[0].binary
    assert Path("built/lib/Makefile").read_bytes().endswith(b"$<\r\n\r\ninclude ../flags.mk\r\n")


def test_a_make_that_another_starts_reads_the_export_too():
    result = measured({"Makefile": "all:\n\t$(MAKE) -f inner.mk\n", "inner.mk": MAKEFILE})
    result.verify("make")
    assert "launcher" not in result.export("make")


@pytest.mark.parametrize(("pin", "file_flags"), [("", False), ('pin = { "rare.c" = "-O0" }', True)])
def test_cmake_gets_options_for_the_artifacts_targets(pin, file_flags):
    rules = (
        "cmake_minimum_required(VERSION 3.19)\nproject(app C)\nadd_compile_options(-O2 -DANSWER=42)\n"
        "add_library(work work.c rare.c)\nadd_executable(app main.c)\ntarget_link_libraries(app work)\n"
        "add_executable(boot boot.c work.c rare.c)\n"
    )
    build = f'configure = "cmake -B out -G Ninja"\ncommand = "ninja -C out"\nartifact = "out/app"\n{pin}'
    result = measured({"CMakeLists.txt": rules, **BOOT}, build)
    assert "Unchanged: out/boot." in result.verify("patch" if pin else "cmake")
    text = result.export("cmake")
    assert "launcher" not in text and ("rare.c" in text) == file_flags and text.count("\n") <= 30


def test_meson_gets_a_short_machine_file_that_can_be_turned_off():
    files, build = BUILDS["meson"]
    result = measured({"meson.build": files["meson.build"] + "executable('boot', 'boot.c')\n", **BOOT}, build)
    assert "Unchanged: out/boot." in result.verify("meson")
    write("app", {"flags.ini": (text := result.export("meson"))})
    assert text.count("\n") <= 30
    out = built("meson setup out --buildtype=release --native-file flags.ini && ninja -C out", FLAGOPT_OFF="1")
    assert identity(out / "out/app") == result.baselines[0].binary


def test_a_patch_gives_the_flags_to_mesons_targets_and_to_no_other():
    files = {
        "meson.build": "project('app', 'c', # (A comment.\n  version: ')')\nsubdir('lib')\nname = 'app'\n"
        "executable(\n  name, 'main.c',\n  link_with: work,\n  c_args: '-DANSWER=42',\n)\n"
        "executable('boot', 'boot.c')\n",
        "lib/meson.build": "work = static_library('work', ['../work.c', '../rare.c'])",
    }
    result = measured(files | BOOT, BUILDS["meson"][1])
    assert "Unchanged: out/boot." in result.verify("patch")
    write(".", {"flags.patch": result.export("patch")})
    assert run("git apply ../flags.patch", "app").returncode == 0
    text = Path("app/meson.build").read_text()
    assert "  c_args: ['-DANSWER=42', flagopt_args],\n  link_args: flagopt_link_args,\n)" in text
    assert "+++" not in result.export("patch")
    out = built("meson setup out --buildtype=release && ninja -C out", FLAGOPT_OFF="1")
    assert identity(out / "out/app") == result.baselines[0].binary


def test_without_a_build_to_try_the_likeliest_form_is_marked(workload):
    text = flagopt.measure_flags(workload(), "-Os", "size").export("make")
    assert "# Unverified" in text and "%: private CFLAGS += $(FLAGOPT_CFLAGS)" in text


def test_libtool_passes_the_flags_of_a_plain_form_to_a_librarys_link():
    need("libtoolize", "autoreconf")
    files = {
        "configure.ac": "AC_INIT([w], [1])\nAM_INIT_AUTOMAKE([foreign no-dependencies])\nAC_PROG_CC\n"
        "LT_INIT([disable-static])\nAC_CONFIG_FILES([Makefile])\nAC_OUTPUT\n",
        "Makefile.am": "lib_LTLIBRARIES = libw.la\nlibw_la_SOURCES = work.c rare.c\n",
    }
    build = 'command = "make"\nartifact = "libw.la"\ndriver = ["main.c"]\ncflags = "-DANSWER=1"'
    folder = project(files, build, folder="app")
    assert run("autoreconf -i && ./configure", folder).returncode == 0
    flags = f"{FLAGS} -flto --param=max-inline-insns-size=4"
    result = flagopt.tune(folder, "size", trials=0, skip_baselines=True, baselines=[flags])
    uid = result.baselines[-1].uid
    result.verify("make", pick=uid)
    assert "libw.la: override LDFLAGS += $(addprefix -XCClinker" in result.export("make", pick=uid)


@pytest.mark.parametrize(("pin", "is_plain"), [('pin = ["rare.c"]', True), ("", False)])
def test_a_source_outside_cmakes_targets_needs_the_launcher_only_if_it_is_tuned(pin, is_plain):
    rules = (
        "cmake_minimum_required(VERSION 3.19)\nproject(app C)\nadd_compile_options(-O2 -DANSWER=42)\n"
        "add_custom_command(OUTPUT rare.o COMMAND ${FLAGOPT_LAUNCHER} cc -O2 -c ${CMAKE_SOURCE_DIR}/rare.c)\n"
        "add_library(parts OBJECT main.c work.c)\nadd_executable(app $<TARGET_OBJECTS:parts> rare.o)\n"
    )
    build = f'configure = "cmake -B out -G Ninja"\ncommand = "ninja -C out"\nartifact = "out/app"\n{pin}'
    (result := measured({"CMakeLists.txt": rules}, build)).verify("cmake")
    assert bool(re.search("needs a launcher, because .*rare.c", result.export("cmake"))) != is_plain
    assert (result.export("cmake").count("\n") <= 30) == is_plain
