"""Bytes saved on firmware, beside OpenTuner: python -m benchmarks.firmware [--tuners ...] [--seeds ...]

Each run is added to results.jsonl, and the table has the latest of each. `--tuners` with no name only prints it.
"""

import argparse
import json
import os
import statistics
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from unittest.mock import patch

import flagopt
from benchmarks.common import commit, print_commits, report
from benchmarks.firmware.code_bases import CODE_BASES
from benchmarks.search.peers import OpenTuner
from flagopt.guards.guards import Guards
from flagopt.harness.building import CandidateBuilder
from flagopt.repair.diagnosis import Diagnoser

RESULTS = Path(os.environ.get("RESULTS") or Path(__file__).with_name("results.jsonl"))
COUNTS = (20, 30, 100)


def run(tuner: str, code_base: str, seed: int, trials: int) -> dict:
    """Both tuners get the same space, baselines and guards. Only `auto` has builds spent on repairs."""
    guarding, builds, began = [], [], sum(os.times()[:4])
    breaches, build = Guards.breaches, CandidateBuilder.build

    def timed(guards, firmware):
        start = time.thread_time()
        found = breaches(guards, firmware)
        guarding.append(time.thread_time() - start)
        return found

    def counted(builder, *arguments):
        builds.append(None)
        return build(builder, *arguments)

    with tempfile.TemporaryDirectory() as place, ExitStack() as stack:
        stack.enter_context(patch("flagopt.workflows.tune._examine"))  # Shortening the front changes no figure.
        stack.enter_context(patch.object(Guards, "breaches", timed))
        stack.enter_context(patch.object(CandidateBuilder, "build", counted))
        if tuner == "opentuner":
            stack.enter_context(patch("flagopt.search.ask_tell.strategy_class", lambda _: OpenTuner))
            stack.enter_context(patch("flagopt.search.scouting.will_scout", lambda *_: False))
            stack.enter_context(patch.object(Diagnoser, "diagnose", lambda *_: None))
        (folder := Path(place, code_base)).mkdir()
        workload, db = CODE_BASES[code_base](folder), Path(place, "study.db")
        result = flagopt.tune(workload, "size", trials=trials, seed=seed, jobs=1, db=db)
        tried = result.candidates()
    every = [trial for trial in (*result.baselines, *tried) if "compile-time" in trial.values]
    return {
        "job": [tuner, code_base, seed],
        "commit": commit(),
        "own": result.baselines[0].values["size"],
        "baseline": min(trial.values["size"] for trial in result.baselines if trial.ok),
        "sizes": [trial.values["size"] if trial.ok else None for trial in tried],
        "broken": sum(trial.status == "broken" for trial in tried),
        "extra builds": len(builds) - len(result.baselines) - len(tried),
        "guard share": statistics.fmean(guarding) / statistics.fmean(t.values["compile-time"] for t in every),
        "core seconds": round(sum(os.times()[:4]) - began),
    }


def saved(runs: list[dict], count: int) -> list[int]:
    """Against the build as it stands, by each run that has so many trials."""
    long_enough = (each for each in runs if len(each["sizes"]) >= count)
    return [each["own"] - min([each["baseline"], *filter(None, each["sizes"][:count])]) for each in long_enough]


def show() -> None:
    latest = {tuple(row["job"]): row for row in map(json.loads, RESULTS.read_text().splitlines())}
    print_commits(latest.values())
    for code_base in CODE_BASES:
        runs = {t: [row for job, row in latest.items() if job[:2] == (t, code_base)] for t in ("auto", "opentuner")}
        for tuner, rows in ((tuner, rows) for tuner, rows in runs.items() if rows):
            figures = "; ".join(f"{saved(rows, count)} after {count}" for count in COUNTS)
            print(f"{code_base}, {rows[0]['own']} bytes, {tuner}: saved {saved(rows, 0)[0]} by a baseline; {figures}")
        if (ours := saved(runs["auto"], 20)) and (theirs := saved(runs["opentuner"], 100)):
            ours, theirs = statistics.median(ours), statistics.median(theirs)
            report(f"{code_base}, saved in 20 trials", f"{ours:g} bytes", f"OpenTuner's {theirs:g}", ours >= theirs)
            share = max(row["guard share"] for row in runs["auto"])
            report(f"{code_base}, the guards' CPU time against a build's", f"{share:.1%}", "under 5%", share < 0.05)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tuners", nargs="*", choices=("auto", "opentuner"), default=("auto", "opentuner"))
    parser.add_argument("--code-bases", nargs="+", choices=CODE_BASES, default=list(CODE_BASES))
    parser.add_argument("--seeds", nargs="+", type=int, default=[1])
    parser.add_argument("--trials", type=int, default=100)
    given = parser.parse_args()
    for job in ((t, name, seed) for seed in given.seeds for name in given.code_bases for t in given.tuners):
        row = run(*job, given.trials)
        with RESULTS.open("a") as file:
            print(json.dumps(row), file=file)
    show()


if __name__ == "__main__":
    main()
