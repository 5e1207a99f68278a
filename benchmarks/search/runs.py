"""One tuner on one program with one seed, and the file that records it."""

import json
import os
import random
import tempfile
import time
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import flagopt
from benchmarks.common import commit
from benchmarks.search.suite import workload
from flagopt.model.events import Stage, Step, TrialFinished
from flagopt.strategies.registry import strategy_class

RESULTS = Path(os.environ.get("RESULTS") or Path(__file__).with_name("results.jsonl"))
BOTH = "time,size"
PEERS = {
    "opentuner": ("OpenTuner", ("time", "size")),
    "group-method": ("GroupMethod", ("time", "size")),
    "ck-random": ("CkRandom", (BOTH,)),
    "optuna-nsga2": ("StockNsga2", (BOTH,)),
    "optuna-tpe": ("StockTpe", (BOTH,)),
}
"""For each, its class and its studies. One that takes a single objective gets a whole budget for each."""
NOISE = 0.03


class Job(NamedTuple):
    tuner: str
    goal: str
    program: str
    seed: int
    trials: int


def every_run() -> list[dict]:
    return list(map(json.loads, RESULTS.read_text().splitlines() if RESULTS.exists() else []))


def latest_runs() -> dict[tuple, dict]:
    """By tuner, goal, program and seed. A short run does not replace a longer one."""
    return {tuple(row["job"][:4]): row for row in sorted(every_run(), key=lambda row: row["job"][4])}


def _core_seconds() -> float:
    """The wall time that the work so far would have taken on one idle core."""
    return time.process_time() + sum(os.times()[2:4])


def run(job: Job) -> dict:
    noisy = job.tuner.endswith("+noise")
    name = job.tuner.removesuffix("+noise")
    strategy = (
        getattr(import_module("benchmarks.search.peers"), PEERS[name][0]) if name in PEERS else strategy_class(name)
    )
    proposing, clock = [0.0], []

    class Watched(strategy):
        def __init__(self, space, seed):
            super().__init__(replace(space, noise={"time": NOISE}) if noisy else space, seed)

        def ask(self, number):
            start = time.thread_time()
            genome = super().ask(number)
            proposing[0] += time.thread_time() - start
            return genome

        def tell(self, observation):
            super().tell(_blurred(observation, job.seed) if noisy else observation)

    def note(event):
        if isinstance(event, TrialFinished) or (isinstance(event, Stage) and event.step is Step.SEARCH):
            clock.append(_core_seconds())

    # Nothing is shortened afterwards, so that every build is a trial.
    with (
        tempfile.TemporaryDirectory() as place,
        patch("flagopt.workflows.tune._examine"),
        patch("flagopt.search.ask_tell.strategy_class", lambda _: Watched),
    ):
        folder = Path(place)
        result = flagopt.tune(
            workload(job.program, folder),
            job.goal,
            trials=job.trials,
            seed=job.seed,
            jobs=1,
            db=folder / "study.db",
            notify=note,
        )
        trials = result.candidates()
    spent = [round(each - clock[0], 1) for each in clock]
    return {
        "job": job,
        "commit": commit(),
        "baselines": [[len(each.flags) == 1, each.values["time"], each.values["size"]] for each in result.baselines],
        "front": _reported(trials, job.seed) if noisy else _front(trials, spent, job.goal),
        "seconds": round(clock[-1] - clock[0], 1),
        "proposing": round(proposing[0], 1),
        "failed": sum(not trial.ok for trial in trials),
        "binaries": len({trial.binary for trial in trials}),
    }


def _front(trials, spent: list[float], goal: str) -> list[list]:
    """Each trial that was on the front when it ended: its count, the seconds so far, its time and its size."""
    front, aims = [], [index for index, name in enumerate(("time", "size"), 2) if name in goal]
    for count, trial in enumerate(trials, 1):
        row = [count, spent[count], trial.values.get("time"), trial.values.get("size")]
        if trial.ok and row[2] and not any(all(other[aim] <= row[aim] for aim in aims) for other in front):
            front.append(row)
    return front


def _reported(trials, seed: int) -> list[list]:
    """Like a front, but a later choice may be a worse one, and then replaces it."""
    front = []
    for count, trial in enumerate(_finalists(trials, seed), 1):
        if trial.ok and not (front and front[-1][2] == trial.values["time"]):
            front.append([count, 0, trial.values["time"], trial.values["size"]])
    return front


def _error(seed: int, binary: str) -> float:
    """Equal binaries share one measurement, and so its error."""
    return random.Random(f"{seed} {binary}").gauss(1, NOISE)


def _blurred(observation, seed: int):
    losses = observation.losses
    return observation._replace(losses=losses and (losses[0] * _error(seed, observation.binary), *losses[1:]))


def _finalists(trials, seed: int):
    """After each trial, what a study would report: the truly best of the four that seem best, once confirmed."""
    for count in range(1, len(trials) + 1):
        passed = {trial.binary: trial for trial in trials[:count] if trial.ok}.values()
        seeming = sorted(passed, key=lambda trial: trial.values["time"] * _error(seed, trial.binary))[:4]
        yield min(seeming, key=lambda trial: trial.values["time"], default=trials[0])
