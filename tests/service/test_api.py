import json
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from tests.support.service import serving
from tests.support.tools import wait_until


@pytest.mark.slow
def test_submitted_studies_queue_stop_resume_and_outlive_a_killed_server(workload):
    offer = "--workload", workload(), "--target", "simulated", "--jobs", 1
    with serving(*offer) as server:
        server.start(name="first", workload="work", objectives=["size"], target="simulated", trials=5000)
        server.start(name="second one", workload="work", objectives=["size"], trials=2)
        wait_until(lambda: server.study("first")["trials"] >= 2)
        assert server.study("second one")["state"] == "queued"
        before = server.get("/studies/first/trials").json()["trials"]
        server.process.kill()
    with serving(*offer) as server:
        known = server.study("first")["trials"]
        wait_until(lambda: server.study("first")["trials"] > known)
        assert server.post("/studies/first/stop").json()["state"] == "stopped"
        with server.stream("GET", "/studies/second one/events") as events:
            told = [json.loads(line[5:]) for line in events.iter_lines() if line.startswith("data:")]
        assert [each["number"] for each in told if "number" in each] == list(range(9))
        assert told[-1] == {"state": "finished"}
        total = server.study("first")["trials"] + 2
        server.post("/studies/first/resume", json={"trials": total})
        assert server.wait("first")["trials"] == total
        page = server.get("/studies/first/trials", params={"limit": len(before)}).json()
        assert (page["trials"], page["total"]) == (before, total)
        assert server.get("/studies/first/front").json() == server.get("/studies/first/export").json()
        assert server.get("/studies/first/export?format=make&pick=smallest").text.startswith("# flagopt")


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with serving("--db", tmp_path_factory.mktemp("served") / "a.db", "--cc", "simulated-gcc") as running:
        yield running


def test_every_route_but_one_needs_the_token(server):
    paths = server.get(f"{server.root}openapi.json").json()["paths"]
    routes = [(method, path) for path, methods in paths.items() for method in methods]
    routes += [("get", path) for path in ("/", "/docs", "/openapi.json", "/studies/a", "/?token=wrong")]
    with httpx.Client(base_url=server.root, headers={"Authorization": "Bearer wrong"}, trust_env=False) as stranger:
        assert [path for method, path in routes if stranger.request(method, path).status_code != 401] == ["/healthz"]
        stranger.get("/?token=for-tests")
        assert stranger.get("/api/v1/studies").status_code == 200
        assert stranger.post("/api/v1/studies", json={"workload": "susan"}).status_code == 401


@pytest.mark.parametrize(
    "change",
    [
        {"workload": "/etc"},
        {"workload": "../susan"},
        {"target": "command:touch ran"},
        {"target": "ssh://127.0.0.1"},
        {"cc": "/bin/sh"},
        {"space": "/etc/passwd"},
        {"baselines": ["-O2 -fplugin=a.so"]},
        {"meter": "touch ran"},
        {"objectives": ["tim"]},
        {"trials": -1},
        {"name": "a/b"},
        {"run": "../a"},
    ],
)
def test_a_request_can_name_only_what_is_registered(server, change):
    response = server.post("/studies", json={"name": "refused", "workload": "susan", **change})
    assert (response.status_code, type(response.json()["detail"])) == (422, str)
    assert server.get("/studies/refused").status_code == 404


def test_bodies_and_pages_have_limits(server):
    assert server.post("/studies", content=b" " * 100_000).status_code == 413
    assert server.post("/studies", content=iter([b" " * 40_000] * 2)).status_code == 413
    assert server.get("/studies/a/trials?limit=1001").status_code == 422


@pytest.mark.slow
def test_fifty_rigs_at_once_lose_and_duplicate_nothing(server):
    server.start(name="lab", workload="susan", target="external", cc="simulated-gcc", trials=150)

    def rig(_):
        done = []
        while (asked := server.post("/studies/lab/ask")).status_code == 200:
            done.append(given := asked.json())
            result = {"uid": given["uid"], "values": {"time": given["number"] + 1, "size": len(given["flags"])}}
            assert [server.post("/studies/lab/tell", json=result).status_code for _ in range(2)] == [200, 200]
        assert asked.status_code == 204
        return done

    with ThreadPoolExecutor(50) as rigs:
        given = [each for done in rigs.map(rig, range(50)) for each in done]
    stored = server.get("/studies/lab/trials?limit=1000&sort=time&descending=true").json()["trials"]
    assert len({tuple(each["flags"]) for each in given}) == len(given) == 150
    assert [each["values"]["time"] for each in stored] == list(range(150, 0, -1))
    assert server.study("lab")["state"] == "finished"
    assert server.post("/studies/lab/tell", json={"uid": given[0]["uid"], "status": "crash"}).status_code == 409
