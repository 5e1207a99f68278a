"""The formats of `flagopt export`."""

from collections.abc import Callable
from pathlib import Path

from flagopt.formats import builds, csv_format, json_format
from flagopt.model.report import Report
from flagopt.model.trial import Trial

MANY_POINTS: dict[str, Callable[[Report], str]] = {
    "json": json_format.render,
    "csv": csv_format.render,
    "flags": builds.flags,
}
ONE_POINT: dict[str, Callable[[Report, Trial], str]] = {
    "make": builds.make,
    "cmake": builds.cmake,
    "meson": builds.meson,
}
_SUFFIXES = {".csv": "csv", ".flags": "flags", ".mk": "make", ".cmake": "cmake", ".ini": "meson"}


def format_for(path: Path | None) -> str:
    return _SUFFIXES.get(path.suffix.lower(), "json") if path else "json"
