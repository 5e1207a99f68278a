"""Comparing what a candidate produced with what the reference build did."""

import math
import os
import re
import signal
from typing import NamedTuple

from flagopt.host import process
from flagopt.host.files import scratch_folder, write_files
from flagopt.host.process import signal_name
from flagopt.model.run import MAX_OUTPUT_BYTES, STDERR, STDOUT, Execution, Run
from flagopt.model.trial import Failure, Status

_CHECK_SECONDS = 600
_NUMBER = re.compile(rb"([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)")


class Difference(NamedTuple):
    name: str
    actual: bytes | None
    expected: bytes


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


def judge(execution: Execution, reference: Execution, run: Run) -> Failure | None:
    if failure := abnormal_end(execution):
        return failure
    if execution.code != reference.code:
        return Failure(
            Status.WRONG_OUTPUT, f"exit status {execution.code}, not {reference.code}{stderr_tail(execution)}"
        )
    if run.check:
        return _checked_by_command(execution, reference, run)
    for name, actual, expected in differences(execution, reference, run):
        how = "was not written" if actual is None else f"differs {_first_difference(actual, expected)}"
        return Failure(Status.WRONG_OUTPUT, f"{name} {how}")
    return None


def compared_texts(execution: Execution, run: Run) -> dict[str, bytes | None]:
    """By stream or file, without the lines that the run ignores."""
    texts = _texts(execution)
    names = (STDOUT, *execution.files) if run.compared is None else run.compared
    return {name: _without(texts.get(name), run.ignore) for name in names}


def differences(execution: Execution, reference: Execution, run: Run) -> list[Difference]:
    def agree(actual: bytes | None, expected: bytes) -> bool:
        if actual is None or run.tolerance is None:
            return actual == expected
        return actual == expected or _close(actual, expected, run.tolerance)

    ours = compared_texts(execution, run)
    pairs = (Difference(name, ours.get(name), text or b"") for name, text in compared_texts(reference, run).items())
    return [each for each in pairs if not agree(each.actual, each.expected)]


def _texts(execution: Execution) -> dict[str, bytes | None]:
    return {STDOUT: execution.stdout, STDERR: execution.stderr, **execution.files}


def _without(text: bytes | None, expressions: tuple[str, ...]) -> bytes | None:
    if not (text and expressions):
        return text
    patterns = [re.compile(each.encode()) for each in expressions]
    return b"".join(
        line for line in text.splitlines(True) if not any(each.search(line.rstrip(b"\r\n")) for each in patterns)
    )


def _checked_by_command(execution: Execution, reference: Execution, run: Run) -> Failure | None:
    with scratch_folder() as folder:
        inputs = {name: path.read_bytes() for name, path in run.inputs.items()}
        for place, files in (("actual", inputs | _texts(execution)), ("expected", _texts(reference))):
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


def _first_difference(actual: bytes, expected: bytes) -> str:
    low, high = 0, min(len(actual), len(expected))
    while low < high:
        middle = (low + high + 1) // 2
        low, high = (middle, high) if actual[low:middle] == expected[low:middle] else (low, middle - 1)
    start = max(actual.rfind(b"\n", 0, low) + 1, low - 40)
    ours, theirs = (data[start : low + 40].split(b"\n")[0].decode(errors="replace") for data in (actual, expected))
    if not (ours + theirs).expandtabs().isprintable() or "\ufffd" in ours + theirs or ours == theirs:
        return f"at byte {low} ({len(actual)} bytes, against {len(expected)})"
    line = actual.count(b"\n", 0, low) + 1
    return f"at line {line}: {ours!r}, not {theirs!r}"
