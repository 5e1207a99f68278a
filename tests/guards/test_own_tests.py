"""Points are held to the project's own tests."""

import tomllib

import pytest

import flagopt
from flagopt.host.process import Finished
from flagopt.model.errors import FlagoptError
from flagopt.project.own_tests import TestResults as Results
from tests.support.firmware import append, edit, make_project
from tests.support.projects import make_tested
from tests.support.tools import FEW_FLAGS, output_of


@pytest.mark.parametrize(
    "listing",
    [
        "PASS: adds up\nFAIL: rounds\nSKIP: other\n# FAIL:  1",
        "1/2 Test #1: adds up ..........   Passed    0.01 sec\n2/2 Test #2: rounds ...***Exception: SegFault  0.10 sec",
        "1/2 adds up        OK              0.01s\n2/2 rounds         FAIL            0.00s   exit status 1",
        "1..2\nok 1 - adds up\nnot ok 2 - rounds",
    ],
)
def test_each_test_is_read_from_the_usual_listings(listing):
    results = Results.of(Finished(1, False, listing.encode(), b"", 0, 0))
    assert results.by_name == {"adds up": True, "rounds": False}


@pytest.mark.slow
def test_init_finds_the_tests_and_the_smallest_point_passes_them(cli):
    project = make_tested()
    (project / "flagopt.toml").unlink()
    cli("init", project)
    assert tomllib.loads((project / "flagopt.toml").read_text())["test"] == {"command": "make check"}
    result = flagopt.tune(project, "size", space=FEW_FLAGS, trials=2, jobs=1, skip_baselines=True)
    assert result.pick("smallest").values["size"] < result.baselines[0].values["size"]
    export = result.export("make", pick="smallest")
    assert "Passes 'make check'." in export
    (project / "flags.mk").write_text(export)
    append(project / "Makefile", "include flags.mk")
    output_of("make", "-C", project, "app", "check")


@pytest.mark.slow
def test_cross_built_tests_run_under_the_emulator_and_one_that_your_build_fails_is_left_out(arm):
    project = make_tested()
    edit(project / "Makefile", "\t./test", "\t./test && echo 'PASS: adding'; echo 'FAIL: old'; false")
    found = flagopt.measure_flags(project, ["-O0 -fno-common", "-O2"], target="qemu-arm", objectives="size")
    assert [each.diagnostic.partition(".")[0] for each in found.front] == ["", "the build fails 'make check' (adding)"]
    assert "fail with your own build, and are left out: old." in found.report.findings[0]


@pytest.mark.slow
def test_a_smoke_test_gets_the_image_and_blames_no_candidate_when_the_board_is_gone(tmp_path):
    project, board = make_project(), tmp_path / "board"
    board.write_text("")
    flashing = f'test $(wc -l <{board}) -lt 2 && head -c 4 "$FLAGOPT_IMAGE" | grep ELF >>{board}'
    append(project / "flagopt.toml", f"[test]\ncommand = '{flashing}'\ndevices = ['{board}']")
    with pytest.raises(FlagoptError, match="passed with your own build before"):
        flagopt.measure_flags(project, ["-O1", "-O3"], jobs=1, objectives="size")
    assert board.read_text().count("ELF") == 2
