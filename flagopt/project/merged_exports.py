"""Whether a project has taken an export into its own build."""

import os
import re
from codecs import BOM_UTF8
from dataclasses import dataclass
from pathlib import Path

from flagopt.project.tree import EXPORT_MARK, entries, is_rules, may_steer, text_of
from flagopt.workload.recipe import OwnBuild

_SWITCH = b"FLAGOPT_OFF"
_TITLE = re.compile(rb"# flagopt study .*, point ([0-9a-f]{16})")
_COMMENT = re.compile(rb"(?m)^\s*#.*")


@dataclass(frozen=True)
class Exports:
    files: tuple[str, ...]
    """Those that hold an export, relative to the project's root."""
    merged: bool
    """Whether one of them is a build file of the project's own, or is named by one or by the build's command."""
    points: tuple[str, ...]
    """The UIDs that their headers name."""


def find_exports(own: OwnBuild, ours: tuple[Path, ...]) -> Exports:
    names = (name for name in entries(own.root, ours) if may_steer(name) and (own.root / name).is_file())
    texts = {name: text_of(own.root / name) for name in names}
    switched = {name: text.removeprefix(BOM_UTF8) for name, text in texts.items() if _SWITCH in text}
    written = [name for name, text in switched.items() if text.startswith(EXPORT_MARK)]
    rules = {name: _COMMENT.sub(b"", text) for name, text in texts.items() if name not in written and is_rules(name)}
    inline = [name for name, text in rules.items() if _SWITCH in text]
    said = b"\n".join([f"{own.configure} {own.command}".encode(), *rules.values()])
    # A meson.build is read by its folder's name, in quotes.
    words = (f"'{name.parent.name}'" if name.name == "meson.build" else name.name for name in written)
    named = any(re.search(rb"(?<![\w.-])%b(?![\w.-])" % re.escape(os.fsencode(word)), said) for word in words)
    points = (uid.decode() for text in switched.values() for uid in _TITLE.findall(text))
    return Exports(tuple(map(str, (*written, *inline))), bool(inline or named), tuple(points))
