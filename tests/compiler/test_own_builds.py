import re
import shutil

import pytest

import flagopt
from tests.support.projects import BUILDS, MAKEFILE, contents, project
from tests.support.tools import ARM_GCC, FEW_FLAGS, need, output_of

pytestmark = pytest.mark.slow
ON_ARM = {"target": "qemu-arm"}


def sizes(result):
    return {" ".join(trial.flags): trial.values.get("size") for trial in result.baselines}


def notes(result):
    return " ".join(result.report.notes)


@pytest.mark.parametrize("system", BUILDS)
def test_a_project_is_cross_tuned_untouched_and_its_export_gives_the_measured_binary(arm, system):
    need("make", "cmake", "meson", "ninja", "autoreconf")
    folder = project(system=system)
    before = contents(folder)
    result = flagopt.tune(folder, trials=4, space=FEW_FLAGS, **ON_ARM)
    assert contents(folder) == before
    assert result.baselines[0].is_own_build
    assert all(trial.ok for trial in result.baselines)
    assert sizes(result)["-O0"] > sizes(result)["-Os"]
    assert "whole build" not in notes(result)
    assert "work" in [each.name for each in result.report.study.hot]
    assert result.verify("json", pick="smallest").startswith("Verified")


@pytest.mark.quick
def test_flags_win_over_a_hard_coded_level_in_trials_and_in_the_export():
    folder = project({"Makefile": "app: *.c\n\tgcc -O2 -DANSWER=42 main.c work.c rare.c -o app\n"})
    result = flagopt.tune(folder, "size", trials=0)
    assert sizes(result)["-O0"] != sizes(result)[""] == sizes(result)["-O2"]
    assert result.verify("make", pick="smallest").startswith("Verified")


def test_a_flag_that_carries_meaning_stays():
    folder = project({"Makefile": MAKEFILE + "work.o: CFLAGS += -fwrapv\nmain.o: CFLAGS += -DWRAPS=1\n"})
    assert flagopt.measure_flags(folder, "-O3 -fno-wrapv", "size").front[0].ok
    trials = flagopt.tune(folder, "size", trials=6, strategy="random", allow="semantics").candidates()
    assert not [flag for trial in trials for flag in trial.flags if re.search("wrapv|trapv|strict-overflow", flag)]


@pytest.mark.parametrize("system", ["make", "cmake"])
def test_a_tree_that_is_built_already_is_built_from_clean_and_may_hold_the_database(system, monkeypatch):
    folder = project(system=system, folder="app")
    output_of("sh", "-c", "make" if system == "make" else "cmake -B out && cmake --build out", cwd=folder)
    monkeypatch.chdir(folder)
    before = contents(folder)
    result = flagopt.tune(".", "size", space=FEW_FLAGS, trials=1)
    assert "not tuned" not in notes(result)
    assert len({trial.binary for trial in result.baselines}) > 4
    assert contents(folder).items() >= before.items()
    (folder / "flags.mk").write_text(result.export("make"))
    (folder / "notes").write_text("a log")
    assert len(flagopt.resume(trials=2).candidates()) == 2
    (folder / "work.h").write_text(
        'static const char added[] __attribute__((used)) = "new";\n' + (folder / "work.h").read_text()
    )
    with pytest.raises(flagopt.InputError, match=r"work\.h has changed"):
        flagopt.resume(trials=3)


def in_assembler(*names):
    """These objects are made by `as` alone."""
    folder = project({"Makefile": MAKEFILE + "".join(f"{name}.o:\n\tas {name}.asm -o $@\n" for name in names)})
    for name in names:
        output_of("gcc", "-DANSWER=1", "-S", f"{name}.c", "-o", f"{name}.asm", cwd=folder)
    return folder


def test_objects_that_another_tool_makes_are_named_and_the_rest_are_tuned():
    folder = in_assembler("rare")
    with (folder / "Makefile").open("a") as rules:
        rules.write("work.o:\n\tgcc -O2 -S work.c && as work.s -o $@\n")
    result = flagopt.tune(folder, "size", trials=0)
    assert "were not made by the study's compiler, and are not tuned: libwork.a(rare.o)." in notes(result)
    assert sizes(result)["-O0"] != sizes(result)[""] == sizes(result)["-O2"]


def test_a_build_whose_objects_all_come_from_another_tool_is_refused(cli):
    assert "nothing would be tuned" in cli("tune", in_assembler("main", "work", "rare"), "--trials", 0, code=2).err


def test_size_and_runs_include_the_projects_shared_library(arm, lab, monkeypatch):
    rules = "app: main.c sub/libw.so\n\t$(CC) -DANSWER=1 main.c sub/libw.so -Wl,-rpath,$(CURDIR)/sub -o app\n"
    rules += "sub/libw.so:\n\tmkdir sub; $(CC) -O2 -fPIC -shared work.c rare.c -o $@\n"
    folder = project({"Makefile": rules})
    result = flagopt.measure_flags(folder, ["-O0", "-O2"], **ON_ARM)
    assert result.front[0].values["time"] > 1.5 * result.front[1].values["time"]
    monkeypatch.setenv("FLAGOPT_SSH_COMMAND", lab.ssh_command)
    on_board = flagopt.measure_flags(folder, "-O2", "size", target=lab.board().url).front[0]
    copy = shutil.copytree(folder, "/".join([str(folder.parent), "copy"]))
    output_of("make", "CC=gcc -O2", cwd=copy)
    rows = output_of("size", "app", "sub/libw.so", cwd=copy).splitlines()[1:]
    assert on_board.ok
    assert on_board.values["size"] == pytest.approx(sum(int(n) for row in rows for n in row.split()[:2]), abs=150)


@pytest.mark.parametrize("library", ["libwork.a", "libwork.so"])
def test_a_library_is_tuned_through_a_driver(arm, library):
    shared = "libwork.so: work.c rare.c\n\t$(CC) $(CFLAGS) -fPIC -shared $^ -o $@\n"
    build = f'command = "make {library}"\nartifact = "{library}"\ndriver = ["main.c"]\ncflags = ["-DANSWER=1"]'
    result = flagopt.tune(project({"Makefile": MAKEFILE + shared}, build), trials=1, space=FEW_FLAGS, **ON_ARM)
    times = {" ".join(trial.flags): trial.values["time"] for trial in result.baselines}
    assert times["-O0"] > 1.5 * times["-O2"]
    assert "whole build" not in notes(result)
    assert result.verify(pick="smallest").startswith("Verified")


@pytest.mark.parametrize(("variable", "compiler"), [("CC = gcc\nHOSTCC = gcc", "$(HOSTCC)"), ("", "gcc")])
def test_a_generator_that_runs_during_a_cross_build_is_left_to_the_host(arm, variable, compiler):
    rules = MAKEFILE.replace("CC = gcc", variable).replace("-DANSWER=42", "-DANSWER=$$(./gen)")
    rules += f"main.o work.o rare.o: gen\ngen: gen.c\n\t{compiler} gen.c -o gen\n"
    generator = '#include <stdio.h>\nint main(void) { return puts("42") < 0; }'
    folder = project({"Makefile": rules, "gen.c": generator}, 'command = "make && strip app"\nartifact = "app"')
    result = flagopt.measure_flags(folder, "-O3 -flto", **ON_ARM)
    assert result.front[0].ok
    assert not notes(result)


def test_configure_runs_without_candidate_flags_and_a_level_that_fails_is_skipped():
    script = "echo 'int a;' | $CC -Werror -dM -E - | grep -q __OPTIMIZE__ && exit 1; echo '' >configured.h"
    broken = "#ifdef __OPTIMIZE_SIZE__\n#error no\n#endif\n" + "void describe(int n) { (void)n; }"
    build = 'configure = "sh configure"\ncommand = "make && objcopy --add-section .x=Makefile app"\nartifact = "app"'
    result = flagopt.tune(
        project({"Makefile": MAKEFILE, "configure": script, "rare.c": broken}, build), "size", space=FEW_FLAGS, trials=2
    )
    assert "The baseline '-Os' is skipped" in notes(result)


def test_cxx_with_the_users_own_cross_compiler_and_sysroot(arm, tmp_path):
    need("arm-linux-gnueabihf-g++")
    (tmp_path / "sdk").mkdir()
    for ours, theirs in (("acme-gcc", ARM_GCC), ("acme-g++", "arm-linux-gnueabihf-g++")):
        (tmp_path / "sdk" / ours).symlink_to(shutil.which(theirs))
    (tmp_path / "root/usr/include").mkdir(parents=True)
    (tmp_path / "root/usr/include/acme.h").write_text("#define ANSWER 42\n")
    (tmp_path / "root/lib").symlink_to("/usr/arm-linux-gnueabihf/lib")
    (tmp_path / "root/usr/arm-linux-gnueabihf").symlink_to("/usr/arm-linux-gnueabihf")
    code = (
        '#include <acme.h>\n#include <cstdio>\nint main() { try { throw ANSWER; } catch (int n) { printf("%d", n); } }'
    )
    build = 'command = "make"\nartifact = "app"\ncc = "../sdk/acme-gcc"\nsysroot = "../root"'
    folder = project({"Makefile": "app: app.cpp\n\tacme-g++ -O1 $< -o $@\n", "app.cpp": code}, build)
    assert flagopt.measure_flags(folder, "-Os -flto", **ON_ARM).front[0].ok


@pytest.mark.parametrize(
    ("build", "message"),
    [
        ('command = "make"\nartifact = "ap"', "Did you mean 'app'?"),
        ('command = "make nothing"\nartifact = "app"', "No rule to make target"),
        ('command = "make"\nartifact = "libwork.a"', "needs a driver"),
        ('command = "make"\nartifact = "../app"', "outside the project"),
        ('command = "make"', "needs artifact"),
    ],
)
def test_a_mistake_in_the_build_gets_one_message(cli, build, message):
    assert message in cli("tune", project(build=build), code=2).err


@pytest.mark.parametrize("system", ["make", "cmake", "meson", None])
def test_init_writes_a_manifest_that_works(cli, system):
    folder = project(system=system) if system else project({"answer.h": ""})
    (folder / "flagopt.toml").unlink()
    (folder / "work.h").write_text((folder / "work.h").read_text() + ("" if system else "#define ANSWER 1"))
    before = contents(folder)
    cli("init", folder)
    assert set(contents(folder)) - set(before) == {folder / "flagopt.toml"}
    assert flagopt.measure_flags(folder, "-Os", "size").front[0].checked
    assert "is there already" in cli("init", folder, code=2).err


@pytest.mark.parametrize("options", ["-Wl,-Map=app.map,--cref,--gc-sections", "-Wl,--gc-sections,-Map -Wl,app.map"])
def test_a_link_that_writes_a_map_keeps_its_other_options(options):
    def size(linking):
        rules = f"CFLAGS = -O2 -DANSWER=42\napp: main.o work.o rare.o\n\t$(CC) $^ {linking} -o $@\n"
        folder = project({"Makefile": rules}, folder=str(len(linking)))
        with (folder / "rare.c").open("a") as source:
            source.write("const char spare[900] = {1};\n")
        result = flagopt.measure_flags(folder, "-Os -ffunction-sections -fdata-sections", "size")
        assert "whole build" not in notes(result)
        return result.front[0].values["size"]

    assert size(options) == size("-Wl,--gc-sections") < size("") - 800
