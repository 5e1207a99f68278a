"""What runs on a worker. It keeps a session for each study: its files, compiler, builders and targets."""

import threading
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, nullcontext
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from flagopt.cluster.shipping import ShippedFile, unpack
from flagopt.compiler.builder import Builder
from flagopt.compiler.built import BuildRequest, Built
from flagopt.compiler.toolchain import Compilers, Toolchain, find_toolchain
from flagopt.host import process
from flagopt.host.files import remove_stale_scratch, scratch_folder, scratch_place
from flagopt.host.needed_files import NEEDED_FILES
from flagopt.host.site import Host, Mirror
from flagopt.model.errors import FlagoptError, InputError
from flagopt.model.run import Execution
from flagopt.model.trial import Failure
from flagopt.project.registry import open_build
from flagopt.targets.base import RunJob, Target, TargetRequest
from flagopt.targets.registry import open_target
from flagopt.targets.runner.local import between_timings
from flagopt.workload.recipe import Recipe

_DESCRIBED = ("compiler", "runtime", "platform", "metrics", "refusals", "open_ended", "exact", "profiles", "facts")
_USUAL = process.Limits()


@dataclass(frozen=True)
class WorkerSetup:
    """All that a worker needs for one study."""

    compilers: Compilers
    recipes: tuple[Recipe, ...]
    files: Mapping[Path, ShippedFile]
    metrics: tuple[str, ...]
    times_on_workers: bool
    scratch_place: str = field(default_factory=scratch_place)


class _MirroredHost(Host):
    def __init__(self, mirror: Mirror) -> None:
        self._mirror = mirror

    def mirror(self, folder: Path, files: object) -> Path:
        return self._mirror.copy_of(folder)

    def run(
        self,
        argv: Sequence[str | Path],
        limits: process.Limits = _USUAL,
        *,
        cwd: Path | None = None,
        env: Mapping[str, str],
    ) -> process.Finished:
        words = list(map(self._mirror.word, argv))
        # __FILE__ and the debugging data must still name the study's own paths.
        kinds = ["macro"] * (words != list(map(str, argv))) + ["debug"] * ("-o" in words)
        unmirrored = (f"-f{kind}-prefix-map={self._mirror.root}=" for kind in kinds)
        return super().run([*words, *unmirrored], limits, cwd=cwd, env=env)


class Session:
    def __init__(self) -> None:
        remove_stale_scratch()
        self.stack, self._lock = ExitStack(), threading.RLock()
        self._folder = self.stack.enter_context(scratch_folder())
        self._targets: dict[TargetRequest, Target] = {}
        self._prepared: set[TargetRequest] = set()
        self._builders: dict[int, Builder] = {}

    def set_up(self, setup: WorkerSetup) -> None:
        wanted = setup.compilers.toolchain
        found = (self._toolchain(cc, wanted) for cc in (wanted.cc, Path(wanted.cc).name))
        ours = [each for each in found if each]
        same = next((each for each in ours if (each.banner, each.triple) == (wanted.banner, wanted.triple)), None)
        if same is None:
            has = f"{ours[0].banner} for {ours[0].triple}" if ours else f"no {Path(wanted.cc).name}"
            raise InputError(f"it has {has}, and the study has {wanted.banner} for {wanted.triple}")
        self._setup, self._compiler = setup, replace(same, prefix=wanted.prefix)
        self._mirror = Mirror(self._folder, setup.files)
        for folder in (recipe.folder for recipe in setup.recipes):
            self._mirror.copy_of(folder).mkdir(parents=True, exist_ok=True)
        self.add_files(setup.files)

    def build(self, workload: int, request: BuildRequest) -> Built | Failure:
        with between_timings() if self._setup.times_on_workers else nullcontext():
            with self._lock:
                if workload not in self._builders:
                    self._builders[workload] = self._builder(self._setup.recipes[workload])
            own = self._setup.recipes[workload].own
            return self._builders[workload].build(request, None if own else _MirroredHost(self._mirror))

    def describe(self, request: TargetRequest, prepared: bool) -> dict[str, Any]:
        target = self._target(request, prepared)
        return {name: getattr(target, name) for name in _DESCRIBED}

    def execute(self, request: TargetRequest, facts: Mapping[str, str], job: RunJob) -> list[Execution]:
        target = self._target(request, prepared=True)
        if differing := next((name for name in facts if target.facts.get(name) != facts[name]), None):
            raise IncompatibleWorker(
                f"its {differing} is '{target.facts.get(differing)}', and the study's is '{facts[differing]}'"
            )
        inputs = {name: self._mirror.copy_of(path) for name, path in job.run.inputs.items()}
        job = replace(job, run=replace(job.run, inputs=inputs))
        with target.reserved():
            return NEEDED_FILES.retry_on_deletion(lambda: target.execute(job))

    def add_files(self, files: Mapping[Path, ShippedFile]) -> None:
        for path, file in files.items():
            unpack(self._mirror.copy_of(path), file)

    def cannot_load(self, request: TargetRequest, execution: Execution) -> str | None:
        return self._target(request, prepared=True).cannot_load(execution)

    def _toolchain(self, cc: str, like: Toolchain) -> Toolchain | None:
        try:
            return find_toolchain(like.arch if like.name == "clang" else None, cc, like.linker != like.cc)
        except InputError:
            return None

    def _builder(self, recipe: Recipe) -> Builder:
        if own := recipe.own:  # A project is built from its copy here. Plain sources keep their paths, for __FILE__.
            twin = self._mirror.copy_of
            recipe = replace(recipe, folder=twin(recipe.folder.resolve()), own=replace(own, root=twin(own.root)))
        return open_build(recipe, self._compiler, self._setup.metrics, self.stack, self._setup.scratch_place).builder

    def _target(self, request: TargetRequest, prepared: bool) -> Target:
        with self._lock:
            if request not in self._targets:
                self._targets[request] = open_target(request)
                self.stack.callback(self._targets[request].close)
            if prepared and request not in self._prepared:
                self._targets[request].prepare(replace(self._setup.compilers, toolchain=self._compiler))
                self._prepared.add(request)
            return self._targets[request]


class IncompatibleWorker(InputError):
    """A worker whose figures would not compare with the study's."""


_sessions: dict[str, Session] = {}
_sessions_lock = threading.Lock()


def call(study: str, method: str, arguments: "Opaque") -> Any:
    """An error that flagopt knows is a result, so that Dask does not log it as a crash."""
    with _sessions_lock:
        session = _sessions[study] = _sessions.get(study) or Session()
    try:
        return getattr(session, method)(*arguments.values)
    except FlagoptError as error:
        return error


def end(study: str) -> None:
    if session := _sessions.pop(study, None):
        session.stack.close()


class Opaque:
    """Hides arguments from Dask, which would slowly search each tuple, mapping and dataclass for tasks."""

    def __init__(self, *values: object) -> None:
        self.values = values
