"""Reading from a build's own commands what it means to keep: files at their own level, and options it turns off."""

import json
import os
from collections import Counter
from collections.abc import Sequence
from fnmatch import fnmatchcase
from functools import lru_cache
from pathlib import PurePath

from flagopt.compiler.commands import Link, Unit
from flagopt.model.candidate import Flags
from flagopt.model.command_line import join_params
from flagopt.model.errors import InputError, unknown
from flagopt.model.flags import DEBUG_LEVELS, LTO, NO_LTO, last_of, levels_in, uses_lto
from flagopt.model.kept import Kept, Restated
from flagopt.model.units import format_some
from flagopt.space.pinning import implied_by, undone_by, vectorisers_off
from flagopt.workload.recipe import Recipe

_UNOPTIMISED = "-O0"
_MOST_NAMED = 20


def find_kept(recipe: Recipe, parts: Sequence[Unit | Link], compiler: str) -> Kept:
    """What a stored study kept stays as it was, so that its old and new trials compare."""
    if recipe.kept is not None:
        return recipe.kept
    units = [each for each in parts if isinstance(each, Unit) and each.tuned and not each.is_assembler]
    levels = _kept_levels(recipe, units)
    tuned = [unit for unit in units if unit.name not in levels]
    if units and not tuned:
        raise InputError("every source file is pinned, so nothing would be tuned", "Name fewer under 'pin' in [build].")
    linked = [each.words for each in parts if isinstance(each, Link) and each.tuned]
    options = set[str]().union(*map(implied_by, {*(unit.flags for unit in tuned), *linked}))
    restated, apart = _restated(units, compiler), _vectorised_under_lto(tuned, compiler)
    # Under LTO, the compiler's assembler holds no code for the build's next step to work on.
    apart += [unit for unit in tuned if unit.stops_at_assembler and unit not in apart]
    apart += [unit for unit in tuned if last_of(LTO, unit.flags) == NO_LTO and unit not in apart]
    # A build with no link among its commands runs ld itself, and that cannot read what LTO compiles to.
    if (apart and len(apart) == len(tuned)) or not any(isinstance(each, Link) for each in parts):
        options.add(LTO)
    else:
        restated += tuple(dict.fromkeys(Restated(NO_LTO, LTO, unit.name) for unit in apart))
    return Kept(levels, restated, tuple(sorted(options)))


def kept_notes(kept: Kept, recipe: Recipe) -> list[str]:
    if not kept.levels:
        return []
    named = [f"{source} ({level})" for source, level in kept.levels.items()]
    note = f"These keep their own level, without LTO, in every trial and export: {format_some(named, _MOST_NAMED)}."
    found = [source for source in kept.levels if not any(_matches(source, pattern) for pattern in recipe.pin)]
    if not found:
        return [note]
    release = json.dumps(found if len(found) <= 3 else ["*"], ensure_ascii=False)
    return [f"{note} To tune what the project builds at another level too, add under [build]: release = {release}"]


def _kept_levels(recipe: Recipe, units: Sequence[Unit]) -> dict[str, str]:
    levels = {unit.name: _level(unit) for unit in _at_another_level(units)}
    for pattern in recipe.release:
        for unit in _named(pattern, units, "release"):
            levels.pop(unit.name, None)
    for pattern, level in recipe.pin.items():
        levels |= {unit.name: level or _level(unit) for unit in _named(pattern, units, "pin")}
    return dict(sorted(levels.items()))


def _at_another_level(units: Sequence[Unit]) -> list[Unit]:
    """The files at another level than most. One whose optimisation is switched off again always counts."""
    plain = [unit for unit in units if _level(unit) not in DEBUG_LEVELS or len(set(_levels(unit))) < 2] or units
    counts, firsts = Counter(map(_level, plain)), Counter(level for unit in units for level in _levels(unit)[:1])
    usual = max(counts, key=lambda level: (counts[level], firsts[level], level not in DEBUG_LEVELS), default="")
    # In a debug build, a file that is meant to stay unoptimised shows only by saying so once more than the rest.
    times = Counter(len(_levels(unit)) for unit in units if _level(unit) == usual)
    most = max(times, key=lambda each: (times[each], -each), default=0)
    return [unit for unit in units if _level(unit) != usual or (usual in DEBUG_LEVELS and len(_levels(unit)) > most)]


def _level(unit: Unit) -> str:
    return (_UNOPTIMISED, *_levels(unit))[-1]


@lru_cache(4096)
def _levels(unit: Unit) -> Flags:
    return levels_in(join_params(unit.flags))


def _named(pattern: str, units: Sequence[Unit], key: str) -> list[Unit]:
    if named := [unit for unit in units if _matches(unit.name, pattern)]:
        return named
    raise unknown("C or C++ source file", pattern, [unit.name for unit in units], f"under '{key}' in [build]")


def _matches(source: str, pattern: str) -> bool:
    """By its path, a folder above it, or its name alone."""
    path, pattern = PurePath(os.path.normpath(source)), os.path.normpath(pattern)
    names = (str(path), path.name, *map(str, path.parents))
    return pattern in names or any(fnmatchcase(name, pattern) for name in names[:2])


def _restated(units: Sequence[Unit], compiler: str) -> tuple[Restated, ...]:
    undone = {unit.name: list(undone_by(unit.flags, compiler)) for unit in units}
    shared = [each for each in next(iter(undone.values()), ()) if all(each in own for own in undone.values())]
    single = (Restated(*each, source) for source, own in undone.items() for each in own if each not in shared)
    return (*(Restated(*each) for each in shared), *single)


def _vectorised_under_lto(units: Sequence[Unit], compiler: str) -> list[Unit]:
    """GCC vectorises a file's loop once it is inlined into another file. Clang's link vectorises whatever it gets."""
    off = {unit: vectorisers_off(unit.flags) for unit in units}
    everywhere = frozenset.intersection(*off.values()) if off and compiler == "gcc" else frozenset()
    return [unit for unit in units if off[unit] - everywhere and not uses_lto(unit.flags)]
