"""Where a command's result goes: stdout, or the file that -o names."""

import json
import sys
from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path

from flagopt.formats.output import Output


def open_output(path: Path | None, force: bool, db: str | None) -> Output | None:
    """`None` stands for stdout."""
    from flagopt.api.result import output_file  # It brings in the store, which `check` does without.

    return None if path is None or str(path) == "-" else output_file(path, force, db)


def write_text(text: str | Iterable[str], output: Output | None, mode: int | None = None) -> None:
    pieces = [text] if isinstance(text, str) else text
    if output:
        output.write((each.encode(errors="surrogateescape") for each in pieces), mode)
    else:
        sys.stdout.writelines(pieces)
        sys.stdout.flush()


def print_json(document: object) -> None:
    print(json.dumps(document, indent=2, default=asdict))
