"""What only the text of a linker script tells, and its map does not."""

import re
from collections.abc import Sequence
from pathlib import Path

from flagopt.model.command_line import CommandLine

_KEEP = re.compile(r"KEEP\s*\(((?:[^()]|\((?:[^()]|\([^()]*\))*\))*)\)")


def kept_patterns(words: Sequence[str], cwd: Path) -> list[str]:
    """The patterns for input sections that the scripts of a link wrap in KEEP."""
    line = CommandLine.parse(words)
    folders = [cwd, *(cwd / name for name in line.linker_values("L"))]
    inputs = (*line.values(""), *line.linker_values(""))
    names = [*line.linker_scripts, *(name for name in inputs if name.endswith((".ld", ".lds")))]
    patterns = []
    for name in names:
        path = next((folder / name for folder in folders if len(name) < 256 and (folder / name).is_file()), None)
        text = re.sub(r"(?s)/\*.*?\*/", "", path.read_text(errors="replace")) if path else ""
        names += [each for each in re.findall(r'\bINCLUDE\s+"?([^\s";]+)', text) if each not in names]
        for rule in _KEEP.findall(text):
            sections = re.sub(r"EXCLUDE_FILE\s*\([^)]*\)|SORT\w*", "", rule).partition("(")[2]
            patterns += re.findall(r"[^\s(),]+", sections)
    return patterns
