"""Comparing what a candidate produced with what the reference build did."""

import math
import os
import re
import signal

from flagopt.guards.output.masks import MASKED
from flagopt.host import process
from flagopt.host.files import scratch_folder, write_files
from flagopt.host.process import signal_name
from flagopt.model.run import MAX_OUTPUT_BYTES, STDERR, STDOUT, Execution, Run
from flagopt.model.trial import Failure, Status

_CHECK_SECONDS = 600
_NUMBER = re.compile(rb"([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)")


def abnormal_end(execution: Execution) -> Failure | None:
    """A failure that needs no reference to recognise."""
    if execution.fault:
        return Failure(Status.TIMEOUT if execution.timed_out else Status.CRASH, execution.fault.problem)
    if execution.timed_out:
        return Failure(Status.TIMEOUT, f"stopped after {execution.seconds:.1f} s")
    if execution.code == -signal.SIGXFSZ:
        return Failure(Status.CRASH, f"wrote more than {MAX_OUTPUT_BYTES >> 20} MiB to one file or stream")
    if execution.code < 0:
        return Failure(Status.CRASH, f"ended by {signal_name(-execution.code)}{stderr_tail(execution)}")
    if execution.crashed:
        return Failure(Status.CRASH, f"exit status {execution.code}{stderr_tail(execution)}")
    return None


def texts_of(execution: Execution) -> dict[str, bytes | None]:
    """By stream or file."""
    return {**(execution.written or {}), STDOUT: execution.stdout, STDERR: execution.stderr, **execution.files}


def agree(actual: bytes, expected: bytes, tolerance: float | None) -> bool:
    return actual == expected or (tolerance is not None and _close(actual, expected, tolerance))


def by_command(execution: Execution, reference: Execution, run: Run) -> Failure | None:
    with scratch_folder() as folder:
        inputs = {name: path.read_bytes() for name, path in run.inputs.items()}
        for place, files in (("actual", inputs | texts_of(execution)), ("expected", texts_of(reference))):
            write_files(folder / place / run.cwd, {name: data for name, data in files.items() if data is not None})
        work, env = folder / "actual" / run.cwd, {**os.environ, "FLAGOPT_EXPECTED": str(folder / "expected" / run.cwd)}
        verdict = process.run(run.check, process.Limits(_CHECK_SECONDS), cwd=work, env=env, stdin=work / STDOUT)
    if not verdict.code:
        return None
    said = "it did not finish" if verdict.timed_out else (verdict.error_text or verdict.output.strip())[-400:]
    return Failure(Status.WRONG_OUTPUT, f"the check failed: {said or f'exit status {verdict.code}'}")


def stderr_tail(execution: Execution) -> str:
    tail = execution.error_text[-400:]
    return f": {tail}" if tail else ""


def _close(actual: bytes, expected: bytes, tolerance: float) -> bool:
    """Whether the two differ only in numbers, each within `tolerance`, relative or absolute."""
    ours, theirs = _NUMBER.split(actual), _NUMBER.split(expected)
    return (
        len(ours) == len(theirs)
        # Columns are padded to fit their numbers, so spacing may move with them.
        and all(a.split() == b.split() for a, b in zip(ours[::2], theirs[::2], strict=True))
        and all(
            math.isclose(float(a), float(b), rel_tol=tolerance, abs_tol=tolerance)
            for a, b in zip(ours[1::2], theirs[1::2], strict=True)
        )
    )


def first_difference(actual: bytes, expected: bytes) -> str:
    low, high = 0, min(len(actual), len(expected))
    while low < high:
        middle = (low + high + 1) // 2
        low, high = (middle, high) if actual[low:middle] == expected[low:middle] else (low, middle - 1)
    start = max(actual.rfind(b"\n", 0, low) + 1, low - 40)
    shown = (data[start : low + 40].split(b"\n")[0].replace(MASKED, "…".encode()) for data in (actual, expected))
    ours, theirs = (each.decode(errors="replace") for each in shown)
    if not (ours + theirs).expandtabs().isprintable() or "\ufffd" in ours + theirs or ours == theirs:
        return f"at byte {low} ({len(actual)} bytes, against {len(expected)})"
    line = actual.count(b"\n", 0, low) + 1
    return f"at line {line}: {ours!r}, not {theirs!r}"
