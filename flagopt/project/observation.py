"""Building a private copy of a project with whatever compiler it chooses, to see what runs and what comes out."""

import shutil
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from flagopt.compiler.steps import StepFailed, Steps
from flagopt.compiler.toolchain import Toolchain
from flagopt.firmware.linking import watch_any_link
from flagopt.host import elf, process
from flagopt.host.files import scratch_folder
from flagopt.host.site import HOST
from flagopt.model.trial import Failure
from flagopt.project import saved_build
from flagopt.project.invocations import Invocation, Started, read_started
from flagopt.project.private_copy import PrivateCopy
from flagopt.project.provenance import Provenance
from flagopt.project.tool_overrides import ToolOverrides
from flagopt.project.wrapper import build_environment, install_wrapper, watch_compilers
from flagopt.workload.recipe import OwnBuild

_PROGRESS_SECONDS = 0.5


class OwnTools:
    """Leaves a build its own compilers, and only records them."""

    def install(self, folder: Path) -> dict[str, str]:
        env = build_environment(folder)
        install_wrapper(folder, None)
        # flagopt's linker lets firmware which overflows write its image.
        return env | watch_compilers(folder) | watch_any_link(folder, env)

    def redirected(self, command: str, folder: Path) -> str:
        return command


@dataclass(frozen=True)
class Observation:
    copy: PrivateCopy
    invocations: list[Invocation]
    failed_invocations: list[Invocation]
    started: list[Started]
    """The programs inside the project that its command started, or tried to."""
    made: list[Path]
    """The programs and libraries that its command left."""
    failure: Failure | None
    failed_command: str | None
    provenance: Provenance
    save_for_study: Callable[[], None]
    """Leaves the copy for a study, if that will save it time. Nothing else may use the copy afterwards."""

    def started_by(self, argv: Sequence[str], cwd: Path, env: Mapping[str, str], seconds: float) -> list[Started]:
        """Run another command in the copy, such as a test's script, to see which of its programs that starts."""
        record = self.copy.folder / "record"
        record.mkdir()
        try:
            HOST.run(
                argv, process.Limits(seconds), cwd=cwd, env={**self.copy.env, **env, "TMPDIR": str(self.copy.folder)}
            )
            return read_started(record)
        finally:
            shutil.rmtree(record)


@contextmanager
def observe(
    root: Path,
    configure: str | None,
    command: str,
    timeout: float = 1800,
    on_progress: Callable[[int], None] | None = None,
    toolchain: Toolchain | None = None,
    to_be_written: tuple[Path, ...] = (),
    start: Path | None = None,
) -> Iterator[Observation]:
    """`on_progress` is told how many compiler calls have ended. `toolchain` is for a build that needs $CC set.

    The commands run in `start`, if that is a folder below `root`.
    """
    own, began = OwnBuild(root.resolve(), command, configure, ""), time.monotonic()
    given = saved_build.inputs_digest(own, to_be_written)
    with scratch_folder() as folder:
        tools = ToolOverrides(toolchain) if toolchain else OwnTools()
        copy = PrivateCopy(folder, own, start or root, tools, ())
        steps, before = Steps(HOST, copy.folder, timeout, own.may_write), None
        failure = failed_command = None
        try:
            with _reporting(copy, on_progress):
                copy.configure(steps)
                before = _binaries(copy.tree)
                copy.record(steps)
        except StepFailed as stop:
            failure, failed_command = stop.failure, configure if before is None else copy.command
        after = {} if before is None else _binaries(copy.tree)
        calls = copy.invocations()
        succeeded = [each for each in calls if not each.failed]
        is_plain = not (failure or toolchain) and copy.cwd == copy.tree
        is_worth_keeping = is_plain and time.monotonic() - began >= saved_build.LEAST_SECONDS
        left = saved_build.dates(copy.tree, copy.tree.rglob("*")) if is_worth_keeping else None

        def save_for_study() -> None:
            # The project's tests have run in the copy since.
            if left and left == saved_build.dates(copy.tree, map(Path, left)):
                saved_build.save_build(copy, given, to_be_written)

        yield Observation(
            copy,
            succeeded,
            [each for each in calls if each.failed],
            [each for each in copy.started() if each.path.is_relative_to(copy.tree)],
            [path for path, date in after.items() if (before or {}).get(path) != date],
            failure,
            failed_command,
            Provenance(succeeded),
            save_for_study,
        )


@contextmanager
def _reporting(copy: PrivateCopy, on_progress: Callable[[int], None] | None) -> Iterator[None]:
    done = threading.Event()

    def report() -> None:
        while on_progress and not done.wait(_PROGRESS_SECONDS):
            on_progress(copy.calls_so_far())

    thread = threading.Thread(target=report, daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


def _binaries(tree: Path) -> dict[Path, int]:
    """Programs and libraries, with their dates."""
    found = {}
    for path in sorted(tree.rglob("*")):
        if path.is_file() and not path.is_symlink() and not {".git", "CMakeFiles"} & set(path.relative_to(tree).parts):
            with path.open("rb") as file:
                start = file.read(18)
            is_linked = start.startswith(elf.MAGIC) and {2, 3} & set(start[16:])
            if is_linked or start.startswith((b"!<arch>\n", b"!<thin>\n")):
                found[path] = path.stat().st_mtime_ns
    return found
