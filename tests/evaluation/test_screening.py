"""`--screen`, against a user's command whose timings follow the program's work, or mock it."""

from pathlib import Path

import pytest

import flagopt
from tests.support.tools import ARM_GCC, need, shell_script


def study(workload, seconds):
    """Each candidate does SLOW times the work. The board reads that off the binary, and answers `seconds`."""
    folder = workload()
    source = folder / "sums.c"
    marked = '#ifndef SLOW\n#define SLOW 1\n#endif\n#define TEXT(x) #x\n#define MARK(x) "slow=" TEXT(x)\n'
    source.write_text(f"{marked}__attribute__((used, retain)) const char mark[] = MARK(SLOW);\n{source.read_text()}")
    shell_script(
        "board",
        f'{need("qemu-arm")} -L /usr/arm-linux-gnueabihf "$@"\n'
        f'eval "$(grep -ao "slow=[0-9]*" "$1")"\necho "{{\\"time\\": $(({seconds}))}}"',
    )
    Path("slow.toml").write_text(
        f'extends = "none"\nlevels = ["-O2"]\n[options]\n"-DSLOW" = {{ values = {list(range(10, 40))} }}'
    )
    chosen = {"cc": ARM_GCC, "space": "slow.toml", "skip_baselines": True}
    return flagopt.tune(folder, "time", target="command:./board", screen="qemu-arm", **chosen)


pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("arm")]


def test_candidates_that_the_model_rules_out_stay_off_the_board(workload):
    result = study(workload, "slow")
    assert "model and board agreed (rank correlation 1.00" in result.report.notes[-1]
    spared = [trial for trial in result.candidates() if not trial.checked]
    assert len(spared) >= 12
    assert all("time" not in trial.values and trial.values["modelled-cycles"] for trial in spared)


def test_screening_stops_when_the_board_disagrees(workload):
    result = study(workload, "100 - slow")
    assert "disagreed, so screening stopped" in result.report.notes[-1]
    assert result.pick("fastest").flags == ("-O2", "-DSLOW=39")
