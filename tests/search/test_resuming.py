"""A study that stops anywhere goes on as if it had not."""

import pytest
import sqlalchemy as sa

import flagopt
from flagopt.search.ask_tell import AskTell
from flagopt.space.space import load_space
from flagopt.store.schema import trials
from flagopt.store.store import open_store
from flagopt.strategies.registry import built_in_strategies
from tests.support.boards import PI_3
from tests.support.tools import FEW_FLAGS


@pytest.mark.slow
@pytest.mark.parametrize("strategy", built_in_strategies())
def test_what_is_stored_at_any_trial_leads_to_the_same_next_one(workload, strategy):
    """`auto` goes past its refits and its first restart."""
    count = 70 if strategy == "auto" else 24
    whole = flagopt.tune(workload(), target="simulated", strategy=strategy, trials=count, jobs=1, seed=2).candidates()
    with open_store() as store:
        for trial in reversed(whole):
            with store.database.writing() as connection:
                connection.execute(sa.delete(trials).where(trials.c.number >= trial.number))
            records = store.get(None)
            asked = AskTell(records, load_space(records.space())).ask()
            assert (asked.number, asked.candidate.flags) == (trial.number, trial.flags)


@pytest.mark.slow
def test_another_cpu_is_refused_on_a_board(arm, cli, workload, lab, brief_timing):
    words = (
        "tune",
        workload(),
        "--target",
        lab.board(PI_3).url,
        "--objective",
        "size",
        "--trials",
        0,
        "--space",
        FEW_FLAGS,
    )
    cli(*words)
    assert "--cpu: was not set, is now cortex-a72" in cli(*words, "--cpu", "cortex-a72", code=2).err
