"""Consoles and tables, the same for every command."""

import sys

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text


def console(stderr: bool = False) -> Console:
    """Markup is off, so that a name in brackets stays text. A pipe gets whole lines."""
    to_terminal = (sys.stderr if stderr else sys.stdout).isatty()
    return Console(
        stderr=stderr,
        markup=False,
        highlight=False,
        emoji=False,
        soft_wrap=True,
        width=None if to_terminal else 200,
    )


def table(*headers: str, right: range = range(0)) -> Table:
    made = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for index, header in enumerate(headers):
        last = index == len(headers) - 1
        made.add_column(header, justify="right" if index in right else "left", overflow="fold", no_wrap=not last)
    return made


def print_table(out: Console, rows: Table) -> None:
    """Without the padding at the ends of lines, which gets in the way in a file."""
    for line in out.render_lines(rows, pad=False):
        text = Text.assemble(*((segment.text, segment.style or "") for segment in line))
        text.rstrip()
        out.print(text)
