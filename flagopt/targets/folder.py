"""Running a job on this machine, in a folder that holds only the program and its inputs."""

import os
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from flagopt.host import process
from flagopt.host.files import require_room
from flagopt.model.run import MAX_OUTPUT_BYTES, PROGRAM, Execution, Run
from flagopt.targets.base import RunJob

LIBRARIES = "lib"
_UNTOUCHED = 1_000_000_000
"""The time that inputs carry, as under the runner, so that one which a program wrote to is told from the rest."""


def library_path(run: Run) -> str:
    """The variable by which the loader finds the program's own libraries."""
    return f"LD_LIBRARY_PATH={run.beside_folder(LIBRARIES)}"


def lay_out(folder: Path, job: RunJob) -> Path:
    """Put the program in `folder` and the inputs below it. Returns the folder to run in."""
    run = job.run
    (folder / PROGRAM).write_bytes(job.image)
    (folder / PROGRAM).chmod(0o755)
    for name, image in job.libraries.items():
        (folder / LIBRARIES).mkdir(exist_ok=True)
        (folder / LIBRARIES / name).write_bytes(image)
    work = folder / "run" / run.cwd
    work.mkdir(parents=True)
    for name in (*run.inputs, *run.outputs):
        (work / name).parent.mkdir(parents=True, exist_ok=True)
    for name, source in run.inputs.items():
        shutil.copyfile(source, work / name)
        os.utime(work / name, (_UNTOUCHED, _UNTOUCHED))
    for path, name in job.plugins.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(job.libraries[name])
        os.utime(folder / path, (_UNTOUCHED, _UNTOUCHED))
    return work


def collect(folder: Path, run: Run, finished: process.Finished) -> Execution:
    """With all that the program has left in the `folder` that was laid out for it."""
    work = folder / "run" / run.cwd
    files = {name: (work / name).read_bytes() if (work / name).is_file() else None for name in run.outputs}
    left = (path for path in (folder / "run").rglob("*") if path.is_file() and not path.is_symlink())
    changed = {os.path.relpath(path, work): path for path in left if path.stat().st_mtime != _UNTOUCHED}
    written = {name: path.read_bytes() for name, path in changed.items() if name not in files}
    ending = finished.code, finished.timed_out, finished.seconds
    return Execution(*ending, finished.stdout, finished.stderr, files, written=written)


def execute_in(
    folder: Path, job: RunJob, launcher: Sequence[str | Path], env: Mapping[str, str], limits: process.Limits
) -> Execution:
    """Lay out `job` in `folder`, and run the words of `launcher` followed by the run's arguments."""
    run, work = job.run, lay_out(folder, job)
    finished = process.run(
        [*launcher, *run.args],
        replace(limits, seconds=job.timeout, file_size=MAX_OUTPUT_BYTES),
        cwd=work,
        env=env,
        stdin=work / run.stdin if run.stdin else None,
    )
    finished.require_started()
    require_room(folder)
    return collect(folder, run, finished)
