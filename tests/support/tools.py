"""Real tools and recorded data that tests need."""

import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PROGRAMS = ROOT / "tests" / "programs"
FEW_FLAGS = PROGRAMS / "few_flags.toml"
FLAGOPT = [sys.executable, "-m", "flagopt"]
ARM_GCC = "arm-linux-gnueabihf-gcc"
LONGEST_WAIT = 300
"""In seconds. It ends a test that would hang, and is far more than the busiest machine needs."""


def unavailable(reason):
    """Under CI, conftest.py makes this a failure."""
    pytest.skip(reason)


def need(*tools):
    """The path of the first of `tools`, all of which must be installed."""
    paths = [shutil.which(tool, path=f"{os.environ['PATH']}:/usr/sbin") for tool in tools]
    if not all(paths):
        unavailable(f"{tools[paths.index(None)]} is not installed")
    return paths[0]


def recorded(name):
    path = ROOT.parent / "shared" / "data" / name
    if not path.exists():
        unavailable(f"the recorded data ({name}) is not beside this checkout")
    return path


def shell_script(path, text):
    """Writes it, ready to run, and returns its absolute path."""
    path = Path(path).absolute()
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return path


def output_of(*argv, **options):
    done = subprocess.run(argv, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def wait_until(condition):
    """It asks less often as time passes, so that asking does not slow down what it waits for."""
    start = time.monotonic()
    while not (found := condition()):
        waited = time.monotonic() - start
        assert waited < LONGEST_WAIT, "it never happened"
        time.sleep(min(0.02 + waited / 10, 0.5))
    return found
