"""A study's side of a Dask cluster. It checks each worker, and gives a lost worker's tasks to another."""

import asyncio
import logging
import secrets
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Any

import distributed
from distributed.comm.core import connect

from flagopt.cluster import CODE_DIGEST, worker
from flagopt.cluster.shipping import build_files, shipped
from flagopt.cluster.worker import IncompatibleWorker, Opaque, WorkerSetup
from flagopt.compiler.toolchain import Compilers
from flagopt.host import process
from flagopt.model.errors import FlagoptError, InputError, TargetDown
from flagopt.model.events import Notice, Notify
from flagopt.targets.base import Target
from flagopt.targets.pool import default_retry_seconds
from flagopt.targets.registry import built_in_class
from flagopt.workload.recipe import Recipe

_POLL_SECONDS = 1.0
_FIRST_WORKER_SECONDS = 30
_SAME_TOOLS = "Install the same compiler and emulator on it as here."

WorkerFilter = Callable[[Mapping[str, Any]], bool]


class _WorkerLost(Exception):
    pass


async def _check_connection(address: str) -> None:
    """A client that fails to connect hangs at exit and prints a traceback, so a bare connection goes first."""
    credentials = distributed.Security().get_connection_args("client")  # type: ignore[no-untyped-call]
    await (await connect(address, timeout=5, **credentials)).close()  # type: ignore[no-untyped-call]


class Cluster:
    def __init__(self, address: str, notify: Notify) -> None:
        logging.getLogger("distributed").setLevel(logging.CRITICAL)
        try:
            with ThreadPoolExecutor(1) as thread:  # A notebook's own thread already runs a loop.
                thread.submit(asyncio.run, _check_connection(address)).result()
            self._client = distributed.Client(address, timeout=10, set_as_default=False)  # type: ignore[no-untyped-call]
        except (OSError, ValueError, TypeError, RuntimeError) as error:
            raise InputError(
                f"cannot reach a Dask scheduler at {address}: {str(error).splitlines()[0]}",
                "Start one with 'dask scheduler'. For tls://, set the DASK_DISTRIBUTED__COMM__TLS variables.",
            ) from None
        self._study, self._notify = secrets.token_hex(8), notify
        self._setup: WorkerSetup | None = None
        self._lock, self._provisioning = threading.Lock(), defaultdict[str, threading.Lock](threading.Lock)
        self._workers: Mapping[str, Mapping[str, Any]] = {}
        self._polled, self._busy = 0.0, Counter[str]()
        self._sent: dict[str, set[Path]] = {}
        self._refused: dict[str, InputError] = {}
        self._retry_seconds = default_retry_seconds()
        deadline = time.monotonic() + _FIRST_WORKER_SECONDS
        while not self.workers():
            if time.monotonic() > deadline:
                self.close()
                raise InputError(f"the scheduler at {address} has no workers", f"Start one: dask worker {address}")
            time.sleep(0.2)

    @property
    def slots(self) -> int:
        return sum(int(info["nthreads"]) for address, info in self.workers().items() if address not in self._refused)

    def workers(self) -> Mapping[str, Mapping[str, Any]]:
        with self._lock:
            if time.monotonic() - self._polled > _POLL_SECONDS or not self._workers:
                try:
                    self._workers = self._client.sync(self._client.scheduler.identity, n_workers=-1)["workers"]  # type: ignore[no-untyped-call, union-attr]
                except (OSError, AttributeError, RuntimeError):
                    raise FlagoptError(
                        "the Dask scheduler has gone", "Start it again, then resume. No finished trial is lost."
                    ) from None
                self._polled = time.monotonic()
            return self._workers

    def set_up_workers(
        self,
        compilers: Compilers,
        recipes: Sequence[Recipe],
        ours: tuple[Path, ...],
        metrics: Sequence[str],
        targets: Sequence[str],
    ) -> None:
        """Send every worker the study's files. One that joins later gets them before its first task."""
        times_on_workers = any((built_in_class(name) or Target).is_host for name in targets)
        self._setup = WorkerSetup(
            compilers, tuple(recipes), build_files(recipes, ours), tuple(metrics), times_on_workers
        )
        for address in self.workers():
            with suppress(_WorkerLost):
                self._provision(address, ())
        if not self.slots:
            refusal = next(iter(self._refused.values()), InputError("they have all left", "Start some again."))
            raise InputError(f"no worker can take part: {refusal.problem}", refusal.fix or _SAME_TOOLS)

    def call(
        self, method: str, *arguments: object, among: WorkerFilter = lambda info: True, files: Iterable[Path] = ()
    ) -> Any:
        """On the least busy worker that `among` takes. If that one is lost, on another."""
        began, needed = time.monotonic(), list(files)
        while True:
            workers = {a: info for a, info in self.workers().items() if a not in self._refused and among(info)}
            if not workers:
                if time.monotonic() - began > min(self._retry_seconds, _FIRST_WORKER_SECONDS) and method != "build":
                    raise TargetDown("no worker that reaches this target is there")
                if time.monotonic() - began > self._retry_seconds:
                    raise FlagoptError("every worker has left", "Start some, then resume. No finished trial is lost.")
                process.pause(0.3)
                continue
            with self._lock:
                address = min(workers, key=lambda each: self._busy[each] / workers[each]["nthreads"])
                self._busy[address] += 1
            try:
                if self._provision(address, needed):
                    return self._call_on(address, method, *arguments)
            except _WorkerLost:
                began = time.monotonic()
                process.pause(0.2)
            except IncompatibleWorker as error:
                self._refuse(address, error)
            finally:
                with self._lock:
                    self._busy[address] -= 1

    def close(self) -> None:
        with suppress(Exception):  # The cluster may be what ended the study.
            self._client.run(worker.end, self._study, on_error="ignore")
        self._client.close()  # type: ignore[no-untyped-call]

    def _provision(self, address: str, files: Iterable[Path]) -> bool:
        """Send a worker what it lacks. Returns whether it may take part."""
        with self._provisioning[address]:
            if self._setup and address not in self._sent and address not in self._refused:
                try:
                    self._require_same_code(address)
                    self._call_on(address, "set_up", self._setup)
                    self._sent[address] = set()
                except InputError as error:
                    self._refuse(address, error)
            if address in self._sent and (lacking := set(files) - self._sent[address]):
                self._call_on(address, "add_files", shipped(lacking))
                self._sent[address] |= lacking
            return address not in self._refused

    def _require_same_code(self, address: str) -> None:
        def code_digest() -> str | None:  # Dask sends a local function whole, so it runs where flagopt is missing.
            try:
                return str(import_module("flagopt.cluster").CODE_DIGEST)
            except (ImportError, AttributeError):
                return None

        if self._submit(address, code_digest) != CODE_DIGEST:
            raise InputError(
                "it does not run the same flagopt code as this machine",
                "Install flagopt on it from the same commit or wheel as here, and restart it.",
            )

    def _refuse(self, address: str, reason: InputError) -> None:
        if self._refused.setdefault(address, reason) is reason:
            self._notify(Notice(f"The worker {address} is refused: {reason.problem}. {reason.fix or _SAME_TOOLS}"))

    def _call_on(self, address: str, method: str, *arguments: object) -> Any:
        if isinstance(
            result := self._submit(address, worker.call, self._study, method, Opaque(*arguments)), FlagoptError
        ):
            raise result
        return result

    def _submit(self, address: str, function: Any, *arguments: object) -> Any:
        future = self._client.submit(function, *arguments, workers=[address], pure=False)
        try:
            while True:
                try:
                    return future.result(timeout=_POLL_SECONDS * 2)
                except TimeoutError:
                    process.pause(0)
                    if address not in self.workers():
                        raise _WorkerLost from None
                except (distributed.KilledWorker, CancelledError, OSError):
                    raise _WorkerLost from None
        finally:
            future.release()  # type: ignore[no-untyped-call]
