"""flagopt against other tuners. Runs that are in results.jsonl are not made again, unless --again is given.

It needs the extra `benchmarks`, and Debian's libjsmn-dev, libxxhash-dev and uthash-dev.
"""

import argparse
import json
import multiprocessing
import os
from pathlib import Path

from benchmarks.common import commit, print_commits
from benchmarks.search.runs import BOTH, PEERS, RESULTS, Job, latest_runs, run
from benchmarks.search.scores import MEASURES, Scores
from benchmarks.search.suite import HELD_OUT, LIBRARIES, TRAINING
from benchmarks.search.tables import plot, print_tables, print_verdicts

OURS = {
    "auto": (BOTH, "time", "size"),
    "auto+noise": ("time",),
    "tpe": ("time", "size"),
    "nsga2": (BOTH, "time", "size"),
}
ON_LIBRARIES = (*OURS, "opentuner")
"""The weaker peers, and studies of two objectives, run on the single files alone, which build far sooner."""


def main() -> None:
    goals = OURS | {name: studies for name, (_, studies) in PEERS.items()}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="one seed and 60 trials")
    parser.add_argument("--half", choices=("held-out", "training"), default="held-out")
    parser.add_argument("--tuners", nargs="*", choices=goals, default=list(goals))
    parser.add_argument("--programs", nargs="+", choices=(*HELD_OUT, *TRAINING), help="make runs of these alone")
    parser.add_argument("--jobs", type=int, help="runs at once; the default is one for each core")
    parser.add_argument("--goals", nargs="+", default=[BOTH, "time", "size"])
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--trials", type=int, default=300)
    parser.add_argument("--plot", type=Path, help="as docs/search.png")
    parser.add_argument("--no-runs", action="store_true", help="only report what is recorded")
    parser.add_argument("--again", action="store_true", help="repeat the runs that were made at another commit")
    args = parser.parse_args()
    seeds, trials = (1, 60) if args.quick else (args.seeds, args.trials)
    programs = HELD_OUT if args.half == "held-out" else TRAINING
    done = {
        key
        for key, row in latest_runs().items()
        if row["job"][4] >= trials and (row["commit"] == commit() or not args.again)
    }
    jobs = [
        Job(tuner, goal, program, seed, trials)
        for tuner in args.tuners
        for goal in goals[tuner]
        for seed in range(seeds)
        for program in args.programs or programs
        if not args.no_runs and goal in args.goals and (tuner, goal, program, seed) not in done
        if program not in LIBRARIES or (tuner in ON_LIBRARIES and goal != BOTH)
    ]
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    with multiprocessing.get_context("spawn").Pool(args.jobs, maxtasksperchild=1) as pool:
        for count, row in enumerate(pool.imap_unordered(run, jobs), 1):
            with RESULTS.open("a") as file:
                print(json.dumps(row, separators=(",", ":")), file=file)
            print(f"{count}/{len(jobs)}", *row["job"], f"{row['seconds']} s", flush=True)
    runs = latest_runs()
    scores = Scores(runs, programs)
    print_commits(scores.runs.values())
    print_tables(scores, ON_LIBRARIES, ("time", "size"), trials)
    print_verdicts(scores)
    print("\nOn the single files alone:")
    print_tables(Scores(runs, [each for each in programs if each not in LIBRARIES]), list(goals), MEASURES, trials)
    if args.plot:
        plot(scores, [tuner for tuner in ON_LIBRARIES if tuner != "auto+noise"], args.plot)


if __name__ == "__main__":
    main()
