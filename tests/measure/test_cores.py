"""Studies of the cores that have a model, and of those that have none."""

import sqlite3
from contextlib import closing

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import flagopt
from flagopt.measure.cycles.catalogue import modelled_core, modelled_cpus
from flagopt.measure.cycles.model import Block
from flagopt.store.upgrade import upgrade_fingerprint
from tests.support.kernels import measure

pytestmark = pytest.mark.slow
ONE_TRIAL = {"target": "qemu-arm", "trials": 1, "jobs": 1, "strategy": "random", "db": "study.db"}


@pytest.fixture
def sums(workload, arm, tmp_path):
    (tmp_path / "two.toml").write_text('extends = "none"\nlevels = ["-O2"]\n[options]\n"-DN" = { values = [1, 2] }')
    return workload()


def store_version(version):
    with closing(sqlite3.connect("study.db")) as database, database:
        database.execute(
            """UPDATE studies SET fingerprint = json_set(fingerprint, '$."target:cycle model"', ?)""", [version]
        )


def test_a_study_goes_on_with_its_own_model_or_after_none_but_not_with_another(sums):
    flagopt.tune(sums, "instructions", cpu="cortex-a72", space="two.toml", **ONE_TRIAL)
    store_version("0badc0de")
    with pytest.raises(flagopt.InputError, match="cycle model: was 0badc0de"):
        flagopt.resume(trials=2, db="study.db")
    no_model = {"the manifest's run": "", "cycle model": "dc937b59"}  # As 7ae2e0c stored it for this core.
    store_version(upgrade_fingerprint(no_model, "sums", "default")["target:cycle model"])
    assert len(flagopt.resume(trials=2, db="study.db").candidates()) == 2


def test_a_replay_does_not_judge_cycles_against_those_of_another_model(sums):
    uid = flagopt.tune(sums, "time", cpu="cortex-a7", space="two.toml", **ONE_TRIAL).pick("fastest").uid
    assert flagopt.replay(uid, db="study.db").figures[0].verdict == "agrees"
    store_version("0badc0de")
    assert flagopt.replay(uid, db="study.db").figures[0].verdict == "not comparable"


def test_time_on_a_core_with_no_model_is_refused_with_two_ways_on(sums, cli):
    said = cli("tune", sums, "--target", "qemu-arm", "--cpu", "cortex-a78", code=2).err
    assert "no cycle model of cortex-a78" in said
    assert "--objective instructions" in said and "--target ssh://" in said


@pytest.mark.parametrize(("cpu", "length"), [("cortex-a720", 16), ("neoverse-v1", 32)])
def test_a_core_with_sve_is_emulated_with_vectors_of_its_own_length(cpu, length):
    counted = measure("aarch64", ".arch armv8.2-a+sve; cntb x3; 2: subs x3,x3,#1; bne 2b", 1, cpu)
    assert counted == {"instructions": 9 + 2 * length}


@pytest.mark.parametrize("arch", ["arm", "aarch64"])
def test_any_code_has_a_cost_whatever_the_order_of_its_blocks(arch):
    models = [modelled_core(arch, cpu).model for cpu in modelled_cpus(arch)]

    @settings(max_examples=60, derandomize=True, deadline=None)
    @given(st.lists(st.binary(min_size=16, max_size=16), min_size=1, max_size=4))
    def check(codes):
        blocks = [Block(4096 + 16 * number, 100, 4, code) for number, code in enumerate(codes)]
        for model in models:
            assert model.cycles(blocks) == model.cycles(blocks[::-1]) >= 100 * len(blocks)

    check()
