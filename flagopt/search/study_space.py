"""The space that a study searches: the compiler's options, and the workload's own."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from flagopt.harness.harness import Harness
from flagopt.model.candidate import Define, Flag, Flags, Setting, Variable
from flagopt.model.errors import InputError
from flagopt.model.flags import DEBUG_LEVELS, NO_FUSING, PROFILE_USE, is_unasked
from flagopt.model.run import Case
from flagopt.search.firmware_space import firmware_space
from flagopt.space.option import Option, Range
from flagopt.space.resolve import fitted_space, searched_space
from flagopt.space.space import HOT_FILES, Space
from flagopt.workload.manifest import Manifest, ParameterTable

_FILES_WITH_OWN_OPTIONS = 4
_FOR_ONE_FILE: Flags = (
    "-O",
    "-mthumb",
    "-funroll-loops",
    "-fivopts",
    "-ftree-vectorize",
    "-fvectorize",
    "-fschedule-insns",
)
_FOR_ONE_FILE += ("-finline-functions", "-ftree-pre", "-ftree-ch", "-frename-registers")


def study_space(harness: Harness, hot_files: Sequence[str] = (), with_bugs: bool = False) -> Space:
    builder, settings, platform = harness.builder, harness.settings, harness.target.platform
    if builder.toolchain.bare_metal:
        fitted = firmware_space(builder, harness.definition, platform)
    else:
        fitted = builder.executor.with_compiler(lambda toolchain: fitted_space(harness.definition, toolchain, platform))
    fitted = replace(fitted, bugs={}) if with_bugs else fitted
    space = searched_space(fitted, settings.allow, builder.fixed_flags, builder.pinned)
    if not all(map(builder.rules_out, levels := space.options[0].flags)):
        space = space.without(dict.fromkeys(filter(builder.rules_out, levels)))
    space = _with_knobs(space, [workload.manifest for workload in harness.workloads], harness.cases)
    space = _with_hot_files(space, hot_files) if hot_files else space
    return _with_profile(space, builder.toolchain.major) if settings.pgo else space


def within_guards(space: Space, harness: Harness) -> Space:
    """Keeps proposals clear of what the guards are known to refuse.

    The flags stay in the stored space, since `resume --cpu` may open them, and an older study's space holds them.
    """
    builder, allowed = harness.builder, [name.lower() for name in harness.settings.allow]
    optional = [
        flag for each in space.options if not each.required for flag in each.flags if flag not in space.meanings
    ]
    closed = [flag for flag in optional if builder.rules_out(flag) or is_unasked(flag, allowed)]
    flags = [flag for each in space.options for flag in each.flags if flag not in closed]
    caveats = {flag: safety for flag, safety in space.caveats.items() if flag != NO_FUSING or flag in flags}
    space = replace(space, unfused=frozenset(filter(builder.must_not_fuse, flags)), caveats=caveats)
    return space.avoiding((flag,) for flag in closed)


def _added(space: Space, name: str, group: str, values: Mapping[str, Setting]) -> Space:
    options = (*space.options, Option(name, tuple(values), group)) if values else space.options
    return replace(space, options=options, meanings={**space.meanings, **values})


def _with_profile(space: Space, major: int) -> Space:
    # The last three let a profile be used from another folder than the one that it was made in.
    numbered = ("--param=profile-func-internal-id=1",) if major >= 5 else ()
    flag = Flag((PROFILE_USE, *numbered, "-Wno-missing-profile", "-Wno-coverage-mismatch"))
    return _added(space, PROFILE_USE, "profile", {flag.text: flag})


def _with_hot_files(space: Space, hot_files: Sequence[str]) -> Space:
    options = [option for option in space.options if option.name in _FOR_ONE_FILE]
    switch = Option(HOT_FILES, (HOT_FILES,), "per-file")
    space = replace(space, options=(*space.options, switch), hot_files=tuple(hot_files))
    for source in hot_files[:_FILES_WITH_OWN_OPTIONS] if len(hot_files) > 1 else ():
        for option in options:
            flags = {f"{source}: {f}": Flag((f,), source) for f in option.flags if f not in DEBUG_LEVELS}
            space = _added(space, f"{option.name} for {source}", "per-file", flags)
    return space


def _with_knobs(space: Space, manifests: Sequence[Manifest], cases: Sequence[Case]) -> Space:
    knobs: dict[str, list[Setting]] = {}
    for manifest in manifests:
        for name, table in manifest.define.items():
            knobs[f"-D{name}"] = [Define(name, value) for value in _values(table)]
        for name, table in manifest.variable.items():
            if _values(table) and (name == "CT_REPEAT_MAIN" or any(case.run.repeat == name for case in cases)):
                raise InputError(
                    f"{name} is a repeat variable, so a search would win by doing less work",
                    f"Give [variable.{name}] start, stop and step, and use: flagopt sweep",
                )
            knobs[name] = [Variable(name, value) for value in _values(table)]
    for name, settings in knobs.items():
        space = _added(space, name, "workload", {str(setting): setting for setting in settings})
    return space


def _values(table: ParameterTable) -> list[str]:
    steps: Sequence[int] = []
    if table.min is not None and table.max is not None:
        steps = range(table.min, table.max + 1, table.step)
        if table.power_of_two or len(steps) > 64:
            spread = Range(table.min, table.max, None, table.power_of_two).steps()
            steps = spread if table.power_of_two else [each - (each - table.min) % table.step for each in spread]
    return [value for value in dict.fromkeys([*table.choices, *map(str, steps)]) if value != table.default]
