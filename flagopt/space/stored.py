"""A space as JSON, for the cache and for the snapshot that a study keeps."""

from functools import cache

from pydantic import TypeAdapter

from flagopt.space.space import Space


@cache
def _adapter() -> TypeAdapter[Space]:
    return TypeAdapter(Space)


def dump_space(space: Space) -> str:
    return _adapter().dump_json(space).decode()


def load_space(text: str | bytes) -> Space:
    return _adapter().validate_json(text)
