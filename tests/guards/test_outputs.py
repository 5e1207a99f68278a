import pytest

from flagopt.guards.output.comparison import judge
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
    failure = judge(execution, ran(), Run("default"))
    assert failure.status == status
    assert diagnostic in failure.diagnostic


@pytest.mark.parametrize(
    ("stdout", "passes"),
    [(b"sum  1.0000004\n", True), (b"sum 1.01\n", False), (b"sum nan\n", False), (b"mus 1.0\n", False), (b"", False)],
)
def test_tolerance_forgives_close_numbers_and_nothing_else(stdout, passes):
    assert (judge(ran(stdout), ran(), Run("default", tolerance=1e-6)) is None) == passes
