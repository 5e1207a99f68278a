"""Finding times and addresses in a program's output, before a candidate is blamed for printing others."""

import re
import time
from collections.abc import Iterator
from dataclasses import replace

from flagopt.compiler.built import Built
from flagopt.evaluation.evaluator import Evaluator
from flagopt.evaluation.sampling import Expectation
from flagopt.guards.output.comparison import compared_texts
from flagopt.guards.output.variation import only_figures_vary, varying_lines, varying_output_error
from flagopt.model.run import Execution, Program
from flagopt.preflight.clocks import slowed
from flagopt.targets.base import RunJob

# Past a 64 KiB page and not a whole number of pages, so that the heap moves, and the low bits of the rest.
_PADDING = 2**16 + 464
_MAY_BE_ADDRESS = re.compile(rb"(?=[a-fA-F]*\d)[0-9a-fA-F]{4}")


def require_repeatable(evaluator: Evaluator) -> None:
    """The reference build must print the same later, more slowly, and from elsewhere in memory."""
    measurer = evaluator.measurer
    for expected in measurer.expectations:
        program, run = measurer.reference.programs[expected.case.workload], expected.case.run
        for job in _at_other_times(expected, program, measurer.pool.target.emulated) if program.reads_clock else ():
            if varying_lines(later := measurer.execute(job)[0], expected.reference, run):
                raise varying_output_error("the program's output depends on the time", later, expected.reference, run)
    suspects = [each for each in measurer.expectations if _MAY_BE_ADDRESS.search(_text(each.reference, each))]
    builder = evaluator.builder
    moved = builder.build(builder.candidate(builder.reference_flags), (_PADDING,)) if suspects else None
    if not isinstance(moved, Built):
        return
    for expected in suspects:
        # The environment lies above the stack, so a longer one moves that.
        run = replace(expected.case.run, env={**expected.case.run.env, "FLAGOPT_PADDING": "x" * 464})
        elsewhere = measurer.execute(RunJob.of(moved.layouts[0][expected.case.workload], run, expected.timeout))[0]
        if only_figures_vary(elsewhere, expected.reference, run):
            seen = "the program's output depends on where it lies in memory, as addresses and uninitialised values do"
            raise varying_output_error(seen, elsewhere, expected.reference, run)


def _at_other_times(expected: Expectation, program: Program, emulated: bool) -> Iterator[RunJob]:
    text, usual = _text(expected.reference, expected), RunJob.of(program, expected.case.run, expected.timeout)
    if not re.search(rb"\d", text):
        return
    # A date changes each second at most, and a short run's elapsed time only if it gets longer.
    time.sleep(max(0.0, expected.taken_at + 1 - time.time()))
    yield usual
    if emulated:
        yield slowed(program, expected.case, expected.timeout)
    zones = (time.localtime(expected.taken_at), time.gmtime(expected.taken_at))
    if any(time.strftime("%H:%M", zone).encode() in text for zone in zones):
        time.sleep(max(0.0, expected.taken_at // 60 * 60 + 61 - time.time()))
        yield usual


def _text(execution: Execution, expected: Expectation) -> bytes:
    """What is compared and could hold a line to ignore."""
    run = expected.case.run
    texts = () if run.check else compared_texts(execution, run).values()
    return b"\n".join(text for text in texts if text and b"\0" not in text)
