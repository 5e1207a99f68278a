"""Reading the TOML files that users write, with errors that point at the mistake."""

import tomllib
from functools import lru_cache
from pathlib import Path
from typing import Any, Self, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator
from pydantic_core import PydanticCustomError

from flagopt.model.errors import InputError, unknown

MAX_BYTES = 2**20
_EXPECTED = {
    "tuple_type": 'it must be a list, such as ["a", "b"]',
    "model_type": "it must be a table",
    "dict_type": "it must be a table",
    "string_type": "it must be text, in quotes",
}


class Table(BaseModel):
    """A TOML table. Keys may be in any letter case, with `-` or `_`; unknown ones are refused."""

    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True, allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, table: Any) -> Any:
        if not isinstance(table, dict):
            return table
        tidy = {}
        for key, value in table.items():
            name = key.lower().replace("-", "_")
            if name not in cls.model_fields:
                known = [field.replace("_", "-") for field in cls.model_fields]
                raise PydanticCustomError("unknown_key", "unknown key", {"key": key, "known": known})
            if name in tidy:
                raise ValueError(f"'{key}' is there twice, spelled in two ways")
            tidy[name] = value
        return tidy

    @classmethod
    def read(cls, path: Path) -> Self:
        return cls.of(_parse(path), path)

    @classmethod
    def of(cls, document: dict[str, Any], path: Path) -> Self:
        return _validate(cls, document, path)


T = TypeVar("T", bound=Table)
_loads = lru_cache(maxsize=32)(tomllib.loads)  # A command reads the compiler's space, which is long, several times.


def _parse(path: Path) -> dict[str, Any]:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path} is larger than 1 MiB", "Check that this is the TOML file you meant.")
        return _loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}", "Check the path.") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text", "Save it again with the encoding UTF-8.") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(
            f"{path} is not valid TOML: {error}",
            'Text goes in straight "quotes", lists in [brackets], and paths use forward slashes.',
        ) from None


def _validate(model: type[T], document: dict[str, Any], path: Path) -> T:
    try:
        return model.model_validate(document)
    except ValidationError as invalid:
        error = invalid.errors()[0]
    keys = [key for key in error["loc"] if isinstance(key, str) and key != "[key]"]

    def place(tables: list[str]) -> str:
        return f"in [{'.'.join(tables)}] of {path}" if tables else f"in {path}"

    if error["type"] == "unknown_key":
        raise unknown("key", error["ctx"]["key"], error["ctx"]["known"], place(keys))
    if error["type"] == "missing":
        raise InputError(f"'{keys[-1]}' is missing {place(keys[:-1])}", "Add it.")
    reason = _EXPECTED.get(error["type"], error["msg"].removeprefix("Value error, "))
    subject = f"value for '{keys[-1]}'" if keys else "contents"
    raise InputError(f"bad {subject} {place(keys[:-1])}", f"{reason[0].upper()}{reason[1:].rstrip('.')}.")
