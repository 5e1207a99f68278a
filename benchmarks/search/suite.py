"""The programs, and a workload for each."""

from pathlib import Path

PROGRAMS = Path(__file__).with_name("programs")
TRAINING = ("image", "hash", "graph", "interpreter")
HELD_OUT = ("codec", "parser", "sort", "numeric")
"""Never used to choose anything in the search."""
FOR_THE_PRIOR = tuple(sorted({path.stem for path in PROGRAMS.glob("*.c")} - {*TRAINING, *HELD_OUT}))


def workload(program: str, folder: Path) -> Path:
    # The packages' headers are in the host's folder, which must not hide the cross compiler's own.
    cflags = '["-std=gnu99", "-ffp-contract=off", "-idirafter", "/usr/include"]'
    manifest = folder / f"{program}.toml"
    manifest.write_text(
        f'name = "{program}"\ntarget = "qemu-arm"\n'
        f'[build]\nsources = ["{PROGRAMS / program}.c"]\ncflags = {cflags}\nldflags = ["-lm"]\n'
        "timeout = 90\n[run.default]\ntimeout = 30\n"  # Long enough that a busy machine fails no candidate.
    )
    return manifest
