"""The files of the project that `init` looks at, and what their names tell."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

DRIVER_FOLDER = "flagopt-driver"
"""A folder of its own, where a rule that compiles *.c does not pick the driver up."""
_AUXILIARY = re.compile(
    r"test\w*|\w*(?<!la)(?<!con)tests?|examples?|demos?|samples?|bench\w*|\w*fuzz\w*|tools?|docs?|contrib"
    r"|third|3rdparty|vendor|extern(al)?|subprojects|deps"
)
_DECLARED = {
    "CMakeLists.txt": r"(?im)^\s*project\s*\(\s*\"?([\w.+-]+)",
    "meson.build": r"(?m)^project\s*\(\s*'([^']+)'",
    "configure.ac": r"AC_INIT\(\s*\[?([\w.+-]+)",
}


@dataclass(frozen=True)
class ProjectFolder:
    root: Path
    files: Sequence[Path]
    """Relative to `root`, without old build folders."""
    top: Path | None = None
    """The folder above `root` to copy, for a build that reads files there."""

    def text(self, name: str | Path) -> str:
        path = self.root / name
        return path.read_text("utf-8-sig", "replace") if path.is_file() else ""


def base_name(name: str) -> str:
    """Without folder, `lib`, version and suffix: `src/libyaml-0.so.2` gives `yaml`."""
    bare = PurePosixPath(name).name.lower().partition(".")[0]
    return re.sub(r"-\d.*|[-_](static|shared)$", "", bare).removeprefix("lib") or bare


def project_names(project: ProjectFolder) -> set[str]:
    declared = (re.search(pattern, project.text(name)) for name, pattern in _DECLARED.items())
    folder = re.sub(r"-(main|master)$|(?<=[a-z])\d+\.[\d.]+$", "", project.root.name)
    return {base_name(folder), *(base_name(found[1]) for found in declared if found)}


def is_auxiliary(path: str) -> bool:
    """Whether a file is named as tests, examples, fuzzers, tools and others' code are."""
    return any(_AUXILIARY.fullmatch(word) for word in re.split(r"[^a-z0-9]+", path.lower()))
