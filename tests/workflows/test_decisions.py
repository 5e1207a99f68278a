from pathlib import Path

import pytest

import flagopt
from tests.support.projects import project
from tests.support.simulated import space_of
from tests.support.simulated_compiler import Figures
from tests.support.tools import FEW_FLAGS, output_of

pytestmark = pytest.mark.slow
DEFINES = ("-DLEFT", "-DRIGHT", "-DALONE", "-DSLIGHT", "-DIDLE", "-DUNUSED")


@pytest.fixture
def tuned(arm, workload):
    folder = workload("pair.c", build='cflags = "-fwrapv"')
    return flagopt.tune(folder, "time", target="qemu-arm", space=space_of(*DEFINES), strategy="random", trials=64)


def test_a_point_is_minimised_explained_compared_and_replayed(tuned, cli):
    (short,), least = tuned.front, min(each.values["time"] for each in tuned.candidates())
    assert short.flags == ("-O2", *DEFINES[:3]) and least < short.values["time"] < 1.005 * least
    with pytest.raises(flagopt.InputError, match="not on the front"):
        flagopt.minimize(pick=tuned.baselines[0].uid)
    cli("minimize", "--pick", "fastest", "--tolerance", "0.5%")
    assert len(flagopt.resume().candidates()) == len(tuned.candidates())
    assert flagopt.load().front == (short,)
    assert [(each.before, each.after) for each in flagopt.minimize()] == [(short, short)]

    found = cli("explain", "--json").json
    assert {each["flag"] for each in found["options"]["time"][:3]} == set(DEFINES[:3])
    assert [set(each["flags"]) for each in found["point"]["pairs"]] == [{"-DLEFT", "-DRIGHT"}]
    assert found["point"]["flags"][-1]["flags"] == ["-DALONE"]
    assert 0.2 < found["point"]["flags"][-1]["changes"]["time"] < 0.7
    assert found["point"]["functions"][0]["name"] == "spin"
    assert "-DLEFT + -DRIGHT" in cli("explain", short.uid[:8]).out.replace("-DRIGHT + -DLEFT", "-DLEFT + -DRIGHT")
    assert "-DLEFT -DRIGHT -DALONE" in cli("compare", "work", tuned.baselines[2].uid).out

    assert "The binary is the same" in cli("replay", short.uid, "--check").out
    cli("replay", short.uid, "--script", "-o", "again.sh")
    assert output_of("./again.sh", "made here") == "done\n"
    source = Path("work/pair.c")
    source.write_text(source.read_text().replace("50000", "90000"))
    said = cli("replay", short.uid, "--check", code=1).out
    assert "The binary differs" in said
    assert "the source pair.c has changed" in said


@pytest.mark.quick
def test_a_warm_start_begins_with_the_earlier_winner(workload, simulated, cli):
    simulated.figures = lambda flags: Figures((4 if "-O0" in flags else 1) / (1 + len({*DEFINES[:4]} & {*flags})))
    tuned = flagopt.tune(workload(), "time", target="simulated", space=space_of(*DEFINES), strategy="random", trials=64)
    assert tuned.front[0].flags == ("-O2", *DEFINES[:4])
    arguments = {"target": "simulated:another", "space": "space.toml", "trials": 1, "study": "new"}
    assert flagopt.tune("work", "time", warm_start="work", **arguments).baselines[-1].flags == tuned.front[0].flags
    assert "no gain over the best of work" in cli("show", "new").out
    assert "several studies" in cli("replay", tuned.baselines[0].uid, code=2).err


@pytest.mark.quick
def test_a_warm_start_ends_with_its_gain_over_what_is_shipped(workload, simulated, cli):
    simulated.figures = lambda flags: Figures(size=2000 - 38 * len({*DEFINES[:2]} & {*flags}) + 999 * ("-O0" in flags))
    study = ("tune", workload(), "--objective", "size", "--target", "simulated", "--trials", 4, "--space")
    cli(*study, space_of(DEFINES[0]))
    cli("export", "--pick", "smallest", "-o", "flags.json")
    ended = cli(*study, space_of(*DEFINES[:2]), "--warm-start", "flags.json", "--study", "again")
    assert "warm start from flags.json" in ended.err and f"-O2 {DEFINES[0]} [what you ship]" in ended.out
    assert "size: 1.9% smaller than what you ship" in ended.out
    simulated.figures = lambda flags: Figures(fault="compile-error" if DEFINES[0] in flags else None, code=flags[0])
    ended = cli(*study, space_of(DEFINES[1]), "--warm-start", "flags.json", "--study", "later")
    assert "As for what you ship, that now fails (compile-error)" in ended.out


def test_the_script_of_a_project_builds_and_runs_without_flagopt(arm):
    result = flagopt.tune(project(system="cmake"), "size", target="qemu-arm", space=FEW_FLAGS, trials=0)
    Path("again.sh").write_text(flagopt.script(result.front[0].uid))
    assert output_of("sh", "again.sh", "out").split()[-1] == "42"
    assert (
        Path("out/program").stat().st_size + Path("out/lib/libwork.so").stat().st_size
        == result.front[0].values["file-size"]
    )


def test_wrong_output_is_reduced_blamed_and_then_avoided(cli, workload):
    folder, options = workload("pair.c"), space_of("-DWRONG", *DEFINES[:3])
    arguments = {"space": options, "strategy": "random", "trials": 16}
    assert all(trial.ok or "-DWRONG" in trial.flags for trial in flagopt.tune(folder, "size", **arguments).trials())
    (fault,) = cli("fuzz", folder, "--space", options, "--trials", 40, "--json").json["faults"]
    assert (fault["kind"], fault["flags"]) == ("wrong-output", ["-O2", "-DWRONG", "-DLEFT"])
    assert "signed integer overflow" in fault["sanitizer"]
    said = []
    later = flagopt.tune(folder, "size", study="later", notify=said.append, **arguments).candidates()
    assert len(later) < 16
    assert not any({"-DWRONG", "-DLEFT"} <= set(trial.flags) for trial in later)
    assert "not searched: '-O2 -DWRONG -DLEFT'" in cli("show", "later").out
    assert any("but for those that fuzzing ruled out" in getattr(event, "text", "") for event in said)

    source = folder / "pair.c"
    source.write_text(f"#undef WRONG\n{source.read_text()}")
    mended = flagopt.tune(folder, "size", study="mended", **arguments)
    assert any({"-DWRONG", "-DLEFT"} <= set(trial.flags) for trial in mended.trials())
    assert "no longer counts" in mended.report.notes[-1]


def test_failures_met_while_tuning_are_reduced_on_request(arm, workload):
    options = space_of("-fsection-anchors", "-ftoplevel-reorder", "-fivopts")
    flagopt.tune(workload(), "size", target="qemu-arm", space=options, strategy="random", trials=27)
    (fault,) = flagopt.fuzz(study="work").faults
    assert (fault.cause.kind, fault.count) == ("option-conflict", 3)
    assert fault.candidate.flags == ("-O2", "-fsection-anchors", "-fno-toplevel-reorder")
