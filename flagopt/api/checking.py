"""`check`, for CI. It needs no database, and imports none."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from flagopt.api.keywords import resources_from, settings_from, takes
from flagopt.model.errors import InputError
from flagopt.model.events import Notify, ignore
from flagopt.model.parameters import Name
from flagopt.model.settings import FOR_CHECK
from flagopt.model.units import parse_gain
from flagopt.workflows.check.growth import parse_max_growth
from flagopt.workflows.check.workflow import Check, run_check

_TO_EXPORT = "flagopt export --format json --pick fastest -o flags.json"


@takes(FOR_CHECK)
def check(
    file: str | os.PathLike[str] | None = None,
    *,
    workload: Name | None = None,
    base: str | None = None,
    max_growth: str | Iterable[str] | Mapping[str, str | float] = (),
    min_gain: float | str = 0.0,
    notify: Notify = ignore,
    **options: Any,
) -> Check:
    """With `file`, a JSON export, build today's sources with its flags and without them. `min_gain` is as in '5%'.

    With `base`, a git ref, build that and the working tree as they ship. `max_growth` is as in 'FLASH=256'.
    The result's `passed` is the outcome, and its `problems` say why not.
    """
    least = parse_gain(min_gain if isinstance(min_gain, str) else f"{min_gain * 100}%")
    limits, path = parse_max_growth(max_growth), None if file is None else Path(file)
    if path and base is not None and not workload and (path.is_dir() or path.suffix == ".toml"):
        workload, path = path, None
    if path and not path.is_file():
        raise InputError(f"there is no file {file}", f"Write one with: {_TO_EXPORT}")
    if base is None and limits:
        raise InputError("--max-growth needs a commit to compare with", "Add one, as in --base main.")
    if base is None and not path:
        raise InputError(
            "there is nothing to check", "Name the flags that you ship, as in flags.json, or give --base main."
        )
    if least and not path:
        raise InputError("--min-gain is for the flags in a file", f"Name the one that you wrote with: {_TO_EXPORT}")
    return run_check(path, base, limits, least, settings_from(workload or (), options), resources_from(options), notify)
