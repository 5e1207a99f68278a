"""Space files: the bundled models and the user's own share one format."""

from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Annotated, Self

from pydantic import BeforeValidator, Field, model_validator

from flagopt.host.documents import Table
from flagopt.host.files import data_folder, file_digest
from flagopt.model.errors import InputError, unknown
from flagopt.model.flags import LEVEL, PARAM, Safety, safety_of
from flagopt.space.option import Option, Range
from flagopt.space.space import Space

DEFAULT_SPACE = "gcc"
_COMPILERS_OWN, _BARE_METAL = ("gcc", "clang"), "bare-metal"
_MAX_SETTINGS = 255

Flag = Annotated[str, Field(pattern=r"^-[^\x00]+$")]
Words = Annotated[tuple[str, ...], BeforeValidator(lambda v: v.split() if isinstance(v, str) else v)]
SafetyName = Annotated[Safety, BeforeValidator(lambda v: v.lower() if isinstance(v, str) else v)]


class OptionTable(Table):
    group: str | None = None
    safety: SafetyName | None = None
    arch: Words = ()
    flags: tuple[Flag, ...] = Field(default=(), max_length=_MAX_SETTINGS)
    values: Words = Field(default=(), max_length=_MAX_SETTINGS)
    default: int | None = None
    min: int | None = None
    max: int | None = None
    power_of_two: bool = False

    @model_validator(mode="after")
    def _has_a_sound_range(self) -> Self:
        if (self.min is None) != (self.max is None) or (self.min or 0) > (self.max or 0):
            raise ValueError("a range needs both min and max, with min no greater than max")
        return self


class ConflictTable(Table):
    flags: Words = Field(min_length=2)


class Rule(Table):
    match: Words
    group: str | None = None
    safety: SafetyName | None = None


class SpaceFile(Table):
    name: str | None = None
    extends: str | None = None
    compiler: str | None = None
    discover: bool = False
    levels: tuple[Annotated[str, Field(pattern=r"^-O\w*$")], ...] = ()
    options: dict[Flag, OptionTable] = Field(default_factory=dict)
    rules: tuple[Rule, ...] = ()
    conflicts: tuple[ConflictTable, ...] = ()
    bugs: dict[str, tuple[Words, ...]] = Field(default_factory=dict)
    needs: dict[Flag, Words] = Field(default_factory=dict)
    features: dict[Flag, Words] = Field(default_factory=dict)
    safety: dict[Flag, SafetyName] = Field(default_factory=dict)
    pin: Words = ()
    exclude: Words = ()


@dataclass(frozen=True)
class Definition:
    """A space file on top of those that it extends."""

    layers: tuple[tuple[Path, SpaceFile], ...]
    """The base comes first."""

    @property
    def name(self) -> str:
        path, file = self.layers[-1]
        return file.name or path.stem

    @property
    def locator(self) -> str:
        path = self.layers[-1][0]
        return path.stem if is_bundled(path) else str(path)

    def require_for(self, compiler: str) -> None:
        if (meant := self.layers[0][1].compiler or compiler) != compiler:
            raise InputError(
                f"the space '{self.name}' is for {meant}, but the compiler is {compiler}",
                f"Leave out --space, or extend '{compiler}'.",
            )

    def for_bare_metal(self) -> "Definition":
        """A compiler's whole space gains the options for firmware, below the user's own files."""
        bundled = [layer for layer in self.layers if is_bundled(layer[0])]
        if not bundled or bundled[-1][0].stem not in _COMPILERS_OWN:
            return self
        return Definition((*bundled, load_definition(_BARE_METAL).layers[-1], *self.layers[len(bundled) :]))

    def user_digests(self) -> list[str]:
        return [file_digest(path) for path, _ in self.layers if not is_bundled(path)]


def is_bundled(path: Path) -> bool:
    return path.parent == data_folder("search_spaces").resolve()


def bundled_spaces() -> list[str]:
    return sorted(path.stem for path in data_folder("search_spaces").glob("*.toml"))


def load_definition(name: str, compiler: str = DEFAULT_SPACE) -> Definition:
    """A file that does not say what it extends, extends the space of `compiler`."""
    layers: list[tuple[Path, SpaceFile]] = []
    folder = Path()
    while True:
        path = _locate(name, folder)
        if any(path == seen for seen, _ in layers):
            raise InputError(f"{path} extends itself", "Point 'extends' at another space, or at \"none\".")
        file = SpaceFile.read(path)
        if not file.model_fields_set:
            raise InputError(f"the space file {path} is empty", "Write your options in it, or leave out --space.")
        layers.insert(0, (path, file))
        name, folder = file.extends or compiler, path.parent
        if name.lower() == "none":
            return Definition(tuple(layers))


def _locate(name: str, folder: Path) -> Path:
    if name.lower() in bundled_spaces():
        return (data_folder("search_spaces") / f"{name.lower()}.toml").resolve()
    path = folder / Path(name).expanduser()
    if path.is_file():
        return path.resolve()
    raise unknown("space", name, [*bundled_spaces(), *map(str, path.parent.glob("*.toml"))])


def extend(space: Space, file: SpaceFile, path: Path) -> Space:
    """Add a file's options and constraints to `space`."""
    options = {option.name: option for option in space.options}
    if file.levels:
        options = {LEVEL: options.get(LEVEL), **options}  # type: ignore[dict-item]
        options[LEVEL] = Option(LEVEL, tuple(dict.fromkeys(file.levels)), group="level", required=True)
    for name, table in file.options.items():
        options[name] = _option(name, table, options.get(name), path)
    flags = [flag for option in options.values() for flag in option.flags]
    conflicts = list(space.conflicts)
    for conflict in file.conflicts:
        # The last flag may be a pattern, to set one flag against each of several.
        *fixed, last = conflict.flags
        conflicts += [(*fixed, flag) for flag in flags if fnmatchcase(flag, last)]
    known = {
        flag: safety
        for option in options.values()
        for flag in option.flags
        if (safety := safety_of(flag)) is not Safety.SAFE and (safety is not option.safety or flag in file.safety)
    }
    return replace(
        space,
        options=tuple(options.values()),
        conflicts=tuple(dict.fromkeys(conflicts)),
        bugs={**space.bugs, **{arch: space.bugs.get(arch, ()) + sets for arch, sets in file.bugs.items()}},
        needs={**space.needs, **file.needs},
        features={**space.features, **file.features},
        caveats={**space.caveats, **file.safety, **known},
    )


def _option(name: str, table: OptionTable, earlier: Option | None, path: Path) -> Option:
    if table.min is not None and table.max is not None:
        shape = Option.ranged(name, Range(table.min, table.max, table.default, table.power_of_two))
    elif table.flags or table.values:
        shape = Option(name, tuple(dict.fromkeys((*table.flags, *(f"{name}={value}" for value in table.values)))))
    elif earlier:
        shape = earlier
    elif name.startswith(("-f", "-m")) and "=" not in name and name[2:5] != "no-":
        shape = Option.switch(name)
    else:
        shape = Option(name, () if name.startswith(PARAM) else (name,))
    if not shape.flags:
        raise InputError(f"the option '{name}' in {path} has no values", "Give it min and max, or values.")
    inherited = earlier or shape
    return replace(
        shape,
        group=table.group or inherited.group,
        safety=_class_of(name, table.safety or inherited.safety),
        arch=table.arch or inherited.arch,
        required=inherited.required,
    )


def _class_of(name: str, declared: Safety) -> Safety:
    """A space file decides only where the table of flags has no objection."""
    return declared if safety_of(name) is Safety.SAFE else safety_of(name)


def classify(option: Option, rules: tuple[Rule, ...]) -> Option:
    matching = [rule for rule in rules if any(fnmatchcase(option.name, pattern) for pattern in rule.match)]
    return replace(
        option,
        group=next((rule.group for rule in matching if rule.group), option.group),
        safety=_class_of(option.name, next((rule.safety for rule in matching if rule.safety), option.safety)),
    )
