"""A PostgreSQL server of the tests' own."""

import itertools
import os
import shutil
import subprocess
import tempfile
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.support.boards import free_port
from tests.support.tools import output_of, unavailable

_numbers = itertools.count()


@pytest.fixture(scope="session")
def postgres_server():
    programs = max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    if not programs:
        unavailable("PostgreSQL is not installed")
    # It refuses to run as root, and pytest's folders are private.
    user = {"user": "nobody"} if os.geteuid() == 0 else {}
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, "nobody")
        port, control = free_port(), [programs.with_name("pg_ctl"), "-D", f"{folder}/data", "-w"]
        output_of(
            programs, "-D", f"{folder}/data", "-U", "flagopt", "-A", "trust", "-E", "UTF8", "-N", cwd=folder, **user
        )
        settings = f"-p {port} -h 127.0.0.1 -k {folder} -F"
        output_of(*control, "-o", settings, "-l", f"{folder}/log", "start", cwd=folder, **user)
        restart = partial(output_of, *control, "-l", f"{folder}/log", "-m", "fast", "restart", cwd=folder, **user)
        yield SimpleNamespace(url=f"postgresql://flagopt@127.0.0.1:{port}", restart=restart)
        subprocess.run([*control, "-m", "immediate", "stop"], cwd=folder, capture_output=True, **user)


@pytest.fixture
def postgres(postgres_server):
    """The URL of an empty database."""
    import psycopg

    name = f"test{next(_numbers)}"
    with psycopg.connect(f"{postgres_server.url}/postgres", autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
    return f"{postgres_server.url}/{name}"


def end_connections(url):
    """As a restart does, or a proxy that drops idle ones."""
    import psycopg

    others = "FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()"
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute(f"SELECT pg_terminate_backend(pid, 10000) {others}")
