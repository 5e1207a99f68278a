"""One tuner on one project with one seed, and the file that records it."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import flagopt
from benchmarks.common import ROOT, commit
from benchmarks.gain_for_builds.projects import BY_NAME, HELD_OUT, Project
from flagopt.host.files import cache_folder

RESULTS = Path(os.environ.get("RESULTS") or Path(__file__).with_name("results.jsonl"))
OPENTUNER, EARLIER, PEER_TRIALS = "opentuner", "2918c8e", 300
_SHARED_CACHES = ("tools", "spaces", "features")
"""They belong to the machine. What a study learns of a project is learned anew each time."""


class Job(NamedTuple):
    tuner: str
    """A strategy, `OPENTUNER`, or `EARLIER` for that commit's default."""
    goal: str
    project: str
    seed: int


def latest_runs() -> dict[Job, dict]:
    rows = map(json.loads, RESULTS.read_text().splitlines() if RESULTS.exists() else [])
    return {Job(*row["job"]): row for row in rows}


def run(job: Job) -> dict:
    project = BY_NAME[job.project]
    with tempfile.TemporaryDirectory() as place:
        folder, source = Path(place), ROOT
        root = project.workload(folder)
        unit = project.build_seconds(root)
        options = {**project.options, "seed": job.seed, "db": str(folder / "study.db")}
        if job.tuner == EARLIER:
            (source := folder / "earlier").mkdir()
            subprocess.run(f"git archive {EARLIER} | tar -xC {source}", shell=True, cwd=ROOT, check=True)
        else:
            options |= {"trials": PEER_TRIALS} if job.tuner == OPENTUNER else {"strategy": job.tuner}
        (cache := folder / "cache").mkdir()
        for name in _SHARED_CACHES:
            (cache_folder() / name).mkdir(parents=True, exist_ok=True)
            (cache / name).symlink_to(cache_folder() / name)
        arguments = json.dumps([str(root), job.goal, options, job.tuner == OPENTUNER])
        said = subprocess.check_output(
            [sys.executable, "-P", Path(__file__).with_name("study.py"), arguments],
            cwd=folder,
            env={**os.environ, "PYTHONPATH": str(source), "FLAGOPT_CACHE": str(cache)},
        )
    return {"job": job, "commit": commit(), "unit": round(unit, 3), **json.loads(said.splitlines()[-1])}


def judged(project: Project, runs: dict[Job, dict]) -> dict[Job, dict]:
    """The rows that lacked it, with each point's `gain` over the project's own build. For time, on the other input.

    It is `None` for a point that today's guards refuse.
    """
    due = {job: row for job, row in runs.items() if job.project == project.name}
    due = {job: row for job, row in due.items() if any("gain" not in each for each in row["points"].values())}
    doubted = []
    for job, row in due.items():
        for name, point in row["points"].items():
            point["gain"] = row["own"][name] / point["value"]
            doubted += [(name, point)] if name == "time" or job.tuner == EARLIER else []
    if doubted:
        assert not any(point["files"] for _, point in doubted), "a line of flags cannot give such a point"
        with tempfile.TemporaryDirectory() as folder:
            options = project.options | ({"run": HELD_OUT} if project.runs else {})
            flag_sets = [point["flags"] for _, point in doubted]
            result = flagopt.measure_flags(project.workload(Path(folder)), flag_sets, project.goal, **options)
        for name, point in doubted:
            trial = next(each for each in result.front if each.flags == tuple(point["flags"]))
            point["gain"] = result.baselines[0].values[name] / trial.values[name] if trial.ok else None
    return due
