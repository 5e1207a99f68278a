"""Of points that one model cannot tell apart, the one whose gain a second model shares is reported."""

from types import SimpleNamespace

import pytest

from flagopt.analysis.allowance import Allowances
from flagopt.analysis.second_model import Survivors
from flagopt.model.goal import MODELLED_TIME, STANDARD_METRICS, Goal
from flagopt.model.trial import Origin, Status, Trial

GOAL = Goal((MODELLED_TIME, STANDARD_METRICS["size"]))


def trial(name, time, second, size=100, flags=1, status=Status.OK):
    values = {"time": time, "time-on-cortex-a55": second, "size": size}
    words = ("-O2", *(f"-fflag{number}" for number in range(flags)))
    return Trial(int.from_bytes(name.encode()), Origin.SEARCH, words, name, status, values=values, checked=True)


BASELINE, DOUBTFUL = trial("baseline", 1000, 1000), trial("doubtful", 800, 990)


def reported(front, *others):
    allowances = Allowances(SimpleNamespace(goal=GOAL, noisy_metrics=()), [BASELINE], front)
    return [each.uid for each in Survivors(front, [BASELINE], GOAL, lambda: others).preferred(allowances.of)]


def notes(point, *others):
    return Survivors([point], [BASELINE], GOAL, lambda: others).notes([point])


def test_a_near_equal_point_whose_gain_survives_takes_the_place_of_one_whose_gain_does_not():
    assert reported([DOUBTFUL], trial("slower", 815, 800), trial("sound", 809, 850)) == ["sound"]


def test_one_that_would_cost_more_than_a_twentieth_of_the_gain_is_only_named():
    rival = trial("slower", 812, 800)
    assert reported([DOUBTFUL], rival) == ["doubtful"]
    (note,) = notes(DOUBTFUL, rival)
    assert "1.5% slower" in note and "cortex-a55, where it is 1.25×" in note and note.endswith(": -O2 -fflag0")


def test_none_is_named_beside_a_gain_that_survives_or_if_it_is_clearly_slower():
    assert notes(trial("sound", 800, 880), trial("slower", 812, 800)) == ()
    assert notes(DOUBTFUL, trial("clearly slower", 830, 800)) == ()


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
    assert reported([DOUBTFUL, trial("smaller", 809, 820, size=90)]) == ["smaller"]


def test_a_point_is_not_given_up_for_one_that_another_doubtful_point_beats():
    front = [DOUBTFUL, trial("smaller", 805, 990, size=90)]
    assert reported(front, trial("sound", 809, 820)) == ["doubtful", "smaller"]
