"""Where a command's result goes: stdout, or the file that -o names."""

import json
from dataclasses import asdict
from pathlib import Path

from flagopt.formats.output import Output


def open_output(path: Path | None, force: bool, db: str | None) -> Output | None:
    """`None` stands for stdout."""
    from flagopt.api.result import output_file  # It brings in the store, which `check` does without.

    return None if path is None or str(path) == "-" else output_file(path, force, db)


def write_text(text: str, output: Output | None, mode: int | None = None) -> None:
    if output:
        output.write(text.encode(errors="surrogateescape"), mode)
    else:
        print(text, end="", flush=True)


def print_json(document: object) -> None:
    print(json.dumps(document, indent=2, default=asdict))
