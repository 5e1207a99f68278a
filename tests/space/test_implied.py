"""What a project turns off stays off, in whichever spelling a candidate would turn it on."""

import re
import shlex
from pathlib import Path

import pytest

import flagopt
from flagopt.compiler.built import BuildRequest
from flagopt.compiler.sources import SourceBuild
from flagopt.compiler.toolchain import find_toolchain
from flagopt.model.candidate import Candidate
from flagopt.model.flags import negation
from flagopt.space.pinning import implied_by
from flagopt.workload.recipe import Recipe
from tests.support.projects import project
from tests.support.tools import need, output_of

pytestmark = pytest.mark.slow
LOOP = """void add(float *restrict a, const float *restrict b, int n) {
#pragma GCC unroll 1
    for (int i = 0; i < n; i++) a[i] += b[i];
}
"""
MAIN = """void add(float *restrict a, const float *restrict b, int n);
float a[999], b[999];
int main(int count, char **words) {
    __asm__("" : : "r"(a), "r"(b) : "memory");
    add(a, b, count * 100);
    __asm__("" : : "r"(a) : "memory");
}
"""


def is_vectorised(cc, own, candidate):
    Path("add.c").write_text(LOOP)
    Path("main.c").write_text(MAIN)
    recipe = Recipe(Path.cwd(), ("add.c", "main.c"), tuple(shlex.split(own)))
    builder = SourceBuild(recipe, find_toolchain(None, need(cc, "ld.lld")), ()).builder
    built = builder.build(
        BuildRequest(Candidate.of([*shlex.split(candidate), *["-fuse-ld=lld"] * (cc == "clang")]), 60)
    )
    Path("program").write_bytes(built.programs[0].image)
    return bool(re.search(r"addps|fadd\s+v\d+\.[24]s", output_of("objdump", "-d", "program")))


@pytest.mark.parametrize(
    ("cc", "own", "candidate"),
    [
        ("gcc", "-fno-tree-vectorize", "-O2 -ftree-loop-vectorize -fvect-cost-model=dynamic"),
        ("gcc", "-fno-tree-vectorize", "-O2 -fprofile-use -Wno-missing-profile"),
        ("gcc", "-fno-tree-loop-vectorize", "-O3 -ftree-vectorize -flto"),
        ("clang", "-fno-vectorize", "-O2"),
        ("clang", "-fno-vectorize", "-O3 -ftree-vectorize -flto"),
        ("clang", "-fno-tree-vectorize", "-O2 -fvectorize -mllvm -force-vector-width=4"),
        ("clang", "-mllvm -vectorize-loops=false", "-O2 -flto"),
    ],
)
def test_no_vectorising_holds(cc, own, candidate):
    assert is_vectorised(cc, "-O2", candidate)
    assert not is_vectorised(cc, f"-O2 {own}", candidate)


@pytest.mark.parametrize(("cc", "own"), [("gcc", "-fno-tree-slp-vectorize"), ("clang", "-fno-slp-vectorize")])
def test_turning_one_vectoriser_off_leaves_the_other(cc, own):
    assert is_vectorised(cc, own, "-O3")


@pytest.mark.parametrize(("cc", "off"), [("gcc", "-fno-tree-vectorize"), ("clang", "-fno-vectorize")])
def test_one_file_that_must_not_be_vectorised_is_kept_out_of_lto_and_the_rest_are_not(cc, off):
    need(cc, "ld.lld")
    rules = f"CC = {cc}\nCFLAGS = -O2\napp: app.o add.o\n\t$(CC) $^ -o $@\nadd.o: CFLAGS += {off}\n"
    result = flagopt.measure_flags(project({"Makefile": rules, "add.c": LOOP, "app.c": MAIN}), "-O3 -flto", "size")
    kept, candidate = result.report.study.context.kept, result.front[0].candidate
    for source in ("add.c", "app.c"):
        own = ["-O2", off] if source == "add.c" else ["-O2"]
        Path(source).write_text(LOOP if source == "add.c" else MAIN)
        output_of(cc, *own, *kept.flags_of(candidate, source), "-c", source)
    output_of(cc, "add.o", "app.o", *candidate.flags, "-o", "app")
    assert not re.search(r"addps|fadd\s+v\d+\.[24]s", output_of("objdump", "-d", "app"))
    assert kept.flags_of(candidate, "app.c") == candidate.compile_flags


def test_implied_options_are_not_searched(workload):
    folder = workload(build='cflags = "-O2 -fno-tree-vectorize -fno-unroll-loops -ffreestanding"')
    result = flagopt.tune(folder, "size", trials=3, strategy="random")
    flags = " ".join(flag for trial in result.candidates() for flag in trial.flags)
    assert "-flto" in flags
    assert not re.search(r"-ftree-(loop-|slp-)?vectorize|-funroll-(all-)?loops|distribute-patterns", flags)


@pytest.mark.quick
@pytest.mark.parametrize(
    ("own", "rival"),
    [
        ("-fstack-protector-strong", "-fstack-protector"),
        ("-fno-finite-math-only", "-ffast-math"),
        ("-fno-fast-math", "-fassociative-math"),
        ("-fno-builtin-memcpy", "-ftree-loop-distribute-patterns"),
        ("-fno-omit-frame-pointer", "-momit-leaf-frame-pointer"),
        ("-fno-unroll-loops", "-mllvm -unroll-threshold"),
        ("-Wl,-z,relro,-z,now", "-Wl,-z,norelro"),
        ("-Wl,--no-gc-sections", "-Wl,--gc-sections"),
    ],
)
def test_another_name_for_undoing_a_flag_is_known(own, rival):
    assert rival in implied_by((own,))
    assert "-finline" not in implied_by((own, "-fno-inline-functions"))


@pytest.mark.parametrize("own", ["-fno-fast-math", "-fno-finite-math-only", "-fmath-errno"])
def test_clangs_ofast_does_not_undo_what_a_project_says_of_floating_point(own):
    Path("main.c").write_text("#if __FAST_MATH__\n#error\n#endif\nint main(void) {}")
    build = SourceBuild(Recipe(Path.cwd(), ("main.c",), (own,)), find_toolchain(None, need("clang")), ())
    assert build.builder.build(BuildRequest(Candidate.of(["-Ofast"]), 60)).programs


def test_every_switch_that_gcc_says_another_one_sets_is_known():
    gcc = need("gcc")

    def states(*flags):
        listing = output_of(gcc, "-Q", "--help=optimizers", "-O3", *flags)
        return dict(re.findall(r"(?m)^  (-f[\w-]+)\s+\[(enabled|disabled)\]", listing))

    usual, unknown = states(), []
    for name, state in usual.items():
        changed = states(negation(name) if state == "enabled" else name)
        parts = {each for each in usual if changed.get(each) != usual[each]} - {name}
        unknown += [(name, part) for part in parts - implied_by((negation(name),))]
    # Unrolling turns two passes on by default, but they unroll nothing, and a project's own word on them holds.
    assert not [pair for pair in unknown if not re.search("-fweb|-frename-registers|-fvar-tracking", pair[1])]
