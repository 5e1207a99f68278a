"""The time limits that a study learns from its baselines hold after a resume, so it judges all its trials alike."""

from pathlib import Path

import flagopt
from flagopt.compiler.builder import Builder
from flagopt.store.store import open_store
from tests.support.synthetic import Defines


def begin(synthetic):
    """-O0 takes 1 s, which allows a run 9 s. Every candidate is smaller than the baselines, and so is run."""
    synthetic.tune("size", C=range(1, 9), trials=0)
    assert synthetic.timeouts[Defines()] == 9


def test_a_run_has_the_same_limit_after_a_resume_on_a_slower_day(synthetic):
    begin(synthetic)
    synthetic.slowness = 2
    synthetic.seconds = lambda defines: 5 if defines.c else 1
    (trial,) = flagopt.resume(trials=1, jobs=1).candidates()
    assert trial.status == "timeout", "a limit learned today would be 13 s"
    assert {limit for defines, limit in synthetic.timeouts.items() if defines.c} == {9}


def test_a_machine_that_has_become_too_slow_for_the_limit_gets_a_new_one(synthetic):
    begin(synthetic)
    synthetic.slowness = 10
    (trial,) = flagopt.resume(trials=1, jobs=1).candidates()
    assert trial.ok and trial.checked


def test_a_timeout_that_is_added_to_the_manifest_replaces_the_learned_one(synthetic):
    begin(synthetic)
    with Path("work/flagopt.toml").open("a") as manifest:
        manifest.write("timeout = 70\n")
    flagopt.resume(trials=1, jobs=1)
    assert {limit for defines, limit in synthetic.timeouts.items() if defines.c} == {70}


def test_a_build_has_the_same_limit_after_a_resume(synthetic, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("flagopt.preflight.reference._BUILD_SLACK", 100_000)  # As if each baseline took minutes.
        begin(synthetic)
    with open_store() as store:
        learned = store.get(None).study.calibration.build_timeout
    limits, build = [], Builder.build

    def noting_the_limit(self, request):
        if request.candidate.defines:
            limits.append(request.timeout)
        return build(self, request)

    monkeypatch.setattr(Builder, "build", noting_the_limit)
    flagopt.resume(trials=2, jobs=1)
    assert learned > 100
    assert set(limits) == {learned}
