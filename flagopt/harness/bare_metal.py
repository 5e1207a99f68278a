"""Fitting workloads and a target without an operating system to each other."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import PurePath

from flagopt.compiler.toolchain import Toolchain
from flagopt.model.bare_metal import Chip
from flagopt.model.candidate import Flags
from flagopt.model.command_line import CommandLine
from flagopt.model.errors import InputError
from flagopt.model.flags import stem
from flagopt.model.settings import Settings
from flagopt.targets.base import Target
from flagopt.workload.paths import expand
from flagopt.workload.recipe import Recipe
from flagopt.workload.workload import Workload


def chip_of(workloads: Sequence[Workload]) -> Chip:
    described = {each.manifest.chip.chip for each in workloads} - {Chip()}
    if len(described) > 1:
        raise InputError("the workloads' manifests describe different chips", "Give them the same [chip] table.")
    return next(iter(described), Chip())


def for_target(workloads: Sequence[Workload], target: Target) -> tuple[Workload, ...]:
    """With recipes that give programs which `target` can run."""
    return tuple(replace(each, recipe=_with_runtime(_driver_apart(each, target), target)) for each in workloads)


def require_bare_metal(toolchain: Toolchain, target: Target, settings: Settings) -> None:
    if settings.pgo:
        raise InputError(
            "--pgo cannot be used here",
            f"A program on {target.name} cannot write a profile. --per-file still tunes the hot files apart.",
        )
    if not toolchain.bare_metal:
        raise InputError(
            f"{toolchain.cc} builds for {toolchain.triple}, but {target.name} has no operating system",
            f"Build with a bare-metal compiler, such as {target.compiler}.",
        )


def _driver_apart(workload: Workload, target: Target) -> Recipe:
    """A driver is no part of a firmware's image, and matters only where it can be run."""
    recipe, written = workload.recipe, workload.manifest.build.driver
    if not (written and recipe.sources):
        return recipe
    takes_firmware = target.runtime or not target.runs_programs
    if recipe.own:
        if not takes_firmware or {".a", ".la", ".lib", ".so"}.intersection(PurePath(recipe.own.artifact).suffixes):
            return recipe
        driver = recipe.sources
    elif takes_firmware and CommandLine.parse(recipe.ldflags).linker_scripts:
        driver = tuple(expand(recipe.folder, workload.path, written, "source"))
    else:
        raise InputError(
            f"{workload.path} has a driver beside its sources, which is only for firmware",
            'Firmware has target = "cortex-m", and its linker script in ldflags. Otherwise, put the main in sources.',
        )
    sources = tuple(name for name in recipe.sources if name not in driver)
    return replace(recipe, sources=sources, driver=driver if target.runtime else ())


def _with_runtime(recipe: Recipe, target: Target) -> Recipe:
    runtime = target.runtime
    if runtime and not recipe.own:
        names_cpu = any(flag.startswith(("-mcpu=", "-march=")) for flag in recipe.cflags)
        ordinary = () if CommandLine.parse(recipe.ldflags).linker_scripts else runtime.cflags
        # GCC chooses its libraries by every such option that it is given, and not by the last.
        own = set(map(_option, (*recipe.cflags, *recipe.ldflags)))
        machine = () if names_cpu else (flag for flag in runtime.cpu_flags if _option(flag) not in own)
        abi = () if "-mfloat-abi" in map(_option, recipe.cflags) else _float_abi(recipe.ldflags)
        recipe = replace(recipe, cflags=(*machine, *abi, *ordinary, *recipe.cflags))
    return replace(recipe, runtime=runtime)


def _option(flag: str) -> str:
    return "-mfloat-abi" if flag in ("-msoft-float", "-mhard-float") else stem(flag)


def _float_abi(flags: Flags) -> Flags:
    return tuple(flag for flag in flags if _option(flag) == "-mfloat-abi")
