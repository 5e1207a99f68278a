"""Small Linux projects with a Makefile, each with something that flags can take from it."""

from pathlib import Path
from tempfile import mkdtemp

from tests.support.tools import need

DIVIDES = """#include <stdio.h>
int main(int count, char **words) {
    unsigned value = 1, sum = 0;
    for (unsigned i = 0; i < 20000; i++) sum += (value = value * 1664525 + 1013904223) / (count + 2 + i % 13);
    printf("%u\\n", sum);
}"""
MULTIPLIES = """#include <stdio.h>
#include <stdlib.h>
int main(int count, char **words) {
    volatile double step = count > 1 ? atof(words[1]) : 1;
    unsigned on_line = 0, sum = 0;
    for (unsigned i = 1; i < 5000; i++) on_line += (i * step) * (step * 3) - (i * step) * (step * 3) == 0;
    for (unsigned i = 1; i < 20000; i++) sum += i * 1664525 / (count + i % 13);
    printf("%u %u\\n", on_line, sum);
}"""
COPIES = """#include <stdio.h>
#include <string.h>
static void copy(char *to, const char *from) { strcpy(to, from); }
int main(int count, char **words) {
    char name[16]; copy(name, count > 1 ? words[1] : "x"); printf("%d%s\\n", 1, name);
}"""
FORTIFIED = "-O2 -D_FORTIFY_SOURCE=2 -fstack-protector-strong"


def make_linux(cc, cflags="-O2", ldflags="", top="", artifact="app", build="", suffix=".c", **sources):
    need(cc, "make")
    project = Path(mkdtemp(dir=".")).absolute()
    for name, text in sources.items():
        (project / f"{name}{suffix}").write_text(f"{text}\n")
    objects = " ".join(f"{name}.o" for name in sources)
    variables = f"CC = {cc}\nCXX = {cc}\nCFLAGS = {cflags}\nCXXFLAGS = {cflags}\n"
    (project / "Makefile").write_text(f"{variables}{artifact}: {objects}\n\t$(CC) $(CFLAGS) $^ {ldflags} -o $@\n")
    (project / "flagopt.toml").write_text(
        f'name = "app"\n{top}\n[build]\ncommand = "make"\nartifact = "{artifact}"\n{build}\n'
    )
    return project


def make_library(ldflags="", cc="gcc", **sources):
    """With a driver that calls nothing."""
    project = make_linux(cc, "-O2 -fPIC", f"-shared {ldflags}", "", "libsum.so", 'driver = ["bench.c"]', **sources)
    (project / "bench.c").write_text('#include <stdio.h>\nint main(void) { puts("done"); }\n')
    return project


def make_versioned_library():
    scale = "int scale(int n) { return n * 3; }\nint old_scale(int n) { return n * 2; }\n"
    scale += '__asm__(".symver old_scale, scale@LIB_1");'
    api = "int work(int); int checksum(int n) { return work(n) + 1; }"
    project = make_library("-Wl,--version-script=map", scale=scale, api=api, work="int work(int n) { return n * n; }")
    (project / "map").write_text("LIB_1 { global: checksum; };\nLIB_2 { global: scale; local: *; } LIB_1;\n")
    return project
