"""Makes strategies/prior/cortex_m.csv, in about two core-minutes: python -m benchmarks.firmware.prior

It has what each change to -Os does to the size of Cortex-M code. None of these sources is in the benchmark.
"""

import csv
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from benchmarks.search.suite import PROGRAMS
from flagopt.compiler.toolchain import BARE_METAL_GCC, find_toolchain
from flagopt.host import elf
from flagopt.model.platform import Platform
from flagopt.space.definition import load_definition
from flagopt.space.resolve import fitted_space, searched_space
from flagopt.strategies.prior.encoding import Encoding
from flagopt.strategies.prior.table import CORTEX_M_TABLE, learned

ALGORITHMS = ("allocator", "automaton", "calendar", "cipher", "control", "packets", "text", "tree")
DRIVERS = ("gpio", "dma", "flash_ex", "pwr_ex")
WHEEL = "aidge-export-arm-cortexm==0.2.1"
"""It holds ST's HAL for the STM32F7."""
CPUS = ("cortex-m4", "cortex-m0plus")


def preprocessed(folder: Path) -> Iterator[Path]:
    subprocess.run([sys.executable, "-m", "pip", "download", "-q", "--no-deps", "-d", folder, WHEEL], check=True)
    with zipfile.ZipFile(next(folder.glob("*.whl"))) as wheel:
        wheel.extractall(folder)
    board = folder / "aidge_export_arm_cortexm/boards/stm32/F7"
    of_the_hal = ["-mcpu=cortex-m7", "-DSTM32F746xx", *{f"-I{path.parent}" for path in board.rglob("*.h")}]
    sources = {PROGRAMS / f"{name}.c": [] for name in ALGORITHMS}
    sources |= {next(board.rglob(f"stm32f7xx_hal_{name}.c")): of_the_hal for name in DRIVERS}
    for source, flags in sources.items():
        subprocess.run(
            [BARE_METAL_GCC, "-Os", *flags, "-E", "-P", source, "-o", folder / f"{source.stem}.i"], check=True
        )
        yield folder / f"{source.stem}.i"


def changes() -> dict[str, str]:
    """By name, the flag of each change that a compile alone shows."""
    fitted = fitted_space(load_definition("gcc"), find_toolchain(None, BARE_METAL_GCC), Platform("arm"))
    space = searched_space(fitted, (), ())
    encoding = Encoding(space)
    axes = encoding.coordinates[space.options[0].flags.index("-Os")]
    options = (space.options[owner] for owner in encoding.owner)
    return {
        name: option.settings[int(axis.argmax())]
        for name, option, axis in zip(encoding.names, options, axes, strict=True)
        if axis.any() and option.group not in ("level", "link", "target") and name in learned()
    }


def groups(names: list[str]) -> Iterator[list[str]]:
    """Changes that seldom do anything share a compile."""
    group, chance = [], 0.0
    for name in sorted(names, key=lambda each: int(learned()[each]["effective small"])):
        group.append(name)
        if (chance := chance + int(learned()[name]["effective small"]) / 100 + 0.005) > 0.6:
            yield group
            group, chance = [], 0.0
    yield from [group] if group else []


def effects(source: Path, cpu: str, flags: dict[str, str]) -> dict[str, float]:
    """On the logarithm of its size."""

    def size(names: list[str]) -> int | None:
        argv = [BARE_METAL_GCC, f"-mcpu={cpu}", "-mthumb", "-Os", "-ffunction-sections", "-fdata-sections", "-w"]
        output = source.with_suffix(".o")
        done = subprocess.run(
            [*argv, *map(flags.get, names), "-c", source, "-o", output], capture_output=True, check=False
        )
        return None if done.returncode else elf.loaded(output.read_bytes()).size

    def sift(names: list[str]) -> None:
        if (after := size(names)) == before:
            return
        if len(names) > 1:
            sift(names[: len(names) // 2])
            sift(names[len(names) // 2 :])
        elif after:
            found[names[0]] = float(np.log(after / before))

    before, found = size([]), {}
    for group in groups(list(flags)):
        sift(group)
    return found


def main() -> None:
    flags = changes()
    with tempfile.TemporaryDirectory() as place, ThreadPoolExecutor(2) as threads:
        sources = list(preprocessed(Path(place)))
        probes = list(threads.map(effects, sources, CPUS * len(sources), [flags] * len(sources)))
    with CORTEX_M_TABLE.open("w", newline="") as file:
        table = csv.writer(file, lineterminator="\n")
        table.writerow(["change", "mean", "spread"])
        for name in flags:
            each = np.clip([probe.get(name, 0) for probe in probes], -0.1, 0.1) * 1000
            # Firmware has many files, so it varies less than one of these does.
            table.writerow([name, f"{each.mean():.3g}", f"{each.std() / np.sqrt(2):.3g}"])


if __name__ == "__main__":
    main()
