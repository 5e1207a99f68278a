"""Reading a compiler's command line loses no word, and parts no option from its value."""

import shlex

import pytest
from hypothesis import given
from hypothesis import strategies as st

from flagopt.model.candidate import Candidate
from flagopt.model.command_line import TAKE_A_VALUE, CommandLine, join_params, split_params
from flagopt.model.flags import Safety, safety_of

VALUES = st.sampled_from(["a.h", "b.c", "-O3", "-o", "k=v", "my folder", "-Wl,-s", "x.o"])
PAIRS = st.tuples(st.sampled_from(sorted(TAKE_A_VALUE)), VALUES)
SINGLES = st.sampled_from("-O2 -flto -g -Iinc -DX=1 -lm main.c x.o -Wl,--gc-sections --param=k=1 -c".split())
ARGUMENTS = st.lists(PAIRS | SINGLES.map(lambda word: (word,)))

KEPT = [["--cref"], ["--gc-sections"], ["-z", "now"], ["-T", "link.ld"], ["--wrap=malloc"], ["--defsym", "a=1"]]
OUTPUTS = [["-Map=fw.map"], ["-Map", "fw.map"], ["--Map=fw.map"], ["--dependency-file", "fw.d"]]


def flat(groups):
    return tuple(word for group in groups for word in group)


@given(st.lists(st.text() | SINGLES | st.sampled_from(sorted(TAKE_A_VALUE))))
def test_any_words_come_back_as_they_were_given(words):
    assert CommandLine.parse(words).words == tuple(words)


@given(ARGUMENTS)
def test_an_option_stays_with_its_value(arguments):
    line = CommandLine.parse(flat(arguments))
    assert [each.words for each in line.arguments] == arguments
    assert line.sources.count("b.c") == 0


@given(ARGUMENTS)
def test_one_word_for_each_option_means_the_same(arguments):
    meaning = [(each.name, each.value) for each in CommandLine.parse(flat(arguments)).arguments]
    again = CommandLine.parse(split_params(join_params(flat(arguments))))
    assert [(each.name, each.value) for each in again.arguments] == meaning


@given(st.lists(st.sampled_from(KEPT + OUTPUTS)), st.data())
def test_a_link_loses_its_outputs_and_nothing_else_however_they_are_spelled(options, data):
    argv = []
    for word in flat(options):
        way = data.draw(st.sampled_from(["same list", "new list", "-Xlinker"]))
        if way == "same list" and argv and argv[-1].startswith("-Wl,"):
            argv[-1] += f",{word}"
        else:
            argv += ["-Xlinker", word] if way == "-Xlinker" else [f"-Wl,{word}"]
    left = CommandLine.parse([*argv, "-o", "fw.elf"]).without_outputs().words
    passed = tuple(part for word in left for part in word.split(",") if part not in ("-Wl", "-Xlinker"))
    assert passed == flat(each for each in options if each in KEPT)


def test_a_compile_keeps_the_defines_that_share_a_word_with_its_dependency_file():
    line = CommandLine.parse(shlex.split("-Wp,-MD,a.d,-D_FORTIFY_SOURCE=2 -MF a.d -MTa.o -c a.c --output=a.o"))
    assert line.without_outputs().words == ("-Wp,-D_FORTIFY_SOURCE=2", "a.c")
    assert line.last("-o") == "a.o"


@pytest.mark.parametrize(
    "flags",
    ["-include a.h -include b.h -include a.h", "-Xlinker -z -Xlinker now -Xlinker -z -Xlinker relro", "-la -lb -la"],
)
def test_a_candidate_keeps_options_that_add_up(flags):
    candidate = Candidate.of(flags.split())
    assert candidate.with_build_settings(candidate.build_settings).flags == tuple(flags.split())


@pytest.mark.parametrize(
    "words", ["-Ta.ld", "-T a.ld", "-Wl,-T,a.ld", "-Wl,--script=a.ld", "-Wl,-s,-Ta.ld", "-Wl,-T -Wl,a.ld"]
)
def test_a_linker_script_is_found_in_every_spelling(words):
    assert CommandLine.parse([*words.split(), "-Ttext=0x800", "-Wl,-Tbss=0x20"]).linker_scripts == ["a.ld"]


def test_a_flag_has_its_class_in_a_list_for_the_linker_too():
    assert safety_of("-Wl,--gc-sections,-z,norelro") is Safety.HARDENING
    assert safety_of("-Wl,--gc-sections,-z,relro") is Safety.SAFE
