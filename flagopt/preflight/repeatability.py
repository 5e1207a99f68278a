"""Finding times and addresses in a program's output, before a candidate is blamed for printing others."""

import re
import time
from dataclasses import replace

from flagopt.compiler.built import Built
from flagopt.evaluation.evaluator import Evaluator
from flagopt.targets.base import RunJob

# Past a 64 KiB page and not a whole number of pages, so that the heap moves, and the low bits of the rest.
_PADDING = 2**16 + 464
_MAY_BE_ADDRESS = re.compile(rb"(?=[a-fA-F]*\d)[0-9a-fA-F]{4}")


def require_same_later(evaluator: Evaluator) -> None:
    """A seed that is taken from the clock changes once a second."""
    measurer = evaluator.measurer
    for expected in measurer.expectations:
        program = measurer.reference.programs[expected.case.workload]
        if program.reads_clock and any(re.search(rb"\d", text) for text in expected.guard.compared()):
            time.sleep(max(0.0, expected.taken_at + 1 - time.time()))
            later = measurer.execute(RunJob.of(program, expected.case.run, expected.timeout))[0]
            expected.guard.learn(later, "the program's output depends on the time")


def require_same_elsewhere(evaluator: Evaluator, results: bool) -> None:
    """From another place in memory. Without `results`, these are known to repeat, and only the rest is in doubt."""
    builder, measurer = evaluator.builder, evaluator.measurer
    suspects = [
        each
        for each in measurer.expectations
        if any(b"\0" not in text and _MAY_BE_ADDRESS.search(text) for text in each.guard.compared(results))
    ]
    moved = builder.build(builder.candidate(builder.reference_flags), (_PADDING,)) if suspects else None
    if not isinstance(moved, Built):
        return
    for expected in suspects:
        # The environment lies above the stack, so a longer one moves that.
        run = replace(expected.case.run, env={**expected.case.run.env, "FLAGOPT_PADDING": "x" * 464})
        elsewhere = measurer.execute(RunJob.of(moved.layouts[0][expected.case.workload], run, expected.timeout))[0]
        masks = expected.guard.masks_against(elsewhere)
        # A program that prints its environment differs in more than figures, and is none the worse for that.
        if all(each.is_figures for each in masks) and (masks or not expected.guard.differs_in_results(elsewhere)):
            seen = "the program's output depends on where it lies in memory, as addresses and uninitialised values do"
            expected.guard.learn(elsewhere, seen)
