"""Putting a page together from its scripts and its data."""

import json
from collections.abc import Mapping, Sequence
from html import escape
from pathlib import Path
from string import Template
from typing import Any

from flagopt.formats.document import as_json

PAGES = Path(__file__).with_name("pages")


def page(title: str, scripts: Sequence[str], data: Mapping[str, Any]) -> str:
    """One file, which loads nothing."""
    parts = {
        "TITLE": escape(title),
        "STYLE": (PAGES / "style.css").read_text(),
        "DATA": json.dumps(data, default=as_json).replace("<", "\\u003c"),
        "SCRIPT": "\n".join((PAGES / f"{name}.js").read_text() for name in ("common", *scripts)),
    }
    return Template((PAGES / "page.html").read_text()).substitute(parts)


def study_page(name: str, data: Mapping[str, Any]) -> str:
    scripts = "address", "source", "plots", "point", "front", "checks", "table", "controls", "study"
    return page(f"{name} · flagopt", scripts, {"name": name, **data})


def error_page(status: int, message: str) -> str:
    return page("flagopt", ["error"], {"status": status, "message": message})


def login_page(refused: bool) -> str:
    return page("Log in · flagopt", ["login"], {"refused": refused})
