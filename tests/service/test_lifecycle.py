"""A study's whole life, as the API and the command line both see it."""

import json
from pathlib import Path
from urllib.parse import quote

import pytest
from pydantic import TypeAdapter

import flagopt
from flagopt.service.routes import router
from flagopt.store.locks import is_locked
from flagopt.store.store import open_store
from flagopt.store.submissions import SubmissionState, enqueue, mark
from flagopt.web.wording import Wording
from tests.support.cluster import running_cluster
from tests.support.fixtures import flagopt_command, make_workload
from tests.support.service import serving
from tests.support.tools import wait_until

pytestmark = pytest.mark.slow
SIZE = {"objectives": ["size"], "target": "simulated", "strategy": "random"}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("my lab")
    work, broken = make_workload(folder=folder / "w" / "tiny"), make_workload(folder=folder / "w" / "broken")
    (broken / "sums.c").write_text("#error not yet\n")
    offered = "--workload", folder / "w" / ".." / "w" / "tiny", "--workload", broken, "--target", "simulated"
    with serving("--db", folder / "a.db", *offered, "--cc", "simulated-gcc", "--jobs", 1) as running:
        running.folder, running.work, running.db = folder, work, folder / "a.db"
        running.cli = lambda *words, **options: flagopt_command(*words, "--db", running.db, **options)
        yield running


def state(server, name):
    """Which must be the same, whoever asks."""
    listed = [each["studies"] for each in (server.get("/studies").json(), server.cli("list", "--json").json)]
    found = {each["state"] for studies in listed for each in studies if each["name"] == name}
    (only,) = found | {server.study(name)["state"]}
    return only


def external(server, name, **budget):
    server.start(name=name, workload="tiny", target="external", cc="simulated-gcc", **budget)


def test_a_study_that_failed_at_its_baselines_names_no_path_or_command_and_can_be_deleted(server):
    server.start(name="broken", workload="broken", **SIZE)
    failed = server.wait("broken", "failed")
    assert "not yet" in failed["error"]
    assert (failed["workload"], state(server, "broken")) == ("broken", "failed")
    assert "my lab" not in json.dumps([failed, server.get("/studies").json()])
    assert "no results" in server.cli("show", "broken", code=2).err
    assert server.delete("/studies/broken").status_code == 204
    assert [server.get("/studies/broken").status_code, server.delete("/studies/broken").status_code] == [404, 404]


def test_queued_running_and_stopped_are_the_same_everywhere_and_only_a_running_study_resists_deletion(server):
    server.start(name="long", workload="tiny", trials=5000, **SIZE)
    for name in ("second", "third"):
        server.start(name=name, workload="tiny", **SIZE)
    wait_until(lambda: server.study("long")["trials"] >= 2)
    assert [state(server, name) for name in ("long", "second")] == ["running", "queued"]
    assert server.delete("/studies/long").status_code == 409
    assert "queue" in server.cli("rename", "second", "other", code=2).err
    server.post("/studies/second/stop")
    assert state(server, "second") == "stopped"
    server.cli("delete", "second", "--yes")
    assert server.delete("/studies/third").status_code == 204
    made = server.post("/studies/long/stop").json()["trials"]
    assert state(server, "long") == server.cli("show", "long", "--json").json["state"] == "stopped"

    refused = server.post("/studies/long/resume", json={"trials": made - 1})
    assert (refused.status_code, f"made {made} trials" in refused.text) == (422, True)
    server.cli("rename", "long", "renamed")
    server.post("/studies/renamed/resume", json={"trials": made + 1})
    assert server.wait("renamed")["trials"] == made + 1
    assert server.get("/studies/long").status_code == 404


def test_a_failed_study_that_the_command_line_finishes_is_finished_and_keeps_its_budget(server):
    request = {"study": "both", "workload": str(server.work), "trials": 1, **SIZE, "target": ["simulated"]}
    with open_store(server.db) as store:
        enqueue(store.database, "both", request)
        mark(store.database, "both", SubmissionState.FAILED, "the disk was full")
    assert state(server, "both") == "failed"
    flagopt.tune(server.work, study="both", trials=2, db=server.db, **SIZE)
    assert (state(server, "both"), "error" in server.study("both")) == ("finished", False)
    server.post("/studies/both/resume")
    ended = server.wait("both")
    assert (ended["trials"], ended["budget"]["trials"]) == (2, 2)


def test_a_workload_is_the_same_however_its_path_is_spelled(server):
    flagopt.tune(server.work, study="spelled", trials=0, db=server.db, **SIZE)
    assert server.post("/studies/spelled/resume", json={"trials": 1}).status_code == 200
    assert server.wait("spelled")["trials"] == 1


def test_an_external_study_is_running_until_its_budget_is_spent_and_is_then_unlocked(server):
    external(server, "rigs", trials=2)
    assert state(server, "rigs") == "running"
    asked = server.post("/studies/rigs/ask").json()
    assert (asked["compiler"]["name"], "cpu" in asked) == ("gcc", True)
    server.post("/studies/rigs/tell", json={"uid": asked["uid"], "values": {"time": 4, "size": 10}})
    server.post("/studies/rigs/stop")
    assert state(server, "rigs") == "stopped"
    server.post("/studies/rigs/resume")
    server.answer("rigs", {"time": 1, "size": 10})
    assert state(server, "rigs") == "finished"
    assert server.post("/studies/rigs/resume").json()["state"] == "finished"
    server.cli("delete", "rigs", "--yes")


def test_an_external_study_ends_with_its_time_and_still_takes_a_late_result(server):
    def spend_a_second():
        server.post("/studies/timed/resume", json={"time_budget": "1s"})
        server.post("/studies/timed/ask")
        server.wait("timed")

    external(server, "timed", time_budget="1h")
    uid = server.post("/studies/timed/ask").json()["uid"]
    spend_a_second()
    assert (state(server, "timed"), server.post("/studies/timed/ask").status_code) == ("finished", 204)
    assert server.post("/studies/timed/tell", json={"uid": uid, "values": {"time": 1, "size": 1}}).status_code == 200
    assert server.post("/studies/timed/resume", json={"time_budget": "1h"}).json()["state"] == "running"
    spend_a_second()
    with open_store(server.db) as store:
        wait_until(lambda: not is_locked(store.database, "timed"))
    server.cli("delete", "timed", "--yes")


def test_impossible_figures_are_refused_and_the_candidate_stays_out(server):
    external(server, "strict")
    uid = server.post("/studies/strict/ask").json()["uid"]
    for wrong in ({"time": -1}, {"time": 0}, {"size": 0}, {"ram": -4}, {"time": True}, {"time": "NaN"}):
        told = {"uid": uid, "values": {"time": 1, "size": 1, **wrong}}
        assert server.post("/studies/strict/tell", json=told).status_code == 422, wrong
    told = {"uid": uid, "values": {"time": 1, "size": 1, "ram": 0, "offset": -3}}
    assert server.post("/studies/strict/tell", json=told).status_code == 200
    assert server.delete("/studies/strict").status_code == 204


def test_every_failure_is_counted_and_can_be_listed(server):
    external(server, "failing", trials=400, strategy="random")
    server.answer("failing", *[{}] * 303, status="crash")
    server.answer("failing", {}, status="compile-error", diagnostic="/home/me/a.c:1: error: no")
    server.answer("failing", {"time": 1, "size": 1})
    assert [each["count"] for each in server.get("/studies/failing/overview").json()["failures"]] == [303, 1]
    page = server.get("/studies/failing/trials?status=failed&descending=true").json()
    assert (page["total"], page["trials"][0]["diagnostic"]) == (304, "a.c:1: error: no")


@pytest.mark.parametrize("name", ["a/b", "a%2Fb", "x/trials", "größe 100%?#"])
def test_a_study_of_any_name_can_be_reached(server, name):
    external(server, "plain")
    server.post("/studies/plain/stop")
    server.cli("rename", "plain", name)
    path = f"/studies/{quote(name, safe='')}"
    assert server.get(path).json()["name"] == name
    assert server.get(f"{path}/trials").json()["total"] == 0
    assert server.delete(path).status_code == 204


def test_the_examples_run_in_order_and_give_what_the_schema_says(server):
    openapi = server.get(f"{server.root}openapi.json").json()
    for route in router.routes:
        (method,) = route.methods
        operation = openapi["paths"][route.path][method.lower()]
        given = {
            p["name"]: next(iter(p["examples"].values()))["value"]
            for p in operation.get("parameters", ())
            if p["required"]
        }
        schema = operation.get("requestBody", {}).get("content", {}).get("application/json", {}).get("schema")
        body = schema and openapi["components"]["schemas"][schema.get("anyOf", [schema])[0]["$ref"].split("/")[-1]]
        response = server.request(
            method, server.root + route.path.format(**given)[1:], json=body and body["examples"][0]
        )
        assert response.status_code == (route.status_code or 200), (route.path, response.text)
        if response.content:
            assert all(each["schema"] for each in operation["responses"][str(response.status_code)]["content"].values())
        if model := route.response_model:
            TypeAdapter(model).validate_python(response.json(), extra="forbid")


@pytest.mark.quick
@pytest.mark.parametrize(
    ("said", "shown"),
    [
        ("no qemu-arm\nInstall it. Or run: flagopt doctor --fix", "no qemu-arm\nInstall it."),
        ("--trials is -1\nGive --trials more. Or add --dataset.", '"trials" is -1\nGive "trials" more.'),
        (
            "/srv/my work/a.c fails\ncc1: error: unknown --param x in /usr/lib/y.h",
            "app/a.c fails\ncc1: error: unknown --param x in y.h",
        ),
        ("ssh://pi@board is down", "pi is down"),
    ],
)
def test_errors_are_worded_for_clients(said, shown):
    assert Wording({"/srv/my work": "app", "ssh://pi@board": "pi"}).error(said) == shown


def test_a_served_study_runs_on_a_cluster_and_a_pool_of_boards_and_lives_in_postgresql(cli, workload, lab, postgres):
    boards = [lab.board() for _ in range(2)]
    pool = [word for board in boards for word in ("--target", f"pool={board.url}")]
    with running_cluster() as cluster:
        cluster.worker("--nthreads", "2")
        with serving("--db", postgres, "--cluster", cluster.address, "--workload", workload(), *pool) as server:
            server.start(name="all", workload="work", objectives=["size"], trials=2, strategy="random", space="gcc-4.9")
            ended = server.wait("all")
            assert (ended["trials"], ended["statuses"], "ssh://" in ended["target"]) == (2, {"ok": 2}, False)
            overview = server.get("/studies/all/overview").json()
            rows = server.get("/studies/all/trials?everything=true&folded=true&sort=size").json()["trials"]
            assert rows[0]["values"]["size"] == overview["points"][0]["values"]["size"]
            assert all(board.wifi.connections for board in boards)
            assert cli("list", "--json", "--db", postgres).json["studies"][0]["state"] == "finished"
            assert server.delete("/studies/all").status_code == 204
    assert not Path("studies").exists()
