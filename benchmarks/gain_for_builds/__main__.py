"""The gain on real projects, against CPU time in units of each project's own build.

Runs that are in results.jsonl are not made again. It needs the extra `benchmarks`, and the packages of benchmarks.boot.
"""

import argparse
import json
from pathlib import Path

from benchmarks.common import print_commits
from benchmarks.gain_for_builds.projects import BY_NAME, REPORTED
from benchmarks.gain_for_builds.runs import EARLIER, OPENTUNER, RESULTS, Job, judged, latest_runs, run
from benchmarks.gain_for_builds.tables import plot, print_table, print_verdicts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("projects", nargs="*", default=[each.name for each in REPORTED])
    parser.add_argument("--tuners", nargs="*", default=["auto", OPENTUNER, EARLIER], help="with none, only report")
    parser.add_argument("--seeds", type=int, default=3, help="of flagopt's strategies; the others have one")
    parser.add_argument("--plot", type=Path, help="as docs/gain-for-builds.png")
    given = parser.parse_args()
    for project in map(BY_NAME.__getitem__, given.projects):
        for tuner in given.tuners:
            # OpenTuner takes one objective at a time.
            for goal in project.goal.split(",") if tuner == OPENTUNER else [project.goal]:
                for seed in range(1 if tuner in (OPENTUNER, EARLIER) else given.seeds):
                    if (job := Job(tuner, goal, project.name, seed)) not in latest_runs():
                        _save({**latest_runs(), job: run(job)})
        _save(latest_runs() | judged(project, latest_runs()))
    runs = {job: row for job, row in latest_runs().items() if job.project in given.projects}
    print_commits(runs.values())
    print_table(runs)
    print_verdicts(runs)
    if given.plot:
        plot(runs, given.plot)


def _save(runs: dict[Job, dict]) -> None:
    RESULTS.write_text("".join(json.dumps(row, separators=(",", ":")) + "\n" for row in runs.values()))


if __name__ == "__main__":
    main()
