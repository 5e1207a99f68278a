"""One tuner on one project with one seed, and the file that records it."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from benchmarks.common import ROOT, commit
from benchmarks.gain_for_builds.projects import BY_NAME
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
