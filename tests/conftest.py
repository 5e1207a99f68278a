import gc
import os

import pytest
from hypothesis import HealthCheck, settings

from flagopt.host.interpreter import configure_interpreter
from tests.support.tools import LONGEST_WAIT

configure_interpreter()  # As the command line does.

_SUPPORT = ("fixtures", "boards", "postgres", "shared_builds", "simulated", "synthetic")
pytest_plugins = [f"tests.support.{name}" for name in _SUPPORT]

settings.register_profile(
    "seeded", derandomize=True, max_examples=40, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def pytest_addoption(parser):
    quick = {"dest": "markexpr", "const": "quick or not slow", "default": ""}
    parser.addoption("--quick", action="store_const", help="Leave out the slow tests.", **quick)
    parser.addoption("--fresh-builds", action="store_true", help="Share no compile or link between tests.")


def pytest_configure(config):
    config.addinivalue_line("markers", "slow: takes more than about a second, so --quick leaves it out")
    config.addinivalue_line("markers", "quick: stays in --quick though its file is slow, so that its layer is covered")


def pytest_collection_finish():
    gc.freeze()  # Otherwise every full collection walks through all that the test files have imported.


def failed_if_skipped(report):
    """Under CI every test must run: a skip would let a missing tool or file hide a fault."""
    if report.skipped and os.environ.get("CI"):
        reason = vars(report).pop("wasxfail") if hasattr(report, "wasxfail") else report.longrepr[2]
        report.outcome, report.longrepr = "failed", f"Under CI a skip is a failure. {reason}"
    return report


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport():
    return failed_if_skipped((yield))


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_make_collect_report():
    return failed_if_skipped((yield))


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    """One cache for all workers. A QEMU that `doctor --fix` built stays in use."""
    from flagopt.targets.qemu.emulator import built_folder

    base = tmp_path_factory.getbasetemp()
    cache = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "cache"
    with pytest.MonkeyPatch.context() as patch:
        if (built_folder() / "qemu-arm").exists() and not os.environ.get("FLAGOPT_QEMU"):
            patch.setenv("FLAGOPT_QEMU", str(built_folder()))
        patch.setenv("FLAGOPT_CACHE", str(cache))
        patch.setenv("FLAGOPT_RETRY_FOR", "60s")
        for name in ("FLAGOPT_DB", "FLAGOPT_TARGET", "FLAGOPT_SSH_COMMAND", "FLAGOPT_SYSFS"):
            patch.delenv(name, raising=False)
        yield cache


@pytest.fixture(scope="session", autouse=True)
def never_in_a_hurry():
    """flagopt leaves out work when builds are slow. What a test sees must not depend on how busy the machine is."""
    with pytest.MonkeyPatch.context() as patch:
        for name in ("baseline_choice.QUICK_BUILD_SECONDS", "baseline_choice._SLOW_WALL_SECONDS"):
            patch.setattr(f"flagopt.preflight.{name}", LONGEST_WAIT)
        patch.setattr("flagopt.search.outlook.QUICK_BUILD_SECONDS", LONGEST_WAIT)
        patch.setattr("flagopt.workflows.schedule._LEAST_CLOSING_SECONDS", LONGEST_WAIT)
        yield


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
