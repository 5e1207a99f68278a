"""Following a page of the manual, command by command, as a reader would."""

import os
import re
import shlex
import signal
import socket
import subprocess
from contextlib import ExitStack, chdir, suppress
from pathlib import Path
from unittest.mock import patch

from tests.support.fixtures import flagopt_command
from tests.support.tools import FEW_FLAGS, FLAGOPT, LONGEST_WAIT, ROOT, wait_until

DOCS = ROOT / "docs"
_BLOCK = re.compile(r"(?ms)^(?:<!-- file: (\S+) -->\n)?```(\w+)\n(.*?)^```$")
_CHANGES_THE_MACHINE = ("pip install", "python3 -m venv", "ssh-copy-id", "flagopt doctor --fix")
_KEEPS_RUNNING = ("dask ", "flagopt serve")
_CHANGES_THE_SHELL = ("cd ", "export ")


def steps(text):
    """Each is a command, or a file's name and contents."""
    for name, language, body in _BLOCK.findall(text):
        if name:
            yield name, body
        pattern = {"sh": r"(?m)^(.+)", "console": r"(?m)^\$ (.+)", "yaml": r"(?m)- (?:run: )?(flagopt .+)"}.get(
            language
        )
        yield from re.findall(pattern, body) if pattern else ()


class Reader:
    """Every search is cut to `trials`. One that names no space gets `space`."""

    def __init__(self, home, trials=1, space=FEW_FLAGS):
        self.home, self.said, self._shell = Path(home).absolute(), {}, []
        self._trials, self._space = trials, space
        self._environment = os.environ | {
            "HOME": str(self.home),
            "PATH": f"{Path(FLAGOPT[0]).parent}:{os.environ['PATH']}",
            "GITHUB_STEP_SUMMARY": str(self.home / "summary.md"),
            "no_proxy": "127.0.0.1",
            **{f"GIT_{who}_{what}": "test" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")},
        }

    def follow(self, text, folder, **replacements):
        """A replacement is a pair: what the page says, and what this machine has in its place."""
        for said, meant in replacements.values():
            assert said in text
            text = text.replace(said, str(meant))
        self._shell = [f"cd {shlex.quote(str(folder))}"]
        with ExitStack() as running:
            for step in steps(text):
                if isinstance(step, tuple):
                    self.run(f"cat > {step[0]}", step[1])
                elif step.startswith(_CHANGES_THE_SHELL):
                    self._shell.append(step)
                elif step.startswith(_KEEPS_RUNNING):
                    self._start(step, running)
                elif not step.startswith(_CHANGES_THE_MACHINE):
                    self.said[step] = self._run_flagopt(step) if _is_flagopt_alone(step) else self.run(step)

    def run(self, command, given=""):
        both = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        done = subprocess.run(self._argv(command), input=given, env=self._environment, timeout=LONGEST_WAIT, **both)
        assert done.returncode == 0, f"$ {command}\n{done.stdout}"
        return done.stdout

    def _run_flagopt(self, command):
        """In this process, as the shell has set things up, which spares a second of imports."""
        words = shlex.split(command, comments=True)[1:]
        words += ["--trials", self._trials] if words[0] in ("tune", "resume", "fuzz") else []
        words += ["--space", self._space] if words[0] == "tune" and "--space" not in words and self._space else []
        environment = dict(each.split("=", 1) for each in self.run("env -0").split("\0") if each)
        with chdir(environment["PWD"]), patch.dict(os.environ, environment):
            return flagopt_command(*words).out

    def _argv(self, command):
        return ["bash", "-e", "-c", "\n".join([*self._shell, command])]

    def _start(self, command, running):
        process = subprocess.Popen(self._argv(f"exec {command}"), env=self._environment, start_new_session=True)
        running.callback(process.wait)
        running.callback(os.killpg, process.pid, signal.SIGKILL)
        if port := re.search(r"--port (\d+)", command):
            wait_until(lambda: _is_listening(int(port[1])))


def _is_flagopt_alone(command):
    return command.startswith("flagopt ") and not re.search(r"[>|&$]", command)


def _is_listening(port):
    with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
        return True
    return False
