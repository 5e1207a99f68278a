"""What `check --base` costs in CPU time, against two plain builds. The projects are from Debian's packages."""

import os
import shutil
import statistics
import subprocess
from functools import partial
from pathlib import Path
from typing import NamedTuple

from benchmarks.boot.firmwares import PROJECTS
from benchmarks.common import ARM_GCC, FLAGOPT, main, report
from flagopt.host.source_packages import cached_source
from flagopt.model.events import ignore

_TURNS = 3
_COMMIT = "git init -qb main && git add -Af && git -c user.name=A -c user.email=a@example.org commit -qm Begin"


class Change(NamedTuple):
    """A pull request that makes one string longer."""

    package: str
    folder: str
    command: str
    artifact: str
    source: str
    string: str
    run: str = ""
    more: str = " and some thirty bytes more of text"


def _firmware(name: str, source: str, string: str) -> Change:
    project = PROJECTS[name]
    return Change(name, project.folder, project.command, project.artifact, source, string)


CHANGES = (
    _firmware("ubertooth", "bluetooth_rxtx.c", '"ubertooth '),
    _firmware("hackrf", "../common/hackrf_core.c", '"nop')._replace(more="; nop; nop; nop; nop"),
    _firmware("micropython-minimal", "../../py/objlist.c", '"pop from empty'),
    Change("bzip2", ".", f"make CC={ARM_GCC} bzip2", "bzip2", "bzip2.c", '"%s: Bad flag', 'stdin = "LICENSE"'),
    Change(
        "lzip",
        ".",
        "./configure CXX=arm-linux-gnueabihf-g++ CXXFLAGS=-O2 && make",
        "lzip",
        "main.cc",
        '"Lzip is',
        'stdin = "COPYING"',
    ),
)


def _cpu_seconds(command: str | list[str], cwd: Path) -> tuple[float, str]:
    before = sum(os.times()[2:4])
    done = subprocess.run(command, shell=isinstance(command, str), cwd=cwd, capture_output=True, text=True)
    assert not done.returncode, done.stdout + done.stderr
    return sum(os.times()[2:4]) - before, done.stdout


def _repository(change: Change) -> Path:
    firmware = PROJECTS.get(change.package)
    root = (
        firmware.tree().parents[len(Path(change.folder).parts) - 1]
        if firmware
        else cached_source(change.package, ignore)
    )
    top = Path(shutil.copytree(root, "repository", symlinks=True))
    folder, target = top / change.folder, "none" if firmware else "qemu-arm"
    subprocess.run(firmware.clean if firmware else ":", shell=True, cwd=folder, check=True)
    subprocess.run("find . -name '*.[oa]' -delete", shell=True, cwd=top, check=True)
    keys = f'command = """{change.command} """\nartifact = "{change.artifact}"\nroot = "{os.path.relpath(top, folder)}"'
    (folder / "flagopt.toml").write_text(f'target = "{target}"\n[build]\n{keys}\n[run.default]\n{change.run}\n')
    _cpu_seconds(_COMMIT, top)
    text = (folder / change.source).read_text()
    assert change.string in text
    (folder / change.source).write_text(text.replace(change.string, change.string + change.more, 1))
    return top


def cost(change: Change) -> None:
    top, ours, plain = _repository(change), [], []
    for _ in range(_TURNS):
        seconds, said = _cpu_seconds([*FLAGOPT, "check", "--base", "main"], top / change.folder)
        assert Path(change.source).name in said, said
        ours.append(seconds)
        plain.append(0.0)
        for _ in range(2):
            copy = Path(shutil.copytree(top, "plain", symlinks=True))
            plain[-1] += _cpu_seconds(change.command, copy / change.folder)[0]
            shutil.rmtree(copy)
    mine, theirs = statistics.median(ours), statistics.median(plain)
    figure = f"{mine:.1f} s against {theirs:.1f} s, {mine / theirs:.2f}×"
    report(f"{change.package}, against two plain builds", figure, "1.3×", mine <= 1.3 * theirs)


if __name__ == "__main__":
    main({change.package: partial(cost, change) for change in CHANGES})
