"""What a command works with, once everything has been chosen, checked and opened."""

import shlex
from collections.abc import Callable, Iterable
from concurrent.futures import Executor
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import TypeVar

from flagopt.compiler.toolchain import Toolchain
from flagopt.harness.building import CandidateBuilder
from flagopt.harness.built_with import built_with
from flagopt.model.events import Notify
from flagopt.model.flags import named_cpu
from flagopt.model.goal import Goal
from flagopt.model.kept import Kept
from flagopt.model.redaction import public_target
from flagopt.model.run import Case
from flagopt.model.settings import Settings
from flagopt.model.study import Context
from flagopt.space.definition import Definition
from flagopt.space.space import Space
from flagopt.targets.base import Target
from flagopt.targets.meter import Meter
from flagopt.targets.pool import Pool
from flagopt.workload.workload import Workload

T = TypeVar("T")
U = TypeVar("U")


@dataclass(frozen=True)
class Workers:
    """The threads on which trials are under way."""

    threads: Executor
    slots: int
    """How many trials to have under way: enough to keep each board busy while the next ones build."""
    backlog: int
    """How many more should wait their turn, so that no core idles during a proposal."""

    def each(self, task: Callable[[T], U], items: Iterable[T]) -> list[U]:
        return list(self.threads.map(task, items))


@dataclass(frozen=True)
class Harness:
    settings: Settings
    """The request, in words that mean the same from any folder and on any day."""
    goal: Goal
    workloads: tuple[Workload, ...]
    cases: tuple[Case, ...]
    definition: Definition
    builder: CandidateBuilder
    pool: Pool
    meter: Meter | None
    workers: Workers
    notify: Notify

    @property
    def name(self) -> str:
        return "+".join(workload.name for workload in self.workloads)

    @property
    def target(self) -> Target:
        return self.pool.target

    @property
    def toolchain(self) -> Toolchain:
        return self.builder.toolchain

    def host_work(self) -> AbstractContextManager[object]:
        """To enter around work on this machine, which must not disturb a timing."""
        return self.target.host_work() if self.goal.needs_run else nullcontext()

    @property
    def notes(self) -> list[str]:
        """What a reader of the figures should know about the workloads and their builds."""
        of_builds = (note for build in self.builder.builds.values() for note in build.notes)
        return [*(note for workload in self.workloads for note in workload.notes), *of_builds]

    def context(self, space: Space | None = None) -> Context:
        toolchain, target = self.toolchain, self.target
        return Context(
            workload=self.name,
            run=", ".join(case.name for case in self.cases),
            compiler=toolchain.name,
            compiler_version=toolchain.version,
            compiler_command=shlex.quote(toolchain.cc),
            target=", ".join(map(public_target, self.settings.targets)),
            cpu=target.facts.get("CPU") or target.platform.cpu or self._projects_cpu,
            space=space.name if space else "",
            options=len(space.options) if space else 0,
            time_unit="modelled cycles" if any(metric.modelled for metric in target.metrics) else "seconds",
            caveats=dict(space.caveats) if space else {},
            imported=self.builder.imported,
            dataset=", ".join(list(dict.fromkeys(name for case in self.cases for name in case.run.inputs))[:4]),
            built_with=built_with(toolchain, self.builder.builds.values()),
            kept=Kept.of_all(build.kept for build in self.builder.builds.values()),
        )

    @property
    def _projects_cpu(self) -> str:
        return next(filter(None, (named_cpu(unit.flags) for unit in self.builder.units)), "")
