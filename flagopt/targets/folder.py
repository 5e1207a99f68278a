"""A run's folder on this machine."""

import shutil
from pathlib import Path

from flagopt.model.run import PROGRAM, Run
from flagopt.targets.base import RunJob

LIBRARIES = "lib"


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
    return work


def collect(work: Path, run: Run) -> dict[str, bytes | None]:
    return {name: (work / name).read_bytes() if (work / name).is_file() else None for name in run.outputs}
