"""No gain comes from a change to the program, however that change reaches the build."""

from pathlib import Path

import pytest

import flagopt
from tests.support.tools import ARM_GCC, FEW_FLAGS, need, output_of

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("fresh_builds")]
QUICK = {"objectives": "size", "space": FEW_FLAGS, "skip_baselines": True, "jobs": 1}
MAKEFILE = """CFLAGS += -O2 -isystem {outside}
ifdef DEBUG
CFLAGS += -DEXTRA=9
endif
app: main.o linked.o
\t$(CC) $(CFLAGS) $^ {outside}/libvendor.a -Wl,-L,{outside} {outside}/top.ld -o $@
"""
MAIN = """#include <stdio.h>
#include <rounds.h>
#ifndef EXTRA
#define EXTRA 1
#endif
extern int linked, vendor;
extern char placed[];
int main(void) { printf("%d %d %d %d\\n", ROUNDS + EXTRA, linked, vendor, (int)(placed - (char *)&linked)); }
"""


def vendor_library(value):
    Path("outside/vendor.c").write_text(f"int vendor = {value};")
    output_of("sh", "-c", "cd outside && gcc -c vendor.c && ar rcs libvendor.a vendor.o")


@pytest.fixture
def app(monkeypatch):
    """A project whose build reads from outside its folder in every way that it can."""
    need("gcc", "make")
    for name in ("CC", "CFLAGS", "DEBUG"):
        monkeypatch.delenv(name, raising=False)
    folder, outside = Path("app"), Path("outside").absolute()
    folder.mkdir(), outside.mkdir()
    (outside / "rounds.h").write_text("#define ROUNDS 100\n")
    (outside / "linked.c").write_text("int linked = 1;")
    (outside / "top.ld").write_text("INCLUDE more.ld\n")
    (outside / "more.ld").write_text("placed = linked + 4;\n")
    vendor_library(1)
    (folder / "linked.c").symlink_to(outside / "linked.c")
    (folder / "main.c").write_text(MAIN)
    (folder / "Makefile").write_text(MAKEFILE.format(outside=outside))
    (folder / "flagopt.toml").write_text('[build]\ncommand = "make"\nartifact = "app"\n')
    return folder


def test_a_study_refuses_to_resume_with_another_program_and_keeps_its_figures(app, monkeypatch):
    before = flagopt.tune(app, trials=0, **QUICK).export("json", all=True)

    def refusal():
        with pytest.raises(flagopt.InputError, match="cannot go on") as error:
            flagopt.resume(trials=1)
        return str(error.value)

    for name, value in (("DEBUG", "1"), ("CFLAGS", "-fstack-protector-all")):
        with monkeypatch.context() as environment:
            environment.setenv(name, value)
            assert f"the environment variable {name}: was not set, is now {value}" in refusal()
    edits = {"rounds.h": "#define ROUNDS 7\n", "linked.c": "int linked = 2;", "more.ld": "placed = linked + 8;\n"}
    for name, text in edits.items():
        original = Path("outside", name).read_text()
        Path("outside", name).write_text(text)
        assert "the reference build" in refusal()
        Path("outside", name).write_text(original)
    vendor_library(2)
    assert "the reference build gives another binary" in refusal()
    assert flagopt.load().export("json", all=True) == before
    vendor_library(1)
    with (app / "main.c").open("a") as source:
        source.write("/* A comment changes no binary. */\n")
    assert len(flagopt.resume(trials=1).candidates()) == 1


def test_trials_that_were_built_after_an_unlisted_file_changed_are_made_again(app):
    header = Path("outside/rounds.h")

    def edit(event):
        if getattr(event, "done", 0) == 1:
            header.write_text("#define ROUNDS 7\n")

    with pytest.raises(flagopt.InputError, match="the program changed while the study was running"):
        flagopt.tune(app, trials=3, notify=edit, **QUICK)
    assert flagopt.load().candidates() == ()
    assert {each.origin for each in flagopt.load().front} == {"baseline"}
    header.write_text("#define ROUNDS 100\n")
    assert [each.status for each in flagopt.resume().candidates()] == ["ok"] * 3


def test_an_edit_that_only_optimised_builds_see_is_refused(workload):
    source = workload() / "sums.c"
    flagopt.tune(source.parent, trials=0, **QUICK)
    source.write_text(f"{source.read_text()}\n#ifdef __OPTIMIZE__\nchar added[64] = {{1}};\n#endif\n")
    with pytest.raises(flagopt.InputError, match=r"sums\.c has changed\n  the point \w+ had"):
        flagopt.resume(trials=1)


def test_a_build_that_stamps_the_time_into_its_binary_still_resumes(app):
    with (app / "Makefile").open("a") as makefile:
        makefile.write("CFLAGS += -DSTAMP='\"$(shell date +%s%N)\"'\n")
    with (app / "main.c").open("a") as source:
        source.write("const char stamp[] = STAMP;\n")
    flagopt.tune(app, trials=0, **QUICK)
    events = []
    assert flagopt.resume(notify=events.append).baselines
    assert any("another binary each time" in getattr(each, "text", "") for each in events)


def test_replay_and_check_name_a_variable_and_no_export_holds_its_secret(app, monkeypatch):
    with (app / "Makefile").open("a") as makefile:
        makefile.write("upload:\n\tsend $(TOKEN)\n")
    monkeypatch.setenv("TOKEN", "hunter2")
    result = flagopt.tune(app, trials=0, **QUICK)
    (app / "flags.json").write_text(result.export("json", pick="smallest"))
    assert "hunter2" not in result.export("json", all=True)
    monkeypatch.setenv("DEBUG", "1")
    named = ["the environment variable DEBUG: was not set, is now 1"]
    assert flagopt.replay(result.pick("smallest").uid).changes == named
    assert flagopt.check(app / "flags.json").changes == named


@pytest.mark.usefixtures("arm")
def test_an_sdks_compiler_keeps_its_cpu_and_hardening_and_one_that_cannot_serve_is_named(cli, monkeypatch):
    Path("main.c").write_text('#include <stdio.h>\nint main(void) { printf("%d\\n", __SSP_STRONG__ + __ARM_ARCH); }')
    Path("Makefile").write_text("app: main.o\n\t$(CC) $^ -o $@\n")
    Path("flagopt.toml").write_text('target = "qemu-arm"\n[build]\ncommand = "make"\nartifact = "app"\n')
    monkeypatch.setenv("CC", f"{ARM_GCC} -mcpu=cortex-a7 -mfpu=neon-vfpv4 -fstack-protector-strong")
    result = flagopt.tune(".", trials=0, **QUICK)
    assert result.report.study.context.cpu == "cortex-a7"
    assert result.verify("make").startswith("Verified")
    Path("main.c").write_text('#include <stdio.h>\nint main(void) { puts("plain"); }')
    monkeypatch.setenv("CC", "gcc")
    said = cli("tune", ".", "--objective", "size", "--trials", 0, "--skip-baselines", "--study", "host").err
    assert "CC in the environment does not give a build for this study" in said


def test_compare_does_not_credit_the_flags_with_an_edit(cli, workload):
    source = workload() / "sums.c"
    original = source.read_text()
    source.write_text(f"{original}\nchar added[4096] = {{1}};\n")
    flagopt.tune(source.parent, trials=0, study="before", **QUICK)
    source.write_text(original)
    flagopt.tune(source.parent, trials=0, study="after", **QUICK)
    heading, stored, rebuilt = cli("compare", "before", "after").out.split("\n\n")[:3]
    assert "reference builds or inputs differ" in heading and "the source sums.c has changed" in heading
    assert "not comparable" in stored
    assert "The flags alone" in rebuilt and "1.000×" in rebuilt


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_long_study_notices_a_change_as_it_goes_and_keeps_the_trials_from_before(simulated, workload, jobs):
    """A check holds up every slot, so more slots have more trials between two."""
    usual = simulated.figures

    def edit(event):
        if getattr(event, "done", 0) == 25 * jobs + 5:
            simulated.figures = lambda flags: usual(flags)._replace(time=0.1)

    with pytest.raises(flagopt.InputError, match="changed while the study was running"):
        flagopt.tune(workload(), target="simulated", trials=200, jobs=jobs, notify=edit)
    stored = flagopt.load()
    assert len(stored.candidates()) == 25 * jobs
    assert min(each.values["time"] for each in stored.front) > 0.5
