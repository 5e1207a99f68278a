"""The model of GCC 4.9, against what that compiler printed and what a Raspberry Pi 3 recorded."""

import csv
import gzip
import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from flagopt.model.flags import PARAM, Safety
from flagopt.space.definition import load_definition
from flagopt.space.listing import Listing
from flagopt.space.resolve import modelled_space, searched_space
from flagopt.space.space import dump_space, load_space
from tests.support.spaces import violations
from tests.support.tools import recorded

MODEL = modelled_space(load_definition("gcc-4.9"))
SEARCHED = searched_space(MODEL, (), ())


@pytest.fixture(scope="module")
def points():
    with gzip.open(recorded("rpi3/measurements.jsonl.gz")) as lines:
        return [point for point in map(json.loads, lines) if point["compiler_version"] == "4.9.2"]


@pytest.fixture(scope="module")
def listing():
    def text(name):
        return recorded(f"gcc-4.9/{name}.txt").read_text()

    optimizers = {f"-{level}": text(f"optimizers-{level}") for level in ("O2", "O1", "O3", "Os")}
    return Listing(optimizers, text("common-O2") + text("target"), text("params"))


def test_every_recorded_flag_string_parses_and_comes_back_whole(points):
    assert len(points) > 1000
    known = given_in_all = 0
    for point in points:
        flags = point["flags"].replace("--param ", "--param=").split()
        candidate = MODEL.parse(point["flags"].split())
        assert list(candidate.flags) == flags
        assert sorted([*candidate.settings.values(), *candidate.extra]) == sorted(flags)
        assert all(
            flag.replace("no-", "").startswith(name.replace("no-", "")) for name, flag in candidate.settings.items()
        )
        assert MODEL.parse(candidate.flags) == candidate
        known, given_in_all = known + len(candidate.settings), given_in_all + len(flags)
    assert known > 0.9 * given_in_all


def test_flags_outside_the_space_are_kept_and_the_last_setting_wins():
    candidate = MODEL.parse(["-O2", "-fwpa", "-fivopts", "--param", "max-unroll-times=5", "-fno-ivopts", "-DX=1"])
    assert candidate.extra == ("-fwpa", "-DX=1")
    assert list(candidate.settings.values()) == ["-O2", "-fno-ivopts", "--param=max-unroll-times=5"]


@pytest.mark.parametrize(
    "flags",
    [
        "-fno-unit-at-a-time -ftoplevel-reorder",
        "-fsection-anchors -fno-unit-at-a-time",
        "-fno-toplevel-reorder -fsection-anchors",
        "-fwpa",
        "-fcheck-data-deps",
        "--param sms-min-sc=0",
        "--param min-vect-loop-bound=0",
        "-fprefetch-loop-arrays --param l1-cache-line-size=48",
    ],
)
def test_recorded_failures_are_ruled_out(flags):
    assert violations(SEARCHED, ["-O3", *flags.split()])
    assert not violations(SEARCHED, ["-O3", "-fno-ivopts", "-funroll-loops"])


def test_no_flag_set_that_failed_on_the_board_is_in_the_space(points):
    failed = [point["flags"].split() for point in points if point["outcome"] != "ok"]
    assert len(failed) > 40
    assert [flags for flags in failed if not violations(SEARCHED, flags)] == []
    assert sum(not violations(SEARCHED, point["flags"].split()) for point in points) > 250, "it rules out everything"


def test_every_listed_optimisation_is_modelled(listing):
    listed = {option.name for option in listing.options()}
    assert len(listed) > 180
    assert listed - {option.name for option in MODEL.options} == set()


def test_every_modelled_option_is_one_that_the_compiler_lists(listing):
    names = {option.name for option in SEARCHED.options if re.match(r"-[fm]|--param", option.name)}
    assert names - listing.honoured() == set()


def test_params_have_their_defaults_and_stay_in_bounds():
    options = {option.name: option for option in MODEL.options}
    with recorded("gcc-4.9/params.csv").open() as file:
        for row in csv.DictReader(file):
            values = options[PARAM + row["name"]].range
            assert values.default == int(row["default"])
            assert int(row["min"]) <= values.low <= values.high <= int(row["max"] or 2**31), row


@given(st.data())
def test_a_candidate_survives_the_way_to_flags_and_back(data):
    genes = data.draw(st.randoms(use_true_random=True))
    genome = SEARCHED.repair(bytes(genes.randrange(len(option.settings)) for option in SEARCHED.options))
    flags = SEARCHED.flags(genome)
    assert SEARCHED.genome(flags) == genome
    assert flags[0].startswith("-O")
    assert violations(SEARCHED, flags) == []


def test_a_snapshot_gives_the_same_space():
    assert load_space(dump_space(SEARCHED)) == SEARCHED


def test_every_option_has_a_group_and_the_abi_is_never_searched():
    assert [option.name for option in MODEL.options if option.group == "other"] == []
    everything = searched_space(MODEL, ["fast-math", "semantics", "unwind", "hardening", "threads"], ())
    assert {option.safety for option in everything.options}.isdisjoint({Safety.ABI, Safety.EXCLUDED})
