"""A target whose timings a test dictates, so that what flagopt does about noise can be checked exactly."""

import random
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import pytest

import flagopt
from tests.support.simulated_compiler import Figures, figures_in
from tests.support.simulated_target import Simulated, execution


class Defines(NamedTuple):
    """What a build was given."""

    optimised: int = 1
    a: int = 0
    b: int = 0
    c: int = 0


def _figures(flags):
    """Only the defines change the binary, and C also makes it smaller."""
    given = dict(flag[2:].lower().split("=") for flag in flags if flag.startswith("-D"))
    levels = [flag for flag in flags if flag.startswith("-O")] or ["-O0"]
    defines = Defines(int(levels[-1] != "-O0"), *(int(given.get(name, 0)) for name in "abc"))
    return Figures(size=64 if defines.c else 128, code=" ".join(map(str, defines)))


class Machine:
    """A test sets `seconds`, and `fault` if it likes. Each is given a build's `Defines`. Noise is seeded."""

    def __init__(self):
        self.noise, self.slowness = 0.0, 1.0
        self.seconds = lambda defines: 1.0
        self.fault = lambda defines: None
        self.runs, self.timeouts = Counter(), {}
        self._random = random.Random(0)

    def run(self, job):
        defines = Defines(*map(int, figures_in(job.image).code.split()))
        self.runs[defines] += 1
        self.timeouts[defines] = job.timeout
        seconds = self.seconds(defines) * self.slowness * self._random.gauss(1, self.noise)
        return execution(job, seconds * int(job.run.env.get("REPEAT", 1)), self.fault(defines))

    def tune(self, objectives="time", run="", notify=lambda event: None, trials=99, more=None, **defines):
        """Search the given values of A, B and C. Each may also be left out of a build, and is then 0."""
        folder = Path("work")
        folder.mkdir(exist_ok=True)
        (folder / "main.c").touch()
        (folder / "flagopt.toml").write_text(f'[build]\nsources = ["main.c"]\n[run.default]\n{run}\n')
        options = "".join(f'"-D{name}" = {{ values = {list(values)} }}\n' for name, values in defines.items())
        Path("space.toml").write_text(f'extends = "none"\nlevels = ["-O2"]\n[options]\n{options}')
        chosen = {"target": "synthetic", "space": "space.toml", "strategy": "random", "jobs": 1}
        return flagopt.tune(folder, objectives, **chosen | (more or {}), trials=trials, notify=notify)


class Synthetic(Simulated):
    exact = False
    is_host = True  # So one job means one trial at a time, and their order does not depend on the machine's load.
    machine = None

    def execute(self, job):
        return [self.machine.run(job) for _ in range(job.runs)]


@pytest.fixture
def synthetic(simulated, monkeypatch):
    """The `Machine` behind the target `synthetic`."""
    simulated.figures = _figures
    monkeypatch.setattr(Synthetic, "machine", Machine())
    return Synthetic.machine
