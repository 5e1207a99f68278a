"""Targets and builds that are on workers."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from flagopt.cluster.client import Cluster, WorkerFilter
from flagopt.model.run import Execution
from flagopt.targets.base import RunJob, Target, TargetRequest, Tools
from flagopt.targets.registry import built_in_class


class RemoteTarget(Target):
    def __init__(self, cluster: Cluster, request: TargetRequest, among: WorkerFilter, name: str) -> None:
        self._cluster, self._request, self._among, self.name = cluster, request, among, name
        self._describe(prepared=False)

    @property
    def facts(self) -> Mapping[str, str]:
        return self._facts

    def prepare(self, tools: Tools) -> None:
        self._describe(prepared=True)

    def execute(self, job: RunJob) -> list[Execution]:
        job = replace(
            job, run=replace(job.run, inputs={name: path.absolute() for name, path in job.run.inputs.items()})
        )
        arguments = self._request, self._facts, job
        executions: list[Execution] = self._cluster.call(
            "execute", *arguments, among=self._among, files=job.run.inputs.values()
        )
        return executions

    def cannot_load(self, execution: Execution) -> str | None:
        fix: str | None = self._cluster.call("cannot_load", self._request, execution, among=self._among)
        return fix

    def _describe(self, prepared: bool) -> None:
        described: dict[str, Any] = self._cluster.call("describe", self._request, prepared, among=self._among)
        self._facts: Mapping[str, str] = described.pop("facts")
        vars(self).update(described)


def remote_targets(cluster: Cluster, request: TargetRequest) -> list[Target]:
    """Emulators run on any worker, and a board on those that have it as a resource. None: it is driven from here."""
    name = request.name

    def declares(info: Mapping[str, Any]) -> bool:
        return name in info["resources"]

    workers = list(cluster.workers().values())
    kind = built_in_class(name) or Target
    if kind.emulated:
        return [RemoteTarget(cluster, request, lambda info: True, name)]
    if not kind.is_host:
        return [RemoteTarget(cluster, request, declares, name)] if any(map(declares, workers)) else []

    def on(host: str) -> WorkerFilter:
        return lambda info: info["host"] == host and declares(info)

    return [
        RemoteTarget(cluster, request, on(host), f"local on {host}")
        for host in sorted({w["host"] for w in workers if declares(w)})
    ]
