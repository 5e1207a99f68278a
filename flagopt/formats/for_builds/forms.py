"""Which form a point's export takes, given the one that its study found."""

import re
from dataclasses import replace

from flagopt.formats.for_builds.point import Point
from flagopt.model.export_form import ExportForm, Method

PLAIN_WORD = re.compile(r"[\w+=.,/:-]+", re.ASCII)
"""One that every build system, and the shell, takes as it stands."""


def form_for(point: Point, system: str) -> ExportForm:
    found = point.form
    if found is None:
        found = ExportForm(system, Method.LAUNCHER if point.context.built_with.system else Method.TARGETS)
    if found.system != system or system == "shell":
        return ExportForm(system, Method.LAUNCHER, left_alone=found.left_alone)
    if found.method is not Method.LAUNCHER and (reason := beyond(found, point)):
        found = replace(found, method=Method.LAUNCHER, forced_by=reason)
    if system == "meson" and (found.method is Method.LAUNCHER or point.file_flags):
        return replace(found, build_files=())  # A meson.build has no flags for one file.
    return found


def beyond(form: ExportForm, point: Point) -> str | None:
    """In words, what the point needs that this plain form cannot say."""
    if point.trial.profile:
        return "each source has a profile of its own."
    if source := next((source for source in point.file_flags if source not in form.objects), None):
        return f"{source} has flags of its own, and is not known to be compiled by itself."
    words = [word for flags in point.file_flags.values() for word in flags]
    words += () if form.system == "make" else point.link_flags
    if word := next((word for word in words if not PLAIN_WORD.fullmatch(word)), None):
        return f"{form.system} would change the flag {word} on its way."
    return None
