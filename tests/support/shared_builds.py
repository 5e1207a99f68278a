"""Hundreds of tests build the same few programs with the same flags, so one run of the tests does each step once.

This is a compiler cache, as ccache is, which also covers links. It serves only the system's own GCC, when flagopt
calls that from the test's process. A project's own build and `--verify` always compile afresh, so they check it.
"""

import hashlib
import os
import pickle
import re
import tempfile
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

import pytest

from flagopt.host import process
from flagopt.host.files import write_whole

# AVR's linker is too old to list what it reads.
_SYSTEMS_GCC = re.compile(r"/usr/bin/(?!avr-)([\w-]+-)?(gcc|g\+\+|cc)")
# These read or write files that the lists of dependencies leave out.
_UNTRACKED = re.compile(r"@|-B|-M[DFM]|-fprofile|-fplugin|-fuse-ld|-save-temps")
_TELLING_VARIABLES = re.compile(r"\w+_PATH|CPATH|GCC_\w+|LD_\w+|LC_\w+|SOURCE_DATE_EPOCH")
_SCRATCH_NAME = re.compile(rb"flagopt-scratch-\w{8}")


class Step(NamedTuple):
    read: dict[bytes, bytes | None]
    """A digest of each file that it depends on."""
    written: dict[str, bytes]
    stdout: bytes
    stderr: bytes
    cpu_seconds: float


class Call:
    """One command. Its scratch folders have random names, which are stored as numbers of the same length."""

    def __init__(self, argv, cwd, env):
        self.argv, self.cwd, self.env = list(map(str, argv)), Path(cwd or ".").absolute(), env
        self.folder = Path(env["TMPDIR"]) if "-o" in self.argv else None
        names = dict.fromkeys(_SCRATCH_NAME.findall(os.fsencode(" ".join(map(str, [self.folder, cwd, *argv])))))
        self._numbers = {name: b"flagopt-scratch-%08d" % number for number, name in enumerate(names)}
        self._names = {number: name for name, number in self._numbers.items()}

    def general(self, data):
        return _SCRATCH_NAME.sub(lambda found: self._numbers.get(found[0], found[0]), data)

    def particular(self, data):
        return _SCRATCH_NAME.sub(lambda found: self._names.get(found[0], found[0]), data)

    def digest(self, name):
        with suppress(OSError):
            return hashlib.sha256(self.general((self.cwd / os.fsdecode(name)).read_bytes())).digest()
        return None

    def key(self):
        words = [self.general(os.fsencode(word)) for word in self.argv]
        inputs = (word for before, word in zip(self.argv, self.argv[1:], strict=False) if before != "-o")
        contents = [self.digest(word.rpartition("=")[2]) for word in inputs]
        variables = sorted(each for each in self.env.items() if _TELLING_VARIABLES.fullmatch(each[0]))
        return hashlib.sha256(repr((words, contents, variables)).encode()).hexdigest()

    def repeat(self, step):
        """`None` if a file that the step read has other contents now."""
        if any(self.digest(self.particular(name)) != digest for name, digest in step.read.items()):
            return None
        for name, data in step.written.items():
            (self.folder / name).write_bytes(self.particular(data))
        said = map(self.particular, (step.stdout, step.stderr))
        return process.Finished(0, False, *said, step.cpu_seconds, step.cpu_seconds)

    def record(self, run, limits):
        """Gives how it finished, and the step if that could serve in another test."""
        before, listed_here = self._files(), partial(tempfile.NamedTemporaryFile, dir=self.folder)
        with listed_here() as headers, listed_here() as linked:
            listing = [f"-Wl,--dependency-file={linked.name}"] if self.folder else []
            env = {**self.env, "SUNPRO_DEPENDENCIES": f"{headers.name if self.folder else os.devnull} _"}
            finished = run([*self.argv, *listing], *limits, cwd=self.cwd, env=env)
            escaped = re.findall(rb"(?:\\[ #]|[^\s\\])+", Path(headers.name).read_bytes())
            names = [re.sub(rb"\\(.)", rb"\1", name) for name in escaped]
            names += re.findall(rb"(?m)^(\S.*):$", Path(linked.name).read_bytes())
        read = {self.general(name): self.digest(name) for name in names if not name.startswith(b"/usr/")}
        changed = (name for name, state in self._files().items() if state != before.get(name))
        written = {name: self.general((self.folder / name).read_bytes()) for name in changed}
        step = Step(read, written, self.general(finished.stdout), self.general(finished.stderr), finished.cpu_seconds)
        names_its_place = any(os.fsencode(self.cwd) in data for data in (*written.values(), step.stderr))
        return finished, None if finished.code or names_its_place else step

    def _files(self):
        files = filter(Path.is_file, self.folder.iterdir()) if self.folder else ()
        return {path.name: (path.stat().st_mtime_ns, path.stat().st_ino) for path in files}


class SharedBuilds:
    def __init__(self, folder, run):
        self.folder, self._run, self.enabled = folder, run, True

    def run(self, argv, *limits, **options):
        if not (self.enabled and _can_share(list(map(str, argv)), options.get("cwd"), options.get("env") or {})):
            return self._run(argv, *limits, **options)
        process.pause(0)  # Cancelled work stops here, as it does when a process ends.
        call = Call(argv, options.get("cwd"), options["env"])
        (versions := self.folder / call.key()).mkdir(parents=True, exist_ok=True)
        for path in versions.glob("[!.]*"):
            if finished := call.repeat(pickle.loads(path.read_bytes())):
                return finished
        finished, step = call.record(self._run, limits)
        if step:
            write_whole(versions / hashlib.sha256(repr(step.read).encode()).hexdigest(), pickle.dumps(step))
        return finished


def _can_share(argv, cwd, env):
    """A question about the compiler itself, or a step whose output goes straight into its scratch folder."""
    if not (env and _SYSTEMS_GCC.fullmatch(argv[0])) or any(map(_UNTRACKED.match, argv)):
        return False
    if "-o" not in argv:
        return all(word.startswith("-") or word == os.devnull for word in argv[1:])
    folder = env.get("TMPDIR", "")
    is_plain = re.fullmatch(r"[\w/.-]+", folder)  # The options that list dependencies split at commas and spaces.
    return is_plain and Path(cwd or ".", argv[argv.index("-o") + 1]).parent == Path(folder)


@pytest.fixture(scope="session", autouse=True)
def shared_builds(own_cache, pytestconfig):
    builds = SharedBuilds(own_cache.with_name("builds"), process.run)
    builds.enabled = not pytestconfig.getoption("--fresh-builds")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(process, "run", builds.run)
        yield builds


@pytest.fixture
def fresh_builds(shared_builds, monkeypatch):
    """For a test of how long a build takes, of whether it repeats exactly, or of what happens while it runs."""
    monkeypatch.setattr(shared_builds, "enabled", False)
