"""A board's shell over SSH, from logging in until the runner takes its place."""

import os
import re
import secrets
import shlex
import shutil
from dataclasses import dataclass
from pathlib import Path

from flagopt.host.files import digest
from flagopt.host.packages import install_command
from flagopt.model.errors import BadTargetName, InputError
from flagopt.targets.runner.link import REPLY_TIMEOUT, Link

_ADDRESS = re.compile(r"ssh://(?:(\w[\w.@\\-]*)@)?(\w[\w.-]*|\[[\da-f:.%\w]+\])(?::(\d{1,5}))?/?", re.IGNORECASE)
_OPTIONS = {
    "BatchMode": "yes",  # Nobody is there to type a password when the link comes back at night.
    "ConnectTimeout": 15,
    "ServerAliveInterval": 5,
    "ServerAliveCountMax": 4,
    "ClearAllForwardings": "yes",
    "RemoteCommand": "none",
}
_FUNCTIONS = Path(__file__).with_name("board.sh")


def ssh_command(address: str) -> list[str]:
    match = _ADDRESS.fullmatch(address)
    if not match or not 0 < int(match[3] or 22) < 65536:
        raise BadTargetName(f"cannot read the target '{address}'", "Write it as ssh://[user@]host[:port].")
    try:
        ssh = shlex.split(os.environ.get("FLAGOPT_SSH_COMMAND", "")) or ["ssh"]
    except ValueError as error:
        raise InputError(f"cannot read FLAGOPT_SSH_COMMAND: {error}", "Check its quotes.") from None
    if not shutil.which(ssh[0]):
        raise InputError(f"'{ssh[0]}' was not found", f"Install it: {install_command(['openssh-client'])}")
    user, host, port = match.groups()
    options = [word for key, value in _OPTIONS.items() for word in ("-o", f"{key}={value}")]
    destination = f"{user}@{host.strip('[]')}" if user else host.strip("[]")
    return [*ssh, *options, "-T", *(["-p", port] if port else []), destination]


@dataclass(frozen=True)
class Description:
    machine: str
    bits: int
    """Of its programs, which under a 64-bit kernel may be 32."""
    libc: str
    cpuinfo: str
    isolated: str


class Shell:
    def __init__(self, name: str, ssh: list[str]) -> None:
        self._name = name
        self.link = Link(name, [*ssh, "sh"])
        self._marker = f"flagopt-{secrets.token_hex(8)}"
        self._run(_FUNCTIONS.read_text())  # What the login printed comes back with this, and is dropped.

    def describe(self, isolated_list: str) -> Description:
        machine, elf_class, libc, isolated, cpuinfo = self._run(f"describe {shlex.quote(isolated_list)}").split("\n", 4)
        return Description(machine, 32 if elf_class == "1" else 64, libc, cpuinfo, isolated)

    def enter(self, name: str) -> None:
        if not self._run(f"enter {name}"):
            raise InputError(
                f"{self._name} has no folder in which programs can be written and run",
                "Make /tmp or the home folder writable, and mount it without noexec.",
            )

    def upload(self, data: bytes) -> str:
        """Returns the file's name. What a cut upload left is kept, and the rest is sent."""
        name = digest(data)
        present = int(self._run(f"size_of {name}") or 0)
        if present < len(data):
            # The shell must have read its whole line before the data comes, or it would read that too.
            self.link.write(f"echo {self._marker}; append {name} {len(data) - present}; echo {self._marker}\n".encode())
            self.link.read_until(f"{self._marker}\n".encode())
            self.link.write(data[present:])
            self.link.read_until(f"{self._marker}\n".encode(), 10 * REPLY_TIMEOUT)
        return name

    def compile(self, source: str, cc: str) -> str:
        """Build the runner with the board's own compiler. Returns what that says if it fails."""
        return self._run(f"compile {shlex.quote(cc)} {source}", 10 * REPLY_TIMEOUT)

    def start_error(self, runner: str) -> str:
        """Why `runner` does not start, if it does not."""
        return self._run(f"try_out {runner}")

    def exec_runner(self, runner: str, linger: int) -> Link:
        self.link.write(f'echo {self._marker}; exec ./{runner} "$PWD" {linger}\n'.encode())
        self.link.read_until(f"{self._marker}\n".encode())
        return self.link

    def leave(self) -> None:
        if self.link.alive:
            self.link.write(b"tidy; exit\n")
            self.link.close(clean_up=False)

    def _run(self, script: str, timeout: float = REPLY_TIMEOUT) -> str:
        self.link.write(f"{script}\necho {self._marker}\n".encode())
        return self.link.read_until(f"{self._marker}\n".encode(), timeout).decode(errors="replace").strip("\n")
