"""Boots, as a user of a study meets them."""

import re

import pytest

import flagopt
from flagopt.guards.behaviour import Behaviour
from tests.support.boots import make_bootable

pytestmark = pytest.mark.slow
PULSES = """void idle(void); static void wait(unsigned rounds) { while (rounds--) idle(); }
int main(void) { for (;;) { DATA = 0; wait(500); DATA = 1; wait(500); } }"""
SEEN = r"Behaves as your build over [\d,]+ peripheral accesses, reaching \d+% of the code\."


def test_a_study_offers_only_what_boots_alike_says_how_much_it_saw_and_keeps_its_seeds(monkeypatch, tmp_path):
    project = make_bootable(main=PULSES, hook="void idle(void) {}")
    result = flagopt.tune(project, "size", trials=2, seed=1, jobs=1)
    assert any("a wait has all but vanished" in each.diagnostic for each in (*result.baselines, *result.trials()))
    assert re.search(SEEN, " ".join(result.export("make").replace("#", " ").split()))

    monkeypatch.setenv("FLAGOPT_CACHE", str(tmp_path / "empty"))
    monkeypatch.setattr(Behaviour, "_search", lambda *_: pytest.fail("the seeds were searched for again"))
    assert "Verified" in result.verify()
