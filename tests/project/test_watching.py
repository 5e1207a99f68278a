"""However a build calls its compiler, the call is seen."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import flagopt
from flagopt import project as package
from flagopt.host import elf
from flagopt.project.observation import observe
from tests.support.projects import MAKEFILE, project
from tests.support.tools import need, output_of

pytestmark = pytest.mark.slow
GCC = shutil.which("gcc")
WORK = "-O1 -c work.c"


@pytest.mark.parametrize(
    ("tool", "command"),
    [
        ("gcc", f"{GCC} {WORK}"),
        ("gcc", f"env -i PATH=/usr/bin:/bin /bin/sh -c 'cc {WORK}'"),
        ("gcc", f"ln -s {GCC} compile && ./compile {WORK}"),
        ("gcc", f"""printf '#!/bin/sh\\nexec {GCC} -O1 "$@"' >my-gcc; chmod +x my-gcc; ./my-gcc -c work.c"""),
        ("gcc", f"echo work.c | nice xargs {GCC} -O1 -c"),
        ("gcc", f"echo '@inner -c' >outer; echo -O1 >inner; {GCC} @outer work.c"),
        ("gcc", f"""{sys.executable} -Sc 'import subprocess; subprocess.run("{GCC} {WORK}".split(), env={{}})'"""),
        ("ccache", f"ccache {GCC} {WORK}"),
        ("ccache", f'ln -s "$(command -v ccache)" gcc && ./gcc {WORK}'),
        ("clang", f'"$(command -v clang)" {WORK}'),
    ],
)
def test_a_compile_is_seen_once_with_its_real_arguments(tool, command):
    need(tool)
    with observe(project(), None, command) as seen:
        assert seen.failure is None
        compiles = [(each.options, each.sources) for each in seen.invocations if each.compiles]
        assert compiles == [(("-O1",), ["work.c"])]


def test_an_scons_tree_that_is_built_already_is_compiled_again():
    folder = project({"SConstruct": "Object('work.c')"})
    output_of(need("scons"), cwd=folder)
    with observe(folder, None, "scons") as seen:
        assert [each.sources for each in seen.invocations if each.compiles] == [["work.c"]]


def test_without_a_place_for_the_library_compilers_on_path_are_still_seen(tmp_path, monkeypatch):
    (tmp_path / "a b").mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "a b"))
    with observe(project(), None, f'test -z "$LD_PRELOAD" && cc {WORK}') as seen:
        assert [each.sources for each in seen.invocations if each.compiles] == [["work.c"]]


@given(st.lists(st.text(alphabet="a \t\n\r'\"\\$é`*", max_size=6), min_size=1, max_size=4), st.sampled_from("'\"\\"))
def test_a_response_file_is_read_as_it_was_quoted(words, style):
    words = [f"-D{word}" for word in words]

    def quoted(word):
        if style == "\\":
            return "".join(f"\\{letter}" for letter in word)
        return style + word.replace("\\", "\\\\").replace(style, f"\\{style}") + style

    Path("options").write_bytes("\r\n".join(map(quoted, words)).encode())
    script = Path(package.__file__).with_name("response_files.awk")
    shell = 'eval "set -- $(LC_ALL=C awk -f "$0" -- @options @absent)"; printf "%s\\0" "$@"'
    said = subprocess.run(["sh", "-c", shell, script], capture_output=True, check=True).stdout
    assert said.decode().split("\0")[:-1] == [*words, "@absent"]


def test_a_project_that_ld_links_is_tuned_by_its_whole_build_without_lto():
    rules = "app: work.o\n\tld -e work work.o -o app\nwork.o:\n\tgcc -O2 -c work.c\n"
    result = flagopt.measure_flags(project({"Makefile": rules}), ["-O0", "-Os -flto"], "size", target="none")
    assert result.front[0].values["size"] > result.front[1].values["size"] > 20
    assert not [note for note in result.report.notes if "not tuned" in note]


def test_a_program_that_is_patched_after_its_link_still_gets_the_links_flags():
    command = "make && echo sum >sum && objcopy --update-section .note.ABI-tag=sum app"
    folder = project(build=f'command = "{command}"\nartifact = "app"')
    flags = ["-Os -ffunction-sections", "-Os -ffunction-sections -Wl,--gc-sections"]
    whole, collected = flagopt.measure_flags(folder, flags, "size", target="none").front
    assert collected.values["size"] < whole.values["size"]


def test_a_script_rebuilds_a_point_of_a_build_that_names_its_compiler_by_path(cli):
    folder = project({"Makefile": MAKEFILE.replace("CC = gcc", f"CC = {GCC}") + "rare.o: CFLAGS += -O0\n"})
    smallest = flagopt.tune(folder, "size", trials=0).pick("smallest")
    cli("replay", smallest.uid, "--script", "-o", "again.sh")
    assert output_of("sh", "again.sh", env={**os.environ, "out": str(Path.cwd())}) == "3205961680 0 42\n"
    assert elf.loaded(Path("program").read_bytes()).size == smallest.values["size"]
