"""Merging a point into a Meson project, whose own files cannot name a machine file.

Meson cannot add to a target once it is declared, so each of the artifact's targets gets arguments.
"""

import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from flagopt.formats.for_builds.header import header
from flagopt.formats.for_builds.point import Point
from flagopt.model.export_form import ExportForm

WITHOUT_FLAGS = "flagopt_args = []\nflagopt_link_args = []\n"
_TEXT = re.compile(r"(?s)'''.*?'''|'(?:\\.|[^'\\])*'|#[^\n]*")
_TARGET = r"executable|(?:static_|shared_)?library|both_libraries|shared_module|build_target"


def export_of(form: ExportForm) -> str:
    return str(Path(form.build_files[0]).with_name("flagopt") / "meson.build")


def merged_with_meson(point: Point, form: ExportForm, texts: Mapping[str, bytes]) -> dict[str, bytes]:
    export = (
        header(point, form, "The top meson.build reads this file. FLAGOPT_OFF=1 at 'meson setup' turns it off.")
        + WITHOUT_FLAGS
        + """if run_command('sh', '-c', 'test -z "$FLAGOPT_OFF"', check: false).returncode() == 0\n"""
        + f"  flagopt_args = {list(point.compile_flags)}\n  flagopt_link_args = {list(point.link_flags)}\nendif\n"
    )
    files = {export_of(form): export}
    for name, text in texts.items():
        files[name] = _with_arguments(os.fsdecode(text), form.declared.get(name, {}))
    files[form.build_files[0]] = _with_subdir(files[form.build_files[0]])
    return {name: os.fsencode(text) for name, text in files.items()}


def _with_subdir(text: str) -> str:
    project = next(_calls(text, "project"), None)
    if not project or "subdir('flagopt')" in text:
        return text
    closed = _masked(text).index(")", project[1][-1].stop)
    end = text.find("\n", closed) + 1
    return text[:end] + "subdir('flagopt')" + ("\r\n" if "\r\n" in text else "\n") + text[end:]


def _with_arguments(text: str, languages: Mapping[str, tuple[str, ...]]) -> str:
    """`languages` is by target. One whose name is computed is looked for among all such."""
    calls = [(kind, text[arguments[0]], arguments) for kind, arguments in _calls(text, _TARGET)]
    computed = [each for name, own in languages.items() if f"'{name}'" not in (c[1] for c in calls) for each in own]
    edits = []
    for kind, name, arguments in calls:
        own = languages.get(name[1:-1], ()) if re.fullmatch(r"'[^']*'", name) else computed
        if not own or any("flagopt_args" in text[each] for each in arguments):
            continue
        wanted = {f"{language}_args": "flagopt_args" for language in own}
        wanted |= {} if kind == "static_library" else {"link_args": "flagopt_link_args"}
        for each in arguments:
            if (key := re.match(r"(\w+)\s*:\s*", text[each])) and key[1] in wanted:
                edits += [(each.start + key.end(), "["), (each.stop, f", {wanted.pop(key[1])}]")]
        last = arguments[-1]
        indent = re.search(r"\r?\n[ \t]*\Z", text[: last.start])
        edits += [(last.stop, f",{indent[0] if indent else ' '}{key}: {value}") for key, value in wanted.items()]
    for place, added in sorted(edits, key=lambda edit: edit[0])[::-1]:
        text = text[:place] + added + text[place:]
    return text


def _calls(text: str, functions: str) -> Iterator[tuple[str, list[slice]]]:
    """Each call's function, and where its arguments lie."""
    masked = _masked(text)
    for call in re.finditer(rf"(?<![\w.])({functions})\s*\(", masked):
        depth, start, arguments = 0, call.end(), []
        for mark in re.compile(r"[][(){},]").finditer(masked, start):
            depth += (mark[0] in "([{") - (mark[0] in ")]}")
            if depth < 0 or (depth == 0 and mark[0] == ","):
                if found := re.compile(r"(?s)\S(.*\S)?").search(masked, start, mark.start()):
                    arguments.append(slice(*found.span()))
                start = mark.end()
            if depth < 0:
                break
        if arguments:
            yield call[1], arguments


def _masked(text: str) -> str:
    """Of the same length, with no bracket or comma in a string or a comment."""
    return _TEXT.sub(lambda found: (" " if found[0][0] == "#" else "_") * len(found[0]), text)
