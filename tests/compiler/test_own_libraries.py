import pytest

import flagopt
from tests.support.projects import project

pytestmark = pytest.mark.slow
# An unoptimised library exports many more functions, as a C++ one does with those that it has not inlined.
USED, EXTRA = [f"used{number}" for number in range(12)], [f"_ZSt7extra{number}v" for number in range(10, 70)]
LIBRARY = "".join(f"int {name}(int n) {{ return n * 3; }}\n" for name in USED)
INLINE = "".join(f"__attribute__((weak)) void {name}(void) {{}}\n" for name in EXTRA)
LIBRARY += f"#ifndef __OPTIMIZE__\n{INLINE}#endif\n"
MAIN = f"int {', '.join(f'{name}(int)' for name in USED)};\n"
MAIN += f"int main(void) {{ return {' + '.join(f'{name}(0)' for name in USED)}; }}\n"


@pytest.mark.parametrize("library", ["libwork.so", "-L. -lwork"])
def test_a_program_is_linked_against_the_candidates_library_as_its_export_is(library):
    rules = f"app: libwork.so\n\t$(CC) $(CFLAGS) $(LDFLAGS) main.c {library} -o $@\n"
    rules += "libwork.so:\n\t$(CC) $(CFLAGS) $(LDFLAGS) -fPIC -shared -Wl,-soname,$@ work.c -o $@\n"
    folder = project({"Makefile": rules, "work.c": LIBRARY, "main.c": MAIN}, 'command = "make"\nartifact = "app"')
    result = flagopt.tune(folder, "size", target="none", trials=0)
    optimised = next(trial for trial in result.baselines if trial.flags == ("-O2",))
    assert result.verify("make", pick=optimised.uid).startswith("Verified")
