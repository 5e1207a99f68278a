"""From a manifest's runs to those that a target can make: one for each dataset."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from flagopt.host.commands import portable_command
from flagopt.model.errors import InputError, unknown
from flagopt.model.run import STDERR, STDOUT, Reading, Run
from flagopt.workload.datasets import DATASET, PLACEHOLDER, Dataset, placeholders, read_datasets
from flagopt.workload.manifest import RunTable
from flagopt.workload.paths import from_cwd, input_files, is_inside, name_in_run, working_files, working_folder


def takes_dataset(table: RunTable) -> bool:
    return bool(placeholders(table))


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
    datasets = read_datasets(table, folder, manifest, given)
    if len({each.label for each in datasets}) < len(datasets):
        raise InputError(f"two datasets of the run '{name}' have the same file name", "Rename one.")
    runs = []
    for dataset in datasets:
        own_name = f"{name}/{dataset.label}" if len(datasets) > 1 else name
        runs.append(_run(own_name, _filled(table, dataset), folder, manifest, readings, dataset.files))
    return runs


def _filled(table: RunTable, dataset: Dataset) -> RunTable:
    def fill(word: str) -> str:
        return PLACEHOLDER.sub(lambda found: dataset.values.get(found[0], found[0]), word)

    filled = {
        "args": tuple(map(fill, table.args)),
        "env": {key: fill(value) for key, value in table.env.items()},
        "stdin": table.stdin and os.path.normpath(fill(table.stdin)),
    }
    return table.model_copy(update=filled)


def _run(
    name: str, table: RunTable, folder: Path, manifest: Path, readings: tuple[Reading, ...], dataset: Mapping[str, Path]
) -> Run:
    cwd = working_folder(table.cwd, manifest)
    placed = input_files(table.inputs, folder, manifest)
    if table.cwd and not any(is_inside(each, cwd) for each in placed):
        placed |= working_files(cwd, folder, manifest)
    stdin = table.stdin
    if stdin and stdin not in dataset:
        placed |= input_files([*table.inputs, stdin], folder, manifest)
        if name_in_run(stdin) not in placed:
            raise InputError(f"stdin '{table.stdin}' in {manifest} is not one file", "Name a single file.")
        stdin = from_cwd(name_in_run(stdin), cwd)
    inputs = {**{from_cwd(each, cwd): path for each, path in placed.items()}, **dataset}
    written = [*table.outputs, *(each.source for each in readings if each.source not in (STDOUT, STDERR))]
    for output in written:
        if not is_inside(str(Path(cwd, output))):
            raise InputError(
                f"the output '{output}' in {manifest} lies outside the run's folder",
                "Have the program write to a relative path, without '..'.",
            )
    outputs = tuple(dict.fromkeys(map(os.path.normpath, written)))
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
        mask=table.mask,
        check=tuple(check or ()),
        compared=table.compare,
        weight=table.weight,
        hot=table.hot_functions,
        fixed_work=table.fixed_work,
        cwd=cwd,
    )
