"""The verdicts of whole studies under seeded noise, with the tests' simulated compiler. It needs no idle machine."""

import random
from collections.abc import Callable
from pathlib import Path

import flagopt
from benchmarks.common import main, report
from tests.support.simulated import installed
from tests.support.simulated_compiler import Figures, figures_in
from tests.support.simulated_target import COMPILER, execution
from tests.support.synthetic import Synthetic

STUDIES, TRIALS = 20, 20
NOISE, OUTLIERS = 0.08, 0.05
Seconds = Callable[[list[str]], float]
"""A build's true time, from its flags."""


class NoisyMachine:
    """Its runs vary by `NOISE`, its speed drifts, and some runs are much slower."""

    def __init__(self, seconds: Seconds, seed: int) -> None:
        self._seconds, self._random, self._drift = seconds, random.Random(seed), 0.0

    def run(self, job):
        self._drift = 0.98 * self._drift + self._random.gauss(0, NOISE / 10)
        factor = self._random.lognormvariate(self._drift, NOISE)
        factor *= 1 + self._random.expovariate(3) * (self._random.random() < OUTLIERS)
        return execution(job, 0.07 * factor * self._seconds(figures_in(job.image).code.split()), None)


def _studies(seconds: Seconds) -> list[flagopt.Result]:
    COMPILER.figures = lambda flags: Figures(code=" ".join(f for f in flags if f[:2] in ("-O", "-D") or "lto" in f))
    Path("main.c").touch()
    Path("flagopt.toml").write_text('[build]\nsources = ["main.c"]\n[run.default]\n')
    options = "".join(f'"-D{name}" = {{ values = [1] }}\n' for name in ("LESS", "A", "B", "C"))
    Path("space.toml").write_text(f'extends = "none"\nlevels = ["-O1", "-O2", "-O3", "-Os"]\n[options]\n{options}')
    (tools := Path("tools").absolute()).mkdir()
    given = {"target": "synthetic", "space": "space.toml", "strategy": "random", "trials": TRIALS, "jobs": 1}
    results = []
    with installed(tools):
        for seed in range(STUDIES):
            Synthetic.machine = NoisyMachine(seconds, seed)
            results.append(flagopt.tune(".", "time", **given, seed=seed, study=str(seed)))
    return results


def _false_wins(what: str, seconds: Seconds) -> None:
    claims = sum(result.gains["time"].significant for result in _studies(seconds))
    report(f"studies that claim a gain where {what}", f"{claims} of {STUDIES}", "1 of 20", claims <= STUDIES / 20)


def true_gain() -> None:
    results = _studies(lambda flags: 1 / 1.05 if "-DLESS=1" in flags else 1)
    found = sum(each.gains["time"].significant and "-DLESS=1" in each.pick("fastest").flags for each in results)
    report("studies that find a true 5% gain", f"{found} of {STUDIES}", "9 of 10", found >= 0.9 * STUDIES)


def false_wins() -> None:
    _false_wins("all builds are equally fast", lambda flags: 1)


def false_wins_over_one_good_baseline() -> None:
    """The harder case: an unlucky timing of that one baseline looks like a gain."""
    _false_wins("only -O2 is 5% faster", lambda flags: 1 / 1.05 if "-O2" in flags else 1)


if __name__ == "__main__":
    main({part.__name__: part for part in (true_gain, false_wins, false_wins_over_one_good_baseline)})
