"""No command offers a point that has not been held to the guards."""

import pytest

import flagopt
from flagopt.model.errors import FlagoptError
from flagopt.web.downloads import export_file
from tests.support.simulated import space_of
from tests.support.simulated_compiler import Figures

pytestmark = pytest.mark.slow


@pytest.fixture
def study(simulated, workload):
    """Of size, in which -DBIG and -DWRONG lose and so are never run."""

    def figures(flags):
        size = 1000 + 10 * ("-DBIG" in flags) + 20 * ("-DWRONG" in flags)
        return Figures(size=size, fault="wrong-output" if "-DWRONG" in flags else None)

    simulated.figures = figures
    result = flagopt.tune(workload(), "size", target="simulated", space=space_of("-DBIG", "-DWRONG"), jobs=1)
    return result, {trial.flags[1:]: trial for trial in result.candidates()}


def test_a_trial_that_was_never_run_is_not_offered_by_a_page_and_is_checked_when_it_is_exported(study):
    result, trials = study
    big = trials["-DBIG",]
    assert (big.status, result.report.held_to(big)) == ("ok", "Unchecked: it was built, and never run.")
    with pytest.raises(FlagoptError, match=f"--pick {big.uid}"):
        export_file(result.report, big, "make")
    assert "Gives your build's output in its run." in result.export("make", pick=big.uid)
    assert flagopt.load().pick(big.uid).checked


def test_exporting_a_trial_that_then_fails_writes_nothing_and_is_remembered(study, cli, tmp_path):
    wrong = study[1]["-DWRONG",]
    assert "stdout differs" in cli("export", "--pick", wrong.uid, "-o", "flags.mk", code=2).err
    assert not (tmp_path / "flags.mk").exists()
    assert next(each for each in flagopt.load().trials() if each.uid == wrong.uid).status == "wrong-output"


def test_an_export_that_cannot_be_checked_says_so(study, cli, tmp_path):
    (tmp_path / "work" / "flagopt.toml").unlink()
    exported = cli("export", "--pick", study[1]["-DBIG",].uid, "--format", "make")
    assert "Unchecked: it was built, and never run." in exported.out
    assert "The point is unchecked, because" in exported.err
