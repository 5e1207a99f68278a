"""A run's folder on this machine."""

import shutil
from pathlib import Path

from flagopt.model.run import Run

PROGRAM = "program"


def lay_out(folder: Path, image: bytes, run: Run) -> Path:
    """Put the program in `folder` and the inputs below it. Returns the folder to run in."""
    (folder / PROGRAM).write_bytes(image)
    (folder / PROGRAM).chmod(0o755)
    work = folder / "run"
    work.mkdir()
    for name in (*run.inputs, *run.outputs):
        (work / name).parent.mkdir(parents=True, exist_ok=True)
    for name, source in run.inputs.items():
        shutil.copyfile(source, work / name)
    return work


def collect(work: Path, run: Run) -> dict[str, bytes | None]:
    return {name: (work / name).read_bytes() if (work / name).is_file() else None for name in run.outputs}
