"""Minimising by measurement, where no two samples agree."""

import pytest

import flagopt
from flagopt.evaluation.evaluator import MOST_SAMPLES
from tests.support.synthetic import Defines

LONG = ("-O2", "-DA=1", "-DB=1")


def both_help(defines):
    return 2 * 0.5**defines.a * 0.9**defines.b


@pytest.fixture
def winner(synthetic):
    synthetic.seconds, synthetic.noise = both_help, 0.01
    (point,) = synthetic.tune(A=[1], B=[1]).front
    assert point.flags == LONG
    return point


def test_a_flag_whose_effect_is_within_the_noise_goes_and_the_figures_keep_the_studys_scale(synthetic, winner):
    synthetic.seconds = lambda defines: both_help(defines._replace(b=1))
    synthetic.slowness = 1.5
    (shortened,) = flagopt.minimize(jobs=1)
    (stored,) = flagopt.load().front
    assert shortened.after.flags == stored.flags == ("-O2", "-DA=1")
    assert stored.values["time"] == pytest.approx(winner.values["time"], rel=0.02)
    (low, high), (old_low, old_high) = stored.intervals["time"], winner.intervals["time"]
    assert high - low > old_high - old_low, "it carries the doubt of both measurements"


@pytest.mark.parametrize(("tolerance", "flags"), [(0.005, LONG), (0.2, ("-O2", "-DA=1"))])
def test_a_flag_that_gains_more_than_the_tolerance_stays(winner, tolerance, flags):
    flagopt.minimize(tolerance=tolerance, jobs=1)
    assert flagopt.load().front[0].flags == flags


def test_a_short_set_that_was_only_lucky_is_refused_on_fresh_samples(synthetic, winner):
    short = Defines(a=1)
    lucky_until = synthetic.runs[short] + MOST_SAMPLES
    synthetic.seconds = lambda each: 0.85 if each == short and synthetic.runs[short] <= lucky_until else both_help(each)
    (shortened,) = flagopt.minimize(jobs=1)
    assert synthetic.runs[short] >= lucky_until + 8
    assert shortened.after.flags == flagopt.load().front[0].flags == LONG
