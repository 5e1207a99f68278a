"""What a command is asked to work on, read from the manifests and checked. Nothing is built or opened here."""

import os
from dataclasses import dataclass, replace
from pathlib import Path

from flagopt.compiler.toolchain import find_toolchain
from flagopt.host.files import cache_folder
from flagopt.host.packages import host_architecture
from flagopt.model.errors import InputError, unknown
from flagopt.model.events import Notice, Notify, ignore
from flagopt.model.run import Case
from flagopt.model.settings import Resources, Settings
from flagopt.model.study import Context
from flagopt.project.registry import FIRST_BUILD_SECONDS
from flagopt.targets.base import Target
from flagopt.targets.qemu.emulator import find_emulator
from flagopt.workload.datasets import is_dataset
from flagopt.workload.workload import Workload, chosen_cases, held_out_cases, load_workloads

MAX_JOBS = 1024


@dataclass(frozen=True)
class Request:
    settings: Settings
    resources: Resources
    notify: Notify
    workloads: tuple[Workload, ...]
    cases: tuple[Case, ...]
    ours: tuple[Path, ...]
    """flagopt's own files, which are no part of a project."""
    imported: bool = False
    """As in a study's context."""
    earlier: Context | None = None
    """That of a stored study which is to go on, with the compiler and the kept files that it had."""
    recorded_cpu: str = ""
    """The one that a stored point was built for. Like the manifest's, it counts as named where it fits the target."""
    as_shipped: bool = False
    """Whether a project is recorded as it ships. No candidate can be measured against that."""
    stand_in: Target | None = None
    """To use in place of the targets that are named."""

    @property
    def name(self) -> str:
        return "+".join(workload.name for workload in self.workloads)

    @property
    def anywhere(self) -> Settings:
        """With paths that lead to the same files from any folder."""
        settings, workloads = self.settings, self.workloads

        def is_a_dataset(name: str) -> bool:
            return is_dataset(Path(name)) and not any(name in workload.tables for workload in workloads)

        return replace(
            settings,
            workload=workloads[0].locator,
            more_workloads=tuple(workload.locator for workload in workloads[1:]),
            cc=_absolute(settings.cc) if settings.cc and "/" in settings.cc else settings.cc,
            space=_absolute(settings.space) if settings.space and Path(settings.space).is_file() else settings.space,
            datasets=tuple(map(_absolute, settings.datasets)),
            validate=tuple(_absolute(each) if is_a_dataset(each) else each for each in settings.validate),
            warm_start=tuple(_absolute(each) if Path(each).is_file() else each for each in settings.warm_start),
            source=settings.source and _absolute(settings.source),
        )

    @property
    def named_targets(self) -> tuple[str, ...]:
        """By the user or the manifest."""
        implied = os.environ.get("FLAGOPT_TARGET") or self.workloads[0].manifest.target
        return tuple(dict.fromkeys(self.settings.targets or ([implied] if implied else [])))

    @property
    def build_timeout(self) -> float:
        return self.workloads[0].manifest.build.timeout or FIRST_BUILD_SECONDS

    def default_target(self) -> str:
        cc, bundled = self.settings.cc, self.workloads[0].bundled
        if host_architecture() in ("arm", "aarch64") or not (bundled or cc):
            return "local"
        try:
            arch = find_toolchain(None if cc else "arm", cc).arch
            if cc and bundled and find_toolchain(None, cc).name == "clang":
                arch = "arm"
            if arch not in ("arm", "aarch64"):
                return "local"
            if find_emulator(arch).has_plugins or cc:
                return f"qemu-{arch}"
        except InputError:
            if cc:
                return "local"
        fix = "For that: flagopt doctor --fix"
        self.notify(Notice(f"Tuning for this machine, as ARM code cannot be timed here yet. {fix}"))
        return "local"


def _absolute(path: str) -> str:
    return str(Path(path).expanduser().absolute())


def resolve(
    settings: Settings, resources: Resources = Resources(), notify: Notify = ignore, ours: tuple[Path, ...] = ()
) -> Request:
    if settings.build_on not in ("host", "target"):
        raise unknown("place to build", settings.build_on, ("host", "target"))
    if resources.cluster and settings.build_on == "target":
        raise InputError("--cluster builds on workers, and --build-on target on a board", "Choose one.")
    if resources.jobs is not None and not 1 <= resources.jobs <= MAX_JOBS:
        raise InputError(f"--jobs is {resources.jobs}", f"Give a number from 1 to {MAX_JOBS}.")
    workloads = tuple(load_workloads(settings, notify))
    cases = tuple(chosen_cases(workloads, settings.run, settings.datasets))
    held_out_cases(workloads, settings, cases)  # A mistake in --validate is reported before any build.
    return Request(settings, resources, notify, workloads, cases, (*ours, cache_folder()))
