"""From a space's definition to the space that one study searches."""

from collections.abc import Sequence, Set
from dataclasses import replace
from fnmatch import fnmatchcase
from inspect import getfile
from pathlib import Path

from flagopt.host.files import cached, file_digest
from flagopt.model.candidate import Flags
from flagopt.model.command_line import join_params
from flagopt.model.errors import InputError, unknown
from flagopt.model.flags import ALLOWABLE, LEVEL, PARAM, Safety, stem
from flagopt.model.platform import Platform
from flagopt.space.definition import Definition, SpaceFile, extend, is_bundled
from flagopt.space.fitting import Compiler, discover, keep_accepted, keep_listed, keep_runnable
from flagopt.space.option import Option
from flagopt.space.pinning import pinned_by
from flagopt.space.space import Space, dump_space, load_space


def modelled_space(definition: Definition) -> Space:
    """The space as its files describe it, with no compiler to consult."""
    space = Space(definition.name, ())
    for path, file in definition.layers:
        space = _pin_and_exclude(extend(space, file, path), file, path)
    return space


def fitted_space(definition: Definition, compiler: Compiler, platform: Platform) -> Space:
    """What `compiler` honours of the space, and `platform` can run. Asking takes seconds, so it is cached."""
    platform = compiler.building_for(platform)
    bundled = [(path, file) for path, file in definition.layers if is_bundled(path)]

    def fit() -> bytes:
        listing = compiler.listing()
        space = Space(definition.name, ())
        for path, file in bundled:
            space = _pin_and_exclude(extend(space, file, path), file, path)
            if file.discover and listing:
                space = discover(space, listing, file.rules)
        space = keep_runnable(space, platform) if bundled else space
        space = keep_listed(space, listing) if listing else space
        return dump_space(keep_accepted(space, compiler, space.options, platform.cpu_flag)).encode()

    code = [file_digest(path) for path in (*sorted(Path(__file__).parent.glob("*.py")), Path(getfile(Safety)))]
    models = [file_digest(path) for path, _ in bundled]
    key = (code, models, compiler.identity, platform.arch, platform.cpu, sorted(platform.features))
    space = replace(load_space(cached("spaces", key, fit).read_bytes()), name=definition.name)
    if any(file.discover for _, file in bundled):
        space = replace(space, dropped={})  # Nothing was asked for by name, so nothing is missed.
    for path, file in definition.layers[len(bundled) :]:
        before = space
        space = _pin_and_exclude(extend(space, file, path), file, path)
        foreign = [o for o in space.options if o.arch and platform.arch not in o.arch]
        space = space.without({flag: f"only for {' and '.join(o.arch)}" for o in foreign for flag in o.flags})
        changed = [option for option in space.options if option not in before.options]
        space = keep_accepted(space, compiler, changed, platform.cpu_flag)
        if refused := next((flag for flag in join_params(file.pin) if not space.option_of(flag)), None):
            raise InputError(f"cannot pin '{refused}' in {path}", list(space.dropped.values())[-1])
    return replace(space, bugs={arch: sets for arch, sets in space.bugs.items() if arch == platform.arch})


def _pin_and_exclude(space: Space, file: SpaceFile, path: Path) -> Space:
    space = space.without(dict.fromkeys(flag for each in file.exclude for flag in _excluded_by(each, space, path)))
    pins = join_params(file.pin)
    for flag in pins:
        option = space.option_of(flag)
        if option is None:
            flags = [each for option in space.options for each in option.flags]
            error = unknown("option", flag, flags, f"under 'pin' in {path}")
            raise InputError(error.problem, f"{error.fix} A flag from outside the space goes in the manifest's cflags.")
        space = space.with_option(replace(option, flags=(flag,), range=None, required=True, on_at=None))
    if clash := next((flags for flags in space.conflicts if set(pins).issuperset(flags)), None):
        raise InputError(f"{' and '.join(clash)} are both pinned in {path}, but conflict", "Unpin one.")
    return space


def _excluded_by(pattern: str, space: Space, path: Path) -> list[str]:
    def names(option: Option) -> tuple[str, ...]:
        return option.name, option.name.removeprefix(PARAM).removeprefix("-f"), f"group:{option.group}"

    flags = [
        flag
        for option in space.options
        for flag in option.flags
        if any(fnmatchcase(name, pattern) for name in (*names(option), flag))
    ]
    if not flags and stem(pattern) not in space.dropped:
        known = [name for option in space.options for name in names(option)[::2]]
        raise unknown("option", pattern, known, f"under 'exclude' in {path}")
    return flags


def searched_space(space: Space, allow: Sequence[str], fixed: Flags, pinned_stems: Set[str] = frozenset()) -> Space:
    """Keep the safe flags and the `allow`ed classes, and leave alone whatever the build's `fixed` flags set."""
    allowed = {Safety.SAFE, *map(_allowable, allow)}
    fixed = join_params(fixed)
    space = space.avoiding(flags for sets in space.bugs.values() for flags in sets)
    taken = {option.name for flag in fixed if stem(flag) != LEVEL and (option := space.option_of(flag))}
    stems = pinned_by(fixed) | set(pinned_stems)
    taken |= {option.name for option in space.options if not stems.isdisjoint(map(stem, option.flags))}
    unwanted = []
    caveats = {}
    for option in space.options:
        pinned = option.required and len(option.flags) == 1
        for flag in option.flags:
            safety = space.safety_of(option, flag)
            if safety is not Safety.SAFE:
                caveats[flag] = safety
            clashes = any(set(flags) - set(fixed) == {flag} for flags in space.conflicts if flag in flags)
            if option.name in taken or not (pinned or (safety in allowed and not clashes)):
                unwanted.append(flag)
    space = space.without(dict.fromkeys(unwanted))
    if not space.options or space.options[0].name != LEVEL:
        raise InputError(f"the space '{space.name}' has no -O level left", 'Keep at least one, as in levels = ["-O2"].')
    needs = {flag: tuple(f for f in needed if f not in fixed) for flag, needed in space.needs.items()}
    return replace(space, caveats=caveats, needs=needs)


def _allowable(name: str) -> Safety:
    for safety in ALLOWABLE:
        if name.lower() == safety:
            return safety
    if name.lower() == Safety.ABI:
        raise InputError(
            "flags that break the ABI are never searched",
            "If the program and all its libraries are built with one, put it in the manifest's cflags.",
        )
    raise unknown("safety class", name, ALLOWABLE, "in --allow")
