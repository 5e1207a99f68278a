"""What a Linux program or library keeps under any flags: its exports, its hardening, and what its link arranges."""

import pytest

import flagopt
from tests.support.firmware import verdicts
from tests.support.linux import COPIES, FORTIFIED, make_library, make_linux, make_versioned_library
from tests.support.simulated import space_of
from tests.support.tools import output_of

pytestmark = pytest.mark.slow


def test_a_library_that_is_built_with_its_export_has_every_symbol_and_version():
    def exported(*makefiles):
        output_of("make", "-B", "-f", "Makefile", *makefiles, cwd=project)
        return {
            line.split()[-1] for line in output_of("nm", "-D", "--defined-only", project / "libsum.so").splitlines()
        }

    project = make_versioned_library()
    result = flagopt.tune(project, "size", trials=0)
    (project / "flags.mk").write_text(result.export("make", pick="smallest"))
    assert result.pick("smallest").values["size"] < result.baselines[0].values["size"]
    assert "scale@LIB_1" in exported("-f", "flags.mk") == exported()


def test_a_program_keeps_the_symbols_that_its_plug_ins_may_use():
    main = "int for_plug_ins(void) { return 1; }\nint main(void) {}"
    flags = "-Os -flto", "-O2 -fwhole-program"
    sound, broken = verdicts(make_linux("gcc", ldflags="-rdynamic", main=main), *flags)
    assert sound == "ok" and "no longer exports for_plug_ins from the program" in broken
    assert verdicts(make_linux("gcc", main=main), *flags) == ["ok", "ok"]


def test_a_library_keeps_its_own_templates_but_not_its_copies_of_the_cxx_librarys():
    def library(text):
        project = make_library(cc="g++", suffix=".cc", api=text)
        (project / "Makefile").write_text((project / "Makefile").read_text().replace("-O2", "-O0"))
        return project

    assert verdicts(library("#include <utility>\nvoid turn(int &a, int &b) { std::swap(a, b); }"), "-O2") == ["ok"]
    own = library("template <class T> T twice(T n) { return 2 * n; }\nint api(int n) { return twice(n); }")
    assert "no longer exports _Z5twice" in verdicts(own, "-O2")[0]


def test_a_fortified_program_is_never_offered_without_its_checks():
    project = make_linux("gcc", FORTIFIED, main=COPIES)
    space = space_of("-fno-inline", "-fivopts", levels=("-O0", "-Og", "-O2"))
    result = flagopt.tune(project, "size", space=space, trials=3, strategy="random")
    tried = (*result.baselines, *result.trials())
    assert all(trial.ok for trial in tried)
    assert {"-O0", "-Og", "-fno-inline"}.isdisjoint(flag for trial in tried for flag in trial.flags)


def test_hardening_that_a_build_loses_is_read_from_the_file():
    project = make_linux("gcc", FORTIFIED, "-Wl,-z,now", main=COPIES)
    not_inlined = "-O2 -fno-inline-functions -fno-inline-small-functions -fno-inline-functions-called-once"
    sound, unchecked, fixed, asked = verdicts(project, "-Os", f"{not_inlined} -fno-ipa-cp", "-static", "-no-pie")
    assert sound == asked == "ok"
    assert "calls strcpy() without the check" in unchecked and "position independence" in fixed


def test_a_wrapped_function_of_the_c_library_is_not_replaced_by_another():
    main = "#include <stdlib.h>\n#include <string.h>\nvoid *kept;\n"
    main += "int main(int count, char **words) { char *p = malloc(count); memset(p, 0, count); kept = p; }"
    wrapper = "void *__real_malloc(unsigned long); void *__wrap_malloc(unsigned long n) { return __real_malloc(n); }"
    project = make_linux("gcc", "-O0", "-Wl,--wrap=malloc", main=main, wrapper=wrapper)
    broken, cured = verdicts(project, "-O2", "-O2 -fno-builtin-malloc")
    assert cured == "ok" and "makes main() bypass __wrap_malloc()" in broken


def test_a_shared_librarys_constructors_keep_their_order():
    first = "int ready; __attribute__((constructor)) static void start(void) { ready = 1; }"
    second = "extern int ready; int seen; __attribute__((constructor)) static void use(void) { seen = ready; }"
    sound, broken = verdicts(make_library(first=first, second=second), "-O3", "-O2 -flto")
    assert sound == "ok" and "changes the order of the constructors" in broken
