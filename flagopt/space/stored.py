"""A space as JSON, for the cache and for the snapshot that a study keeps."""

from dataclasses import replace
from functools import cache

from pydantic import TypeAdapter

from flagopt.model.candidate import Flag, Setting, Variable
from flagopt.model.flags import PROFILE_USE
from flagopt.space.space import Space


@cache
def _adapter() -> TypeAdapter[Space]:
    return TypeAdapter(Space)


def dump_space(space: Space) -> str:
    return _adapter().dump_json(space).decode()


def load_space(text: str | bytes) -> Space:
    space = _adapter().validate_json(text)
    return space if space.meanings or space.hot_files else _from_format_1(space)


def _from_format_1(space: Space) -> Space:
    """Version 0.1 had no `meanings`: it spelled each out in the value's own name, with line breaks between parts."""
    meanings: dict[str, Setting] = {}
    hot_files: list[str] = []
    for value in (value for option in space.options for value in option.flags):
        match value.split("\n"):
            case ["+variable", name, *lines]:
                meanings[value] = Variable(name, "\n".join(lines))
            case ["+file", source, flag]:
                meanings[value] = Flag(tuple(flag.split()), source)
            case ["+hot", *sources]:
                hot_files = sources
            case [flags] if flags.startswith(f"{PROFILE_USE} "):
                meanings[value] = Flag(tuple(flags.split()))
    return replace(space, meanings=meanings, hot_files=tuple(hot_files))
