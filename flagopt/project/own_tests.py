"""Running a project's own tests in a private copy, and reading which of them passed."""

import re
import shlex
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from flagopt.compiler.toolchain import Toolchain, compiler_environment
from flagopt.host import process
from flagopt.host.packages import host_architecture
from flagopt.host.site import HOST
from flagopt.model.errors import InputError
from flagopt.project.checkouts import WITHOUT_GIT_VARIABLES
from flagopt.project.invocations import read_started
from flagopt.project.private_copy import PrivateCopy
from flagopt.targets.qemu.emulator import find_emulator

_RESULT_LINES = (
    r"(?P<result>PASS|FAIL|ERROR|XPASS): (?P<name>.+)",  # Automake
    r" *\d+/\d+ +Test +#\d+: (?P<name>.+?) \.++[ *]*+(?P<result>Passed|Failed|Exception|Timeout|Sub).*",  # CTest
    r" *\d+/\d+ (?P<name>\S.*?) +(?P<result>OK|FAIL|TIMEOUT|ERROR|UNEXPECTEDPASS) +[\d.]+s.*",  # Meson
    r"(?P<result>ok|not ok) \d+ (?:- )?(?P<name>[^#]+)",  # TAP
)
_PASSED = ("PASS", "Passed", "OK", "ok")
_LONGEST_LINE, _SHOWN_LINES = 400, 6


@dataclass(frozen=True)
class TestResults:
    passed: bool
    by_name: Mapping[str, bool]
    """Whether each test passed, if the command lists them as Automake, CTest, Meson or TAP does."""
    said: str
    """The end of its output."""
    ran_programs: bool = True
    """Whether it started any program of the project."""

    @classmethod
    def of(cls, finished: process.Finished, ran_programs: bool = True) -> "TestResults":
        lines = [line[:_LONGEST_LINE] for line in f"{finished.output}\n{finished.error_text}".splitlines() if line]
        by_name: dict[str, bool] = {}
        for match in filter(None, (re.fullmatch(each, line) for line in lines for each in _RESULT_LINES)):
            name = match["name"].strip()
            by_name[name] = by_name.get(name, True) and match["result"] in _PASSED
        said = "It did not finish." if finished.timed_out else "\n".join(lines[-_SHOWN_LINES:])
        return cls(not finished.code, by_name, said, ran_programs)


def launcher_for(toolchain: Toolchain) -> list[str] | None:
    """The words that run its programs on this machine, or `None` if nothing here can."""
    if toolchain.bare_metal:
        return None
    if toolchain.arch == host_architecture():
        return []
    try:
        emulator = find_emulator(toolchain.arch)
    except InputError:
        return None
    return [emulator.path, "-cpu", "max", "-L", str(toolchain.libraries() or "/")]


def run_tests(
    copy: PrivateCopy, command: str, limits: process.Limits, launcher: Sequence[str], env: Mapping[str, str]
) -> TestResults:
    """In a copy that has been built. Programs for another CPU are started through `launcher`."""
    record, emulator = copy.folder / "record", copy.folder / "emulator.sh"
    record.mkdir()
    if launcher:
        emulator.write_text(f'unset LD_PRELOAD\nexec {shlex.join(launcher)} "$@"\n', errors="surrogateescape")
    try:
        argv = [*WITHOUT_GIT_VARIABLES, "/bin/sh", "-ec", copy.redirected(command)]
        env = {**compiler_environment(copy.folder), **copy.env, "PWD": str(copy.cwd), **env}
        finished = HOST.run(argv, limits, cwd=copy.cwd, env=env)
        started = [each for each in read_started(record) if Path(each.path).name != "git"]
        return TestResults.of(finished, bool(started) or "LD_PRELOAD" not in copy.env)
    finally:
        shutil.rmtree(record)
        emulator.unlink(missing_ok=True)
