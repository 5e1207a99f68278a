"""The user's own way to run a binary."""

import pytest

import flagopt
from tests.support.tools import FEW_FLAGS, PROGRAMS

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("brief_timing")]


def test_a_users_command_is_a_target_with_metrics_of_its_own(workload):
    target = f"command:sh {PROGRAMS / 'probe.sh'}"
    result = flagopt.tune(workload(), "flash-pages", target=target, space=FEW_FLAGS, trials=3)
    assert result.front[0].values["flash-pages"] == result.front[0].values["file-size"] // 64


def test_a_command_that_prints_no_json_is_told_what_to_print(cli, workload):
    assert '{"time": 0.25}' in cli("tune", workload(), "--target", "command:env", code=2).err
