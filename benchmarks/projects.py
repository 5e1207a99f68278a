"""What a project's own build costs a trial, and what flags for single files gain."""

import shutil
import statistics
import subprocess
import time
from pathlib import Path

from benchmarks.common import ARM_GCC, ROOT, main, report
from flagopt.harness.opening import open_harness
from flagopt.harness.request import resolve
from flagopt.model.settings import Resources, Settings
from flagopt.preflight.baselines import measure_baselines

_OBJCOPY = ARM_GCC.replace("gcc", "objcopy")


def generated(files: int, whole: bool = False) -> Path:
    """A Makefile project with `files` small sources. Changing an object after its compile forces whole builds."""
    folder = Path(f"project-{files}-{whole}")
    folder.mkdir()
    shutil.copy(ROOT / "studies/bw-filter/filter.h", folder)
    body = "#include <stdio.h>\n" + (ROOT / "studies/bw-filter/filter_codelet.c").read_text()
    for number in range(1, files):
        (folder / f"part{number}.c").write_text(body.replace("filter_codelet", f"f{number}"))
    (folder / "main.c").write_text('#include <stdio.h>\nint main(void) { return puts("done") < 0; }')
    rule = f"part1.o: part1.c\n\t$(CC) $(CFLAGS) -c $<\n\t{_OBJCOPY} --redefine-sym f1=g1 $@\n" if whole else ""
    objects = "$(patsubst %.c,%.o,$(wildcard *.c))"
    (folder / "Makefile").write_text(f"CFLAGS = -O2\napp: {objects}\n\t$(CC) $(CFLAGS) $^ -o $@\n{rule}")
    (folder / "flagopt.toml").write_text(
        'target = "qemu-arm"\ncpu = "cortex-a53"\n[build]\ncommand = "make"\nartifact = "app"'
    )
    return folder


def _trial_and_plain(folder: Path, turns: int) -> tuple[float, float]:
    """Median seconds, taken in turns. Each turn has new flags, so that nothing comes from a cache."""
    ours, plain = [], []
    with open_harness(resolve(Settings(str(folder)), Resources(jobs=1))) as harness:
        evaluator = measure_baselines(harness, strict=False).evaluator  # Its run does no work, on purpose.
        for turn in range(turns):
            flags = ("-O3", f"-fpatchable-function-entry={turn + 1}")
            start = time.monotonic()
            assert evaluator.evaluate(harness.builder.candidate(flags), insist=True).checked
            ours.append(time.monotonic() - start)
            start = time.monotonic()
            line = f"make -sB CC={ARM_GCC} CFLAGS='{' '.join(flags)}' && qemu-arm -L /usr/arm-linux-gnueabihf app"
            subprocess.run(line, shell=True, cwd=folder, check=True, capture_output=True)
            plain.append(time.monotonic() - start)
            subprocess.run("rm app *.o", shell=True, cwd=folder, check=True)
    return statistics.median(ours), statistics.median(plain)


def wrapper() -> None:
    for way, whole in (("replayed", False), ("through the wrapper", True)):
        ours, plain = _trial_and_plain(generated(20, whole), 7)
        report(f"a trial {way}, against a plain build and run", f"{ours / plain:.2f}×", "1.1×", ours <= 1.1 * plain)


def files() -> None:
    ratio = _trial_and_plain(generated(200), 3)[0] / _trial_and_plain(generated(20), 7)[0]
    report("a trial of 200 files against one of 20", f"{ratio:.1f}×", "11×", ratio <= 11)


if __name__ == "__main__":
    main({part.__name__: part for part in (wrapper, files)})
