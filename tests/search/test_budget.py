"""A study ends when its budget says, and no sooner."""

from types import SimpleNamespace

import flagopt


def test_patience_counts_from_the_last_trial_that_improved_the_front(synthetic):
    gains_at, order = (2, 5), []

    def seconds(defines):
        if defines.a and defines.a not in order:
            order.append(defines.a)
        place = order.index(defines.a) + 1 if defines.a else 0
        return 1 / place if place in gains_at else 1 + place

    synthetic.seconds = seconds
    synthetic.tune(A=range(1, 40), trials=0)
    assert len(flagopt.resume(patience=3, jobs=1).candidates()) == 5 + 3


def test_a_time_budget_ends_a_study_once_it_is_spent(synthetic, monkeypatch):
    def clock():
        """Each candidate takes ten minutes."""
        return 600 * sum(bool(defines.a) for defines in synthetic.runs)

    monkeypatch.setattr("flagopt.search.ask_tell.time", SimpleNamespace(monotonic=clock))
    synthetic.tune(A=range(1, 40), trials=0)
    assert len(flagopt.resume(time_budget="1h", trials=3, jobs=1).candidates()) == 3
    result = flagopt.resume(time_budget="35m", jobs=1)
    assert (len(result.candidates()), result.report.study.seconds) == (3 + 4, 7 * 600)
