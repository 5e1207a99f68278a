"""Have a release store the studies that the tests in this folder hold later versions to.

    /path/to/the/release/.venv/bin/python tests/compatibility/record.py COMMIT

It fills the folder that is named after the release's commit. A recording is made once, and never made again to
let a test pass.
"""

import gzip
import json
import os
import shutil
import sqlite3
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import flagopt

sys.path.insert(0, str(Path(__file__).parents[2]))  # After flagopt is imported, so that only the tests come from here.

from tests.compatibility import machine, studies

DB = "released.db"


def pending_trials(connection):
    rows = connection.execute(
        "SELECT number, flags FROM trials JOIN studies ON id = study_id WHERE name = 'interrupted' AND status IS NULL"
    )
    return [{"number": number, "flags": json.loads(flags)} for number, flags in rows]


def record():
    """The text of each file."""
    for name, arguments in studies.TUNED.items():
        flagopt.tune(**arguments, study=name, db=DB)
    # With two jobs, other trials are under way when the first one ends.
    arguments = studies.SMALL | {"workload": "sums", "trials": 6, "jobs": 2, "skip_baselines": True}
    studies.interrupted_after(1, flagopt.tune, **arguments, study="interrupted", db=DB)
    results = {name: studies.results(name, DB) for name in (*studies.TUNED, "interrupted")}
    with closing(sqlite3.connect(DB)) as connection:
        dump, pending = "\n".join(connection.iterdump()), pending_trials(connection)
    assert pending, "no trial was under way at the interruption: record again"
    return {
        "database.sql.gz": dump,
        "per-file.json.gz": flagopt.load("per-file", db=DB).export("json", all=True),
        "point.json.gz": flagopt.load("make", db=DB).export("json", pick="smallest"),
        "results.json.gz": json.dumps({"studies": results, "pending": pending}),
    }


def main(commit):
    destination = machine.HERE / commit
    destination.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch).resolve()
        machine.lay_out(folder)
        sys.path.append(str(folder / "packages"))
        os.chdir(folder)
        files = record()
        values = machine.placeholders(folder)
    for name, text in files.items():
        (destination / name).write_bytes(gzip.compress(machine.with_placeholders(text, values).encode(), mtime=0))
    compilers = {name: machine.version_line(shutil.which(name)) for name in machine.COMPILERS}
    (destination / "compilers.json").write_text(json.dumps(compilers, indent=2) + "\n")


if __name__ == "__main__":
    main(sys.argv[1])
