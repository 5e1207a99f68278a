"""Running a child under limits, so that none outlives its time or flagopt itself, or writes where it should not."""

import contextlib
import math
import os
import resource
import signal
import subprocess
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from flagopt.host.confinement import confine_thread
from flagopt.host.files import enclosing_scratch, scratch_folder
from flagopt.model.errors import FlagoptError

GIB = 2**30
_NOT_STARTED = "prlimit: failed to execute "
_thread = threading.local()


@dataclass(frozen=True)
class Limits:
    seconds: float = 60
    memory: int | None = None
    file_size: int = GIB
    writable: tuple[Path, ...] = ()
    """Besides the scratch folders that hold its `cwd` and its TMPDIR."""
    confined: bool = True
    """False for a command that the user gave in order to reach a board or a meter, and for installing tools."""


@dataclass(frozen=True)
class Finished:
    code: int
    """The exit status, or minus the signal that ended it."""
    timed_out: bool
    stdout: bytes
    stderr: bytes
    seconds: float
    cpu_seconds: float

    @property
    def output(self) -> str:
        return self.stdout.decode(errors="replace")

    @property
    def error_text(self) -> str:
        return self.stderr.decode(errors="replace").strip()

    def require_started(self) -> None:
        """Raise if the program could not be started. A missing tool is no fault of a candidate."""
        if self.code in (126, 127) and self.error_text.startswith(_NOT_STARTED):
            raise FlagoptError(
                f"cannot start {self.error_text.removeprefix(_NOT_STARTED)}",
                "Put it back, then run the command again. No finished trial is lost.",
            )


class Children:
    """The processes that a set of worker threads has running, so that all can be ended at once.

    Sets nest: one that is made on a worker thread is also cancelled with that thread's set.
    """

    def __init__(self) -> None:
        self._outer: Children | None = getattr(_thread, "children", None)
        self._groups: set[int] = set()
        self._lock = threading.Lock()
        self._cancelled = False

    @property
    def cancelled(self) -> bool:
        return self._cancelled or bool(self._outer and self._outer.cancelled)

    def adopt_thread(self) -> None:
        _thread.children = self

    @contextlib.contextmanager
    def adopting_thread(self) -> Iterator[None]:
        before, _thread.children = getattr(_thread, "children", None), self
        try:
            yield
        finally:
            _thread.children = before

    def cancel(self) -> None:
        with self._lock:
            self._cancelled = True
            for group in self._groups:
                kill_group(group)

    def add(self, group: int) -> None:
        if self._outer:
            self._outer.add(group)
        with self._lock:
            self._groups.add(group)
            if self.cancelled:
                kill_group(group)

    def remove(self, group: int) -> None:
        if self._outer:
            self._outer.remove(group)
        with self._lock:
            self._groups.discard(group)


def _children() -> Children:
    return getattr(_thread, "children", None) or Children()


def pause(seconds: float) -> None:
    """Sleep, but give up with `CancelledError` as soon as this thread's work is cancelled."""
    end = time.monotonic() + seconds
    while not _children().cancelled:
        if (left := end - time.monotonic()) <= 0:
            return
        time.sleep(min(left, 0.05))
    raise CancelledError


def kill_group(group: int) -> None:
    with contextlib.suppress(ProcessLookupError):
        os.killpg(group, signal.SIGKILL)


def run(
    argv: Sequence[str | Path],
    limits: Limits = Limits(),
    *,
    cwd: Path | None = None,
    env: Mapping[str, str] | None = None,
    stdin: Path | None = None,
) -> Finished:
    """Run `argv` in a process group of its own, and kill what is left of the group afterwards."""
    children = _children()
    ended, expired = threading.Event(), threading.Event()
    # Output goes to memory-backed files: the file-size limit bounds them, and a full disk cannot cut them.
    with (
        os.fdopen(os.memfd_create("stdout"), "w+b") as stdout,
        os.fdopen(os.memfd_create("stderr"), "w+b") as stderr,
        (stdin or Path(os.devnull)).open("rb") as source,
        _with_private_temporary_folder(env, limits) as env,
        ThreadPoolExecutor(1) as parent,  # Confinement binds this thread, and the child dies when it ends.
    ):

        def spawn() -> subprocess.Popen[bytes]:
            if limits.confined:
                confine_thread([*enclosing_scratch(cwd, (env or {}).get("TMPDIR")), *limits.writable])
            return subprocess.Popen(
                [*_limiting(limits), *argv],
                cwd=cwd,
                env=env,
                stdin=source,
                stdout=stdout,
                stderr=stderr,
                start_new_session=True,
            )

        def enforce_time_limit() -> None:
            if not ended.wait(limits.seconds):
                expired.set()
                kill_group(child.pid)

        start = time.monotonic()
        child = parent.submit(spawn).result()
        try:
            children.add(child.pid)
            parent.submit(enforce_time_limit)
            # Leave the leader unreaped for now, so that its id still names our group.
            os.waitid(os.P_PID, child.pid, os.WEXITED | os.WNOWAIT)
        finally:
            ended.set()
            children.remove(child.pid)
            kill_group(child.pid)
            _, status, usage = os.wait4(child.pid, 0)
            child.returncode = os.waitstatus_to_exitcode(status)
        if children.cancelled:
            raise CancelledError
        seconds = time.monotonic() - start
        stdout.seek(0)
        stderr.seek(0)
        return Finished(
            child.returncode,
            expired.is_set(),
            stdout.read(),
            stderr.read(2**20),
            seconds,
            usage.ru_utime + usage.ru_stime,
        )


@contextlib.contextmanager
def _with_private_temporary_folder(env: Mapping[str, str] | None, limits: Limits) -> Iterator[Mapping[str, str] | None]:
    """A confined child cannot use the TMPDIR that it would inherit. One that inherits nothing is given nothing."""
    given = os.environ if env is None else env
    if limits.confined and given.keys() >= os.environ.keys() and not enclosing_scratch(given.get("TMPDIR")):
        with scratch_folder() as folder:
            yield {**given, "TMPDIR": str(folder)}
    else:
        yield env


def _limiting(limits: Limits) -> list[str]:
    """util-linux sets the limits, because `preexec_fn` is not safe beside threads."""

    def within(kind: int, wanted: int) -> int:
        inherited = resource.getrlimit(kind)[0]
        return wanted if inherited == resource.RLIM_INFINITY else min(wanted, inherited)

    # The CPU limit ends a grandchild that is still spinning after flagopt was killed.
    cpu_seconds = math.ceil(limits.seconds + 1) * cores()
    argv = ["/usr/bin/setpriv", "--pdeathsig=KILL", "/usr/bin/prlimit", "--core=0"]
    argv += [f"--cpu={within(resource.RLIMIT_CPU, cpu_seconds)}"]
    argv += [f"--fsize={within(resource.RLIMIT_FSIZE, limits.file_size)}"]
    if limits.memory:
        argv += [f"--as={within(resource.RLIMIT_AS, limits.memory)}"]
    return [*argv, "--"]


def cores() -> int:
    return len(os.sched_getaffinity(0))


def signal_name(number: int) -> str:
    return signal.strsignal(number) or f"signal {number}"
