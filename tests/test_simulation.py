"""The simulated compiler is what many other tests stand on."""

import flagopt
from tests.support.simulated import space_of
from tests.support.simulated_compiler import NAME, Figures, figures_in, typical
from tests.support.tools import output_of


def test_a_study_gets_the_figures_and_faults_that_a_test_dictates(simulated, workload):
    faults = {"-DA": "compile-error", "-DB": "compiler-crash", "-DC": "crash", "-DD": "wrong-output"}

    def figures(flags):
        fault = next((faults[flag] for flag in flags if flag in faults), None)
        return Figures(4 if "-O0" in flags else 2, 700 if "-DSMALL" in flags else 900, fault)

    simulated.figures = figures
    space = space_of("-DSMALL", *faults)
    result = flagopt.tune(workload(), target="simulated", space=space, strategy="random", trials=32)
    assert {trial.status for trial in result.candidates()} == {"ok", *faults.values()}
    (best,) = result.front
    assert (best.flags, best.values["time"], best.values["size"]) == (("-O2", "-DSMALL"), 2, 700)


def test_the_program_builds_what_this_process_does(workload, tmp_path):
    flags = ("-Os", "-fno-gcse", "-funroll-loops")
    output_of(NAME, *flags, workload() / "sums.c", "-o", "program")
    (point,) = flagopt.measure_flags(workload(), [" ".join(flags)], target="simulated").trials()
    assert figures_in((tmp_path / "program").read_bytes()) == typical(flags)
    assert (point.values["time"], point.values["size"]) == typical(flags)[:2]


def test_the_default_search_beats_every_level_and_ends_with_a_few_flags(workload):
    result = flagopt.tune(workload(), target="simulated", trials=40, jobs=1)
    for pick, metric in (("fastest", "time"), ("smallest", "size")):
        assert result.pick(pick).values[metric] < min(each.values[metric] for each in result.baselines)
        assert result.pick(pick).is_short
