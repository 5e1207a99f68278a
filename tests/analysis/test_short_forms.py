"""Which of a point and its short form stands on the front."""

from types import SimpleNamespace

from flagopt.analysis.short_forms import with_short_forms
from flagopt.model.goal import MODELLED_TIME, STANDARD_METRICS, Goal
from flagopt.model.trial import Origin, Status, Trial

STUDY = SimpleNamespace(goal=Goal((MODELLED_TIME, STANDARD_METRICS["size"])), noisy_metrics=())


def trial(number, flags, time, size, origin=Origin.SEARCH, **more):
    words = ("-O2", *(f"-fflag{each}" for each in range(flags)))
    return Trial(number, origin, words, str(number), Status.OK, values={"time": time, "size": size}, **more)


def short_form(number, long, flags, time, size):
    return trial(number, flags, time, size, Origin.MINIMISED, parent=long.number, allowance={"time": 0.01, "size": 0})


BASELINES = [trial(0, 0, 1200, 500, Origin.BASELINE)]
LONG = trial(1, 27, 1000, 960)
SHORT = short_form(2, LONG, 8, 1005, 930)


def standing(front, *pairs):
    return {each.number for each in with_short_forms(front, pairs, BASELINES, STUDY)}


def test_a_short_form_stands_for_its_point():
    assert standing([LONG], (LONG, SHORT)) == {2}


def test_a_long_point_stays_away_when_another_point_outdoes_its_short_form():
    assert standing([LONG, trial(3, 10, 1003, 920)], (LONG, SHORT)) == {3}


def test_it_comes_back_if_that_point_has_given_way_to_one_beyond_its_allowance():
    other = trial(3, 10, 1003, 920)
    assert standing([LONG, other], (LONG, SHORT), (other, short_form(4, other, 5, 1012, 920))) == {1, 4}
