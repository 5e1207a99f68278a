"""What holds for every export format. One that goes into a build also needs its command in exports/building.py."""

import csv
import io
import json
import shlex
import tempfile
from dataclasses import replace
from pathlib import Path

import optuna
import pytest
from hypothesis import Phase, example, given, settings
from hypothesis import strategies as st

import flagopt
from flagopt.formats.exports.registry import export_format, format_for, format_names
from flagopt.model.built_with import BuiltWith
from flagopt.model.candidate import pack_counts
from flagopt.model.kept import Kept, Restated
from flagopt.model.trust import Trust
from tests.formats.exports.building import (
    COMMANDS,
    FILE_NAMES,
    MAIN,
    Spy,
    build,
    built_with,
    identity,
    level,
    of_an_untried_build,
    point,
    run,
    simple_build,
    write,
)
from tests.support.fixtures import make_workload
from tests.support.tools import PROGRAMS, need

FORMATS = [name for name in format_names() if not export_format(name).reads_project]
FOR_A_BUILD = [name for name in FORMATS if export_format(name).for_a_build]
ONE_POINT = [name for name in FORMATS if export_format(name).one_point]

HARD = (
    r'"a\tb"',
    r'"a\\b"',
    '"it\'s"',
    '"$<CONFIG>"',
    "$(CC) ${X} $$ `id`",
    "a;b",
    r"\#",
    "#",
    "\\",
    "'''",
    "]==]",
    "@DIRNAME@",
)
PIECES = st.sampled_from([*HARD, *" \t\"'\\$#;%&|<>()[]{}*?~!,:=@`", "é", "endef", "a"])
VALUES = st.lists(st.lists(PIECES, max_size=6).map("".join), min_size=60, max_size=60)


def text_of(result, format):
    if format != "optuna":
        return result.export(format)
    result.export_optuna("study.db")
    return str(optuna.load_study(study_name=result.name, storage="sqlite:///study.db").trials[-1].user_attrs)


def flags_read_back(result, format, folder):
    """As the program that the format is for gets them."""
    if format in FOR_A_BUILD:
        spy = Spy(folder / "spy")
        done = build(result, format, MAIN | simple_build(format, ["main.c"]), folder, **spy.env)
        assert done.returncode == 0, done.stdout
        return spy.given("main.c")
    if format == "optuna":
        result.export_optuna(folder / "study.db")
        study = optuna.load_study(study_name=result.name, storage=f"sqlite:///{folder}/study.db")
        return shlex.split(study.trials[-1].user_attrs["flags"])
    readers = {
        "json": lambda text: json.loads(text)["points"][0]["flags"],
        "csv": lambda text: shlex.split(next(csv.DictReader(io.StringIO(text)))["flags"]),
    }
    return readers[format](result.export(format))


@pytest.mark.slow
@pytest.mark.parametrize("format", FORMATS)
@settings(max_examples=1, phases=[Phase.explicit, Phase.generate])
@given(values=VALUES.filter(lambda values: len(set(values)) > 20))
@example(values=HARD)
def test_any_flag_arrives_unchanged(format, values):
    flags = [f"-DT{number}={value}" for number, value in enumerate(values)]
    with tempfile.TemporaryDirectory() as folder:
        arrived = flags_read_back(point(["-O2", *flags]), format, Path(folder))
    assert [word for word in arrived if word.startswith("-DT")] == flags


@pytest.fixture(scope="module")
def tuned(tmp_path_factory):
    flags = "-O2 -fno-ivopts --param=max-unroll-times=2 --param=max-peel-times=2 -funroll-loops -flto -Wl,--gc-sections"
    found = flagopt.measure_flags(make_workload(folder=tmp_path_factory.mktemp("work")), flags, "size")
    found = of_an_untried_build(found)
    return replace(found, report=replace(found.report, study=replace(found.report.study, name="a\\\nb $(x) #")))


@pytest.mark.slow
@pytest.mark.parametrize("format", FOR_A_BUILD)
def test_its_documented_use_gives_the_measured_binary_in_a_folder_of_any_name(tuned, format):
    folder = Path("Zoë's app 2")
    files = {"sums.c": (PROGRAMS / "sums.c").read_text(), **simple_build(format, ["sums.c"])}
    done = build(tuned, format, files, folder)
    assert (done.returncode, "\nflagopt:" in f"\n{done.stdout}") == (0, False), done.stdout
    assert identity(next(folder.glob("**/app"))) == tuned.front[0].binary


@pytest.mark.slow
@pytest.mark.parametrize("format", ["make", "cmake", "meson"])
def test_an_export_works_after_a_checkout_has_given_it_crlf(format):
    spy, text = Spy(), point(["-Os"]).export(format).replace("\n", "\r\n")
    write(".", MAIN | simple_build(format, ["main.c"]) | {FILE_NAMES[format]: text})
    done = run(COMMANDS[format], **spy.env)
    assert (done.returncode, level(spy.given("main.c"))) == (0, "-Os"), done.stdout


NEEDS = {
    "a variable": ({"variables": {"THREADS": "7"}}, "THREADS"),
    "a file's flags": ({"files": {"hot.c": ("-O3",)}}, "hot.c"),
    "a profile": ({"profile": {"hot.c": pack_counts(b"counts")}}, "profile"),
    "a kept level": ({"context": {"kept": Kept(levels={"delay.c": "-O0"})}}, "delay.c"),
    "a kept flag": ({"context": {"kept": Kept(restated=(Restated("-fno-vectorize", "-O"),))}}, "-fno-vectorize"),
}


@pytest.mark.slow
@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("need", NEEDS)
def test_what_a_point_needs_is_in_the_export_or_in_its_refusal(format, need):
    fields, word = NEEDS[need]
    try:
        said = text_of(point(["-Os", "-Wl,--gc-sections"], **fields), format)
        assert "-Wl,--gc-sections" in said
    except flagopt.InputError as refusal:
        said = refusal.problem
        assert format not in ONE_POINT
    assert word in said


@pytest.mark.slow
@pytest.mark.parametrize("format", ONE_POINT)
def test_each_file_gets_its_own_flags_and_a_kept_file_none(format):
    sources = ["main.c", "hot.c", "delay.c", "lib/delay.c"]
    context = {"kept": Kept(levels={"delay.c": "-O0"}), "built_with": replace(built_with(), namesakes=("lib/delay.c",))}
    result = point(["-Os", "-flto", "-fno-ivopts", "-DT=1"], context, files={"hot.c": ("-O3",)})
    spy = Spy()
    done = build(result, format, dict.fromkeys(sources, "") | MAIN | simple_build(format, sources), **spy.env)
    assert done.returncode == 0, done.stdout
    calls = {name: spy.given(name, unless="lib/delay.c") for name in sources}
    assert [level(calls[name]) for name in sources] == ["-Os", "-O3", "-O0", "-Os"]
    assert calls["delay.c"][-3:] == ["-DT=1", "-O0", "-fno-lto"]
    assert ["-fno-ivopts" in calls[name] for name in sources] == [True, True, False, True]


@pytest.mark.slow
@pytest.mark.parametrize("format", ONE_POINT)
def test_with_a_compiler_for_another_machine_the_build_says_so(format):
    cc = need("aarch64-linux-gnu-gcc")
    drivers = {"c": (cc,), "cpp": (cc,)}
    result = point(
        ["-O2", "-mtune=cortex-a53"], {"built_with": BuiltWith("aarch64-linux-gnu", (), drivers, (), "make")}
    )
    said = build(result, format, MAIN | simple_build(format, ["main.c"])).stdout
    assert [line for line in said.splitlines() if line.startswith("flagopt: ") and "for aarch64-linux-gnu" in line]
    assert "bad value" not in said


@pytest.mark.parametrize("format", ONE_POINT)
def test_the_header_says_how_far_modelled_cycles_can_be_trusted(format):
    report = point(["-O2"], {"cpu": "cortex-a7"}).report
    (size,) = report.study.goal.objectives
    goal = replace(report.study.goal, objectives=(replace(size, modelled=True, trust=Trust.BORROWED),))
    text = flagopt.Result(replace(report, study=replace(report.study, goal=goal))).export(format)
    assert "# Cycle model of cortex-a7: borrowed.\n" in text


@pytest.mark.parametrize("format", FOR_A_BUILD)
def test_a_line_break_in_a_flag_is_refused(format):
    with pytest.raises(flagopt.InputError, match="line break"):
        point(["-DA=1\nendef"]).export(format)


@pytest.mark.parametrize("format", FOR_A_BUILD)
def test_an_imported_study_cannot_name_a_command(format):
    theirs = {"c": ("/evil",), "cpp": ("/evil",)}
    context = {
        "imported": True,
        "compiler_command": "/evil",
        "built_with": BuiltWith("$(/evil)-x", ("`/evil`",), theirs),
    }
    assert "/evil" not in point(["-O2"], context).export(format)
    with pytest.raises(flagopt.InputError, match="run other code"):
        point(["-fplugin=/evil"], context).export(format)


@pytest.mark.parametrize("format", FORMATS)
def test_a_format_is_documented_and_chosen_by_its_suffix(format):
    page = (PROGRAMS.parents[1] / "docs" / "exports.md").read_text()
    assert f"`{format}`" in page
    assert (format in COMMANDS) == (format in FOR_A_BUILD)
    if suffix := export_format(format).suffix:
        assert format_for(Path(f"tuned{suffix.upper()}")) == format
