from pathlib import Path

import pytest

import flagopt
from flagopt.model.events import TrialFinished
from tests.support.projects import project
from tests.support.tools import ARM_GCC, shell_script

pytestmark = pytest.mark.slow
SOURCES = 'sources = ["*.c"]\ncflags = "-DANSWER=1"'


def small_space():
    Path("space.toml").write_text('extends = "none"\nlevels = ["-O3"]\n[options]\n"-funroll-loops" = {}')
    return {"space": "space.toml", "target": "qemu-arm", "trials": 6}


def verified(result, trial):
    """Whether or not it is on the front."""
    from dataclasses import replace

    return replace(result, report=replace(result.report, points=(trial,))).verify("json").startswith("Verified")


@pytest.mark.parametrize("system", ["make", "cmake", None])
def test_hot_files_get_their_own_flags_and_exports_carry_them(arm, system):
    folder = project(system=system) if system else project(build=SOURCES)
    result = flagopt.tune(folder, per_file=True, **small_space())
    split = next(trial for trial in result.trials() if trial.files == {"work.c": ("-O3",)})
    whole = next(trial for trial in result.baselines if trial.flags == ("-O3",))
    assert split.flags == ("-Os",)
    assert split.values["size"] < whole.values["size"]
    assert split.values["time"] == pytest.approx(whole.values["time"], rel=0.01)
    assert verified(result, split)


@pytest.mark.usefixtures("may_write_here")
def test_a_per_file_trial_compiles_only_the_files_whose_flags_changed(arm):
    log = Path("log").absolute()
    spy = shell_script("spy-gcc", f'echo "$@" >>{log}\nexec {ARM_GCC} "$@"')
    compiles = []

    def read_the_log(event):
        """After each trial, since what follows the search has builds of its own."""
        if isinstance(event, TrialFinished):
            compiles[:] = [line.split() for line in log.read_text().splitlines() if " -c rare.c" in line]

    result = flagopt.tune(project(build=SOURCES), per_file=True, cc=spy, jobs=1, notify=read_the_log, **small_space())
    assert sum(bool(trial.files) for trial in result.candidates()) == 3
    assert sum(words[-5] == "-Os" for words in compiles) == 1


@pytest.mark.parametrize("system", ["make", "cmake", None])
def test_a_profile_is_trained_on_the_target_and_exported(arm, system):
    folder = project(system=system) if system else project(build=SOURCES)
    result = flagopt.tune(folder, pgo=True, **small_space())
    guided = next(trial for trial in result.trials() if trial.profile)
    assert set(guided.profile) == {"main.c", "work.c", "rare.c"}
    assert guided.ok
    assert verified(result, guided)
