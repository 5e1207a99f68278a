"""Studies from start to finish, on targets whose figures are exact."""

import os
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import flagopt
from tests.support.fixtures import flagopt_command, make_workload
from tests.support.tools import ARM_GCC, FEW_FLAGS, FLAGOPT, need, output_of

ARM, SIMULATED = ("--target", "qemu-arm"), ("--target", "simulated")


def stored(db=None):
    try:
        return flagopt.load(db=db).candidates()
    except flagopt.InputError:
        return ()


def essence(trials):
    return [(t.number, t.uid, t.flags, t.status, t.values.get("time"), t.values.get("size")) for t in trials]


@pytest.mark.slow
def test_susan_beats_its_baselines_and_its_flags_rebuild_the_binary(arm, cli):
    ended = cli("tune", "susan", "--objective", "time,size", "--trials", 6, "--space", FEW_FLAGS, "--jobs", 1, *ARM)
    assert [line.split()[0] for line in ended.err.splitlines()[:3]] == ["target", "compiler", "space"]
    assert all(part in ended.out for part in ("Pareto front", "modelled cycles", "* front", "flagopt export susan"))
    document = cli("export").json
    assert [(each["name"], each["unit"]) for each in document["objectives"]] == [("time", "cycles"), ("size", "bytes")]
    assert [each["flags"][0] for each in document["baselines"]] == ["-O0", "-O1", "-O2", "-O3", "-Os", "-O3", "-Os"]
    assert max(each["ratio"] for each in document["gains"].values()) > 1
    point = document["points"][0]
    source = Path(flagopt.__file__).parents[1] / "studies/susan/susan.c"
    output_of(ARM_GCC, "-std=c99", *point["flags"], source, "-lm", "-o", "susan")
    text, data = output_of("arm-linux-gnueabihf-size", "susan").splitlines()[1].split()[:2]
    assert int(text) + int(data) == point["values"]["size"]
    again = cli("measure", "susan", "--flags", shlex.join(point["flags"]), "--json", *ARM).json
    assert again["points"][0]["values"]["time"] == point["values"]["time"]


@pytest.mark.slow
@pytest.mark.parametrize(
    "options",
    [
        ("--strategy", "nsga2", *SIMULATED),
        ("--strategy", "tpe", *SIMULATED),
        ("--space", "gcc-4.9", "--strategy", "random", *ARM),
        ("--space", FEW_FLAGS, "--target", "qemu-aarch64"),
        ("--space", FEW_FLAGS, "--objective", "instructions,file-size,object-size", *ARM),
    ],
)
def test_each_strategy_space_and_emulator_runs_a_study(arm, cli, workload, options):
    need("aarch64-linux-gnu-gcc")
    ended = cli("tune", workload(), "--trials", 14, *options)
    assert ("Dropped" in ended.err) == ("gcc-4.9" in options)
    assert len({trial.flags for trial in stored()}) == 14


@pytest.fixture(scope="module")
def uninterrupted(tmp_path_factory):
    """The command, and the database that it gave."""
    folder = tmp_path_factory.mktemp("uninterrupted")
    words = [
        "tune",
        str(make_workload(folder=folder / "work")),
        "--trials",
        "40",
        "--jobs",
        "1",
        "--seed",
        "5",
        *SIMULATED,
    ]
    flagopt_command(*words, "--db", folder / "db")
    return words, folder / "db"


@pytest.mark.slow
@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_study_ends_as_an_uninterrupted_one_does(cli, uninterrupted, how):
    words, whole = uninterrupted
    # A test run that a shell put in the background would hand on an ignored SIGINT.
    command = ["env", "--default-signal=INT", sys.executable, "-m", "tests.support.pausing", *words]
    child = subprocess.Popen(command, stderr=subprocess.PIPE, text=True)
    os.waitpid(child.pid, os.WUNTRACED)
    before = stored()
    assert 30 <= len(before) < 40
    assert "in use by another flagopt process" in cli("resume", code=2).err
    child.send_signal(how)
    child.send_signal(signal.SIGCONT)
    said = child.communicate()[1]
    assert (child.returncode, "flagopt resume work" in said) == ((130, True) if how == signal.SIGINT else (-9, False))
    assert "interrupted" in cli("list").out
    cli("resume")
    assert stored()[: len(before)] == before
    assert essence(stored()) == essence(stored(whole))


@pytest.mark.slow
def test_a_full_disk_stops_the_study_and_loses_nothing(cli, workload):
    tune = shlex.join([*FLAGOPT, "tune", str(workload()), "--trials", "40", "--db", "disk/f.db", *SIMULATED])
    Path("disk").mkdir()
    script = f"mount -t tmpfs -o size=1500k none disk && {{ {tune}; echo $? >status; cp disk/* .; }}"
    said = subprocess.run([need("unshare"), "-Urm", "sh", "-c", script], capture_output=True, text=True).stderr
    assert Path("status").read_text() == "1\n"
    assert "no finished trial is lost" in said and "Traceback" not in said
    before = stored("f.db")
    assert 0 < len(before) < 40
    cli("resume", "--db", "f.db")
    assert len(stored("f.db")) == 40 and set(essence(before)) <= set(essence(stored("f.db")))


def test_a_constraint_bounds_the_front_and_the_users_baseline_is_measured(workload):
    sizes = [each.values["size"] for each in flagopt.measure_flags(workload(), [], target="simulated").baselines]
    limit = min(sizes) + 8
    result = flagopt.tune(
        workload(), "time", target="simulated", trials=8, constraints=f"size<={limit}", baselines=["-O2 -marm"]
    )
    assert result.pick("fastest").values["size"] <= limit
    assert result.baselines[-1].flags == ("-O2", "-marm")


def test_flags_that_change_meaning_are_marked(cli, workload):
    Path("fast.toml").write_text('pin = ["-Ofast"]')
    cli("tune", workload(), "--space", "fast.toml", "--allow", "fast-math", "--trials", 1, *SIMULATED)
    assert cli("export", "--all").json["points"][0]["caveats"] == ["fast-math"]
