"""Which build system and which artifact `init` takes."""

import pytest

from tests.support.tools import need

pytestmark = pytest.mark.slow
MAKEFILE = """all: libwork.a libwork.so fuzzing/fuzz_main {more}
libwork.a: work.o rare.o
\tar rcs $@ $^
libwork.so: work.c rare.c
\t$(CC) -shared -fPIC $^ -o $@
fuzzing/fuzz_main cruncher: main.c libwork.a
\t$(CC) $^ -o $@
"""
FUZZING = {"fuzzing/README": ""}
SCRIPT = "cc -O2 -c work.c rare.c main.c && cc work.o rare.o main.o -o app\n"


@pytest.mark.quick
def test_a_library_goes_before_its_fuzzer_and_both_are_listed(project, init):
    result = init(project({"Makefile": MAKEFILE.format(more=""), **FUZZING}))
    assert result.manifest["build"]["artifact"] == "libwork.so"
    assert "programs fuzzing/fuzz_main shared libraries libwork.so static libraries libwork.a" in result.out
    assert "artifact libwork.so, because" in result.out


def test_a_program_whose_sources_lie_among_the_tests_goes_after_the_library(project, init):
    rules = MAKEFILE.format(more="process") + "process: test/bin/process.c libwork.a\n\t$(CC) $^ -o $@\n"
    result = init(project({"Makefile": rules, "test/bin/process.c": "int main(void) { return 0; }\n", **FUZZING}))
    assert result.manifest["build"]["artifact"] == "libwork.so"


def test_a_program_goes_before_its_library_unless_another_is_named(project, init, cli):
    folder = project({"Makefile": MAKEFILE.format(more="cruncher"), **FUZZING})
    assert init(folder).manifest["build"]["artifact"] == "cruncher"
    assert "--force" in cli("init", folder, code=2).err
    assert init(folder, "--force", "--artifact", "fuzz_main").manifest["build"]["artifact"] == "fuzzing/fuzz_main"
    assert "Did you mean 'cruncher'" in cli("init", folder, "--force", "--artifact", "crunch", code=2).err
    assert "fuzz_main" in (folder / "flagopt.toml").read_text()


def test_the_next_build_system_is_tried_when_one_fails_and_any_can_be_named(project, init, cli):
    need("cmake")
    folder = project({"CMakeLists.txt": 'message(FATAL_ERROR "no Windows")', "Makefile": f"app:\n\t{SCRIPT}"})
    result = init(folder)
    assert result.manifest["build"]["command"] == "make"
    assert "build systems cmake (CMakeLists.txt), make (Makefile)" in result.out
    assert "build with make, because 'cmake" in result.out
    assert "no Windows" in cli("init", folder, "--force", "--build-system", "CMake", code=2).err
    assert "main.c" in init(folder, "--force", "--build-system", "sources").manifest["build"]["sources"]


def test_the_refusal_of_an_unknown_build_names_a_command_that_works(project, init, cli, measure):
    folder = project({"build.sh": SCRIPT.replace("-O2", "-O2 -DGIVEN")})
    (folder / "rare.c").write_text("int given = GIVEN;\nvoid describe(int number) {}\n")
    assert "flagopt init 'my app' --command 'sh build.sh'" in cli("init", folder, code=2).err
    assert init(folder, "--command", "sh build.sh").manifest["build"] == {"command": "sh build.sh", "artifact": "app"}
    measure(folder)


def test_sources_beside_an_unknown_build_are_taken_with_a_note(project, init):
    assert "--command scons" in init(project({"SConstruct": ""})).out


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--build-system", "scons"], "--command"),
        (["--build-system", "meson"], "has no meson.build"),
        (["--build-system", "make", "--command", "make"], "Give one of them"),
        (["--configure", "true"], "no --command"),
        (["--command", "true"], "makes no program or library"),
        (["--command", "cc -c absent.c"], "absent.c"),
        (["--artifact", "work.c"], "main.c"),
    ],
)
def test_a_request_that_cannot_be_met_gets_one_message_and_writes_nothing(project, cli, options, message):
    folder = project({})
    assert message in cli("init", folder, *options, code=2).err
    assert not (folder / "flagopt.toml").exists()


def test_a_long_build_shows_progress(project, cli):
    said = cli("init", project({}), "--command", f"{SCRIPT.strip()} && sleep 3.6").err
    assert "2 compiler calls so far" in said
