"""Shipped flags, checked in another clone as its code moves."""

import json
import shlex
import shutil
from pathlib import Path

import pytest

import flagopt
from tests.support.firmware import hide_handler, make_project, set_flash
from tests.support.fixtures import flagopt_command, make_workload
from tests.support.projects import project
from tests.support.tools import ARM_GCC, need, shell_script

pytestmark = pytest.mark.slow
QUICK = "#ifndef QUICK\n#define SLOW 2\n#else\n#define SLOW 1\n#endif\n"
SPACE = 'extends = "none"\nlevels = ["-O2"]\n[options]\n"-DQUICK" = { values = [1] }'


@pytest.fixture(scope="module")
def shipped(arm, tmp_path_factory):
    """A project whose one flag halves its work."""
    home = tmp_path_factory.mktemp("shipped")
    folder = make_workload(folder=home / "work", run='args = ["400"]')
    prepend(folder, QUICK)
    (home / "space.toml").write_text(SPACE)
    options = {"target": "qemu-arm", "constraints": "size<=3000", "space": home / "space.toml", "db": home / "a.db"}
    result = flagopt.tune(folder, "time", **options)
    (folder / "flags.json").write_text(result.export("json", pick="fastest"))
    yield folder


@pytest.fixture
def clone(shipped):
    return Path(shutil.copytree(shipped, "another place"))


def prepend(folder, text):
    (folder / "sums.c").write_text(text + (folder / "sums.c").read_text())


def check(folder, *words, code=0):
    return flagopt_command("check", folder / "flags.json", *words, code=code)


def edit_point(folder, **changes):
    document = json.loads((folder / "flags.json").read_text())
    document["points"][0] |= changes
    (folder / "flags.json").write_text(json.dumps(document))


@pytest.mark.usefixtures("may_write_here")
def test_an_unchanged_clone_passes_with_no_needless_build_and_no_database(shipped, clone):
    log = Path("log").absolute()
    spy = shell_script("spy-gcc", f'echo "$@" >>{log}\nexec {ARM_GCC} "$@"')
    found = check(clone, "--json").json
    assert (found["passed"], found["changes"]) == (True, [])
    assert found["objectives"]["time"]["now"] == found["objectives"]["time"]["then"]
    assert found["objectives"]["time"]["now"]["gain"] > 1.2
    check(clone, "--cc", spy)
    # The reference that the guards compare with, the baseline, and the point.
    assert sum(" -c sums.c" in line for line in log.read_text().splitlines()) == 3
    assert not list(Path().rglob("*.db*"))
    assert str(shipped.parent) not in (clone / "flags.json").read_text()


def test_slower_code_that_keeps_the_gain_passes_and_is_named(clone):
    source = clone / "sums.c"
    source.write_text(source.read_text().replace("rounds *= SLOW", "rounds *= 3 * SLOW"))
    said = check(clone, "--markdown").out
    assert said.startswith("### flagopt check passed") and "sums.c" in said
    assert "by 150%" in check(clone, "--min-gain", "150%", code=1).out


@pytest.mark.parametrize(
    ("change", "verdict"),
    [
        ("#undef QUICK\n", "no longer beat"),
        ("#ifdef QUICK\n#error no\n#endif\n", "no longer build"),
        ("#ifdef QUICK\n#define FAIL\n#endif\n", "with the flags|change the program's output"),
        ("const char large[4000] __attribute__((used)) = {1};\n", "constraint size<=3000 is broken"),
    ],
)
def test_flags_that_stopped_paying_or_working_fail(clone, change, verdict):
    prepend(clone, change)
    (problem,) = json.loads(check(clone, "--json", code=1).out)["problems"]
    assert any(each in problem for each in verdict.split("|"))


def test_the_printed_advice_tunes_again_without_a_flag_that_the_compiler_dropped(clone, cli):
    edit_point(clone, flags=["-O2", "-fno-tree-fre", "-fgone-for-good"])
    advice = check(clone, code=1).out.splitlines()[-1]
    assert "-fgone-for-good" in cli(*shlex.split(advice)[1:], "--trials", 1, "--skip-baselines").err
    assert flagopt.load().candidates()[0].flags == ("-O2", "-fno-tree-fre")


@pytest.mark.parametrize(
    "point",
    [
        {"flags": ["-O2", "-fplugin=./evil.so"]},
        {"flags": ["-O2", "-wrapper", "touch,ran"]},
        {"flags": ["-O2", "@more"]},
        {"files": {"sums.c": ["-B."]}},
        {"variables": {"LD_PRELOAD": "./evil.so"}},
    ],
)
def test_the_file_can_load_and_run_nothing(clone, point):
    edit_point(clone, **point)
    assert "Traceback" not in check(clone, code=2).err
    assert not list(Path().rglob("ran"))


def test_the_file_names_no_command_as_its_target_or_compiler(clone):
    document = json.loads((clone / "flags.json").read_text())
    (clone / "flags.json").write_text(json.dumps(document | {"setup": {"cc": "/bin/false"}}))
    check(clone)
    (clone / "flags.json").write_text(json.dumps(document | {"target": "command:touch ran"}))
    assert "--target" in check(clone, code=2).err


def test_a_file_saved_on_windows_reads_the_same_and_a_broken_one_gets_a_message(clone):
    text = (clone / "flags.json").read_text()
    (clone / "flags.json").write_bytes(text.replace("\n", "\r\n").encode("utf-16"))
    check(clone)
    for broken in ("", text[:200], "[]", text.replace('"points"', '"dots"')):
        (clone / "flags.json").write_text(broken)
        assert "flags.json" in check(clone, code=2).err


@pytest.mark.quick
def test_noise_never_fails_a_gain_that_holds_and_never_hides_one_that_is_gone(synthetic, brief_timing):
    synthetic.seconds, synthetic.noise = lambda defines: 1 - 0.15 * defines.a, 0.005
    Path("work/flags.json").write_text(synthetic.tune(A=[1]).export("json", pick="fastest"))
    synthetic.noise, synthetic.slowness = 0.2, 3
    assert [flagopt.check("work/flags.json", target="synthetic").passed for _ in range(5)] == [True] * 5
    synthetic.seconds, synthetic.noise = lambda defines: 1.0, 0.02
    assert not flagopt.check("work/flags.json", target="synthetic").passed


@pytest.mark.parametrize(("system", "format"), [("make", "make"), ("cmake", "cmake")])
def test_a_build_that_has_merged_the_export_is_still_checked_against_its_own_flags(arm, cli, system, format):
    folder = project(system=system)
    Path("space.toml").write_text('extends = "none"\nlevels = ["-Os"]\n[options]\n"-flto" = { flags = ["-flto"] }')
    result = flagopt.tune(folder, "size", target="qemu-arm", space="space.toml", trials=1, skip_baselines=True)
    (folder / "flags.json").write_text(result.export("json", pick="smallest"))
    before = check(folder, "--json").json["objectives"]
    (folder / f"flags.{format}").write_text(result.export(format, pick="smallest"))
    name, line = ("Makefile", "include flags.make") if system == "make" else ("CMakeLists.txt", "include(flags.cmake)")
    (folder / name).write_text(f"{(folder / name).read_text()}\n{line}\n")
    assert check(folder, "--json").json["objectives"] == before
    assert before["size"]["now"]["gain"] > 1


def test_firmware_is_checked_for_its_fit_and_by_its_guards():
    need("arm-none-eabi-gcc")
    folder = make_project()
    Path("space.toml").write_text('extends = "none"\nlevels = ["-Os"]\n[options]\n"-flto" = { flags = ["-flto"] }')
    result = flagopt.tune(folder, "size", space="space.toml", trials=1)
    (folder / "flags.json").write_text(result.export("json", pick="smallest"))
    check(folder)
    script = (folder / "link.ld").read_text()
    set_flash(folder, result.front[0].values["FLASH"] - 8)
    assert "no longer fits" in check(folder, code=1).out
    (folder / "link.ld").write_text(script)
    hide_handler(folder)
    assert "break a guard" in check(folder, code=1).out
