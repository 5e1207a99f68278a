"""Builds that are too big, have several passes, or make more than one file: from `init` to a verified export."""

import shutil
from pathlib import Path

import pytest

from tests.support.firmware import edit
from tests.support.tools import FEW_FLAGS, PROGRAMS, need, output_of

pytestmark = pytest.mark.slow
SMALLEST = "-Os -flto -ffunction-sections -fdata-sections -Wl,--gc-sections"


def case(name, chip=True):
    need("make", "arm-none-eabi-gcc")
    folder = Path(shutil.copytree(PROGRAMS / "builds" / name, name)).absolute()
    return shutil.copytree(PROGRAMS / "builds/chip", folder, dirs_exist_ok=True) if chip else folder


@pytest.fixture
def shipped(cli):
    """Tunes with one flag set besides the project's own, verifies its export, and returns what `tune` said."""

    def run(folder, flags, *options, objective="size", export="flags.mk"):
        study = ("--objective", objective, "--space", FEW_FLAGS, "--trials", 1, "--skip-baselines", "--baseline", flags)
        said = cli("tune", folder, *study, *options).out
        assert "Verified" in cli("export", "--verify", "-o", folder / export).err
        return " ".join(said.split())

    return run


def make(folder, *words):
    return output_of("make", "-f", "Makefile", "-f", "flags.mk", *words, cwd=folder)


@pytest.mark.parametrize(
    ("name", "cause"), [("fixed-address", "overlaps section .text"), ("size-script", "too big: 124 of 110 bytes")]
)
def test_firmware_that_is_too_big_in_another_way_is_made_to_fit(name, cause, init, shipped):
    init(folder := case(name))
    said = shipped(folder, SMALLEST)
    assert cause in said.partition("As your build stands")[2]
    assert "16,384" not in said  # The region's end is not what limits it.
    make(folder)


def test_a_later_tool_that_gives_the_images_size_as_it_fails_is_a_size_check(init):
    folder = case("size-script")
    edit(folder / "Makefile", "The firmware is too big: $$size of $(LIMIT) bytes", "$$size bytes, and the slot has 110")
    assert "124 bytes, and the slot has 110" in init(folder).out


def test_a_script_that_sets_the_location_counter_is_an_overflow_too(init, shipped):
    folder = case("fixed-address")
    edit(folder / "Makefile", "-Wl,--section-start=.signature=0x080000b0 ", "")
    edit(folder / "link.ld", "*(.rodata*) . = ALIGN(4);", "*(.rodata*) . = 0x6c; KEEP(*(.signature))")
    init(folder)
    assert "location counter backwards" in shipped(folder, SMALLEST)
    make(folder)


def test_an_image_that_make_deletes_on_its_way_to_a_hex_file_is_tuned(init, shipped):
    folder = case("size-script")
    rules = "all: fw.hex\n.INTERMEDIATE: fw.elf\n%.hex: %.elf\n\tarm-none-eabi-objcopy -O ihex $< $@\n"
    (folder / "Makefile").write_text(f"{rules}OBJECTS = main.o uart.o\ninclude chip.mk\n")
    assert init(folder).manifest["build"]["artifact"] == "fw.elf"
    assert "(it had 16,192)" in shipped(folder, SMALLEST)


def test_a_second_link_gets_the_address_from_the_candidates_own_first_link(init, shipped):
    folder = case("two-pass-link")
    assert init(folder).manifest["build"]["artifact"] == "fw.elf"
    assert "depends on the code that an earlier one made" in shipped(folder, "-Os")
    make(folder)
    (send,) = (line for line in output_of("arm-none-eabi-nm", folder / "fw.elf").splitlines() if line.endswith(" send"))
    assert send[:8] in (folder / "address.c").read_text()


def test_a_build_that_runs_the_assembler_and_the_linker_itself_is_tuned_without_lto(init, shipped, cli):
    init(folder := case("through-assembler"))
    shipped(folder, SMALLEST)
    document = cli("export").json
    assert document["points"][0]["values"]["size"] < document["baselines"][0]["values"]["size"]
    assert "-flto" not in (folder / "flags.mk").read_text()


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_a_precompiled_header_is_built_with_the_candidate(compiler, init, shipped, monkeypatch):
    monkeypatch.setenv("CXX", need(compiler, "cmake"))
    init(folder := case("precompiled-header", chip=False))
    assert "precompiles a header" in shipped(folder, "-Os", export="flags.cmake")
    assert "-Os" in (folder / "flags.cmake").read_text()


def test_a_plug_in_is_tuned_and_deployed_with_its_program(init, shipped, cli, arm):
    (folder := case("plug-in", chip=False)).joinpath("flagopt.toml").unlink()
    assert "work.so" in init(folder).out
    shipped(folder, "-O2", "--target", "qemu-arm", objective="instructions")
    document = cli("export").json
    own, best = (each[0]["values"]["instructions"] for each in (document["baselines"], document["points"]))
    assert best < own - 1_000_000  # Nearly all of them are the plug-in's.


def test_init_in_a_subfolder_finds_its_root_or_takes_one(init, shipped, cli):
    folder = case("subfolder", chip=False) / "app"
    assert init(folder).manifest["build"]["root"] == ".."
    shipped(folder, SMALLEST)
    assert init(folder, "--force", "--root", folder.parent).manifest["build"]["root"] == ".."
    assert "is not a folder that holds" in cli("init", folder, "--force", "--root", "/usr", code=2).err


def test_avr_gets_its_own_options_among_the_baselines_and_no_advice_for_cortex_m(init, cli):
    need("avr-gcc")
    folder = case("registers", chip=False)
    assert "cortex-m" not in init(folder, "--command", "make CC=avr-gcc CPU=-mmcu=atmega328p LIBRARIES=").text
    cli("tune", folder, "--objective", "size", "--trials", 1)
    (point,) = cli("export").json["points"]
    assert point["values"]["size"] <= 1846


@pytest.mark.parametrize(
    ("compiler", "safe", "unsafe"),
    [("avr-gcc", "-mcall-prologues", "-mtiny-stack"), ("riscv64-unknown-elf-gcc", "-msave-restore", "-malign-data")],
)
def test_a_chips_own_options_have_their_safety_classes(compiler, safe, unsafe, cli):
    options = cli("space", "show", "--cc", need(compiler), "--json").json["options"]
    classes = {each["name"]: each["safety"] for each in options}
    assert (classes[safe], classes[unsafe]) == ("safe", "semantics")


def test_a_float_abi_in_the_manifest_replaces_the_targets(workload, measure):
    need("arm-none-eabi-gcc")
    folder = workload("fused.c", build='cflags = ["-mfloat-abi=soft"]')
    measure(folder, "--target", "cortex-m", "--cpu", "cortex-m4")
