"""What every export format is."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import PurePath
from typing import TYPE_CHECKING

from flagopt.model.candidate import unpack_counts
from flagopt.model.instruction_set import raising_lines
from flagopt.model.report import Report
from flagopt.model.trial import Trial

if TYPE_CHECKING:
    from flagopt.store.records import StudyRecords

_IN_ASCII = str.maketrans({"µ": "u", "×": "x", "±": "+/-"})


@dataclass(frozen=True)
class Format:
    render: Callable[[Report], str]
    """Writes the report's points."""
    suffix: str | None = None
    """Of a file for which it is the default."""
    media_type: str = "text/plain"
    one_point: bool = False
    for_a_build: bool = True
    """Whether its flags go straight to a compiler, so that an imported point's must be checked first."""
    render_all: Callable[[Report, "StudyRecords"], Iterator[str]] | None = None
    """For `--all`: a stored study of any size, in pieces."""
    remarks: Callable[[Report, Trial], Iterable[str]] = lambda report, trial: raising_lines(report.study, trial)
    """What to tell whoever exports this point, beside the export itself."""
    render_apart: Callable[[Report], tuple[str, dict[str, str]]] | None = None
    """As `render`, but with a launcher in a file of its own, which is given by its name."""
    reads_project: bool = False
    """Whether it is made from the project's files as they are now, so that a page cannot hold it."""

    def files(self, report: Report, name: str) -> dict[str, bytes]:
        """The export under `name`, and then all that must lie beside it."""
        text, apart = self.render_apart(report) if self.render_apart else (self.render(report), {})
        beside = {each: body.encode(errors="surrogateescape") for each, body in apart.items()}
        beside |= profile_files(report.points[0]) if self.one_point and not self.reads_project else {}
        placed = {str(PurePath(name).parent / each): content for each, content in beside.items()}
        return {name: text.encode(errors="surrogateescape"), **placed}


def profile_folder(trial: Trial) -> str:
    return f"flagopt-profile-{trial.uid[:8]}"


def profile_files(trial: Trial) -> dict[str, bytes]:
    """What must lie beside the export of a point that uses a profile."""
    folder = profile_folder(trial)
    return {f"{folder}/{n}.gcda": unpack_counts(counts) for n, counts in enumerate(trial.profile.values())}


def comment(lines: list[str]) -> str:
    # A line break would end the comment, and a backslash at its end would swallow the next line.
    plain = (re.sub(r"[^ -~]", "?", line.translate(_IN_ASCII)).rstrip("\\") for line in lines)
    return "".join(f"# {line}\n" for line in plain)
