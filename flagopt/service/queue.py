"""Running submitted studies, one at a time for each target."""

import json
import logging
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import IO, Any

from flagopt.host.process import signal_name
from flagopt.model.errors import FlagoptError, InputError
from flagopt.model.study import EXTERNAL
from flagopt.store.store import Store
from flagopt.store.submissions import Submission, SubmissionState, enqueue, every_submission, mark

MAX_WAITING = 1000
_CHILD = ("/usr/bin/setpriv", "--pdeathsig=KILL", sys.executable, "-P", "-m", "flagopt.service.child")
_POLL_SECONDS = 0.2
_STOP_SECONDS = 20
_INTERRUPTED = 130
_LOG = logging.getLogger("uvicorn.error")


@dataclass
class _Running:
    process: subprocess.Popen[bytes]
    output: IO[bytes]
    targets: set[str]


class Queue:
    def __init__(
        self, store: Store, arguments: Callable[[Submission], dict[str, Any]], tick: Callable[[], None]
    ) -> None:
        """A study's `arguments` are worked out when its turn comes. `tick` is called several times a second."""
        self._database, self._arguments, self._tick = store.database, arguments, tick
        self._running: dict[str, _Running] = {}
        self.lock = threading.RLock()
        self._closing, self._changed = threading.Event(), True
        # A child dies with the thread that started it, so one thread starts them all.
        self._thread = threading.Thread(target=self._work, name="queue", daemon=True)

    def start(self) -> None:
        for submission in every_submission(self._database):
            if submission.state is SubmissionState.RUNNING and not _is_external(submission):
                mark(self._database, submission.name, SubmissionState.QUEUED)
        self._thread.start()

    def submit(self, name: str, request: dict[str, Any]) -> None:
        with self.lock:
            enqueue(self._database, name, request)
            self._changed = True

    def stop(self, name: str) -> None:
        with self.lock:
            self._end(name)
            mark(self._database, name, SubmissionState.STOPPED)
            self._changed = True

    def close(self) -> None:
        """What was running stays marked so, and the next server takes it up."""
        with self.lock:
            for name in list(self._running):
                self._end(name)
            self._closing.set()
        self._thread.join()

    def _end(self, name: str) -> None:
        if running := self._running.pop(name, None):
            running.process.terminate()
            try:
                running.process.wait(_STOP_SECONDS)
            except subprocess.TimeoutExpired:
                running.process.kill()
                running.process.wait()
            running.output.close()

    def _work(self) -> None:
        while not self._closing.wait(_POLL_SECONDS):
            try:
                self._tick()
                with self.lock:
                    self._collect()
                    if self._changed and not self._closing.is_set():
                        self._start_next()
                        self._changed = False
            except (FlagoptError, OSError) as error:  # As when the database restarts.
                _LOG.warning("%s", error)
                self._closing.wait(5)

    def _collect(self) -> None:
        for name, running in list(self._running.items()):
            if (code := running.process.poll()) is not None:
                running.output.seek(0)
                said = running.output.read(8000).decode(errors="replace").strip() or _unexplained(code)
                if code:
                    _LOG.warning("The study %r failed: %s", name, said)
                    mark(self._database, name, SubmissionState.FAILED, said.replace("\0", " "))
                else:
                    mark(self._database, name, SubmissionState.FINISHED)
                self._running.pop(name).output.close()
                self._changed = True

    def _start_next(self) -> None:
        taken = {target for running in self._running.values() for target in running.targets}
        for submission in every_submission(self._database):
            if submission.state is SubmissionState.QUEUED and not _is_external(submission):
                try:
                    arguments = self._arguments(submission)
                except InputError as refusal:
                    mark(self._database, submission.name, SubmissionState.FAILED, str(refusal))
                    continue
                if taken.isdisjoint(arguments["target"]):
                    self._start(submission.name, arguments)
                taken.update(arguments["target"])

    def _start(self, name: str, arguments: dict[str, Any]) -> None:
        mark(self._database, name, SubmissionState.RUNNING)
        with tempfile.TemporaryFile("w+") as given:
            json.dump(arguments, given)
            given.seek(0)
            output = tempfile.TemporaryFile()  # noqa: SIM115 (closed when the child has ended)
            child = subprocess.Popen(_CHILD, stdin=given, stdout=output, start_new_session=True)
        self._running[name] = _Running(child, output, set(arguments["target"]))


def _unexplained(code: int) -> str:
    """For a study's process that ended without a word."""
    again = "No finished trial is lost. Resume it to go on."
    if code == -signal.SIGKILL:
        return f"its process was killed, by someone on the server or by the system for want of memory\n{again}"
    if code < 0 or code == _INTERRUPTED:
        return f"its process got a signal on the server ({signal_name(-code if code < 0 else signal.SIGINT)})\n{again}"
    return f"flagopt itself failed, and the server's log says where\n{again}"


def _is_external(submission: Submission) -> bool:
    return bool(submission.request["target"] == [EXTERNAL])
