"""The commands, gathered."""

from typing import Annotated

import typer

from flagopt import __version__
from flagopt.cli import decision_commands, service_commands, setup_commands, study_commands, tune_commands

app = typer.Typer(
    help="Find the compiler flags that make your program fastest and smallest.\n\n"
    "Start with: flagopt tune susan --objective time,size",
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
for commands in (tune_commands, study_commands, decision_commands, service_commands, setup_commands):
    app.add_typer(commands.app)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"flagopt {__version__}")
        raise typer.Exit


@app.callback()
def _top(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    pass
