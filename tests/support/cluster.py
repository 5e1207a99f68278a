"""A real Dask scheduler and workers on loopback."""

import json
import os
import signal
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

from tests.support.tools import wait_until


class Cluster:
    def __init__(self, *arguments):
        self.processes = []
        self._common = "--host", "127.0.0.1", "--no-dashboard", *arguments
        file = Path("scheduler.json").absolute()
        self._start("scheduler", "--port", "0", "--dashboard-address", "127.0.0.1:0", "--scheduler-file", file)
        self.address = json.loads(wait_until(lambda: file.exists() and file.read_text()))["address"]

    def worker(self, *arguments, prefix=(), **environment):
        """It returns once the worker has joined."""
        options = "--no-nanny", "--nthreads", "1", "--dashboard-address", "127.0.0.1:0", *arguments
        process, log = self._start("worker", self.address, *options, prefix=prefix, **environment)
        wait_until(lambda: "Registered to" in log.read_text())
        return process

    def _start(self, role, *arguments, prefix=(), **environment):
        log = Path(f"dask-{len(self.processes)}.log").absolute()
        command = [*prefix, sys.executable, "-m", "dask", role, *arguments, *self._common]
        with log.open("w") as file:
            process = subprocess.Popen(
                command, stderr=file, cwd="/", env=os.environ | environment, start_new_session=True
            )
        self.processes.append(process)
        return process, log


@contextmanager
def running_cluster(*arguments):
    cluster = Cluster(*arguments)
    try:
        yield cluster
    finally:
        for process in cluster.processes:
            with suppress(ProcessLookupError):
                if process.poll() is None:
                    os.killpg(process.pid, signal.SIGKILL)
            process.wait()
