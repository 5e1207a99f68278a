"""Cortex-M firmware from a few lines of C, and what its boots show."""

import shutil
from pathlib import Path

from flagopt.guards.base import Occasion
from flagopt.harness.opening import open_harness
from flagopt.harness.request import resolve
from flagopt.model.settings import Resources, Settings
from tests.support.tools import PROGRAMS, need

LTO = "-Os -flto"


def make_bootable(cpu="cortex-m4", cflags="", ldflags="", files=(), **sources):
    """Each keyword is a C file's name and its text, in the order of the link. `files` come before them."""
    need("arm-none-eabi-gcc")
    project = Path(shutil.copytree(PROGRAMS / "boot", "bootable")).absolute()
    for name, text in sources.items():
        (project / f"{name}.c").write_text(f'#include "chip.h"\n{text}\n')
    (project / "flagopt.toml").write_text(
        f'target = "none"\n[build]\ncc = "arm-none-eabi-gcc"\n'
        f"sources = {['start.c', *files, *(f'{name}.c' for name in sources)]}\n"
        f'cflags = "-mcpu={cpu} -mthumb -Os -ffunction-sections -fdata-sections {cflags}"\n'
        f'ldflags = "-nostartfiles --specs=nano.specs -Tlink.ld -Wl,--gc-sections {ldflags}"\n'
    )
    return project


def booted(project, *flag_sets):
    """The record of the boots, and then for each set of flags `ok` or why they refuse it, whatever other guards say."""
    with open_harness(resolve(Settings(str(project), objectives=("size",)), Resources(1))) as harness:
        builder = harness.builder
        ((workload, guards),) = builder.guards.items()
        builds = [builder.unguarded(workload, builder.candidate(flags.split())) for flags in flag_sets]
        verdicts = [" ".join(map(str, guards.breaches(built, Occasion.CONTENDER))) or "ok" for built in builds]
        return guards.records()["behaviour"], *verdicts


def reach(record):
    return int(record.coverage.partition("reaching ")[2].partition("%")[0])
