import re
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from flagopt.guards.output.guard import OutputGuard, output_record
from flagopt.guards.output.masks import masked, masks_for
from flagopt.model.errors import InputError
from flagopt.model.run import Execution, Run


def ran(stdout=b"sum 1.000000\n", code=0, image=b"\0\1\2", timed_out=False):
    return Execution(code, timed_out, 1.0, stdout, files={"out.pgm": image})


@pytest.mark.parametrize(
    ("execution", "status", "diagnostic"),
    [
        (ran(b"sum 1.000001\n"), "wrong-output", "stdout differs at line 1: 'sum 1.000001', not 'sum 1.000000'"),
        (ran(image=b"\0\1\3"), "wrong-output", "out.pgm differs at byte 2"),
        (ran(image=None), "wrong-output", "out.pgm was not written"),
        (ran(code=1), "wrong-output", "exit status 1, not 0"),
        (ran(code=-11), "crash", "Segmentation fault"),
        (ran(code=-9, timed_out=True), "timeout", "stopped after"),
    ],
)
def test_each_difference_has_its_status(execution, status, diagnostic):
    failure = OutputGuard(Run("default"), ran()).judge(execution)
    assert failure.status == status
    assert diagnostic in failure.diagnostic


@pytest.mark.parametrize(
    ("stdout", "passes"),
    [(b"sum  1.0000004\n", True), (b"sum 1.01\n", False), (b"sum nan\n", False), (b"mus 1.0\n", False), (b"", False)],
)
def test_tolerance_forgives_close_numbers_and_nothing_else(stdout, passes):
    assert (OutputGuard(Run("default", tolerance=1e-6), ran()).judge(ran(stdout)) is None) == passes


def wrote(stdout="", stderr="", **files):
    written = {name: data if isinstance(data, bytes) else data.encode() for name, data in files.items()}
    return Execution(0, False, 1.0, stdout.encode(), stderr.encode(), written=written)


def taught(first, *others, **keys):
    guard = OutputGuard(Run("default", **keys), first, reads_clock=True)
    for each in others:
        guard.learn(each, "two runs differed")
    return guard


@pytest.mark.parametrize(
    ("candidate", "said"),
    [
        (wrote("done", "sum 2", result="1"), "stderr differs"),
        (wrote("done", "sum 1", result="0"), "result differs"),
        (wrote("done", "sum 1"), "result was not written"),
        (wrote("done", "sum 1", result="1", errors="x"), "errors was written too"),
    ],
)
def test_stderr_and_files_that_no_manifest_names_are_compared(candidate, said):
    reference = wrote("done", "sum 1", result="1")
    assert said in taught(reference).judge(candidate).diagnostic
    assert taught(reference, compared=("stdout",)).judge(candidate) is None


@pytest.mark.parametrize(
    ("first", "second", "later"),
    [
        ("result {} in 1830 ns", "result {} in 1911 ns", "result {} in 2.5 us"),
        ("{} at Iterations/Sec   : 812.5", "{} at Iterations/Sec   : 790.1", "{} at Iterations/Sec   : 1e+03"),
        ("sum {}, took  9 ms", "sum {}, took 12 ms", "sum {}, took 1,300 ms"),
        ("Sat Dec 26 23:59:58 2026: {}", "Sat Dec 26 23:59:59 2026: {}", "Fri Jan  1 00:00:01 2027: {}"),
        ("2026-12-31T23:59:58 {}", "2026-12-31T23:59:59 {}", "2027-01-01T00:00:00 {}"),
        ("{} rows, 31.5 MB/s", "{} rows, 33.0 MB/s", "{} rows, 8 MB/s"),
    ],
)
def test_only_the_timing_of_a_line_is_masked(first, second, later):
    guard = taught(*(wrote(f"start\r\n{line.format(42)}\r\n") for line in (first, second)))
    assert guard.judge(wrote(f"start\r\n{later.format(42)}\r\n")) is None
    assert guard.judge(wrote(f"start\r\n{later.format(0)}\r\n")).status == "wrong-output"
    assert "…" in output_record([guard]).findings[0]


def test_a_result_that_varies_is_masked_only_on_request_and_the_advice_hides_no_steady_line():
    first, second = wrote("value 1 17\nvalue 2 1234\n"), wrote("value 1 17\nvalue 2 99\n")
    with pytest.raises(InputError, match="two runs differed") as refused:
        taught(first, second)
    guard = taught(first, second, mask=(re.search("mask = \\['(.*)'\\]", refused.value.fix)[1],))
    assert guard.judge(wrote("value 1 17\nvalue 2 5\n")) is None
    assert guard.judge(wrote("value 1 0\nvalue 2 5\n"))


@pytest.mark.parametrize(
    ("first", "second", "later"),
    [
        ("pid 17\nsum {}", "pid 180\nsum {}", "pid 9\nsum {}"),
        ("in /tmp/xQzT, sum {}", "in /tmp/Abcd, sum {}", "in /tmp/other, sum {}"),
        ("10%\nsum {}", "15%\n60%\nsum {}", "sum {}"),
        ("\0a{}", "\0b{}", "\0c{}"),
    ],
)
def test_as_little_as_varies_is_left_out_of_stderr_and_of_other_files(first, second, later):
    def run(text, result):
        return wrote("done", text.format(result), log=text.format(result))

    guard = taught(run(first, 42), run(second, 42))
    assert guard.judge(run(later, 42)) is None
    assert "stderr differs" in guard.judge(run(later, 41)).diagnostic
    assert "log differs" in guard.judge(replace(run(later, 42), written=run(later, 41).written)).diagnostic


def test_a_file_whose_name_varies_is_left_out_and_named():
    guard = taught(wrote(result="1", log17=""), wrote(result="1", log18=""))
    assert guard.judge(wrote(result="1", log19="")) is None
    assert guard.judge(wrote(result="2", log19=""))
    assert guard.left_out == ["log17"]


@pytest.mark.parametrize("runs", [[wrote()], [wrote("took 3 ms\n"), wrote("took 4 ms\n")]])
def test_a_run_of_which_nothing_is_compared_is_not_said_to_give_the_right_output(runs):
    assert output_record([taught(*runs)]).coverage == "No output was compared, only the exit status."


@given(*[st.text(st.characters(categories=["L", "N", "P", "S"]) | st.sampled_from(" \t01:.x"), max_size=30)] * 2)
def test_masks_make_the_lines_that_they_come_from_agree(one, other):
    if masks := [each.pattern for each in masks_for(f"{one}\n".encode(), f"{other}\n".encode())]:
        assert masked(one.encode(), masks) == masked(other.encode(), masks)


def test_a_mask_fails_on_a_long_line_of_figures_without_backtracking():
    (mask,) = masks_for(b"2026-12-31 1 2 3 4 5 6 7 8 9 23:59:58\n", b"2026-12-31 1 2 3 4 5 6 7 8 9 23:59:59\n")
    line = b"1-2" * 100_000 + b"!"
    assert masked(line, [mask.pattern]) == line
