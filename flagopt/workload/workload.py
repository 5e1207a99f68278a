"""Finding workloads, and the runs of them that a study makes."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass, replace
from glob import glob
from pathlib import Path

from flagopt.host.files import data_folder
from flagopt.model.command_line import SOURCE_SUFFIXES
from flagopt.model.errors import InputError, unknown
from flagopt.model.events import Notify, ignore
from flagopt.model.run import Case, Run
from flagopt.model.settings import Settings
from flagopt.workload import collective_knowledge
from flagopt.workload.datasets import DATASET, is_dataset
from flagopt.workload.manifest import FILE_NAME, Manifest, RunTable
from flagopt.workload.readings import declared_readings
from flagopt.workload.recipe import Recipe, make_recipe
from flagopt.workload.runs import make_runs, takes_dataset

EVERY_RUN, NO_RUN = "all", "none"


@dataclass(frozen=True)
class Workload:
    name: str
    path: Path
    manifest: Manifest
    recipe: Recipe
    bundled: bool
    notes: tuple[str, ...] = ()

    @property
    def locator(self) -> str:
        """Finds this workload again from any folder, and after flagopt is reinstalled."""
        return self.path.parent.name if self.bundled else str(self.path)

    @property
    def tables(self) -> dict[str, RunTable]:
        return self.manifest.runs

    @property
    def default_run(self) -> str:
        return self.manifest.first_run

    def runs(self, name: str | None = None, datasets: Sequence[str] = ()) -> list[Run]:
        name = name or self.default_run
        if name not in self.tables:
            raise unknown("run", name, self.tables, f"in {self.path}")
        readings = declared_readings(self.manifest, self.path)
        defaults = {key: each.default for key, each in self.manifest.variable.items() if each.default is not None}
        table = self.tables[name].model_copy(update={"env": defaults | self.tables[name].env})
        if self.recipe.own:  # A plug-in that the build has yet to make comes with the program.
            folder = str(self.recipe.folder)
            inputs = (each for each in table.inputs if not each.endswith(".so") or glob(each, root_dir=folder))  # noqa: PTH207
            table = table.model_copy(update={"inputs": tuple(inputs)})
        return make_runs(name, table, self.recipe.folder, self.path, readings, datasets)


def bundled_names() -> list[str]:
    return sorted(path.parent.name for path in data_folder("studies").glob(f"*/{FILE_NAME}"))


def load_workloads(settings: Settings, notify: Notify = ignore) -> list[Workload]:
    workloads = [_load(name, settings, notify) for name in (settings.workload, *settings.more_workloads)]
    if len({workload.name for workload in workloads}) < len(workloads):
        raise InputError("two of the workloads have the same name", "Give each once, with a name of its own.")
    if settings.source and not any("{source}" in " ".join(each.manifest.build.sources) for each in workloads):
        raise InputError(f"{workloads[0].name} takes no --source", "Leave it out. It is for workloads such as zlib.")
    return workloads


def chosen_cases(workloads: Sequence[Workload], names: str | None, datasets: Sequence[str]) -> list[Case]:
    """`names` has commas between, each `RUN`, `WORKLOAD/RUN` or `all`. Without one, a workload makes its default."""
    asked = [names] if names in workloads[0].tables else [each.strip() for each in (names or "").split(",")]
    choices = {
        (index, run): {run, f"{workload.name}/{run}", *([EVERY_RUN] if EVERY_RUN not in workload.tables else [])}
        for index, workload in enumerate(workloads)
        for run in workload.tables
    }
    if stray := next((name for name in asked if name and name not in set().union(*choices.values())), None):
        raise unknown("run", stray, [run for _, run in choices], f"in {workloads[0].path}")
    cases, used = [], False
    for index, workload in enumerate(workloads):
        own = [run for run in workload.tables if choices[index, run].intersection(asked)] or [workload.default_run]
        for name in own:
            runs = workload.runs(name, datasets)
            used |= takes_dataset(workload.tables[name])
            prefix = f"{workload.name}/" if len(workloads) > 1 else ""
            cases += [Case(prefix + run.name, replace(run, weight=run.weight / len(runs)), index) for run in runs]
    if datasets and not used:
        raise InputError(
            f"the run '{cases[0].name}' takes no --dataset", f"Put {DATASET} in its args, or leave it out."
        )
    return cases


def held_out_cases(workloads: Sequence[Workload], settings: Settings, tuned: Sequence[Case]) -> list[Case]:
    """The runs that `--validate` names. A dataset stands for the tuned runs with it."""
    cases = []
    for name in settings.validate:
        if name == NO_RUN and not any(name in workload.tables for workload in workloads):
            continue
        if is_dataset(Path(name)) and not any(name in workload.tables for workload in workloads):
            cases += [replace(case, name=Path(name).name) for case in chosen_cases(workloads, settings.run, [name])]
            continue
        owners = [each for each in workloads if name.removeprefix(f"{each.name}/") in each.tables] or workloads
        own_datasets = all(each.tables.get(name, RunTable()).datasets for each in owners)
        found = chosen_cases(
            workloads, name, () if own_datasets or not _takes_datasets(owners, name) else settings.datasets
        )
        cases += [case for case in found if workloads[case.workload] in owners]
    if repeated := next((case for case in cases if any(case.run == each.run for each in tuned)), None):
        raise InputError(f"--validate names '{repeated.name}', which the study is tuned on", "Name another run.")
    return cases


def untuned_cases(
    workloads: Sequence[Workload], settings: Settings, tuned: Sequence[Case]
) -> tuple[list[Case], dict[str, str]]:
    """The manifests' runs and datasets that a study does not tune on, and the problem with each that cannot be made."""

    def work(case: Case) -> tuple[int, Run]:
        inputs = {name: path.resolve() for name, path in case.run.inputs.items()}
        return case.workload, replace(case.run, name="", weight=1, inputs=inputs)

    cases, problems, seen = [], {}, list(map(work, tuned))
    for index, workload in enumerate(workloads):
        prefix = f"{workload.name}/" if len(workloads) > 1 else ""
        for name, table in workload.tables.items():
            try:
                runs = workload.runs(name, () if table.datasets else settings.datasets)
            except InputError as error:
                runs, problems[prefix + name] = [], error.problem
            for case in (Case(prefix + run.name, run, index) for run in runs):
                if work(case) not in seen:
                    seen.append(work(case))
                    is_taken = any(case.name == each.name for each in tuned)
                    cases.append(replace(case, name=f"{case.name} (the manifest's dataset)") if is_taken else case)
    return cases, problems


def _takes_datasets(workloads: Sequence[Workload], run: str) -> bool:
    return any(takes_dataset(each.tables[run]) for each in workloads if run in each.tables)


def read_manifest(name: str) -> tuple[Path, Manifest, tuple[str, ...]]:
    """Where it is, what it says, and what a user should know about it."""
    path = _locate(name).absolute()
    if path.match(collective_knowledge.META):
        return path, *collective_knowledge.read_program(path)
    return path, Manifest.read(path), ()


def _load(name: str, settings: Settings, notify: Notify) -> Workload:
    path, manifest, notes = read_manifest(name)
    folder = path.parent.parent if path.match(collective_knowledge.META) else path.parent
    recipe = make_recipe(manifest, folder, path, settings, notify)
    bundled = path.resolve().parent.parent == data_folder("studies").resolve() and path.name == FILE_NAME
    return Workload(manifest.name or folder.resolve().name, path, manifest, recipe, bundled, notes)


def _locate(name: str) -> Path:
    path = Path(name).expanduser()
    if (path / FILE_NAME).is_file():
        return path / FILE_NAME
    if (path / collective_knowledge.META).is_file():
        return path / collective_knowledge.META
    if path.is_file() and path.suffix.lower() == ".toml":
        return path
    if name.lower() in bundled_names():
        return data_folder("studies") / name.lower() / FILE_NAME
    if path.is_file() and not name.endswith(SOURCE_SUFFIXES):
        return path
    if path.exists():
        raise InputError(
            f"{path} has no {FILE_NAME}" if path.is_dir() else f"{path} is a source file, not a manifest",
            f"Have one written: flagopt init {shlex.quote(str(path if path.is_dir() else path.parent))}",
        )
    nearby = [str(manifest.parent) for manifest in path.parent.glob(f"*/{FILE_NAME}")]
    raise unknown("workload", name, [*bundled_names(), *nearby])
