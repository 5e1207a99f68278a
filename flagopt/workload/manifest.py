"""The format of `flagopt.toml`."""

import re
import shlex
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from flagopt.host.documents import Table
from flagopt.model.bare_metal import Chip
from flagopt.model.errors import InputError
from flagopt.model.units import parse_duration

FILE_NAME = "flagopt.toml"


def _seconds(value: Any) -> float:
    try:
        return parse_duration(value)
    except InputError as error:
        raise ValueError(error.fix) from None


def _hertz(value: Any) -> float:
    found = re.fullmatch(r"(\d+\.?\d*(?:e\+?\d{1,2})?)\s*([kmg]?)(?:hz)?", str(value).strip().lower())
    hertz = float(found[1]) * {"": 1, "k": 1e3, "m": 1e6, "g": 1e9}[found[2]] if found else 0
    if not 1e3 <= hertz <= 1e10:
        raise ValueError('write a frequency from 1 kHz to 10 GHz with its unit, as in clock = "168MHz"')
    return hertz


def _bits(value: Any) -> Any:
    found = re.fullmatch(r"(\d{1,4})[ -]?(bits?)?", str(value).strip().lower())
    return int(found[1]) if found else value


def _word(text: str) -> str:
    if "\0" in text:
        raise ValueError("it must not hold a NUL character")
    return text


def _path(text: str) -> str:
    if not text or not text.isprintable():
        raise ValueError(f"{text!r} is not a file name; write paths with forward slashes")
    return text.replace("\\", "/")


def _expression(text: str) -> str:
    try:
        re.compile(text.encode())
    except re.error as error:
        raise ValueError(f"it is not a regular expression: {error}") from None
    return text


def _pattern(text: str) -> str:
    if not re.compile(_expression(text).encode()).groups:
        raise ValueError(r"it needs brackets around the number, as in 'score: (\S+)'")
    return text


def _direction(text: Any) -> Any:
    match = re.fullmatch(r"(min|max)(imi[sz]e|imum)?", str(text).lower())
    return match[1] if match else text


def _pinned_files(given: Any) -> Any:
    names = [given] if isinstance(given, str) else given
    return dict.fromkeys(map(str, names), "") if isinstance(names, list) else given


Word = Annotated[str, AfterValidator(_word)]
Words = Annotated[tuple[Word, ...], BeforeValidator(lambda v: shlex.split(v) if isinstance(v, str) else v)]
FilePath = Annotated[str, AfterValidator(_path)]
FilePaths = Annotated[tuple[FilePath, ...], BeforeValidator(lambda v: [v] if isinstance(v, str) else v)]
Duration = Annotated[float, BeforeValidator(_seconds), Field(le=7 * 86400)]
Variable = Annotated[str, Field(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")]


Command = Annotated[Word, BeforeValidator(lambda v: shlex.join(map(str, v)) if isinstance(v, list) else v)]
Expressions = Annotated[
    tuple[Annotated[str, AfterValidator(_expression)], ...], BeforeValidator(lambda v: [v] if isinstance(v, str) else v)
]
_LOWER = BeforeValidator(lambda v: v.lower() if isinstance(v, str) else v)
Mode = Literal["direct", "objects", "assembler", "bitcode"]
Linkage = Literal["dynamic", "static"]
MAX_CHOICES = 255


class BuildTable(Table):
    sources: FilePaths = ()
    command: Command | None = None
    configure: Command | None = None
    artifact: FilePath | None = None
    driver: FilePaths = ()
    plugins: FilePaths | None = None
    root: FilePath = "."
    package: Annotated[str, Field(pattern=r"^[a-z0-9][a-z0-9+.-]*$")] | None = None
    cc: Word | None = None
    sysroot: FilePath | None = None
    cflags: Words = ()
    ldflags: Words = ()
    mode: Annotated[Mode, _LOWER] | None = None
    link: Annotated[Linkage, _LOWER] | None = None
    keep: Words = ()
    pin: Annotated[dict[FilePath, Word], BeforeValidator(_pinned_files)] = Field(default_factory=dict)
    """For each pattern of source files, the level that they keep. Empty means the one that they have."""
    release: FilePaths = ()
    timeout: Duration | None = None

    @model_validator(mode="after")
    def _has_one_form(self) -> Self:
        if self.command and not self.artifact:
            raise ValueError("command needs artifact, the program or library that it makes")
        if self.command and self.sources:
            raise ValueError("give either sources or command; the sources that exercise a library go in driver")
        if not (self.command or self.sources):
            raise ValueError('give sources, as in sources = ["main.c"], or command and artifact')
        if not self.command and (self.configure or self.artifact):
            raise ValueError("configure and artifact go with command, not with sources")
        return self


class ParameterTable(Table):
    """A define or a variable: searched over `choices` or from `min` to `max`, or swept from `start` to `stop`."""

    choices: Words = Field(default=(), max_length=MAX_CHOICES)
    min: int | None = None
    max: int | None = None
    power_of_two: bool = False
    default: Word | None = None
    start: int | None = None
    stop: int | None = None
    step: int = Field(default=1, gt=0)

    @model_validator(mode="after")
    def _has_values(self) -> Self:
        for low, high, names in ((self.min, self.max, "min and max"), (self.start, self.stop, "start and stop")):
            if (low is None) != (high is None) or (low or 0) > (high or 0):
                raise ValueError(f"{names} go together, the smaller first")
        if not self.choices and self.min is None and self.start is None:
            raise ValueError("give choices, or min and max, or start and stop")
        return self


class RunTable(Table):
    args: Words = ()
    inputs: FilePaths = ()
    outputs: FilePaths = ()
    stdin: FilePath | None = None
    cwd: FilePath | None = None
    env: dict[Variable, Word] = Field(default_factory=dict)
    timeout: Duration | None = None
    tolerance: float | None = Field(default=None, ge=0)
    exit_status: int | None = Field(default=None, ge=0, le=255)
    repeat: Variable | None = None
    pin: bool = True
    ignore_lines: Expressions = ()
    mask: Expressions = ()
    check: Command | None = None
    compare: FilePaths | None = None
    datasets: FilePaths = ()
    dataset_format: Annotated[Literal["size-distribution"], _LOWER] | None = None
    weight: float = Field(default=1, gt=0)
    hot_functions: Words = ()
    fixed_work: bool = False


class TestTable(Table):
    command: Command
    timeout: Duration = 600
    devices: FilePaths = ()


class MetricTable(Table):
    pattern: Annotated[str, AfterValidator(_pattern)] | None = None
    source: FilePath = "stdout"
    goal: Annotated[Literal["min", "max"], BeforeValidator(_direction)] = "min"
    unit: str = ""


class ChipTable(Table):
    clock: Annotated[float, BeforeValidator(_hertz)] | None = None
    wait_states: int = Field(default=Chip.flash_wait_states, ge=0, le=63)
    flash_width: Annotated[Literal[16, 32, 64, 128, 256], BeforeValidator(_bits)] = 64

    @property
    def chip(self) -> Chip:
        return Chip(self.clock, self.wait_states, self.flash_width)


class Manifest(Table):
    name: str | None = None
    description: str = ""
    target: str | None = None
    cpu: str | None = None
    default_run: str | None = None
    writable: FilePaths = ()
    build: BuildTable
    chip: ChipTable = Field(default_factory=ChipTable)
    run: dict[str, RunTable] = Field(default_factory=dict)
    test: TestTable | None = None
    metric: dict[Annotated[str, Field(pattern=r"^[A-Za-z][\w-]*$")], MetricTable] = Field(default_factory=dict)
    define: dict[Variable, ParameterTable] = Field(default_factory=dict)
    variable: dict[Variable, ParameterTable] = Field(default_factory=dict)

    @property
    def runs(self) -> dict[str, RunTable]:
        return self.run or {"default": RunTable()}

    @property
    def first_run(self) -> str:
        return self.default_run or ("default" if "default" in self.runs else next(iter(self.runs)))
