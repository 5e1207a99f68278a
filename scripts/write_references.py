"""Writes the references for the commands and the Python API from the code. A test fails while they are stale."""

import dataclasses
import inspect
import re
from pathlib import Path

import typer.main

import flagopt
from flagopt.cli.app import app

DOCS = Path(__file__).parents[1] / "docs"
_WRITTEN = "<!-- Written by scripts/write_references.py. Change the code, and run that again. -->"

_COMMANDS = f"""# Commands

{_WRITTEN}

Results go to stdout, and progress goes to stderr. The exit status is 0 when a command is done, 2 for bad input, 1 \
for another failure and 130 when it is interrupted. [Studies](studies.md) explains budgets, resuming and the \
environment variables.
"""

_PYTHON = f"""# The Python API

{_WRITTEN}

```python
import flagopt

result = flagopt.tune("susan", objectives=["time", "size"], trials=100)
print(result.pick("fastest").flags, result.gains["time"].ratio)
print(flagopt.load("susan").export("cmake", pick="smallest"))
```

A keyword means what [the command line's option](commands.md) of that name means. `notify` is a function that is \
called with each event of the work. A parameter with `=` may be left out. \
Bad input raises `InputError`, and any other known failure `FlagoptError`.
"""


def commands_page():
    found = dict(_commands("flagopt", typer.main.get_command(app)))
    index = [(f"[`{name[8:]}`](#{name.replace(' ', '-')})", _summary(each)) for name, each in found.items()]
    parts = [_COMMANDS, _table(("Command", "What it does"), index)]
    for name, command in found.items():
        shown = command.params
        arguments = [_spelled(each) for each in shown if each.param_type_name == "argument"]
        rows = [(f"`{_spelled(each)}`", each.help) for each in shown]
        parts.append(f"## {name}\n\n`{' '.join([name, *arguments])}`\n\n{_summary(command)}\n")
        parts += [_table(("Argument or option", "Meaning"), rows)] if rows else []
    return "\n".join(parts)


def python_page():
    things = {name: getattr(flagopt, name) for name in flagopt.__all__}
    parts = [_PYTHON, "## Functions\n"]
    parts += [_described(f"### {name}", name, each) for name, each in things.items() if not inspect.isclass(each)]
    parts += ["## Classes\n", *(_class(name, each) for name, each in things.items() if inspect.isclass(each))]
    return "\n".join(parts)


PAGES = {"commands.md": commands_page, "python.md": python_page}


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


def _call(name, function):
    def word(parameter):
        return parameter.name + ("" if parameter.default is parameter.empty else "=")

    words = [word(each) for each in inspect.signature(function).parameters.values() if each.name not in ("self", "cls")]
    return f"`{name}({', '.join(words)})`"


def _described(heading, name, function):
    return f"{heading}\n\n{_call(name, function)}\n\n{inspect.getdoc(function)}\n"


def _class(name, kind):
    about = inspect.cleandoc(vars(kind).get("__doc__") or "")
    lines = [f"### {name}\n", *([f"{about}\n"] if about and not re.match(rf"{kind.__name__}\(", about) else [])]
    if dataclasses.is_dataclass(kind):
        lines.append(f"Its fields are {', '.join(f'`{each.name}`' for each in dataclasses.fields(kind))}.\n")
    members = [
        (_call(key, member) if inspect.isfunction(member) else f"`{key}`", " ".join((member.__doc__ or "").split()))
        for key, member in vars(kind).items()
        if not key.startswith("_") and (inspect.isfunction(member) or isinstance(member, property))
    ]
    if plain := [member for member, meaning in members if not meaning]:
        lines.append(f"It has {', '.join(plain)}.\n")
    described = [each for each in members if each[1]]
    return "\n".join([*lines, *([_table(("Member", "Meaning"), described)] if described else [])])


if __name__ == "__main__":
    for file, write in PAGES.items():
        (DOCS / file).write_text(write())
