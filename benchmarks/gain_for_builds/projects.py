"""The projects, none of which is in the prior, and a workload for each."""

import json
import math
import random
import shutil
import statistics
import struct
import subprocess
from collections.abc import Callable
from contextlib import chdir
from dataclasses import dataclass
from pathlib import Path

from benchmarks.boot.firmwares import FOLDER, GCC, PROJECTS
from benchmarks.common import ARM_GCC, cpu_seconds
from benchmarks.real_projects.__main__ import released_sources

HELD_OUT = "held-out"


@dataclass(frozen=True)
class Project:
    name: str
    goal: str
    command: str
    artifact: str
    fetch: Callable[[Path], Path]
    """Puts the sources, configured but not built, into a folder, and gives their root."""
    runs: str = ""
    """The manifest's tables. Firmware has none."""
    for_lto: str = ""
    """What a build with LTO needs where nothing repairs it."""

    @property
    def options(self) -> dict[str, str]:
        return {"target": "qemu-arm", "cpu": "cortex-a53"} if self.runs else {"target": "none"}

    def workload(self, folder: Path) -> Path:
        root, compiler = self.fetch(folder), ARM_GCC if self.runs else GCC
        build = f'command = {json.dumps(self.command)}\nartifact = "{self.artifact}"\ncc = "{compiler}"\n'
        default = 'default-run = "tuned"\n' if self.runs else ""
        (root / "flagopt.toml").write_text(f'name = "{self.name}"\n{default}[build]\n{build}{self.runs}')
        return root

    def build_seconds(self, root: Path) -> float:
        """The CPU time of its own command, from clean: the median of three."""
        times = []
        for _ in range(3):
            copy = Path(shutil.copytree(root, root.with_name("timed"), symlinks=True))
            began = cpu_seconds()
            _shell(self.command, copy)
            times.append(cpu_seconds() - began)
            shutil.rmtree(copy)
        return statistics.median(times)


def _shell(command: str, folder: Path) -> None:
    subprocess.run(command, shell=True, cwd=folder, check=True, capture_output=True)


def _firmware(name: str) -> Project:
    known = PROJECTS[name]

    def fetch(folder: Path) -> Path:
        known.tree()
        root = Path(shutil.copytree(FOLDER / known.package, folder / name, symlinks=True))
        _shell(known.clean, root / known.folder)
        return root

    command, artifact = f"cd {known.folder} && {known.command}", f"{known.folder}/{known.artifact}"
    return Project(name, "size", command, artifact, fetch, for_lto=known.for_lto)


def _package(name: str, setup: str, files: Callable[[], dict[str, bytes]] = dict) -> Callable[[Path], Path]:
    def fetch(folder: Path) -> Path:
        with chdir(folder):
            root = released_sources(name).resolve()
        _shell(setup, root)
        for path, data in files().items():
            (root / path).write_bytes(data)
        return root

    return fetch


def _sounds() -> dict[str, bytes]:
    """Two seconds of a hum with overtones, and of a noisy sweep."""
    noise = random.Random(0)
    hum = (sum(3000 / k * math.sin(0.1 * k * t) for k in range(1, 9)) * math.sin(t / 900) for t in range(16000))
    sweep = (9000 * math.sin(t * t / 40000) + noise.gauss(0, 2500) for t in range(16000))
    return {name: struct.pack("<16000h", *map(int, each)) for name, each in (("hum", hum), ("sweep", sweep))}


def _runs(key: str, tuned: str, held_out: str, args: str) -> str:
    return "".join(
        f"[run.{name}]\nargs = {json.dumps(args.format(path).split())}\n{key.format(json.dumps(path))}\n"
        for name, path in (("tuned", tuned), (HELD_OUT, held_out))
    )


REPORTED = (
    _firmware("ubertooth"),
    _firmware("snek"),
    Project(
        "libgsm",
        "time",
        f"make CC='{ARM_GCC} -ansi' ./bin/toast",
        "bin/toast",
        _package("libgsm", "mkdir -p bin lib", _sounds),
        _runs("stdin = {}", "hum", "sweep", "-l"),
    ),
    Project(
        "lhasa",
        "time",
        "make -C lib liblhasa.la && make -C src lha",
        "src/lha",
        _package("lhasa", "autoreconf -fi && ./configure --host=arm-linux-gnueabihf --disable-shared"),
        _runs("inputs = [{}]", "test/archives/lha213/lh5_long.lzh", "test/archives/lha_unix114i/h1_lh7.lzh", "tq {}"),
    ),
    Project(
        "discount",
        "time,size",
        f"make -o blocktags CC={ARM_GCC} CFLAGS=-O2 markdown",
        "markdown",
        _package(
            "discount",
            # It spells mail addresses at random.
            "./configure.sh && make blocktags && rm mktags mktags.o"
            " && grep -v @ tests/syntax.text > syntax.text && cat tests/*.t | grep -av -e @ -e mailto > cases.text",
        ),
        _runs("stdin = {}", "syntax.text", "cases.text", ""),
    ),
)
FOR_THE_PRIOR = (
    _firmware("hackrf"),
    _firmware("micropython-minimal"),
    Project("lua5.4", "size", f"make -C src CC={ARM_GCC} lua", "src/lua", _package("lua5.4", ":"), "[run.tuned]\n"),
    Project(
        "figlet", "size", f"make CC={ARM_GCC} LD={ARM_GCC} figlet", "figlet", _package("figlet", ":"), "[run.tuned]\n"
    ),
    Project(
        "bzip2",
        "time",
        f"make CC={ARM_GCC} bzip2",
        "bzip2",
        _package("bzip2", "head -c 30000 sample1.ref > tuned && head -c 30000 manual.html > other"),
        _runs("stdin = {}", "tuned", "other", "-1"),
    ),
)
FOR_ADJUSTING = (*FOR_THE_PRIOR, _firmware("altos"))
"""The search's constants were chosen on these, and on the small programs of the prior."""
BY_NAME = {each.name: each for each in (*REPORTED, *FOR_ADJUSTING)}
