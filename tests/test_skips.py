"""The suite's own rule: under CI, a test that does not run fails."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.tools import ROOT

pytestmark = pytest.mark.slow
SKIPPING = """
import pytest
from tests.support.tools import need, recorded
def test_tool(): need("no-such-tool")
def test_data(): recorded("no-such-file")
def test_import(): pytest.importorskip("no_such_module")
def test_expected_failure(): pytest.xfail("later")

@pytest.mark.skip
def test_marked(): pass
"""


@pytest.mark.parametrize(("ci", "status", "summary"), [("", 0, "5 skipped, 1 xfailed"), ("1", 1, "4 failed, 2 errors")])
def test_every_kind_of_skip_fails_under_ci_and_only_there(ci, status, summary):
    Path("test_functions.py").write_text(SKIPPING)
    Path("test_module.py").write_text("import pytest\npytest.importorskip('no_such_module')")
    command = [sys.executable, "-m", "pytest", "-p", "tests.conftest", "--continue-on-collection-errors"]
    environment = os.environ | {"CI": ci, "PYTHONPATH": str(ROOT), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    done = subprocess.run(command, capture_output=True, text=True, env=environment)
    assert (done.returncode, summary in done.stdout) == (status, True), done.stdout + done.stderr
