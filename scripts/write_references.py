"""Writes docs/commands.md from the code. A test fails while it is stale."""

from pathlib import Path

import typer.main

from flagopt.cli.app import app

PAGE = Path(__file__).parents[1] / "docs" / "commands.md"
_WRITTEN = "<!-- Written by scripts/write_references.py. Change the code, and run that again. -->"

_COMMANDS = f"""# Commands

{_WRITTEN}

Results go to stdout, and progress goes to stderr. The exit status is 0 when a command is done, 2 for bad input, 1 \
for another failure and 130 when it is interrupted. [Studies](studies.md) explains budgets, resuming and the \
environment variables.
"""


def commands_page():
    found = dict(_commands("flagopt", typer.main.get_command(app)))
    index = [(f"[`{name[8:]}`](#{name.replace(' ', '-')})", _summary(each)) for name, each in found.items()]
    parts = [_COMMANDS, _table(("Command", "What it does"), index)]
    for name, command in found.items():
        arguments = [_spelled(each) for each in command.params if each.param_type_name == "argument"]
        rows = [(f"`{_spelled(each)}`", each.help) for each in command.params]
        parts.append(f"## {name}\n\n`{' '.join([name, *arguments])}`\n\n{_summary(command)}\n")
        parts += [_table(("Argument or option", "Meaning"), rows)] if rows else []
    return "\n".join(parts)


def _commands(name, command):
    for word, below in getattr(command, "commands", {}).items():
        yield from _commands(f"{name} {word}", below) if hasattr(below, "commands") else [(f"{name} {word}", below)]


def _summary(command):
    return " ".join(command.help.split())


def _spelled(parameter):
    word = parameter.metavar or parameter.name.upper()
    if parameter.param_type_name == "argument":
        return word if parameter.required or word.startswith("[") else f"[{word}]"
    return ", ".join(parameter.opts) + ("" if parameter.is_flag else f" {word}")


def _table(titles, rows):
    lines = [titles, ["---"] * len(titles), *([(cell or "").replace("|", "\\|") for cell in row] for row in rows)]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


if __name__ == "__main__":
    PAGE.write_text(commands_page())
