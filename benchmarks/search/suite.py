"""The programs, and a workload for each."""

import json
from pathlib import Path
from typing import NamedTuple

PROGRAMS = Path(__file__).with_name("programs")
DRIVERS = Path(__file__).with_name("drivers")


class Library(NamedTuple):
    """Files of one of Debian's source packages. The file of its name in drivers/ calls them."""

    package: str
    files: str
    headers: str = "."
    target: str = "qemu-arm"


LIBRARIES = {
    "reed-solomon": Library("libfec", "init_rs_char.c encode_rs_char.c decode_rs_char.c", target="cortex-m"),
    "reverb": Library("cmt", "src/freeverb/Components/*.cpp", "src/freeverb/Components"),
    "speech": Library("libgsm", "src/add.c src/lpc.c src/preprocess.c", "inc", "cortex-m"),
    "texture": Library("libsquish", "alpha.cpp colourblock.cpp"),
    "palette": Library("giflib", "quantize.c gif_hash.c"),
}
TRAINING = ("image", "hash", "graph", "interpreter")
HELD_OUT = ("codec", "parser", "sort", "speech", "reverb")
"""Never used to choose anything in the search."""
SINGLE_FILES = tuple(sorted(path.stem for path in PROGRAMS.glob("*.c")))
FOR_THE_PRIOR = tuple(name for name in SINGLE_FILES if name not in (*HELD_OUT, "numeric"))
"""stb_perlin, in numeric.c, serves the benchmark of the cycle models alone."""
LIBRARIES_FOR_THE_PRIOR = tuple(name for name in LIBRARIES if name not in HELD_OUT)


def main_file(program: str) -> Path:
    return next(DRIVERS.glob(f"{program}.*")) if program in LIBRARIES else PROGRAMS / f"{program}.c"


def workload(program: str, folder: Path) -> Path:
    main, library = main_file(program), LIBRARIES.get(program)
    sources, cflags = [str(main)], ["-std=gnu99" if main.suffix == ".c" else "-std=gnu++11", "-ffp-contract=off"]
    if library:
        sources += [f"{{source}}/{name}" for name in library.files.split()]
        cflags += [f"-I{PROGRAMS}", "-DNDEBUG", f"-I{{source}}/{library.headers}"]
    else:  # The packages' headers are in the host's folder, which must not hide the cross compiler's own.
        cflags += ["-idirafter", "/usr/include"]
    manifest = folder / f"{program}.toml"
    manifest.write_text(
        f'name = "{program}"\ntarget = "{library.target if library else "qemu-arm"}"\n'
        'cpu = "cortex-a53"\n[build]\n'
        + (f'package = "{library.package}"\n' if library else "")
        + f'sources = {json.dumps(sources)}\ncflags = {json.dumps(cflags)}\nldflags = ["-lm"]\n'
        "timeout = 90\n[run.default]\ntimeout = 30\n"  # Long enough that a busy machine fails no candidate.
    )
    return manifest
