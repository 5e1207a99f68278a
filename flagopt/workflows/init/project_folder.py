"""The files of the project that `init` looks at."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

DRIVER_FOLDER = "flagopt-driver"
"""A folder of its own, where a rule that compiles *.c does not pick the driver up."""


@dataclass(frozen=True)
class ProjectFolder:
    root: Path
    files: Sequence[Path]
    """Relative to `root`, without old build folders."""

    def text(self, name: str | Path) -> str:
        path = self.root / name
        return path.read_text("utf-8-sig", "replace") if path.is_file() else ""
