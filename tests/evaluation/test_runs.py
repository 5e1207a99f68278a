import math
from pathlib import Path

import pytest

import flagopt
from tests.support.tools import ARM_GCC, FEW_FLAGS, shell_script

pytestmark = pytest.mark.slow
ON_ARM = {"target": "qemu-arm"}
BLOCK = 'cflags = "-DBLOCK=1"'


def test_runs_are_combined_by_weighted_geometric_mean_and_each_is_shown(arm, cli, workload):
    folder = workload("knobs.c", 'weight = 3\n[run.long]\nargs = "5"', BLOCK)
    shown = cli("tune", folder, "--target", "qemu-arm", "--run", "all", "--trials", 2, "--space", FEW_FLAGS).out
    values = flagopt.load().front[0].values
    assert values["time"] == pytest.approx(values["time@default"] ** 0.75 * values["time@long"] ** 0.25)
    assert f"{values['time@long']:,}" in shown


def test_workloads_share_one_flag_set(arm, workload):
    folders = workload(folder="a"), workload("knobs.c", build=BLOCK, folder="b")
    point = flagopt.tune(folders, trials=2, space=FEW_FLAGS, **ON_ARM).pick("smallest")
    alone = [flagopt.measure_flags(folder, [point.flags], **ON_ARM).front[0].values for folder in folders]
    assert point.values["size"] == pytest.approx(math.sqrt(alone[0]["size"] * alone[1]["size"]))
    assert point.values["time@b/default"] == alone[1]["time"]
    assert len(flagopt.resume(trials=3).candidates()) == 3


def test_each_dataset_is_a_run(arm):
    for name, side in (("small.pgm", 20), ("large one.pgm", 90)):
        Path(name).write_bytes(b"P5\n%d %d\n255\n" % (side, side) + bytes(side * side))
    values = flagopt.measure_flags("bw-filter", "-O2", dataset=["small.pgm", "large one.pgm"], **ON_ARM).front[0].values
    assert values["time@default/large one.pgm"] > values["time@default/small.pgm"]


def test_validation_flags_a_point_that_regresses(arm, cli, workload):
    folder = workload("knobs.c", 'args = "3"\n[run.other]\nargs = "2"\n[run.alike]\nargs = "03"', BLOCK)
    shown = cli("tune", folder, "--target", "qemu-arm", "--trials", 0, "--validate", "other,alike").out
    verdicts = cli("export").json["points"][0]["validation"]
    assert "behind" in verdicts["other"]["regression"]
    assert verdicts["alike"]["regression"] is None
    assert "REGRESSES" in shown


def test_a_timing_is_left_out_unasked_and_a_line_on_request(cli, workload):
    measure = "measure", "work", "--flags", "-O2", "--objective", "size"
    workload("knobs.c", 'args = "1 timed"', BLOCK)
    assert "Not compared, as it varies between runs of your build: 'took …" in cli(*measure).out
    workload("knobs.c", 'args = "1 timed"\nignore-lines = "^took"', BLOCK)
    assert cli(*measure, "--json").json["points"][0]["status"] == "ok"


def test_the_users_own_check_decides(workload):
    folder = workload("knobs.c", 'args = "1 timed"\ncheck = "sh my.sh stdout"', BLOCK)
    (folder / "my.sh").write_text('[ "$(head -1 $1)" = "$(head -1 "$FLAGOPT_EXPECTED/stdout")" ] || ! echo off >&2')
    right, wrong = flagopt.measure_flags(folder, ["-O2", "-O2 -UBLOCK -DBLOCK=999999"], "size").front
    assert right.ok
    assert (wrong.status, wrong.diagnostic) == ("wrong-output", "the check failed: off")


KNOBS = "[define.BLOCK]\nchoices = [1, 8]\ndefault = 1\n[variable.SKIP]\nmin = 1\nmax = 2\ndefault = 1"


def test_defines_and_variables_are_searched_beside_the_flags(arm, workload):
    Path("space.toml").write_text('extends = "none"\nlevels = ["-O2"]')
    result = flagopt.tune(workload("knobs.c", KNOBS), "time", space="space.toml", trials=9, **ON_ARM)
    fastest = result.pick("fastest")
    assert (fastest.flags, fastest.variables) == (("-O2", "-DBLOCK=8"), {"SKIP": "2"})
    assert "SKIP=2" in result.export("make")
    assert result.verify().startswith("Verified")


def test_a_repeat_variable_is_swept_but_never_searched(arm, cli, workload):
    rows = cli("sweep", "bw-filter", "--stop", 2, "--step", 1, "--target", "qemu-arm").out.splitlines()
    none, once, twice = (int(row.split(",")[2]) for row in rows[1:])
    assert twice - once == pytest.approx(once - none, rel=0.001)
    assert "doing less work" in cli("tune", workload("knobs.c", f'repeat = "SKIP"\n{KNOBS}'), code=2).err


def test_a_benchmark_that_runs_for_a_fixed_time_is_refused(cli, workload):
    assert "fixed amount of work" in cli("tune", workload("for_a_while.c"), code=2).err


def test_a_program_that_cannot_be_profiled_is_not_said_to_spend_no_time_in_its_hot_function(arm, cli, workload):
    folder = workload(run='hot-functions = ["main"]')
    shell_script("cc", f'case "$*" in *-called-once*sums.c*|*sums.c*-called-once*) exit 1;; esac\nexec {ARM_GCC} "$@"')
    ended = cli("measure", folder, "--flags", "-O2", "--target", "qemu-arm", "--cc", Path("cc").absolute(), "--json")
    assert ended.json["hot_functions"] == []
    assert "No hot functions are named" in ended.err


def test_a_declared_hot_function_gets_its_share_on_a_real_machine():
    from flagopt.evaluation.profiling import profile
    from flagopt.harness.opening import open_harness
    from flagopt.harness.request import resolve
    from flagopt.model.settings import Settings
    from flagopt.preflight.reference import evaluator_for

    with open_harness(resolve(Settings("bw-filter", targets=("local",)))) as harness:
        hot, absent = profile(evaluator_for(harness)).functions(["filter_codelet", "nothing"])[:2]
    assert hot.share > 0.7
    assert absent.share is None
