"""Real firmware from Debian's packages, and its image under a set of flags. Each image is built once, and kept."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from flagopt.host.files import cache_folder, digest
from flagopt.host.source_packages import cached_source
from flagopt.model.events import ignore

FOLDER = Path(os.environ.get("FIRMWARE_FOLDER") or cache_folder() / "boot-benchmark")
UBERTOOTH = Path("/usr/src/ubertooth-firmware-source.tar.gz")
GCC = "arm-none-eabi-gcc"


@dataclass(frozen=True)
class Project:
    name: str
    package: str
    folder: str
    command: str
    artifact: str
    clean: str
    setup: str = ":"
    for_lto: str = ""
    """What the project needs beside -flto, to link and to keep its vector table."""

    def tree(self) -> Path:
        """The folder in which `command` is run."""
        root = FOLDER / self.package
        if not root.exists():
            _unpack(self.package, root)
        if not (done := root / f"{self.name}.set-up").exists():
            subprocess.run(self.setup, shell=True, cwd=root / self.folder, check=True, capture_output=True)
            done.touch()
        return root / self.folder

    def image(self, flags: str) -> Path | None:
        """With its map beside it. `None` if it does not build."""
        if "-flto" in flags.split():
            flags = f"{flags} {self.for_lto}"
        name = digest(re.sub(r" --include=\S+", "", flags).encode())[:12]
        kept = FOLDER / "images" / self.name / f"{name}.elf"
        if not kept.with_suffix(".log").exists():
            kept.parent.mkdir(parents=True, exist_ok=True)
            kept.with_suffix(".log").write_text(f"{flags}\n{self._build(flags, kept)}")
        return kept if kept.exists() else None

    def _build(self, flags: str, kept: Path) -> str:
        tree, wrapper = self.tree(), FOLDER / "wrappers" / self.name / GCC
        wrapper.parent.mkdir(parents=True, exist_ok=True)
        linking = shlex.quote(f"-Wl,--noinhibit-exec,-Map={kept.with_suffix('.map')}")
        wrapper.write_text(f'#!/bin/sh\nexec {shutil.which(GCC)} "$@" {flags} -g1 -Wno-error {linking}\n')
        wrapper.chmod(0o755)
        environment = {**os.environ, "PATH": f"{wrapper.parent}:{os.defpath}"}
        script = f"{self.clean}; {self.command}"
        built = subprocess.run(script, shell=True, cwd=tree, env=environment, capture_output=True, text=True)
        if not built.returncode and "undefined reference" not in built.stderr:
            shutil.copy(tree / self.artifact, kept)
        return built.stderr[-3000:]


def _unpack(package: str, root: Path) -> None:
    if package != "ubertooth-firmware-source":
        shutil.copytree(cached_source(package, ignore), root, symlinks=True)
    elif UBERTOOTH.exists():
        subprocess.run(["tar", "--no-same-owner", "-xf", UBERTOOTH, "-C", root.parent], check=True)
    else:
        sys.exit("first: sudo apt-get install ubertooth-firmware-source libubertooth-dev picolibc-arm-none-eabi")


ADJUSTED_ON = (
    Project(
        "ubertooth",
        "ubertooth-firmware-source",
        "bluetooth_rxtx",
        "make elf TIMESTAMP=-DTIMESTAMP=__DATE__",
        "bluetooth_rxtx.elf",
        clean="find .. -name '*.o' -delete",
        for_lto="-fno-toplevel-reorder",
    ),
    Project(
        "altos",
        "altos",
        "src/telemega-v6.0",
        "make telemega-v6.0-1.9.21.elf",
        "telemega-v6.0-1.9.21.elf",
        clean="rm -f *.o",
        setup=f"printf 'ARM_CC={GCC}\\nVERSION=1.9.21\\n' > ../Makedefs"
        " && make -C .. altitude.h altitude-pa.h ao_kalman.h ao_whiten.h",
        for_lto="-Wl,-u,stdin,-u,stdout,-u,stderr",
    ),
    Project(
        "hackrf",
        "hackrf",
        "firmware/hackrf_usb",
        "cmake -B out -DVERSION=1 && make -C out hackrf_usb.elf",
        "out/hackrf_usb.elf",
        clean="rm -rf out",
        setup="cp -r ../../firmware-libopencm3/. ../libopencm3 && make -C ../libopencm3",
    ),
    Project(
        "micropython-minimal",
        "micropython",
        "ports/minimal",
        # Its own link calls ld, which cannot do LTO.
        f"make CROSS=1 build/firmware.elf LD={GCC} "
        "LDFLAGS='$(CFLAGS_CORTEX_M4) -nostdlib -Tstm32f405.ld -Wl,--gc-sections'",
        "build/firmware.elf",
        clean="find . -path './build/*.o' -delete",
        for_lto="-fno-toplevel-reorder",
    ),
    Project(
        "micropython-freertos",
        "micropython",
        "ports/cc3200",
        "make build/WIPY/release/application.axf",
        "build/WIPY/release/application.axf",
        clean="find . -path './build/*.o' -delete",
    ),
)
HELD_OUT = (
    Project(
        "snek",
        "snek",
        "ports/metrom0",
        "make PROG=snek.elf SNEK_MOST_WARNINGS= snek.elf",
        "snek.elf",
        clean="rm -f *.o",
        for_lto="-Wl,-u,stdin,-u,stdout,-u,stderr",
    ),
    Project(
        "pico-sdk",
        "pico-sdk",
        ".",
        "cmake -B out -DPICO_NO_PICOTOOL=1 -DCMAKE_BUILD_TYPE=MinSizeRel && make -C out/test/pico_time_test",
        "out/test/pico_time_test/pico_time_test.elf",
        clean="find . -name '*.o' -delete -o -name '*.obj' -delete",
    ),
)
PROJECTS = {each.name: each for each in (*ADJUSTED_ON, *HELD_OUT)}
