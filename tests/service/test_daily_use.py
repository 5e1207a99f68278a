"""Budgets, withdrawn offers, logins and odd figures, as a team meets them."""

import os
import re
import signal
import subprocess
from pathlib import Path
from unittest.mock import patch

import httpx
import pytest

import flagopt
from flagopt.model.events import Stage, Step
from flagopt.service.sessions import LOGIN_SECONDS, Sessions
from flagopt.store.store import open_store
from flagopt.store.submissions import SubmissionState, mark
from tests.support.fixtures import make_workload
from tests.support.projects import project
from tests.support.service import TOKEN, serving
from tests.support.tools import FEW_FLAGS, FLAGOPT, wait_until

pytestmark = pytest.mark.slow
SIZE = {"objectives": ["size"], "target": "simulated", "strategy": "random"}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("daily")
    work = make_workload(folder=folder / "tiny")
    with serving(
        "--db", folder / "a.db", "--workload", work, "--target", "simulated", "--cc", "simulated-gcc"
    ) as running:
        running.work, running.db = work, folder / "a.db"
        yield running


def external(server, name, **more):
    server.start(name=name, workload="tiny", target="external", cc="simulated-gcc", **more)


def test_one_field_of_a_budget_changes_only_that_field(server):
    server.start(name="budget", workload="tiny", trials=1, time_budget="1h", patience=50, **SIZE)
    server.wait("budget")
    server.post("/studies/budget/resume", json={"trials": 2})
    assert server.wait("budget")["budget"] == {"trials": 2, "seconds": 3600, "patience": 50}
    flagopt.resume("budget", trials=3, db=server.db)
    assert server.study("budget")["budget"] == {"trials": 3, "seconds": 3600, "patience": 50}


def test_an_external_budget_keeps_its_other_fields_and_covers_what_was_given_out(server):
    external(server, "rigs", trials=9, patience=50)
    for _ in range(3):
        server.post("/studies/rigs/ask")
    refused = server.post("/studies/rigs/resume", json={"trials": 2})
    assert (refused.status_code, "given out 3" in refused.text) == (422, True)
    assert server.post("/studies/rigs/resume", json={"trials": 3}).json()["budget"]["patience"] == 50


def test_a_killed_study_says_so_and_a_refused_resume_leaves_a_finished_one_finished(server):
    server.start(name="killed", workload="tiny", trials=5000, **SIZE)
    wait_until(lambda: server.study("killed")["trials"])
    (child,) = "".join(each.read_text() for each in Path(f"/proc/{server.process.pid}/task").glob("*/children")).split()
    os.kill(int(child), signal.SIGKILL)
    assert "was killed" in (error := server.wait("killed", "failed")["error"]) and "Resume it" in error

    flagopt.tune(server.work, study="done", trials=0, db=server.db, **SIZE)
    source = server.work / "sums.c"
    text = source.read_text()
    source.write_text("#error changed\n")
    server.post("/studies/done/resume", json={"trials": 1})
    ended = wait_until(lambda: (study := server.study("done")).get("error") and study)
    source.write_text(text)
    assert ended["state"] == "finished"


def test_a_withdrawn_offer_is_not_run_and_a_moved_workload_is_found_by_its_name(workload, cli):
    work, offer = workload(), ("--target", "sim=simulated")
    with serving("--workload", f"app={work}", *offer) as first:
        first.start(name="a", workload="app", trials=1, **SIZE | {"target": "sim"})
        first.wait("a")
        first.start(name="b", workload="app", trials=1, **SIZE | {"target": "sim"})
        first.post("/studies/b/stop")
    with open_store() as store:
        mark(store.database, "b", SubmissionState.QUEUED)
    with serving("--workload", f"app={work}", "--target", "local") as other_target:
        assert "does not offer the target" in other_target.wait("b", "failed")["error"]
    with serving(*offer) as no_workload:
        for name in "ab":
            refused = no_workload.post(f"/studies/{name}/resume", json={"trials": 2})
            assert (refused.status_code, "does not offer the workload" in refused.text) == (422, True)
    moved = work.rename("moved").absolute()
    assert "flagopt resume a --workload" in cli("resume", "a", code=2).err
    with serving("--workload", f"app={moved}", *offer) as again:
        for name in "ab":
            again.post(f"/studies/{name}/resume", json={"trials": 2})
            assert again.wait(name)["trials"] == 2
    assert len(flagopt.resume("a", workload=moved.rename("further"), trials=3).candidates()) == 3


def test_a_study_that_was_stopped_before_its_baselines_ended_is_resumed_as_it_was_asked_for(workload, cli, monkeypatch):
    def interrupt(event):
        if isinstance(event, Stage) and event.step is Step.BASELINES:
            raise KeyboardInterrupt

    flagopt.tune(workload(), study="older", trials=0, db=(db := Path("a.db").absolute()), **SIZE)
    with pytest.raises(KeyboardInterrupt):
        flagopt.tune("work", study="early", trials=2, baselines=["-O2 -fweb"], notify=interrupt, db=db, **SIZE)
    assert "flagopt resume early" in cli("show", "early", "--db", db, code=2).err
    monkeypatch.chdir("work")
    result = flagopt.resume(db=db)
    assert (result.name, len(result.candidates()), result.baselines[-1].flags) == ("early", 2, ("-O2", "-fweb"))


def test_a_study_that_was_killed_before_its_baselines_ended_is_resumed_and_a_refused_one_leaves_nothing(cli):
    app = project(build='command = "sleep $PAUSE && make"\nartifact = "app"')
    options = {"target": "none", "cc": "gcc", "trials": 0, "skip_baselines": True, "space": FEW_FLAGS}
    with open_store() as store:
        store.database.create()
    words = "tune", app, "--objective", "size", "--target", "none", "--cc", "gcc", "--trials", "0", "--skip-baselines"
    with subprocess.Popen([*FLAGOPT, *words, "--study", "killed"], env=os.environ | {"PAUSE": "600"}) as process:
        wait_until(lambda: re.search(r"killed .* running", cli("list").out))
        process.kill()
    assert re.search(r"killed .* stopped", cli("list").out)
    with pytest.raises(flagopt.InputError, match="sleep"):
        flagopt.tune(app, "size", study="refused", **options)
    assert "refused" not in cli("list").out
    with patch.dict(os.environ, PAUSE="0"):
        assert flagopt.resume().name == "killed"


def test_a_copied_cookie_ends_with_its_login(server):
    def cookie():
        answer = httpx.post(f"{server.root}login", headers={"Authorization": f"Bearer {TOKEN}"}, trust_env=False)
        return {"Cookie": answer.headers["set-cookie"].partition(";")[0], "X-Requested-With": "flagopt"}

    copied, other = cookie(), cookie()
    httpx.post(f"{server.root}logout", headers=copied, trust_env=False)
    answers = [httpx.get(f"{server.root}api/v1/studies", headers=each, trust_env=False) for each in (copied, other)]
    assert [each.status_code for each in answers] == [401, 200]


@pytest.mark.quick
def test_a_login_expires():
    now = [0]
    sessions = Sessions(lambda: now[0])
    key, now[0] = sessions.begin(), LOGIN_SECONDS - 1
    assert sessions.is_open(key)
    now[0] += 1
    assert not sessions.is_open(key)


@pytest.mark.parametrize("odd", [5e-324, 1e-320, 1e-200, 0.0, -1.0, 1e100, 1.7e308])
def test_no_stored_figure_breaks_a_page(server, odd):
    """An earlier release, or an import, may have stored what `tell` refuses."""
    external(server, name := f"odd{odd}", constraints=["size<=1000"])
    uid = server.post(f"/studies/{name}/ask").json()["uid"]
    for wrong in ({"time": 1e-320}, {"size": 0.3}, {"size": 10.5}):
        told = {"uid": uid, "values": {"time": 1, "size": 1, **wrong}}
        assert server.post(f"/studies/{name}/tell", json=told).status_code == 422
    server.answer(name, *({"time": 9 - n, "size": 100 + n} for n in range(8)))
    with open_store(server.db) as store:
        records = store.get(name)
        trials = list(records.candidates())
        for place, metric in ((0, "time"), (5, "size"), (7, "time")):
            trials[place].values[metric] = odd
        records.revalue(trials, [each.number for each in trials])
    routes = "", "/front", "/overview", "/options", "/trials?everything=true&folded=true&sort=time"
    routes += (f"/points/{trials[0].uid}", *(f"/export?format={each}" for each in ("json&all=true", "csv", "make")))
    assert [each for each in routes if server.get(f"/studies/{name}{each}").status_code != 200] == []
