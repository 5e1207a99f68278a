"""What holds for every target. A new one joins by a line in `target`."""

import os
import time
from contextlib import closing
from pathlib import Path

import pytest

from flagopt.compiler.toolchain import Compilers, find_toolchain
from flagopt.model.run import Run
from flagopt.targets.base import RunJob, TargetRequest
from flagopt.targets.registry import open_target
from tests.support.boards import PI_3, open_lab
from tests.support.cortex_m import build
from tests.support.tools import LONGEST_WAIT, PROGRAMS, need, output_of, wait_until

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module", params=["local", "qemu-arm", "qemu-aarch64", "ssh", "ssh-arm", "command", "cortex-m"])
def target(request, tmp_path_factory):
    name = request.param
    with open_lab(tmp_path_factory.mktemp("lab")) as lab, pytest.MonkeyPatch.context() as patch:
        patch.setenv("FLAGOPT_SSH_COMMAND", lab.ssh_command)
        if name.startswith("ssh"):
            name = lab.board(PI_3 if name == "ssh-arm" else None).url
        elif name == "command":
            name = f"command:sh {PROGRAMS / 'probe.sh'}"
        elif name.startswith("qemu"):
            need(name)
        with closing(open_target(TargetRequest(name))) as opened:
            need(opened.compiler or "gcc")
            opened.toolchain = find_toolchain(opened.platform.arch or None, opened.compiler)
            opened.prepare(Compilers(opened.toolchain, opened.runtime.cpu_flags if opened.runtime else ()))
            assert (opened.platform.arch == "arm") == request.param.endswith(("-arm", "-m"))
            yield opened


def execute(target, source, *flags, run=None, timeout=20, runs=1):
    if target.runtime:
        build(target, PROGRAMS / source, *flags, "-Dfork=getpid")
    else:
        output_of(target.toolchain.cc, "-O1", *flags, PROGRAMS / source, "-o", "program")
    with target.reserved():
        return target.execute(RunJob(Path("program").read_bytes(), run or Run("test"), timeout, runs))


def test_a_run_gets_its_arguments_inputs_and_environment_afresh_each_time(target):
    Path("data").write_bytes(b"\1\2")
    Path("typed").write_bytes(b"\4")
    text = 'it\'s $(touch x) `id` "é" *'
    inputs = {"in put/a'b": Path("data").absolute(), "typed": Path("typed").absolute()}
    run = Run("test", ("in put/a'b", "out/sum", text), inputs, ("out/sum", "never"), "typed", {"WORD": text})
    executions = execute(target, "copy.c", run=run, runs=2)
    assert len(executions) == 2
    for execution in executions:
        assert (execution.code, execution.stdout.decode()) == (0, f"{text} {text}\n")
        assert execution.files == {"out/sum": b"7\n", "never": None}
        assert execution.values["time"] > 0
    assert Path("data").read_bytes() == b"\1\2"


def test_a_run_starts_in_its_cwd_even_if_that_is_empty(target):
    Path("data").write_bytes(b"\1\2")
    inputs = {"../../in": Path("data").absolute()}
    run = Run("test", ("../../in", "../sum"), inputs, ("../sum",), "../../in", cwd="a b/c")
    executions = execute(target, "copy.c", run=run, runs=2)
    assert [(each.code, each.files) for each in executions] == [(0, {"../sum": b"6\n"})] * 2


def test_a_changed_input_and_a_file_that_no_output_names_come_back_too(target):
    Path("data").write_bytes(b"\1\2")
    run = Run("test", ("in", "../sum"), dict.fromkeys(("in", "typed"), Path("data").absolute()), stdin="typed", cwd="a")
    written = None if target.name.startswith("command:") else {"../sum": b"6\n", "in": b"!\2"}
    assert [each.written for each in execute(target, "copy.c", run=run, runs=2)] == [written] * 2


def test_more_work_takes_more_time(target):
    (long,) = execute(target, "sums.c", run=Run("test", ("200000",)), timeout=LONGEST_WAIT)
    short = execute(target, "sums.c", run=Run("test", ("1",)), runs=8)  # A busy machine may hold up any one of them.
    assert long.values["time"] > min(each.values["time"] for each in short)


def test_a_crash_and_an_exit_status_are_results_not_errors(target):
    crashed = execute(target, "sums.c", "-DCRASH")[0]
    assert crashed.code == -11 or crashed.crashed
    assert execute(target, "sums.c", "-DFAIL")[0].code == 3


def test_a_program_that_forks_and_hangs_is_ended_whole(target):
    mark = f"{os.getpid()}{time.monotonic_ns()}"

    def survivors():
        return output_of("sh", "-c", f"grep -ls '{mark[:-1]}[{mark[-1]}]' /proc/[0-9]*/cmdline; true")

    assert execute(target, "sums.c", "-DHANG", run=Run("test", ("1", mark)), timeout=0.5)[0].timed_out
    wait_until(lambda: not survivors())
    assert execute(target, "sums.c")[0].code == 0


def test_endless_output_is_cut_off(target):
    execution = execute(target, "sums.c", "-DBABBLE", timeout=LONGEST_WAIT)[0]
    assert (execution.code < 0 or execution.crashed) and not execution.timed_out


@pytest.mark.parametrize("target", ["qemu-arm"], indirect=True)
def test_counts_do_not_depend_on_the_libraries_that_the_host_has(target):
    calls = execute(target, "sums.c", run=Run("test", env={"QEMU_STRACE": "1"}))[0].stderr
    assert b"libc.so.6" in calls
    assert b"ld.so.cache" not in calls
