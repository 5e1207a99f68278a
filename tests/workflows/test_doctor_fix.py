"""`doctor --fix`, on a PATH that lacks some programs, with an apt-get that links them back instead of installing."""

import os
import shlex
import subprocess
from pathlib import Path

import pytest

from tests.support.tools import ARM_GCC, FLAGOPT, need, shell_script

pytestmark = pytest.mark.slow
BARE_METAL_GCC = "arm-none-eabi-gcc"
PACKAGE_MANAGER = ("apt-get", "apt-cache", "sudo")


class System:
    def __init__(self, folder):
        self._bin, self._log = folder / "bin", folder / "apt.log"
        self._bin.mkdir()
        self._log.touch()
        for place in filter(Path.is_dir, map(Path, os.get_exec_path())):
            for program in place.iterdir():
                if program.name not in PACKAGE_MANAGER and not (self._bin / program.name).is_symlink():
                    (self._bin / program.name).symlink_to(program)
        self.path = str(self._bin)
        self.script("sudo", 'exec "$@"')
        self.script("apt-cache", "")

    def script(self, name, text):
        self.remove(name)
        shell_script(self._bin / name, text)

    def remove(self, name):
        (self._bin / name).unlink(missing_ok=True)

    def offer(self, packages, status=0):
        """Remove each package's program, until apt-get is asked for that package."""
        lines = [f'echo "$*" >>{shlex.quote(str(self._log))}']
        for package, program in packages.items():
            link = shlex.join(["ln", "-s", str((self._bin / program).readlink()), self.path])
            lines.append(f'case " $* " in *" install "*" {package} "*) [ {status} = 0 ] && {link};; esac')
            self.remove(program)
        self.script("apt-get", "\n".join([*lines, f"exit {status}"]))

    def requests(self):
        """What apt-get was asked, without its options."""
        lines = self._log.read_text().splitlines()
        return [[word for word in line.split() if not word.startswith("-")] for line in lines]


def doctor(*words, code=0):
    """In a process of its own, since apt-get is handed the terminal."""
    done = subprocess.run([*FLAGOPT, "doctor", *words], capture_output=True, text=True, stdin=subprocess.DEVNULL)
    assert done.returncode == code, done.stdout + done.stderr
    return done


@pytest.fixture
def system(tmp_path, monkeypatch):
    need(ARM_GCC, BARE_METAL_GCC, "qemu-arm", "ssh", "dpkg-source")
    made = System(tmp_path)
    monkeypatch.setenv("PATH", made.path)
    return made


def test_fix_installs_what_is_missing_and_nothing_else(system):
    system.offer({"gcc-arm-linux-gnueabihf": ARM_GCC, "openssh-client": "ssh"})
    assert "apt-get install gcc-arm-linux-gnueabihf" in doctor(code=1).stdout
    assert system.requests() == []
    ended = doctor("--fix")
    update, install = system.requests()
    assert update == ["update"]
    assert sorted(install) == ["gcc-arm-linux-gnueabihf", "install", "libc6-dev-armhf-cross", "openssh-client"]
    assert "openssh-client" in ended.stderr
    assert "not found" not in ended.stdout


def test_fix_leaves_a_complete_system_alone(system):
    system.offer({})
    doctor("--fix", "--target", "none")
    assert system.requests() == []


def test_an_install_that_fails_gives_the_command_to_try(system):
    system.offer({"gcc-arm-none-eabi": BARE_METAL_GCC}, status=100)
    said = doctor("--fix", "--target", "none", code=1).stderr
    assert "could not be installed" in said and "apt-get install gcc-arm-none-eabi" in said


def test_without_apt_get_fix_names_the_packages(system):
    system.remove(BARE_METAL_GCC)
    said = doctor("--fix", "--target", "none", code=2).stderr
    assert "no apt-get" in said and "gcc-arm-none-eabi" in said


def test_fix_sets_out_to_build_a_qemu_if_the_systems_has_no_plugins(system, monkeypatch, tmp_path):
    """The build itself takes minutes, so this ends where apt-get has no source to give."""
    monkeypatch.delenv("FLAGOPT_QEMU", raising=False)
    monkeypatch.setenv("FLAGOPT_CACHE", str(tmp_path / "cache"))
    system.script("qemu-arm", "echo qemu-arm version 10.0.0")
    system.script("dpkg-query", 'case "$*" in *ninja-build) ;; *) printf installed;; esac')
    system.offer({})
    said = doctor("--fix", "--target", "qemu-arm", code=1).stderr
    assert [words for words in system.requests() if words != ["update"]] == [
        ["install", "ninja-build"],
        ["source", "qemu"],
    ]
    assert "cannot fetch the source of qemu" in said and "FLAGOPT_APT_SOURCE" in said
