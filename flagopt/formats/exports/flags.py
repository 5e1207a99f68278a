"""A line of flags for each point."""

import re
import shlex
from collections.abc import Iterator

from flagopt.formats.exports.base import Format
from flagopt.formats.for_builds.point import Point, require_one_line
from flagopt.model.errors import InputError
from flagopt.model.instruction_set import raising_lines
from flagopt.model.report import Report
from flagopt.model.trial import Trial


def render(report: Report) -> str:
    lines = []
    for point in (Point(report, trial) for trial in report.points):
        if needs := list(point.beyond_flags()):
            raise InputError(
                f"the flags format cannot hold the point {point.trial.uid[:8]}, which needs {' and '.join(needs)}",
                f"Use --format {point.fitting_format}, which does.",
            )
        require_one_line(point.whole_line)
        lines.append(" ".join(map(_quoted, point.whole_line)) + "\n")
    return "".join(lines)


def _quoted(word: str) -> str:
    """So that a shell, xargs and a compiler's @file all read it alike. They differ on a backslash within quotes."""
    parts = re.split(r"([\\'])", word)
    return "".join(f"\\{part}" if part in ("\\", "'") else shlex.quote(part) for part in parts if part) or "''"


def _remarks(report: Report, trial: Trial) -> Iterator[str]:
    yield from raising_lines(report.study, trial)
    if any(_quoted(word) != word for word in Point(report, trial).whole_line):
        yield "Some flags are quoted, which $(...) would break. Pipe them to xargs, or give the compiler @FILE."


FORMAT = Format(render, ".flags", remarks=_remarks)
