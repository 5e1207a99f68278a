"""The target `simulated`, which reports exactly the figures that the simulated compiler wrote.

A flagopt that a test starts finds it through an entry point, so this file does not import pytest.
"""

import signal
from pathlib import Path

import flagopt
from flagopt.host import process
from tests.support.simulated_compiler import NAME, Compiler, figures_in

COMPILER = Compiler()
_start_process = process.run


def execution(job, seconds, fault):
    if seconds > job.timeout:
        return flagopt.Execution(-signal.SIGKILL, True, job.timeout, b"")
    if fault == "crash":
        return flagopt.Execution(-signal.SIGSEGV, False, seconds, b"")
    output = b"wrong" if fault == "wrong-output" else b"right"
    return flagopt.Execution(0, False, seconds, output, values={"time": seconds})


class Simulated(flagopt.Target):
    exact = True
    metrics = (flagopt.Metric("time", "seconds"),)
    platform = flagopt.Platform("")
    compiler = NAME

    def __init__(self, request):
        self.name = request.name

    def execute(self, job):
        figures = figures_in(job.image)
        return [execution(job, figures.time, figures.fault)] * job.runs


def _run(argv, *limits, **options):
    """The simulated compiler answers in this process. That is quicker, and lets a test dictate its figures."""
    if Path(argv[0]).name != NAME:
        return _start_process(argv, *limits, **options)
    process.pause(0)  # Cancelled work stops here, as it does when a process ends.
    status, said, complaint = COMPILER.run(list(map(str, argv[1:])), options.get("cwd") or ".")
    return process.Finished(status, False, said.encode(), complaint.encode(), 0.001, 0.001)


process.run = _run
