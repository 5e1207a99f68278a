"""From what `--format` or `-o` says to a `Format`."""

from importlib import import_module
from pathlib import Path

from flagopt.formats.exports.base import Format
from flagopt.host.discovery import module_names
from flagopt.model.errors import InputError, unknown


def format_names() -> list[str]:
    return module_names("flagopt.formats.exports")


def export_format(name: str) -> Format:
    if name.lower() not in format_names():
        raise unknown("format", name, format_names())
    found: Format = import_module(f"flagopt.formats.exports.{name.lower()}").FORMAT
    return found


def format_for(path: Path | None) -> str:
    if not (path and path.suffix):
        return "json"
    by_suffix = {suffix: name for name in format_names() if (suffix := export_format(name).suffix)}
    if path.suffix.lower() not in by_suffix:
        raise InputError(
            f"flagopt has no format for a {path.suffix} file",
            f"Give -o a name that ends in one of {' '.join(by_suffix)}, or choose with --format.",
        )
    return by_suffix[path.suffix.lower()]
