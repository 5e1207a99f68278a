"""The libraries that come only with one of flagopt's extras."""

from collections.abc import Iterator
from contextlib import contextmanager

from flagopt.model.errors import InputError


@contextmanager
def needs_extra(extra: str, purpose: str) -> Iterator[None]:
    """Around the imports that need it."""
    try:
        yield
    except ModuleNotFoundError as error:
        library = (error.name or extra).partition(".")[0]
        raise InputError(
            f"{purpose} needs {library}", f"Install flagopt with its extra: pip install '.[{extra}]'"
        ) from None
