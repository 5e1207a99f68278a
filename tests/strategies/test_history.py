"""Who is blamed for a build that fails, or takes very long."""

from flagopt.strategies.history import History, Observation


def trust(*trials):
    """Each trial is its genes, whether it passed, and its build's seconds. The first is a baseline."""
    seen = (
        Observation(number, bytes(genes), (1.0,) if passed else None, baseline=not number, build_seconds=seconds)
        for number, (genes, passed, seconds) in enumerate(trials)
    )
    return History.of(seen).trust((4, 2))[:, 1].tolist()


def test_a_lone_suspect_takes_all_the_blame_and_one_that_has_passed_none():
    assert trust(([0, 0, 0, 0], True, 10), ([0, 1, 0, 0], True, 10), ([0, 1, 1, 0], False, 0)) == [1, 1, 0, 1]


def test_the_setting_that_failures_share_takes_most():
    _, shared, first, second = trust(([0, 0, 0, 0], True, 10), ([0, 1, 1, 0], False, 0), ([0, 1, 0, 1], False, 0))
    assert shared < 0.01 and first == second > 0.5


def test_a_very_slow_build_counts_as_a_failure_unless_it_is_short_all_the_same():
    assert trust(([0, 0, 0, 0], True, 10), ([0, 1, 0, 0], True, 120), ([0, 0, 1, 0], True, 25)) == [1, 0, 1, 1]
    assert trust(([0, 0, 0, 0], True, 0.1), ([0, 1, 0, 0], True, 2)) == [1, 1, 1, 1]
