import random

import pytest

from flagopt.measure.statistics import Reading, differ, estimates, relative_noise


def experiment(source, truths, drift=0.0, layout_luck=0.0, passes=1):
    luck = {(name, layout): source.gauss(1, layout_luck) for name in truths for layout in range(8)}
    return estimates(
        Reading(name, turn, turn % 8, truth * load * luck[name, turn % 8] * source.gauss(1, 0.02))
        for turn in range(8 * passes)
        for load in [source.gauss(1, drift)]
        for name, truth in truths.items()
    )


@pytest.mark.slow
def test_intervals_hold_the_truth_about_nineteen_times_in_twenty():
    source = random.Random(1)
    found = [experiment(source, dict.fromkeys("abcdef", 1.0))["a"] for _ in range(400)]
    assert 0.9 <= sum(each.low <= 1 <= each.high for each in found) / 400 <= 0.995


@pytest.mark.slow
@pytest.mark.parametrize("trouble", [{"drift": 0.1}, {"layout_luck": 0.04, "passes": 4}])
def test_neither_drift_nor_a_lucky_layout_makes_false_differences(trouble):
    source = random.Random(2)
    found = [experiment(source, dict.fromkeys("abcdef", 1.0), **trouble) for _ in range(200)]
    assert sum(differ(each["a"], each["b"]) for each in found) <= 16


def test_a_true_gain_shows_through_drift():
    source = random.Random(3)
    found = [experiment(source, {**dict.fromkeys("abcde", 1.0), "f": 0.95}, drift=0.1) for _ in range(100)]
    assert sum(differ(each["a"], each["f"]) for each in found) >= 90


def test_noise_is_not_inflated_by_drift_or_an_outlier():
    source = random.Random(4)
    values = [source.gauss(1 + step / 4000, 0.01) for step in range(400)]
    values[7] = 5
    assert relative_noise(values) == pytest.approx(0.01, rel=0.2)
