"""A workload, its compiler and its targets, put together and ready to build and run."""

import shlex
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

from flagopt.compiler.builder import BuildJob, Built
from flagopt.compiler.toolchain import Toolchain, find_toolchain
from flagopt.host import process
from flagopt.host.files import sweep_scratch
from flagopt.host.packages import host_architecture
from flagopt.host.site import HOST
from flagopt.model.errors import InputError, unknown
from flagopt.model.events import Notify
from flagopt.model.goal import BUILD_METRICS, ENERGY, STANDARD_METRICS, Goal, Metric, metric_name, parse_goal
from flagopt.model.study import Context, Settings
from flagopt.model.trial import Failure, Flags
from flagopt.space.space import Space
from flagopt.targets.meter import Meter
from flagopt.tuning.choice import open_targets, require_alike, target_names
from flagopt.tuning.pool import Pool
from flagopt.workload.readings import declared_metrics
from flagopt.workload.workload import Workload

MAX_JOBS = 1024
_FIRST_BUILD_SECONDS = 1800.0
T = TypeVar("T")
U = TypeVar("U")


@dataclass(frozen=True)
class Compilers:
    """The `Tools` that targets are prepared with."""

    toolchain: Toolchain

    @classmethod
    def for_arch(cls, arch: str) -> "Compilers":
        return cls(find_toolchain(arch))

    @property
    def arch(self) -> str:
        return self.toolchain.arch

    def libraries(self) -> Path | None:
        return self.toolchain.libraries()

    def build_for_target(self, source: Path, flags: Sequence[str]) -> Path:
        return self.toolchain.build_tool(source, flags)

    def build_for_host(self, source: Path, flags: Sequence[str]) -> Path:
        native = self.toolchain.arch == host_architecture() and self.toolchain.site is HOST
        usual = not native or HOST.which("gcc") or HOST.which("cc")
        return (find_toolchain(host_architecture()) if usual else self.toolchain).build_tool(source, flags)


class Rig:
    def __init__(
        self, settings: Settings, workload: Workload, jobs: int | None, stack: ExitStack, notify: Notify
    ) -> None:
        if settings.build_on not in ("host", "target"):
            raise unknown("place to build", settings.build_on, ("host", "target"))
        if jobs is not None and not 1 <= jobs <= MAX_JOBS:
            raise InputError(f"--jobs is {jobs}", f"Give a number from 1 to {MAX_JOBS}.")
        self.workload, self.notify = workload, notify
        self.jobs = jobs or process.cores()
        self.run = workload.run(settings.run)
        names = target_names(settings, workload, notify)
        self.targets = open_targets(names, settings, stack, notify)
        self.target = self.targets[0]
        self.pool = Pool(self.targets, self.jobs, notify)
        require_alike(self.targets)
        self._on_target = settings.build_on == "target" and not self.target.is_host
        self.toolchain = self._find_toolchain(settings.cc)
        for target in self.targets:
            target.prepare(Compilers(self.toolchain))
        self.meter = Meter(settings.meter) if settings.meter else None
        self.goal = self._goal(settings)
        self.build_timeout = workload.manifest.build.timeout or _FIRST_BUILD_SECONDS
        self.settings = replace(
            settings,
            workload=workload.locator,
            targets=tuple(target.name for target in self.targets) if len(names) == len(self.targets) else names,
            cc=self.toolchain.cc if settings.cc and "/" in settings.cc else settings.cc,
            run=self.run.name,
            meter=self.meter.command if self.meter else None,
        )
        """The request, in words that mean the same from any folder and on any day."""

        children = process.Children()
        self._builders = stack.enter_context(ThreadPoolExecutor(self.jobs, "build", children.adopt_thread))
        self.threads = stack.enter_context(ThreadPoolExecutor(self.slots, "trial", children.adopt_thread))
        stack.callback(children.cancel)

    @property
    def slots(self) -> int:
        """How many trials to have under way: enough to keep each board busy while the next ones build."""
        apart = not (self.target.exact or self.target.is_host or self._on_target)
        return self.jobs + len(self.targets) if apart else len(self.targets) if self._on_target else self.jobs

    def host_work(self) -> AbstractContextManager[object]:
        return self.target.host_work() if self.goal.needs_run else nullcontext()

    def job(self, flags: Flags, paddings: tuple[int, ...] = ()) -> BuildJob:
        return BuildJob(self.toolchain, self.workload.recipe, flags, self.build_timeout, paddings)

    def build(self, flags: Flags, paddings: tuple[int, ...] = ()) -> Built | Failure:
        job = self.job(flags, paddings)
        if self._on_target:
            return self.with_compiler(lambda toolchain: replace(job, toolchain=toolchain)())

        def when_quiet() -> Built | Failure:
            with self.host_work():
                return job()

        return self._builders.submit(when_quiet).result()

    def with_compiler(self, task: Callable[[Toolchain], T]) -> T:
        if self._on_target:
            return self.pool.work(lambda target: task(replace(self.toolchain, site=target.site or HOST)))
        return task(self.toolchain)

    def each(self, task: Callable[[T], U], items: Iterable[T]) -> list[U]:
        return list(self.threads.map(task, items))

    def context(self, space: Space | None) -> Context:
        return Context(
            workload=self.workload.name,
            run=self.run.name,
            compiler=self.toolchain.name,
            compiler_version=self.toolchain.version,
            compiler_command=shlex.quote(self.toolchain.cc),
            target=", ".join(self.settings.targets),
            cpu=self.target.facts.get("CPU") or self.target.platform.cpu,
            space=space.name if space else "",
            options=len(space.options) if space else 0,
            time_unit="modelled cycles" if any(metric.modelled for metric in self.target.metrics) else "seconds",
            caveats=dict(space.caveats) if space else {},
        )

    def _find_toolchain(self, cc: str | None) -> Toolchain:
        arch, cxx = self.target.platform.arch or None, self.workload.recipe.has_cxx
        if not self._on_target:
            return find_toolchain(arch, cc, cxx)
        if not self.target.site:
            raise InputError(
                f"{self.target.name} has no compiler of its own", "--build-on target is for ssh:// targets."
            )
        first, *others = (find_toolchain(arch, cc, cxx, target.site or HOST) for target in self.targets)
        if other := next((each for each in others if (each.banner, each.cc) != (first.banner, first.cc)), None):
            raise InputError(
                f"{first.site.name} has {first.banner}, but {other.site.name} has {other.banner}",
                "Install one compiler on every board of the pool.",
            )
        return first

    def _goal(self, settings: Settings) -> Goal:
        target = self.target
        if self.meter and (target.exact or len(self.targets) > 1):
            raise InputError("--meter reads the energy of one real machine", "Give a single --target that is one.")
        declared = declared_metrics(self.workload.manifest)
        offered = [*BUILD_METRICS, *target.metrics, *declared, *([ENERGY] if self.meter else [])]
        if target.open_ended:
            named = {
                metric_name(text.replace(">", "<").partition("<")[0])
                for text in (*settings.objectives, *settings.constraints)
            }
            offered += [Metric(name, "") for name in named - {*STANDARD_METRICS, *(m.name for m in declared)}]
        return parse_goal(settings.objectives, settings.constraints, offered, target.refusals)


@contextmanager
def open_rig(settings: Settings, workload: Workload, jobs: int | None, notify: Notify) -> Iterator[Rig]:
    sweep_scratch()
    with ExitStack() as stack:
        yield Rig(settings, workload, jobs, stack, notify)
