import json
import shutil
from pathlib import Path

import pytest

from flagopt.model.settings import Settings
from flagopt.workload.workload import load_workloads
from tests.support.tools import ROOT, recorded

CODELET = "milepost-codelet-mibench-automotive-susan-e-src-susan-codelet-10-1"
ON_STDERR = """#include <stdio.h>
int main(void) {
#ifdef __FAST_MATH__
    fputs("sloppy", stderr);
#endif
    printf("%p", (void *)&main);
    return fprintf(stderr, "%d", NI) < 0;
}"""


def program(name, **files):
    Path("p/.cm").mkdir(parents=True)
    shutil.copy(recorded(f"ck-programs/{name}.meta.json"), "p/.cm/meta.json")
    for file, text in files.items():
        Path("p", file).write_text(text)


@pytest.mark.slow
def test_a_cbench_program_runs_with_a_dataset(arm, cli):
    source = (ROOT / "studies/susan/susan.c").read_text().replace("int main(", "int susan_corners(")
    source += 'int main(int n, char **a) { char *b[] = {a[0], "corners", a[1], a[2]}; return susan_corners(n, b); }'
    program("cbench-automotive-susan", **{"susan.c": source})
    measure = "measure", "p", "--flags", "-O2", "--target", "qemu-arm", "--json"
    assert "--dataset FILE" in cli(*measure, code=2).err
    ended = cli(*measure, "--dataset", ROOT / "studies/susan/scene.pgm")
    assert ended.json["points"][0]["status"] == "ok"
    assert ended.json["hot_functions"][0]["name"] == "susan_corners"
    assert all(field in ended.err for field in ("XOPENME", "xopenme", "fine_grain_timer_file", "dataset_tags"))


def test_variables_and_correctness_files_carry_over(cli):
    program("polybench-cpu-gemm", **{"gemm.c": ON_STDERR})
    points = cli("measure", "p", "--flags", "-O2", "--flags", "-Ofast", "--objective", "size", "--json").json["points"]
    assert [point["status"] for point in points] == ["ok", "wrong-output"]


def test_files_beside_the_sources_are_inputs():
    program(CODELET, **dict.fromkeys(["susan.codelet__10.c", "susan.codelet__10.wrapper.c", "codelet.data"], ""))
    (run,) = load_workloads(Settings("p"))[0].runs()
    assert (run.args, list(run.inputs), run.repeat) == (("codelet.data",), ["codelet.data"], "CT_REPEAT_MAIN")


@pytest.mark.parametrize(
    ("meta", "message"),
    [
        ("{", "must be JSON"),
        ("[]", "does not describe a program"),
        ('{"source_files": ["a.c"]}', "no 'run_cmds'"),
        (json.dumps({"source_files": [], "run_cmds": {"a": {"run_time": {"run_cmd_main": "rm x"}}}}), "cannot honour"),
    ],
)
def test_a_description_that_cannot_be_used_gets_one_message(cli, meta, message):
    Path(".cm").mkdir()
    Path(".cm/meta.json").write_text(meta)
    assert message in cli("tune", ".", code=2).err
