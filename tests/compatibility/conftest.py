import gzip
import json
import shutil
import sqlite3
from contextlib import closing

import pytest

from tests.compatibility import machine
from tests.support.tools import need, unavailable

NAMES_THE_CPU = 'cpu = "cortex-a53"\n'


class Release:
    """What a release recorded, as if it had done so on this machine, in `folder`."""

    def __init__(self, commit, folder):
        need(*machine.COMPILERS, "qemu-arm", "make")
        self.commit, self.folder, self._recording = commit, folder, machine.HERE / commit
        machine.lay_out(folder)
        # This is the changelog's step for studies whose points name the CPU that they were tuned on.
        for name in ("sums", "project", "knobs", "make"):
            manifest = folder / name / "flagopt.toml"
            manifest.write_text(f"{NAMES_THE_CPU}{manifest.read_text()}")
        self._values = machine.placeholders(folder)
        self.results = json.loads(self.text("results.json.gz"))
        (folder / "per-file.json").write_text(self.text("per-file.json.gz"))

    def text(self, name):
        data = (self._recording / name).read_bytes()
        return machine.filled_in((gzip.decompress(data) if name.endswith(".gz") else data).decode(), self._values)

    def database(self, path):
        with closing(sqlite3.connect(path)) as connection:
            connection.execute("PRAGMA journal_mode=WAL")
            connection.executescript(self.text("database.sql.gz"))
        return path

    def need_its_compilers(self):
        """For a test of binaries or figures, which another version of GCC would not repeat."""
        for name, recorded in json.loads(self.text("compilers.json")).items():
            if machine.version_line(shutil.which(name)).split()[:3] != recorded.split()[:3]:
                unavailable(f"the recording was made with {name}, {recorded}")


@pytest.fixture(scope="module")
def release(request, tmp_path_factory):
    """The first release, unless a test is parametrized with another's commit."""
    made = Release(getattr(request, "param", "7ae2e0c"), tmp_path_factory.mktemp("release").resolve())
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(made.folder / "packages")
        yield made


@pytest.fixture
def db(release, tmp_path):
    """A copy of the release's database, for one test."""
    return release.database(tmp_path / "released.db")
