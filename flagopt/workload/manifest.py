"""The format of `flagopt.toml`."""

import re
import shlex
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from flagopt.host.documents import Table
from flagopt.model.errors import InputError
from flagopt.model.units import parse_duration

FILE_NAME = "flagopt.toml"


def _seconds(value: Any) -> float:
    try:
        return parse_duration(value)
    except InputError as error:
        raise ValueError(error.fix) from None


def _word(text: str) -> str:
    if "\0" in text:
        raise ValueError("it must not hold a NUL character")
    return text


def _path(text: str) -> str:
    if not text or not text.isprintable():
        raise ValueError(f"{text!r} is not a file name; write paths with forward slashes")
    return text.replace("\\", "/")


def _pattern(text: str) -> str:
    try:
        groups = re.compile(text.encode()).groups
    except re.error as error:
        raise ValueError(f"it is not a regular expression: {error}") from None
    if not groups:
        raise ValueError(r"it needs brackets around the number, as in 'score: (\S+)'")
    return text


def _direction(text: Any) -> Any:
    match = re.fullmatch(r"(min|max)(imi[sz]e|imum)?", str(text).lower())
    return match[1] if match else text


Word = Annotated[str, AfterValidator(_word)]
Words = Annotated[tuple[Word, ...], BeforeValidator(lambda v: shlex.split(v) if isinstance(v, str) else v)]
FilePath = Annotated[str, AfterValidator(_path)]
FilePaths = Annotated[tuple[FilePath, ...], BeforeValidator(lambda v: [v] if isinstance(v, str) else v)]
Duration = Annotated[float, BeforeValidator(_seconds), Field(le=7 * 86400)]
Variable = Annotated[str, Field(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")]


class BuildTable(Table):
    sources: FilePaths = Field(min_length=1)
    cflags: Words = ()
    ldflags: Words = ()
    timeout: Duration | None = None


class RunTable(Table):
    args: Words = ()
    inputs: FilePaths = ()
    outputs: FilePaths = ()
    stdin: FilePath | None = None
    env: dict[Variable, Word] = Field(default_factory=dict)
    timeout: Duration | None = None
    tolerance: float | None = Field(default=None, ge=0)
    exit_status: int | None = Field(default=None, ge=0, le=255)
    repeat: Variable | None = None
    pin: bool = True


class MetricTable(Table):
    pattern: Annotated[str, AfterValidator(_pattern)] | None = None
    source: FilePath = "stdout"
    goal: Annotated[Literal["min", "max"], BeforeValidator(_direction)] = "min"
    unit: str = ""


class Manifest(Table):
    name: str | None = None
    description: str = ""
    target: str | None = None
    default_run: str | None = None
    build: BuildTable
    run: dict[str, RunTable] = Field(default_factory=dict)
    metric: dict[Annotated[str, Field(pattern=r"^[A-Za-z][\w-]*$")], MetricTable] = Field(default_factory=dict)
