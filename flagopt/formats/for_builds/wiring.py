"""The files that merge an export into a project: the export itself, and the lines that include it."""

import os
import re
from pathlib import Path

from flagopt.formats.exports.registry import export_format
from flagopt.formats.for_builds import meson_wiring
from flagopt.formats.for_builds.forms import form_for
from flagopt.formats.for_builds.point import Point
from flagopt.model.export_form import ExportForm
from flagopt.model.report import Report


def merged_files(report: Report, folder: Path) -> dict[str, bytes]:
    """By their paths from the manifest's `folder`. The first is the export, and an empty one is to be deleted."""
    point = Point.of(report)
    form = form_for(point, point.form.system if point.form else point.fitting_format)
    format, texts = export_format(form.system), _texts(form, folder)
    if form.system == "meson" and texts:
        return meson_wiring.merged_with_meson(point, form, texts)
    export = _merged_already(folder, texts) or f"flags{format.suffix}"
    files = format.files(report, export)
    for launcher in re.findall(rb"flagopt-launcher-\w+\.\w+", _text(folder / export)):
        files.setdefault(str(Path(export).with_name(launcher.decode())), b"")
    for name, text in texts.items():
        if not _mentions(text, export):
            files[name] = _with_line(text, _including(form, os.path.relpath(export, Path(name).parent), not text))
    return files


def unmerged_files(form: ExportForm, folder: Path) -> dict[str, bytes]:
    """What to put in place of an export that the project has merged, so that it adds nothing."""
    if form.declared and (folder / (export := meson_wiring.export_of(form))).is_file():
        return {export: meson_wiring.WITHOUT_FLAGS.encode()}
    earlier = _merged_already(folder, _texts(form, folder))
    return {earlier: b""} if earlier else {}


def _texts(form: ExportForm, folder: Path) -> dict[str, bytes]:
    return {name: _text(folder / name) for name in form.build_files}


def _text(path: Path) -> bytes:
    return path.read_bytes() if path.is_file() else b""


def _including(form: ExportForm, path: str, is_new: bool) -> str:
    if form.system == "cmake":
        return f'include("${{CMAKE_CURRENT_LIST_DIR}}/{path}")'
    # Make reads a GNUmakefile in place of the Makefile that configure writes.
    return f"include Makefile {path}" if is_new else f"include {path}"


def _merged_already(folder: Path, texts: dict[str, bytes]) -> str | None:
    """An earlier export that the build includes is replaced, whatever it is called."""
    for name, text in texts.items():
        for word in re.findall(rb"(?m)^[ \t-]*include\b(.*)", text):
            for part in re.findall(r"[\w./+-]+", re.sub(r"\$[({]\w+[)}]/", "", os.fsdecode(word))):
                path = folder / Path(name).parent / part
                if _text(path).startswith(b"# flagopt study"):
                    return os.path.relpath(path, folder)
    return None


def _mentions(text: bytes, export: str) -> bool:
    return bool(re.search(rb"(?m)^[ \t-]*include\b.*\b%b\b" % re.escape(os.fsencode(Path(export).name)), text))


def _with_line(text: bytes, line: str) -> bytes:
    end = b"\r\n" if b"\r\n" in text else b"\n"
    gap = b"" if not text else end if text.endswith(b"\n") else 2 * end
    return text + gap + os.fsencode(line) + end
