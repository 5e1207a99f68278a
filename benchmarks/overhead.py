"""What flagopt itself costs: starting, scheduling, remembering."""

import shutil
import statistics
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np

import flagopt
from benchmarks.common import ARM_GCC, FLAGOPT, SUSAN, cost, main, report
from flagopt.model.candidate import Candidate
from flagopt.model.snapshot import SearchPosition
from flagopt.model.trial import Binary, Origin, Outcome, Status, Trial
from flagopt.space.space import load_space
from flagopt.store.schema import trials as trials_table
from flagopt.store.store import open_store
from tests.support.snapshots import snapshot_of

TUNE = ("tune", "susan", "--objective", "time,size", "--target", "qemu-arm")
JOBS = 2
_UNTIL_A_TRIAL_ENDS = """
import os, flagopt.cli, flagopt.search.ask_tell as ask_tell
tell = ask_tell.AskTell.tell
ask_tell.AskTell.tell = lambda *arguments: tell(*arguments) and os._exit(0)
flagopt.cli.main()
raise SystemExit("no trial ended")
"""


def _until_a_trial_ends(*arguments: object, **environment: str) -> float:
    return cost(sys.executable, "-c", _UNTIL_A_TRIAL_ENDS, *arguments, **environment).seconds


def readme() -> None:
    """The README's command; then the compiles and plain QEMU runs of its trials and baselines, by a bare script."""
    cost(*FLAGOPT, *TUNE, "--trials", 0, "--db", "warm.db")
    study = cost(*FLAGOPT, *TUNE, "--jobs", JOBS).seconds
    result = flagopt.load()
    gains = ", ".join(f"{name} {gain.ratio:.3f}×" for name, gain in result.gains.items())
    won = all(gain.significant for gain in result.gains.values())
    report("the README's study", f"{study:.0f} s; {gains}", "about 120 s, beating every baseline", won and study < 150)

    trials = *result.baselines, *result.trials()
    builds = [trial.flags for trial in trials]
    were_run = {trial.binary: trial.flags for trial in trials if trial.binary}.values()

    def bare(number: int) -> None:
        program = f"program{number}"
        subprocess.run(
            [ARM_GCC, "-std=c99", *builds[number], SUSAN / "susan.c", "-lm", "-o", program], capture_output=True
        )
        if builds[number] in were_run:
            run = [shutil.which("qemu-arm"), "-L", "/usr/arm-linux-gnueabihf", program, "corners", SUSAN / "scene.pgm"]
            subprocess.run([*run, f"{program}.pgm"], capture_output=True)

    start = time.monotonic()
    with ThreadPoolExecutor(JOBS) as pool:
        list(pool.map(bare, range(len(builds))))
    ratio = study / (time.monotonic() - start)
    report("study against a bare script", f"{ratio:.2f}×", "1.15×", ratio <= 1.15)


def first_trial() -> None:
    build = ARM_GCC, "-std=c99", "-O3", SUSAN / "susan.c", "-lm"
    compiling = statistics.median(cost(*build).seconds for _ in range(9))
    cold = statistics.median(_until_a_trial_ends(*TUNE, "--db", f"{n}.db", FLAGOPT_CACHE=f"cache{n}") for n in range(3))
    figure = f"{cold:.1f} s, or {cold / compiling:.0f} compiles at -O3"
    report("the first trial on a cold cache", figure, "20 compiles", cold <= 20 * compiling)


def start_up() -> None:
    imports = sys.executable, "-c", "import optuna, sqlalchemy"
    ratio = statistics.median(cost(*FLAGOPT, "--help").seconds / cost(*imports).seconds for _ in range(11))
    report("--help against importing Optuna and SQLAlchemy", f"{ratio:.2f}×", "0.4×", ratio <= 0.4)


def fill(db: str, trials: int) -> None:
    """A real study's baselines, then made-up trials: random flag sets with figures near those of -O2."""
    cost(*FLAGOPT, *TUNE, "--trials", 0, "--db", db)
    source = np.random.default_rng(0)
    with open_store(db) as store:
        whole = snapshot_of(store.get(None))
        space, made, positions = load_space(whole.space), list(whole.trials), dict(whole.positions)
        sizes = np.array([len(option.settings) for option in space.options])
        for number in range(len(made), len(made) + trials):
            genome = (source.integers(sizes) * (source.random(len(sizes)) < 0.15)).astype(np.uint8).tobytes()
            values = {name: round(value * source.uniform(1, 2)) for name, value in made[2].values.items()}
            outcome = Outcome(Status.OK, binary=Binary(str(number), 0, 0, 0), values=values, checked=True)
            made.append(Trial.of(number, Origin.SEARCH, Candidate.of(space.flags(genome)), outcome))
            positions[number] = SearchPosition(number, genome=genome.hex())
        store.delete("susan")
        store.add_snapshots([replace(whole, trials=tuple(made), positions=positions)])


def scale() -> None:
    costs = {}
    for trials in (100, 10_000):
        fill(f"{trials}.db", trials)
        resume = "resume", "--db", f"{trials}.db", "--trials", trials + 60
        costs[trials] = statistics.median(_until_a_trial_ends(*resume, "--jobs", 1) for _ in range(5))
    ratio, memory = costs[10_000] / costs[100], cost(*FLAGOPT, *resume).megabytes
    report("resuming 10,000 trials against 100, until one more ends", f"{ratio:.2f}×", "3×", ratio <= 3)
    report("memory while searching past 10,000 trials", f"{memory:.0f} MB", "300 MB", memory < 300)


def memory() -> None:
    with ProcessPoolExecutor(1) as apart:  # A child's peak counts from its parent's.
        apart.submit(fill, "large.db", 20_000).result()
    for words in (("export", "--all", "-o", "all.json"), ("export", "--all", "-o", "all.csv"), ("show",)):
        seconds, megabytes = cost(*FLAGOPT, *words, "--db", "large.db")
        report(f"{' '.join(words)} of 20,000 trials", f"{megabytes:.0f} MB, {seconds:.0f} s", "300 MB", megabytes < 300)
    with open_store("large.db") as store:
        store.database.write(trials_table.delete().where(trials_table.c.origin == Origin.BASELINE))
    megabytes = cost(*FLAGOPT, "show", "--db", "large.db").megabytes
    report("show of as many with no baselines, as an import has", f"{megabytes:.0f} MB", "300 MB", megabytes < 300)
    fill("small.db", 2000)
    cost(*FLAGOPT, "report", "-o", "report.html", "--db", "small.db")
    megabytes = Path("report.html").stat().st_size / 1e6
    report("a report of 2,000 trials", f"{megabytes:.1f} MB", "10 MB", megabytes <= 10)


def random_failures() -> None:
    for target, space in (("qemu-arm", "gcc"), ("qemu-arm", "gcc-4.9"), ("qemu-aarch64", "gcc"), ("local", "gcc")):
        db = Path(f"{target}-{space}.db")
        trials = flagopt.tune("susan", "size", target=target, space=space, strategy="random", trials=400, seed=1, db=db)
        failed = sum(trial.binary is None for trial in trials.candidates())
        report(f"random candidates of {space} that fail to compile for {target}", f"{failed} of 400", "2%", failed < 8)


if __name__ == "__main__":
    main({part.__name__: part for part in (start_up, first_trial, readme, scale, memory, random_failures)})
