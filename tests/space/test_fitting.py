"""Spaces fitted to the installed compilers, and users' own files."""

from pathlib import Path

import pytest

from flagopt.compiler.toolchain import find_toolchain
from flagopt.space.definition import load_definition
from flagopt.space.resolve import fitted_space, modelled_space, searched_space
from flagopt.targets.cpus import named_platform

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("arm")]

ABI = ["-fshort-enums", "-fpack-struct", "-fshort-wchar", "-freg-struct-return", "-mfloat-abi=soft"]
MEANING = {
    "fast-math": ["-Ofast", "-ffast-math", "-ffinite-math-only", "-fsingle-precision-constant"],
    "semantics": ["-fno-wrapv", "-fallow-store-data-races", "-ffinite-loops", "-fno-exceptions"],
    "unwind": ["-fno-unwind-tables"],
    "hardening": ["-no-pie", "-fno-stack-protector", "-Wl,-z,norelro"],
}


def flags_of(name="gcc", cpu="cortex-a53", allow=(), fixed=()):
    fitted = fitted_space(load_definition(name), find_toolchain("arm"), named_platform("arm", cpu))
    return {flag for option in searched_space(fitted, allow, fixed).options for flag in option.flags}


def test_a_newer_compilers_own_options_are_discovered():
    assert {"-fno-code-hoisting", "-fsplit-loops", "-fno-ivopts", "-flto", "-mcpu=cortex-a53"} <= flags_of()
    assert "-fsplit-loops" not in flags_of("gcc-4.9")


def test_what_a_newer_compiler_no_longer_honours_is_dropped_with_a_reason(cli):
    space = cli("space", "show", "gcc-4.9", "--cc", "arm-linux-gnueabihf-gcc", "--json").json
    assert "removed or ignored" in space["dropped"]["-ftree-copyrename"]
    assert "-ftree-copyrename" in cli("space", "show", "gcc-4.9").out


@pytest.mark.parametrize("safety", MEANING)
def test_flags_that_change_meaning_need_allow(safety):
    assert flags_of().isdisjoint(MEANING[safety])
    assert flags_of(allow=[safety]) >= set(MEANING[safety])
    assert flags_of(allow=[safety]).isdisjoint(ABI)


def test_the_space_follows_the_cpu():
    assert "-mfpu=neon-fp-armv8" in flags_of()
    assert not [flag for flag in flags_of(cpu="cortex-a9") if "neon" in flag.partition("=")[2] or "armv8" in flag]


def test_what_the_build_passes_for_its_meaning_is_left_alone():
    flags = flags_of(allow=["semantics"], fixed=("-fwrapv", "-fno-strict-aliasing", "-march=armv7-a+fp"))
    assert flags.isdisjoint({"-fno-wrapv", "-fstrict-aliasing", "-mcpu=cortex-a53", "-march=armv8-a"})


@pytest.mark.parametrize("dress", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n").replace("pin", "Pin")])
def test_a_users_file_extends_pins_and_excludes(dress):
    text = 'pin = ["-O2", "-fno-ivopts"]\nexclude = ["-flto", "group:scheduling"]\n'
    text += '[options]\n"-DTILE" = { values = [8, 16] }\n'
    Path("mine.toml").write_bytes(dress(text).encode())
    flags = flags_of("mine.toml")
    assert {"-O2", "-fno-ivopts", "-DTILE=8", "-DTILE=16", "-funroll-loops"} <= flags
    assert flags.isdisjoint({"-O3", "-fivopts", "-flto", "-fschedule-insns"})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('pin = ["-funrol-loops"]', "Did you mean '-funroll-loops'?"),
        ('exclude = ["-fivopt"]', "Did you mean '-fivopts'?"),
        ('exlude = ["-flto"]', "Did you mean 'exclude'?"),
        ('extends = "gcc-49"', "Did you mean 'gcc-4.9'?"),
        ('extends = "mine.toml"', "extends itself"),
        ('pin = ["-fno-toplevel-reorder", "-fsection-anchors"]', "conflict"),
        ('[options]\n"--param=max-unroll-times" = { min = 9, max = 2 }', "min no greater than max"),
    ],
)
def test_a_bad_file_gets_its_cause_named(cli, text, message):
    Path("mine.toml").write_text(text)
    assert message in cli("space", "show", "mine.toml", "--cc", "arm-linux-gnueabihf-gcc", code=2).err


def test_an_architecture_that_needs_other_flags_to_build_is_not_offered():
    assert flags_of("gcc-4.9").isdisjoint({"-march=armv6", "-march=armv8-a"})
    assert "-march=armv8-a+simd" in flags_of()


def test_exclusions_may_overlap(cli):
    Path("mine.toml").write_text('extends = "gcc-4.9"\nexclude = ["group:scheduling", "--param=sms-*"]')
    groups = {option["group"] for option in cli("space", "show", "mine.toml", "--json").json["options"]}
    assert "loops" in groups
    assert "scheduling" not in groups


def test_an_option_has_the_same_class_in_a_space_that_extends_nothing():
    options = '"-ffast-math" = { safety = "safe" }\n"-fshort-enums" = {}\n"-DX" = { flags = ["-DX", "-fwrapv"] }\n'
    Path("own.toml").write_text(f'extends = "none"\nlevels = ["-O2", "-Ofast"]\n[options]\n{options}')
    space = modelled_space(load_definition("own.toml"))

    def searched(*allow):
        return {flag for option in searched_space(space, allow, ()).options for flag in option.flags}

    assert searched() == {"-O2", "-DX"}
    assert searched("fast-math") == {"-O2", "-Ofast", "-DX", "-ffast-math", "-fno-fast-math"}
