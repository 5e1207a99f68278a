"""A wildcard for an artifact whose name holds a version, and so changes with a commit or a release."""

import glob
import re
import shutil
from collections.abc import Collection
from fnmatch import fnmatchcase
from pathlib import Path

from flagopt.host import process
from flagopt.project.checkouts import WITHOUT_GIT_VARIABLES

_VERSIONS = (r"g?[0-9a-f]{7,40}", r"\d{4}-\d\d-\d\d", r"v?\d+(?:\.\d+)+")
_ENDINGS = r"(?:[-_+.](?:\d+|g?[0-9a-f]{7,40}|dirty|(?:rc|alpha|beta|dev|pre)\d*)(?![a-z0-9]))*"


def lasting_name(name: str, others: Collection[str], tree: Path) -> str:
    """`others` are the rest of what the build in `tree` makes, which the wildcard must not match."""
    versions = "|".join((*map(re.escape, _latest_tag(tree)), *_VERSIONS))
    parts = re.split(rf"(?i)(?<=[-_+])(?:{versions})(?![a-z0-9]){_ENDINGS}", name)
    pattern = "*".join(map(glob.escape, parts))
    return pattern if parts[1:] and not any(fnmatchcase(other, pattern) for other in others) else name


def _latest_tag(tree: Path) -> list[str]:
    if not shutil.which("git"):
        return []
    return process.run([*WITHOUT_GIT_VARIABLES, "git", "describe", "--tags", "--abbrev=0"], cwd=tree).output.split()
