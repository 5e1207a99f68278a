"""Of points that one model cannot tell apart, the one whose gain a second model shares is reported."""

import pytest

from flagopt.analysis.second_model import preferring_survivors
from flagopt.model.goal import MODELLED_TIME, STANDARD_METRICS, Goal
from flagopt.model.trial import Origin, Status, Trial

GOAL = Goal((MODELLED_TIME, STANDARD_METRICS["size"]))


def trial(name, time, second, size=100, flags=1, status=Status.OK):
    values = {"time": time, "time-on-cortex-a55": second, "size": size}
    words = ("-O2", *(f"-fflag{number}" for number in range(flags)))
    return Trial(int.from_bytes(name.encode()), Origin.SEARCH, words, name, status, values=values, checked=True)


BASELINE, DOUBTFUL = trial("baseline", 1000, 1000), trial("doubtful", 800, 990)


def reported(front, *others):
    return [each.uid for each in preferring_survivors(front, [BASELINE], GOAL, lambda: others)]


def test_a_near_equal_point_whose_gain_survives_takes_the_place_of_one_whose_gain_does_not():
    assert reported([DOUBTFUL], trial("slower", 815, 800), trial("sound", 810, 850)) == ["sound"]


@pytest.mark.parametrize(
    "rival",
    [
        trial("clearly slower", 830, 800),
        trial("larger", 801, 800, size=101),
        trial("long", 801, 800, flags=13),
        trial("doubtful too", 801, 950),
        trial("broken", 801, 800, status=Status.BROKEN),
    ],
    ids=lambda each: each.uid,
)
def test_no_other_point_does(rival):
    assert reported([DOUBTFUL], rival) == ["doubtful"]


def test_a_point_whose_gain_survives_stays_although_another_gains_more_under_the_second_model():
    assert reported([trial("sound", 800, 880)], trial("rival", 801, 700)) == ["sound"]


def test_a_doubtful_point_gives_way_to_its_neighbour_on_the_front():
    assert reported([DOUBTFUL, trial("smaller", 810, 820, size=90)]) == ["smaller"]


def test_a_point_is_not_given_up_for_one_that_another_doubtful_point_beats():
    front = [DOUBTFUL, trial("smaller", 805, 990, size=90)]
    assert reported(front, trial("sound", 810, 820)) == ["doubtful", "smaller"]
