"""With no budget, a study ends by itself, and has dropped its needless flags by then."""

import math

import pytest

import flagopt
from flagopt.model.events import Notice, Stage, Step, TrialFinished
from flagopt.search import course, outlook
from flagopt.search.budget import Spending
from tests.support.simulated_compiler import Figures

pytestmark = pytest.mark.slow
GAINS = {"-fno-thread-jumps": 0.97, "-fno-tree-sra": 0.99, "-fno-tree-vrp": 0.98, "-fno-tree-ch": 1.03}


@pytest.fixture(autouse=True)
def slow_builds(monkeypatch):
    monkeypatch.setattr(outlook, "QUICK_BUILD_SECONDS", 0)


def sized(gains, fails=lambda flags: False):
    def figures(flags):
        size = (8000 if "-Os" in flags else 9000) * math.prod(gains.get(flag, 1) for flag in flags)
        return Figures(size=round(size), fault="compile-error" if fails(flags) else None)

    return figures


def tune(workload, **more):
    return flagopt.tune(workload(), "size", target="simulated", jobs=1, **more)


def test_it_keeps_every_flag_that_pays_and_no_other_and_needs_no_second_search(simulated, workload, cli):
    simulated.figures, events = sized(GAINS), []
    result = tune(workload, notify=events.append)
    best, made = result.pick(), len(result.candidates())
    assert set(best.flags) == {"-Os", *(flag for flag, gain in GAINS.items() if gain < 1)} == {"-Os", *best.worth}
    assert made < 120
    shortening = [each for each in events if isinstance(each, Stage) and each.step is Step.MINIMISE and each.reached]
    assert len(shortening) <= 1
    said = " ".join(cli("show").out.split())
    assert f"stopped by itself after {made} trials" in said and "One twice as long might win about 0." in said
    assert len(flagopt.resume().candidates()) == made
    longer = flagopt.resume(trials=made + 3)
    assert len(longer.candidates()) == made + 3 and f"budget of {made + 3} trials" in longer.export()


def test_a_plateau_does_not_end_it_while_likely_changes_are_untried(simulated, workload):
    simulated.figures = sized({})
    tried = {flag for trial in tune(workload).candidates() for flag in trial.flags}
    assert len(tried) > 30 and {"-fno-thread-jumps", "-fno-move-loop-invariants", "-fno-tree-ter"} <= tried


def test_quick_builds_get_more_trials(simulated, workload, monkeypatch):
    monkeypatch.setattr(outlook, "QUICK_BUILD_SECONDS", 1)
    monkeypatch.setattr(outlook, "_WHILE_QUICK", 70)
    simulated.figures = sized({})
    assert len(tune(workload).candidates()) == 70


def test_a_search_that_outlasts_the_usual_one_is_not_said_to_be_nearly_over(simulated, workload, monkeypatch):
    monkeypatch.setattr(outlook, "_USUAL_TRIALS", 10)
    monkeypatch.setattr(outlook, "_UNSCOUTED", 0)
    simulated.figures, left = sized(GAINS), []
    monkeypatch.setattr(Spending, "seconds_left", lambda self, expected: left.append(expected - self.done))
    tune(workload)
    assert min(left[:12]) >= 9 + course._USUAL_PRUNING and left[-1] < 9


def test_the_wait_that_is_shown_at_the_last_trial_is_that_of_a_few_more(simulated, workload, monkeypatch):
    simulated.figures, events = sized(GAINS), []
    monkeypatch.setattr(Spending, "seconds_left", lambda self, expected: expected - self.done)
    tune(workload, notify=events.append)
    assert [each.seconds_left for each in events if isinstance(each, TrialFinished)][-1] in range(9)


def test_an_interrupted_study_ends_as_its_twin_does(simulated, workload):
    simulated.figures = sized(GAINS)
    whole = tune(workload, study="whole").candidates()

    def interrupt(event):
        if getattr(event, "done", 0) == len(whole) - 3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        tune(workload, notify=interrupt)
    assert [each.flags for each in flagopt.resume().candidates()] == [each.flags for each in whole]


def test_a_flag_that_fails_is_soon_left_alone(simulated, workload):
    simulated.figures = sized(GAINS, lambda flags: "-flto" in flags)
    assert sum("-flto" in each.flags for each in tune(workload).candidates()) <= 2


def test_the_first_answer_comes_before_any_trial_with_the_wait(simulated, workload, monkeypatch):
    simulated.figures, built_by_then = sized(GAINS), {}

    def note(event):
        if isinstance(event, Notice):
            built_by_then[event.text] = len(simulated.builds)

    tune(workload, trials=1, notify=note)
    ((text, builds),) = (each for each in built_by_then.items() if each[0].startswith("So far"))
    assert "'-Os' is 12.5% better in size than -O0" in text and "The rest should take about" in text
    assert builds <= 10
