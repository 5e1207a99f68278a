"""A compiler that compiles nothing: it maps flags to figures, and writes those into the program.

It is driven by GCC's command line, so all of flagopt runs as it does for a user. This file is also the program
`simulated-gcc`, which is why it imports only the standard library.
"""

import json
import random
import struct
import sys
from pathlib import Path
from typing import NamedTuple

NAME = "simulated-gcc"
_IDENTITY = "#define __GNUC__ 12\n#define __GNUC_MINOR__ 2\n#define __GNUC_PATCHLEVEL__ 0\n"
_BANNER = "Target: arm-linux-gnueabihf\ngcc version 12.2.0 (simulated)\n"
_LEVELS = {"-O0": (4.0, 16000), "-O1": (1.3, 10500), "-Og": (1.8, 12000), "-O2": (1.0, 10000)}
_LEVELS |= {"-O3": (0.9, 14000), "-Ofast": (0.88, 14000), "-Os": (1.4, 8000), "-Oz": (1.5, 7900)}
_ON_BY_DEFAULT = """caller-saves code-hoisting crossjumping cse-follow-jumps dce dse expensive-optimizations
    forward-propagate gcse guess-branch-probability if-conversion inline-functions inline-small-functions ipa-cp ipa-sra
    ivopts move-loop-invariants optimize-sibling-calls peephole2 reorder-blocks schedule-insns schedule-insns2
    shrink-wrap thread-jumps tree-ccp tree-ch tree-dominator-opts tree-fre tree-loop-optimize tree-pre tree-sink
    tree-sra tree-ter tree-vrp""".split()
_OFF_BY_DEFAULT = """data-sections function-sections gcse-after-reload ipa-pta lto modulo-sched peel-loops
    predictive-commoning rename-registers split-loops tracer tree-vectorize unroll-loops unswitch-loops web""".split()
_PARAMS = {"max-inline-insns-auto": 15, "max-unroll-times": 8, "max-unrolled-insns": 200, "inline-unit-growth": 40}
_SHARE_THAT_MATTERS = 0.3
_INCIDENTAL = ("-c", "-frandom-seed", "-fdebug-prefix-map")
_HEADER, _SECTION = struct.Struct("<16sHHIIIIIHHHHHH"), struct.Struct("<10I")


class Figures(NamedTuple):
    """Builds with equal figures are the same binary."""

    time: float = 1.0
    size: int = 1000
    fault: str | None = None
    """compile-error, compiler-crash, crash or wrong-output."""
    code: str = ""
    """Anything else that tells one binary from another."""


def typical(flags):
    """A level sets the figures. Most other flags do nothing, and the rest change them by a few percent."""
    time, size = _LEVELS[next((flag for flag in reversed(flags) if flag in _LEVELS), "-O0")]
    last = {flag.replace("-fno-", "-f").rpartition("=")[0] or flag.replace("-fno-", "-f"): flag for flag in flags}
    for option, flag in sorted(last.items()):
        is_default = flag[2:] in _ON_BY_DEFAULT or flag.removeprefix("-fno-") in _OFF_BY_DEFAULT
        if flag not in _LEVELS and not is_default and random.Random(option).random() < _SHARE_THAT_MATTERS:
            effect = random.Random(flag)
            time, size = time * effect.uniform(0.92, 1.06), size * effect.uniform(0.96, 1.04)
    return Figures(round(time, 6), round(size))


class Compiler:
    """A test may set `figures`, which is given the flags of one source file."""

    def __init__(self):
        self.figures = typical
        self.builds = []
        """The flags of each source file that was linked."""

    def run(self, words, cwd):
        """Gives the exit status, stdout and stderr."""
        if unknown := next((word for word in words if "no-such" in word), None):
            return 1, "", f"{NAME}: error: unrecognized command-line option '{unknown}'\n"
        if "-v" in words:
            return 0, _IDENTITY, _BANNER
        if "-Q" in words:
            return 0, _listing(words), ""
        if "-o" not in words:
            return 0, "", ""
        *given, _, output = words
        flags = tuple(word for word in given if word.startswith("-") and not word.startswith(_INCIDENTAL))
        inputs = [Path(cwd, word) for word in given if word.endswith((".c", ".o"))]
        if [path.name for path in inputs] == ["probe.c"]:
            return 0, "", ""
        for source in (path for path in inputs if path.suffix == ".c"):
            if complaint := self._complaint(source, flags):
                return 1, "", f"{source.name}:1:1: {complaint}\n"
        Path(cwd, output).write_bytes(json.dumps(flags).encode() if "-c" in given else self._linked(inputs, flags))
        return 0, "", ""

    def _complaint(self, source, flags):
        if (text := source.read_text()).startswith("#error"):
            return f"error: {text.splitlines()[0]}"
        complaints = {"compile-error": "error: these flags are refused", "compiler-crash": "internal compiler error"}
        return complaints.get(self.figures(flags).fault)

    def _linked(self, inputs, flags):
        compiled = [json.loads(path.read_text()) if path.suffix == ".o" else flags for path in inputs]
        for_the_linker = [flag for flag in flags if flag.startswith("-Wl,")]
        builds = [(*own, *(flag for flag in for_the_linker if flag not in own)) for own in compiled]
        self.builds += builds
        times, sizes, faults, codes = zip(*map(self.figures, builds), strict=True)
        return _program(Figures(sum(times), sum(sizes), next(filter(None, faults), None), "".join(codes)))


def _listing(words):
    if "--help=params" in words:
        return "".join(f"  --param={name}=  {default}\n" for name, default in _PARAMS.items())
    states = dict.fromkeys(_ON_BY_DEFAULT, "enabled") | dict.fromkeys(_OFF_BY_DEFAULT, "disabled")
    return "".join(f"  -f{name}  [{state}]\n" for name, state in states.items())


def _program(figures):
    """An ELF file with one loaded section, of the right size, that begins with the figures."""
    data, names = json.dumps(figures).encode().ljust(figures.size), b"\0.rodata\0.shstrtab\0"
    assert len(data) == figures.size, "a simulated program must be big enough to hold its figures"
    names_at = _HEADER.size + len(data)
    sections = (
        bytes(_SECTION.size),
        _SECTION.pack(1, 1, 2, 0x10000, _HEADER.size, len(data), 0, 0, 1, 0),
        _SECTION.pack(9, 3, 0, 0, names_at, len(names), 0, 0, 1, 0),
    )
    table = names_at + len(names)
    header = _HEADER.pack(b"\x7fELF\1\1\1", 2, 40, 1, 0x10000, 0, table, 0, _HEADER.size, 0, 0, _SECTION.size, 3, 2)
    return b"".join((header, data, names, *sections))


def figures_in(program):
    return Figures(*json.JSONDecoder().raw_decode(program[_HEADER.size :].decode("latin-1"))[0])


if __name__ == "__main__":
    status, said, complaint = Compiler().run(sys.argv[1:], ".")
    sys.stdout.write(said)
    sys.stderr.write(complaint)
    sys.exit(status)
