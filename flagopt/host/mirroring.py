"""A project's files at another place, with the layout that they have here."""

import os
import re
from collections.abc import Iterable
from pathlib import Path


class Mirror:
    def __init__(self, root: Path, files: Iterable[Path]) -> None:
        self.root = root
        self._places = {Path(os.path.normpath(place)) for file in files for place in (file, *file.parents[:-2])}

    def twin(self, path: Path) -> Path:
        return self.root / os.path.normpath(path).lstrip("/")

    def word(self, word: str | Path) -> str:
        """An argument that names a mirrored file or folder in full is pointed at its twin."""
        match = re.fullmatch(r"(-I|-L|-T|-iquote|-isystem|-include|)(/.*)", str(word))
        is_ours = match and Path(os.path.normpath(match[2])) in self._places
        return f"{match[1]}{self.twin(Path(match[2]))}" if match and is_ours else str(word)
