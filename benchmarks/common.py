"""What the benchmarks share. Each is run from the checkout as: python -m benchmarks.NAME [PART]..."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Mapping
from contextlib import chdir
from functools import cache
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[1]
PROGRAMS = Path(__file__).with_name("programs")
SUSAN = ROOT / "studies" / "susan"
FLAGOPT = (sys.executable, "-m", "flagopt")
ARM_GCC = "arm-linux-gnueabihf-gcc"


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def cost(*argv: object, **environment: str) -> Cost:
    start = time.monotonic()
    with tempfile.TemporaryFile() as log:
        child = subprocess.Popen(list(map(str, argv)), stdout=log, stderr=log, env={**os.environ, **environment})
        _, status, usage = os.wait4(child.pid, 0)
        child.returncode = status
        log.seek(0)
        assert status == 0, log.read().decode()
    return Cost(time.monotonic() - start, usage.ru_maxrss * 1024 / 1e6)


def cpu_seconds() -> float:
    """Of this process, and of its children that have ended."""
    return sum(os.times()[:4])


def workload(manifest: str, *programs: str) -> Path:
    for program in programs:
        shutil.copy(PROGRAMS / program, program)
    Path("flagopt.toml").write_text(manifest)
    return Path.cwd()


@cache
def commit() -> str:
    """The label of a recorded run. A plus means that flagopt had changes that were not committed."""
    head = subprocess.check_output(["git", "rev-parse", "--short=7", "HEAD"], cwd=ROOT, text=True).strip()
    changed = subprocess.check_output(["git", "status", "--porcelain", "flagopt", "search_spaces"], cwd=ROOT)
    return f"{head}+" if changed else head


def print_commits(rows: Iterable[dict]) -> None:
    """The first word of a row's job names its tuner."""
    commits: dict[str, set[str]] = {}
    for row in rows:
        commits.setdefault(row["job"][0], set()).add(row["commit"])
    for tuner, found in sorted(commits.items()):
        print(f"{tuner} was run at {', '.join(sorted(found))}")


def report(what: str, figure: str, target: str, met: bool) -> None:
    print(f"{'met   ' if met else 'MISSED'} {what}: {figure} (target: {target})", flush=True)


def main(parts: Mapping[str, Callable[[], None]]) -> None:
    """Run the parts that the command line names, or all, each in an empty folder."""
    if unknown := set(sys.argv[1:]) - set(parts):
        sys.exit(f"unknown part '{unknown.pop()}'. Choose from: {', '.join(parts)}")
    for name in sys.argv[1:] or parts:
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            parts[name]()
