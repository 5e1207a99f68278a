"""Boards for tests and benchmarks: a real sshd on loopback, behind a link that can be cut."""

import getpass
import os
import re
import socket
import subprocess
import threading
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import pytest

from tests.support.tools import PROGRAMS, need, output_of, unavailable, wait_until

_APPLETS = "sh cat chmod dd echo head mkdir printf rm sed sleep wc".split()
PI_3 = ("0xd03", "half thumb fastmult vfp edsp neon vfpv3 tls vfpv4 idiva idivt vfpd32 lpae evtstrm crc32")
PI_2 = ("0xc07", "half thumb fastmult vfp edsp neon vfpv3 tls vfpv4 idiva idivt vfpd32 lpae evtstrm")
PI_ZERO = ("0xb76", "half thumb fastmult vfp edsp java tls")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def cpuinfo(cpu):
    part, features = cpu
    core = f"model name\t: ARMv7 Processor\nFeatures\t: {features}\nCPU implementer\t: 0x41\nCPU part\t: {part}\n\n"
    return "".join(f"processor\t: {number}\n{core}" for number in range(4))


class Wifi:
    """Passes connections on to a port, and drops them on request."""

    def __init__(self, port):
        self._behind = port
        self._server = socket.create_server(("127.0.0.1", 0))
        self.port = self._server.getsockname()[1]
        self.connections = self.cuts = self.bytes_sent = 0
        self.down = False
        self.cut_at = []
        """Counts of `bytes_sent` at which the link drops."""
        self._open = []
        threading.Thread(target=self._accept, daemon=True).start()

    def cut(self):
        ends, self._open = self._open, []
        self.cuts += bool(ends)
        for end in ends:
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)

    def close(self):
        self._server.shutdown(socket.SHUT_RDWR)
        self._server.close()
        self.cut()

    def _accept(self):
        with suppress(OSError):
            while near := self._server.accept()[0]:
                if self.down:
                    near.close()
                    continue
                far = socket.create_connection(("127.0.0.1", self._behind))
                self.connections += 1
                self._open += [near, far]
                for ends in ((near, far, True), (far, near, False)):
                    threading.Thread(target=self._carry, args=ends, daemon=True).start()

    def _carry(self, source, sink, outward):
        with suppress(OSError), source:
            sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while data := source.recv(2**16):
                self.bytes_sent += len(data) * outward
                if self.cut_at and self.bytes_sent >= self.cut_at[0]:
                    del self.cut_at[0]
                    self.cut()
                sink.sendall(data)
            sink.shutdown(socket.SHUT_WR)


class Board:
    def __init__(self, folder, wifi):
        self.folder, self.wifi = folder, wifi
        self.url = f"ssh://{getpass.getuser()}@127.0.0.1:{wifi.port}"

    def files(self):
        return [*(self.folder / "tmp").iterdir(), *(self.folder / "home").iterdir()]

    def processes(self):
        """The ids of those that work in the board's folders."""
        found = []
        for link in Path("/proc").glob("[0-9]*/cwd"):
            with suppress(OSError):
                found += [int(link.parent.name)] if str(link.readlink()).startswith(f"{self.folder}/") else []
        return found

    def install(self, *programs):
        for program in programs:
            (self.folder / "bin" / program).symlink_to(need(program))


class Lab:
    """Starts boards, all of which `ssh_command` can log in to."""

    def __init__(self, folder, stack):
        need("sshd", "ssh", "ssh-keygen", "busybox")
        self._folder, self._stack = folder, stack
        folder.mkdir(exist_ok=True)
        # BusyBox prefers its own uname to any on PATH, so this copy has none.
        self._busybox = folder / "busybox"
        self._busybox.write_bytes(Path(need("busybox")).read_bytes().replace(b"\0uname\0", b"\0unamf\0"))
        self._busybox.chmod(0o755)
        for key in ("host_key", "user_key"):
            output_of("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / key)
        self.known_hosts = folder / "known_hosts"
        self.known_hosts.touch()
        (folder / "config").write_text(
            f"IdentityFile {folder}/user_key\nIdentitiesOnly yes\nUserKnownHostsFile {self.known_hosts}\n"
            "KexAlgorithms curve25519-sha256\n"
        )
        self.ssh_command = f"ssh -F {folder}/config"
        if os.geteuid() == 0:
            Path("/run/sshd").mkdir(exist_ok=True)

    def board(self, cpu=None, libraries="/usr/arm-linux-gnueabihf", dropbear=False):
        """An ARM board with that `cpu`, or else one of this machine's kind."""
        port = free_port()
        folder = self._folder / f"board{port}"
        for part in ("bin", "home", "tmp", "binfmt"):
            (folder / part).mkdir(parents=True)
        for applet in _APPLETS:
            (folder / "bin" / applet).symlink_to(self._busybox)
        machine = "armv6l" if cpu == PI_ZERO else "armv7l" if cpu else os.uname().machine
        (folder / "bin/uname").write_text(f"#!{folder}/bin/sh\necho {machine}\n")
        (folder / "bin/uname").chmod(0o755)
        if cpu:
            self._make_arm(folder, cpu, libraries)
        settings = {
            "ListenAddress": f"127.0.0.1:{port}",
            "HostKey": self._folder / "host_key",
            "AuthorizedKeysFile": self._folder / "user_key.pub",
            "PidFile": "none",
            "StrictModes": "no",
            "UsePAM": "yes" if os.geteuid() == 0 else "no",  # Without it, a locked root account is refused.
            "PasswordAuthentication": "no",
            "KbdInteractiveAuthentication": "no",
            "SetEnv": f"HOME={folder}/home",  # The real one's start-up files are slow, and not a board's.
            "ForceCommand": f"exec sh {Path(__file__).with_name('board.sh')} {folder} {'arm' if cpu else 'native'}",
        }
        (folder / "sshd_config").write_text("".join(f"{key} {value}\n" for key, value in settings.items()))
        log = folder / "log"
        command = [need("sshd"), "-D", "-f", folder / "sshd_config", "-E", log]
        server = subprocess.Popen(self._dropbear(folder, settings) if dropbear else command)
        self._stack.callback(server.wait)
        self._stack.callback(server.terminate)
        wait_until(lambda: log.exists() and re.search("listening|Not backgrounding", log.read_text()))
        board = Board(folder, Wifi(port))
        self._stack.callback(board.wifi.close)
        with self.known_hosts.open("a") as file:
            file.write(f"[127.0.0.1]:{board.wifi.port} {(self._folder / 'host_key.pub').read_text()}")
        return board

    def _dropbear(self, folder, settings):
        """It reads keys from the account's real home, so it gets a namespace with a passwd of its own."""
        key, home = folder / "host_key", folder / "account"
        output_of(need("dropbearconvert"), "openssh", "dropbear", settings["HostKey"], key)
        (home / ".ssh").mkdir(parents=True, mode=0o700)
        (home / ".ssh/authorized_keys").write_text(settings["AuthorizedKeysFile"].read_text())
        (folder / "passwd").write_text(f"{getpass.getuser()}:x:0:0::{home}:/bin/sh\n")
        script = f'mount --bind {folder}/passwd /etc/passwd && exec "$@" 2>{folder}/log'
        options = ["-F", "-E", "-s", "-r", key, "-p", settings["ListenAddress"], "-P", folder / "pid"]
        server = [need("dropbear"), *options, "-c", settings["ForceCommand"]]
        return ["unshare", "-m" if os.geteuid() == 0 else "-Urm", "sh", "-c", script, "sh", *server]

    def _make_arm(self, folder, cpu, libraries):
        trial = ["unshare", "-Urm", "mount", "-t", "binfmt_misc", "none", folder / "binfmt"]
        if subprocess.run(trial, capture_output=True).returncode:
            unavailable("this kernel gives a user namespace no binfmt_misc, which Linux 6.7 added")
        (folder / "cpuinfo").write_text(cpuinfo(cpu))
        model = "arm1176" if cpu == PI_ZERO else "max"
        defines = [f'-DQEMU="{need("qemu-arm")}"', f'-DCPU="{model}"', f'-DLIBRARIES="{libraries}"']
        output_of("gcc", *defines, PROGRAMS / "emulator.c", "-o", folder / "emulator")


@contextmanager
def open_lab(folder):
    with ExitStack() as stack:
        yield Lab(folder, stack)


@pytest.fixture
def lab(tmp_path, monkeypatch):
    with open_lab(tmp_path / "lab") as made:
        monkeypatch.setenv("FLAGOPT_SSH_COMMAND", made.ssh_command)
        yield made
