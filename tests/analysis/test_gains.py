import flagopt
from flagopt.analysis.gains import gain
from flagopt.model.candidate import Candidate
from flagopt.model.goal import TIME
from flagopt.model.trial import Origin, Outcome, Status, Trial


def test_a_baseline_of_defines_is_neither_the_own_build_nor_a_plain_level(workload):
    folder = workload(build='cflags = "-O1"')
    result = flagopt.tune(folder, "size", target="simulated", trials=0, baselines=["-DNDEBUG", "-Os -DX"])
    assert [each.label for each in result.baselines if each.is_own_build or each.flags == ("-DNDEBUG",)] == [
        "your build as it stands",
        "-DNDEBUG",
    ]
    assert not result.report.level_gains["size"].baseline.candidate.defines


def test_someone_elses_figures_are_given_as_reported():
    def words(origin, time):
        outcomes = (Outcome(Status.OK, values={"time": each}) for each in (time, 4.0))
        ours, theirs = (Trial.of(0, origin, Candidate.of(["-O2"]), each) for each in outcomes)
        return gain(ours, theirs, TIME, True, 1).in_words("-O2", True)

    assert words(Origin.IMPORTED, 1.0) == words(Origin.EXTERNAL, 1.0) == "4.00×, as reported, against -O2"
    assert words(Origin.SEARCH, 1.0) == words(Origin.EXTERNAL, 4.0) == "no measurable gain over -O2"
