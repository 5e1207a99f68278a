"""One point as a script that runs any build, or one compiler, with the flags."""

from flagopt.formats.exports.base import Format
from flagopt.formats.for_builds.forms import form_for
from flagopt.formats.for_builds.header import header, remarks
from flagopt.formats.for_builds.launcher import launcher
from flagopt.formats.for_builds.point import Point
from flagopt.model.report import Report


def render(report: Report) -> str:
    point = Point.of(report)
    usage = (
        "Use: sh THIS_FILE COMMAND, for a build that finds its compiler on PATH.",
        "Or put it before the compiler, as in: CC='sh /path/to/THIS_FILE gcc'",
    )
    return f"#!/bin/sh\n{header(point, form_for(point, 'shell'), *usage)}\n{launcher(point)}"


FORMAT = Format(render, ".sh", one_point=True, remarks=remarks)
