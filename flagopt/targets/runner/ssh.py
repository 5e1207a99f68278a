"""The target `ssh://[user@]host[:port]`."""

import re
import secrets
from collections.abc import Callable, Mapping
from contextlib import closing, suppress
from typing import TypeVar

from flagopt.host import process
from flagopt.host.packages import host_architecture
from flagopt.model.errors import FlagoptError, InputError, TargetDown
from flagopt.model.platform import architecture
from flagopt.model.redaction import public_target
from flagopt.model.run import Execution
from flagopt.targets.base import TargetRequest, Tools
from flagopt.targets.findings import CompilerCheck, Finding, on_path
from flagopt.targets.runner.client import SOURCE
from flagopt.targets.runner.link import Link
from flagopt.targets.runner.machine import Machine
from flagopt.targets.runner.sensors import ISOLATED, sysfs
from flagopt.targets.runner.shell import Shell, ssh_command
from flagopt.targets.runner.site import BoardSite

LINGER_SECONDS = 60
_OWN_COMPILER = "Add --build-on target, to compile with the board's own compiler"
_REFUSALS = {
    "Host key verification failed": "Log in once with '{login}', and accept the key only if it is the board's.",
    "Permission denied": "flagopt cannot type a password. Install your key with ssh-copy-id, and try '{login}'.",
    "": "Check that the board is on, and that '{login}' logs in.",
}
_TRANSIENT = re.compile(r"link closed|closed by|reset by|Broken pipe|not responding|not answered")
T = TypeVar("T")


class SshTarget(Machine):
    names = ("ssh://user@host",)

    def __init__(self, request: TargetRequest) -> None:
        self.name = request.name
        self._ssh = ssh_command(request.name)
        self._folder = f"flagopt-runner-{secrets.token_hex(8)}"
        self._runner: bytes | None = None
        self._shell: Shell | None = None
        self._client = None
        found = self._during_setup(lambda: self._logged_in().describe(f"{sysfs()}/{ISOLATED}"))
        arch = architecture(found.machine)
        try:
            super().__init__(
                self.name,
                "arm" if (arch, found.bits) == ("aarch64", 32) else arch,
                found.cpuinfo,
                request.cpu,
                found.isolated,
            )
            self._libc = found.libc
            if request.builds:
                self.site = BoardSite(self.name, lambda: self.client)
                self._runner = self._during_setup(lambda: self.client.read(["runner"])[0])
        except BaseException:
            self.close()
            raise

    @classmethod
    def examine(cls, name: str, compiler: CompilerCheck) -> list[Finding]:
        ssh = on_path("ssh", ["openssh-client"])
        if name in cls.names or not ssh.ok:
            return [ssh]
        try:  # Only the board can tell which compiler it needs.
            with closing(cls(TargetRequest(name))) as board:
                return [compiler(board.platform.arch), ssh]
        except Unreachable as error:
            return [ssh, Finding(public_target(name), False, error.problem, error.fix)]

    @property
    def facts(self) -> Mapping[str, str]:
        return {"target": "ssh", **super().facts, "C library": self._libc}

    def prepare(self, tools: Tools) -> None:
        if not self.site:
            self._runner = tools.build_for_target(SOURCE, ["-Os", "-static", "-s"]).read_bytes()
        self._during_setup(self._find_metrics)

    def cannot_load(self, execution: Execution) -> str | None:
        said = execution.error_text
        static = "or put -static in the manifest's ldflags."
        if re.search(r"version `(GLIBC|GLIBCXX|CXXABI)\S+' not found", said):
            return f"The board's libraries ({self._libc}) are older than the compiler's. {_OWN_COMPILER}, {static}"
        if missing := re.search(r"error while loading shared libraries: (\S+?):", said):
            return f"Install {missing[1]} on the board, {static}"
        if execution.code in (127, 255) and re.search(r"cannot start (\.\./)+program|Could not open '/lib", said):
            return f"The board's C library ({self._libc}) is not the compiler's. {_OWN_COMPILER}, {static}"
        return None

    def close(self) -> None:
        with suppress(FlagoptError):
            if self._shell:
                self._shell.leave()
        super().close()

    def _logged_in(self) -> Shell:
        if self._shell is None or not self._shell.link.alive:
            self._shell = Shell(self.name, self._ssh)
        return self._shell

    def _connect(self) -> Link:
        shell = self._logged_in()
        shell.enter(self._folder)
        runner = shell.upload(self._runner) if self._runner else "runner"
        if not self._runner and (said := shell.compile(shell.upload(SOURCE.read_bytes()), "gcc")):
            raise InputError(
                f"the compiler on {self.name} does not work: {said[-400:]}",
                "Install one there (sudo apt-get install gcc libc6-dev), or leave out --build-on target.",
            )
        if said := shell.start_error(runner):
            if self._client:  # It ran before, so this copy is damaged, as by a power cut.
                shell.leave()
                raise TargetDown(f"{self.name}: the runner did not start")
            raise InputError(f"{self.name} cannot run what the compiler builds: {said[-300:]}", self._start_fix())
        self._shell = None
        return shell.exec_runner(runner, LINGER_SECONDS)

    def _start_fix(self) -> str:
        too_old = self.platform.arch == "arm" != host_architecture() and "v7" not in self.platform.features
        cause = "The board is ARMv6, and this compiler's libraries need ARMv7. " if too_old else ""
        return f"{cause}{_OWN_COMPILER}, or give --cc a compiler made for this board."

    def _during_setup(self, work: Callable[[], T]) -> T:
        """Before a study has begun, a board that refuses is reported at once. A link that drops is retried."""
        for attempts_left in reversed(range(6)):
            try:
                return work()
            except TargetDown as down:
                if not (attempts_left and _TRANSIENT.search(down.problem)):
                    port = self._ssh[-3:-1] if self._ssh[-3] == "-p" else []
                    fix = next(fix for sign, fix in _REFUSALS.items() if sign in down.problem)
                    login = " ".join(["ssh", *port, self._ssh[-1]])
                    raise Unreachable(f"cannot reach {down.problem}", fix.format(login=login)) from None
                process.pause(0.3)
        raise AssertionError


class Unreachable(InputError):
    """A board that could not be logged in to at the start."""
