"""Which folder to copy, for a build in a subfolder that reads files above it."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from flagopt.model.command_line import HEADER_SUFFIXES, SOURCE_SUFFIXES
from flagopt.project.tree import is_rules, may_steer, text_of
from flagopt.workflows.init.project_folder import ProjectFolder

_UPWARDS = re.compile(r"(?<![\w.])\.\.(?:/[\w.+*-]+)*(?![\w.])")
_INCLUDED = re.compile(r'(?m)^\s*#\s*include\s*"(\.\./.+)"')
_COMMENT = re.compile(r"(?m)(^|\s)#.*")
_CODE = (*SOURCE_SUFFIXES, *HEADER_SUFFIXES)
_MOST_TRIED = 3


def likely_roots(project: ProjectFolder, commands: str) -> list[Path]:
    """To try in turn. The first holds all the rules and sources that the project names, as it may not miss them."""
    folder, named = project.root, set(_named(project, commands))
    certain = (path for path in named if path.is_file() and (is_rules(path) or path.suffix in _CODE))
    first = Path(os.path.commonpath([folder, *certain]))
    above = {Path(os.path.commonpath([folder, path])) for path in named}
    if not (folder / ".git").exists():
        above |= set([each for each in folder.parents if (each / ".git").exists()][:1])
    higher = sorted((each for each in above if each in first.parents), reverse=True)
    usable = [each for each in (first, *higher) if each == folder or not _holds_other_things(each)]
    return usable[:_MOST_TRIED] or [folder]


def _named(project: ProjectFolder, commands: str) -> Iterator[Path]:
    """What exists of the paths that go upwards, in the project's files and in the rules that those name."""
    folder = project.root
    waiting = [folder / name for name in project.files]
    seen = set(waiting)
    yield from _existing(_UPWARDS.findall(commands), folder)
    while waiting:
        path = waiting.pop()
        if path.suffix in _CODE:
            yield from _existing(_INCLUDED.findall(text_of(path).decode(errors="replace")), path.parent)
        elif may_steer(path) and (is_rules(path) or path.parent == folder):
            names = _UPWARDS.findall(_COMMENT.sub("", text_of(path).decode(errors="replace")))
            # Make reads the paths of an included file from where it runs.
            for found in (
                *_existing(names, path.parent),
                *(() if path.is_relative_to(folder) else _existing(names, folder)),
            ):
                yield found
                if found not in seen and found.is_file() and is_rules(found):
                    seen.add(found)
                    waiting.append(found)


def _existing(names: list[str], folder: Path) -> Iterator[Path]:
    for name in names:
        path = Path(os.path.normpath(folder / name))
        yield from filter(
            os.path.exists, path.parent.glob(re.sub(r"\*+", "*", path.name)) if "*" in path.name else [path]
        )


def _holds_other_things(folder: Path) -> bool:
    """As the home folder and /tmp do, which are no project's top."""
    return Path.home().is_relative_to(folder) or bool(folder.stat().st_mode & 0o1000)
