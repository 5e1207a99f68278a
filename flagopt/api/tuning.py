"""Tuning, measuring and fuzzing. Each keyword means what the command line's option of that name does."""

import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from flagopt.api.keywords import budget_from, resources_from, settings_from, takes
from flagopt.api.result import Result
from flagopt.model.errors import InputError
from flagopt.model.events import Notify, ignore
from flagopt.model.parameters import FlagSets, Name, Texts, flag_sets
from flagopt.model.report import Swept
from flagopt.model.settings import FOR_FUZZ, FOR_MEASURE, FOR_RESUME, FOR_SWEEP, FUZZ_TRIALS, PARAMETERS, Budget
from flagopt.store.store import open_store
from flagopt.workflows.fuzz.campaign import FuzzResult, run_fuzzer
from flagopt.workflows.measure import run_measurement
from flagopt.workflows.reopening import Overrides, usable_settings
from flagopt.workflows.sweep import run_sweep
from flagopt.workflows.tune import run_study


@takes(PARAMETERS)
def tune(workload: Texts, objectives: Texts = (), *, notify: Notify = ignore, **options: Any) -> Result:
    """Search for `workload`'s best flags. Called again, it continues the same study."""
    settings = settings_from(workload, {"objectives": objectives, **options})
    budget, resources = budget_from(options), resources_from(options)
    with open_store(resources.db) as store:
        return Result(run_study(store, settings, budget, resources, notify), store.database.location)


@takes(FOR_RESUME)
def resume(
    study: str | None = None, *, workload: Name | None = None, notify: Notify = ignore, **options: Any
) -> Result:
    """Go on with a study. `trials` is its new total, `time_budget` is time from now, and `workload` where it is now."""
    with open_store(options.get("db")) as store:
        if asked := store.not_begun(study):
            options = asked.request | {name: value for name, value in options.items() if value not in (None, (), [])}
            name, settings, spent = asked.name, settings_from(options["workload"], options), 0.0
        else:
            stored, given = store.get(study).study, settings_from((), options)
            name, spent = stored.name, stored.seconds
            settings = usable_settings(stored, Overrides(targets=given.targets), must_exist=not workload)
            settings = replace(settings, validate=given.validate or settings.validate, cpu=given.cpu or settings.cpu)
        settings = replace(settings, workload=os.fspath(workload)) if workload else settings
        budget, resources = budget_from(options).after(spent), replace(resources_from(options), study=name)
        return Result(run_study(store, settings, budget, resources, notify), store.database.location)


@takes(FOR_MEASURE)
def measure_flags(
    workload: Texts, flags: FlagSets, objectives: Texts = (), *, notify: Notify = ignore, **options: Any
) -> Result:
    """Build, check and measure each of `flags` beside the baselines. Nothing is stored."""
    settings = settings_from(workload, {"objectives": objectives, **options})
    return Result(run_measurement(settings, flag_sets(flags), resources_from(options), notify))


@takes(FOR_SWEEP)
def sweep(
    workload: Name,
    name: str | None = None,
    flags: FlagSets = "-O2",
    objectives: Texts = (),
    *,
    start: int | None = None,
    stop: int | None = None,
    step: int | None = None,
    notify: Notify = ignore,
    **options: Any,
) -> Iterator[Swept]:
    """Measure each of `flags` at each value of the manifest's define or variable `name`. Nothing is stored."""
    settings = settings_from(workload, {"objectives": objectives, **options})
    return run_sweep(settings, name, (start, stop, step), flag_sets(flags), notify)


@takes(FOR_FUZZ)
def fuzz(
    workload: Name | None = None,
    *,
    study: str | None = None,
    output: Name = "flagopt-bugs",
    notify: Notify = ignore,
    **options: Any,
) -> FuzzResult:
    """Try random flag sets on `workload`, which may be one source file; or take up the failures of `study`."""
    if not (workload or study):
        raise InputError("there is nothing to fuzz", "Name a workload, or a study's failures with --study.")
    if Path(output).exists() and not Path(output).is_dir():
        raise InputError(f"{output} is not a folder", "Give -o a folder for the reports.")
    settings, budget = settings_from(workload or (), options), budget_from(options) or Budget(FUZZ_TRIALS)
    resources = resources_from({"study": study, **options})
    with open_store(resources.db) as store:
        return run_fuzzer(store, settings, budget, resources, Path(output), notify)
