"""Where candidates are compiled: on this machine, on the boards, or on a cluster's workers."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from concurrent.futures import Executor
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, TypeVar

from flagopt.compiler.builder import Builder
from flagopt.compiler.built import BuildRequest, Built
from flagopt.compiler.toolchain import Toolchain
from flagopt.host.site import HOST
from flagopt.model.trial import Failure
from flagopt.targets.pool import Pool

if TYPE_CHECKING:
    from flagopt.cluster.client import Cluster

T = TypeVar("T")
HostWork = Callable[[], AbstractContextManager[object]]
"""Entered around compiling and proposing, to keep them apart from timing on the same cores."""


@dataclass(frozen=True)
class BuildExecutor(ABC):
    toolchain: Toolchain

    @abstractmethod
    def build(self, workload: int, builder: Builder, request: BuildRequest) -> Built | Failure: ...

    def with_compiler(self, task: Callable[[Toolchain], T]) -> T:
        return task(self.toolchain)


@dataclass(frozen=True)
class OnHost(BuildExecutor):
    threads: Executor
    host_work: HostWork

    def build(self, workload: int, builder: Builder, request: BuildRequest) -> Built | Failure:
        def when_quiet() -> Built | Failure:
            with self.host_work():
                return builder.build(request)

        return self.threads.submit(when_quiet).result()


@dataclass(frozen=True)
class OnTargets(BuildExecutor):
    pool: Pool

    def build(self, workload: int, builder: Builder, request: BuildRequest) -> Built | Failure:
        return self.with_compiler(lambda toolchain: builder.build(request, toolchain.site))

    def with_compiler(self, task: Callable[[Toolchain], T]) -> T:
        return self.pool.work(lambda target: task(replace(self.toolchain, site=target.site or HOST)))


@dataclass(frozen=True)
class OnCluster(BuildExecutor):
    cluster: "Cluster"

    def build(self, workload: int, builder: Builder, request: BuildRequest) -> Built | Failure:
        built: Built | Failure = self.cluster.call("build", workload, request)
        return built
