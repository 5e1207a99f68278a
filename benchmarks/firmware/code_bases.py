"""Real firmware, and real libraries linked as firmware. Each function leaves a workload in `folder`."""

import shutil
import subprocess
import sys
from pathlib import Path

from flagopt.host.source_packages import cached_source
from flagopt.model.events import ignore

PROGRAMS = Path(__file__).with_name("programs")
UBERTOOTH = Path("/usr/src/ubertooth-firmware-source.tar.gz")


def ubertooth(folder: Path) -> Path:
    """The Bluetooth sniffer's USB test firmware, for a Cortex-M3, by its own Makefile, which builds at -Os."""
    if not UBERTOOTH.exists():
        sys.exit("first: sudo apt-get install ubertooth-firmware-source libubertooth-dev")
    subprocess.run(["tar", "--no-same-owner", "-xf", UBERTOOTH, "-C", folder], check=True)
    # Its Makefile puts the time of day into the image.
    command = "make -C usb_test elf TIMESTAMP=-DTIMESTAMP=__DATE__"
    return _project(folder / "ubertooth-firmware-source", command, "usb_test/usb_test.elf")


def cjson(folder: Path) -> Path:
    return _library(folder, "cjson", ["cJSON.c"], "json.c", "cortex-m0plus")


def zlib(folder: Path) -> Path:
    sources = ["inflate.c", "inftrees.c", "inffast.c", "adler32.c", "zutil.c"]
    return _library(folder, "zlib", sources, "update.c", "cortex-m4", "-DNO_GZIP")


def _project(folder: Path, command: str, artifact: str) -> Path:
    build = f'command = "{command}"\nartifact = "{artifact}"\ncc = "arm-none-eabi-gcc"\n'
    (folder / "flagopt.toml").write_text(f'target = "none"\n[build]\n{build}')
    return folder


def _library(folder: Path, package: str, sources: list[str], program: str, cpu: str, defines: str = "") -> Path:
    """With the flags that a team which is short of flash would have already."""
    tree = cached_source(package, ignore)
    for path in (*tree.glob("*.h"), *(tree / name for name in sources), *PROGRAMS.iterdir()):
        shutil.copy(path, folder)
    (folder / "flagopt.toml").write_text(
        f'target = "none"\n[build]\nsources = {["startup.c", program, *sources]}\ncc = "arm-none-eabi-gcc"\n'
        f'cflags = "-mcpu={cpu} -mthumb -Os -ffunction-sections -fdata-sections {defines}"\n'
        'ldflags = "-nostartfiles --specs=nano.specs --specs=nosys.specs -Tlink.ld -Wl,--gc-sections"\n'
    )
    return folder


CODE_BASES = {each.__name__: each for each in (ubertooth, cjson, zlib)}
