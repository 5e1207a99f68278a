"""From a manifest's runs to those that a target can make: one for each dataset."""

import os
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from flagopt.host.commands import portable_command
from flagopt.model.errors import InputError, unknown
from flagopt.model.run import STDERR, STDOUT, Reading, Run
from flagopt.workload.distributions import distribution_file
from flagopt.workload.manifest import RunTable
from flagopt.workload.paths import expand, name_in_run

DATASET = "{dataset}"


def takes_dataset(table: RunTable) -> bool:
    return any(DATASET in word for word in (*table.args, table.stdin or "", *table.env.values()))


def make_runs(
    name: str, table: RunTable, folder: Path, manifest: Path, readings: tuple[Reading, ...], given: Sequence[str]
) -> list[Run]:
    """`given` are datasets from the command line, which replace the table's own."""
    if not takes_dataset(table):
        if table.datasets:
            raise InputError(f"[run.{name}] in {manifest} has datasets, but uses none", f"Put {DATASET} in its args.")
        return [_run(name, table, folder, manifest, readings, {})]
    if not (given or table.datasets):
        raise InputError(f"the run '{name}' of {manifest} needs a dataset", "Give it one with --dataset FILE.")
    if table.dataset_format:
        specs = given or table.datasets
        datasets = [(Path(spec).name, distribution_file(spec, Path() if given else folder)) for spec in specs]
    else:
        paths = (
            map(Path, given)
            if given
            else (folder / each for each in expand(folder, manifest, table.datasets, "dataset"))
        )
        datasets = [(path.name, path) for path in paths]
    if len(dict(datasets)) < len(datasets):
        raise InputError(f"two datasets of the run '{name}' have the same file name", "Rename one.")
    runs = []
    for label, path in datasets:
        if not path.is_file():
            raise InputError(f"the dataset {path} is not a file", "Check its path.")
        placed = f"./{label}" if label.startswith("-") else label
        filled = {
            "args": tuple(word.replace(DATASET, placed) for word in table.args),
            "env": {key: value.replace(DATASET, placed) for key, value in table.env.items()},
            "stdin": table.stdin and table.stdin.replace(DATASET, label),
        }
        own_name = f"{name}/{label}" if len(datasets) > 1 else name
        runs.append(_run(own_name, table.model_copy(update=filled), folder, manifest, readings, {label: path}))
    return runs


def _run(
    name: str, table: RunTable, folder: Path, manifest: Path, readings: tuple[Reading, ...], dataset: dict[str, Path]
) -> Run:
    named = [*table.inputs, *([table.stdin] if table.stdin and table.stdin not in dataset else [])]
    inputs = _inputs(named, folder, manifest) | dataset
    stdin = name_in_run(table.stdin) if table.stdin else None
    if stdin and stdin not in inputs:
        raise InputError(f"stdin '{table.stdin}' in {manifest} is not one file", "Name a single file.")
    written = [*table.outputs, *(each.source for each in readings if each.source not in (STDOUT, STDERR))]
    for output in written:
        if name_in_run(output) != os.path.normpath(output):
            raise InputError(
                f"the output '{output}' in {manifest} lies outside the run's folder",
                "Have the program write to a relative path, without '..'.",
            )
    outputs = tuple(dict.fromkeys(map(name_in_run, written)))
    comparable = (STDOUT, STDERR, *outputs)
    if stray := next((each for each in table.compare or () if each not in comparable), None):
        raise unknown("output", stray, comparable, f"under 'compare' in {manifest}")
    check = table.check and portable_command(table.check, f"the check of [run.{name}]", folder, {*comparable, *inputs})
    return Run(
        name=name,
        args=table.args,
        inputs=inputs,
        outputs=outputs,
        stdin=stdin,
        env=table.env,
        timeout=table.timeout,
        tolerance=table.tolerance,
        exit_status=table.exit_status,
        repeat=table.repeat,
        pin=table.pin,
        readings=readings,
        ignore=table.ignore_lines,
        check=tuple(check or ()),
        compared=table.compare,
        weight=table.weight,
        hot=table.hot_functions,
        fixed_work=table.fixed_work,
    )


def _inputs(patterns: list[str], folder: Path, manifest: Path) -> dict[str, Path]:
    placed: dict[str, Path] = {}
    for match in expand(folder, manifest, patterns, "input"):
        top = folder / match
        for file in sorted(filter(Path.is_file, top.rglob("*"))) if top.is_dir() else [top]:
            name = str(PurePosixPath(name_in_run(match), file.relative_to(top)))
            if placed.setdefault(name, file).resolve() != file.resolve():
                raise InputError(f"two inputs in {manifest} would both be '{name}' in the run's folder", "Rename one.")
    return placed
