"""Whatever a release stored opens whole, and goes on."""

import copy
import json
import re
from functools import partial

import pytest

import flagopt
from flagopt.model.redaction import Redactor
from tests.compatibility import studies
from tests.compatibility.comparing import differences
from tests.compatibility.conftest import NAMES_THE_CPU
from tests.compatibility.interface import routes
from tests.compatibility.test_documented_interface import RELEASED
from tests.support.service import serving

pytestmark = pytest.mark.slow
FINISHED = {
    "7ae2e0c": ["tuned", "per-file", "noisy", "knobs", "pgo", "make", "firmware", "two-runs", "imported"],
    "2918c8e": list(studies.TUNED),
}
STORED = {
    "7ae2e0c": [*FINISHED["7ae2e0c"], "interrupted", "external"],
    "2918c8e": [*FINISHED["2918c8e"], "interrupted"],
}
for_each_release = pytest.mark.parametrize("release", STORED, indirect=True)


def for_each_study(names):
    pairs = [(commit, name) for commit, of_commit in names.items() for name in of_commit]
    return pytest.mark.parametrize(("release", "name"), pairs, indirect=["release"])


def documented(release, name):
    """Without the parts of an export that only flagopt reads. The tests that resume, import and check cover those."""
    results = copy.deepcopy(release.results["studies"][name])
    for document in (results["json"], results["json --all"]):
        document.get("setup", {}).pop("facts", None)
    stored = results["json --all"]["stored"]
    settings = stored["study"]["settings"]  # MB is refused as ambiguous now, so a stored one is spelled out.
    settings["constraints"] = [each.replace("1MB", "1000000") for each in settings["constraints"]]
    stored["positions"] = stored.pop("places")
    del stored["study"]["fingerprint"], stored["space"]
    # Exports no longer have absolute paths.
    stored["study"] = Redactor.of(settings["workload"]).data(stored["study"], keep=["kept"])
    # 2918c8e claimed a board's evidence for Thumb code, and for the Cortex-M4.
    trust = "from the manual, not compared" if name == "cortex-m" else "compared with another model"
    shown = r'(?<!"modelled": true, "trust": ")' * (name != "cortex-m")  # A stored goal keeps its model's best word.
    return json.loads(re.sub(f"{shown}compared with a board", trust, json.dumps(results)))


@for_each_study(STORED)
def test_a_study_opens_with_the_same_trials_front_and_exports(release, db, name):
    released, today = documented(release, name), studies.results(name, db)
    assert released["trials"]
    if released["flags"] is None:
        del released["flags"]
    # 7ae2e0c's CSV did not say that a point needs a profile, and its server called an open external study running.
    corrected = "/extras was '', and is 'with a profile'", "/state was 'interrupted', and is 'running'"
    corrected = corrected if name == "external" else corrected[0]
    found = [line for line in differences(released, today) if not line.endswith(corrected)]
    found = [line for line in found if not line.endswith("/setup/cpu was None, and is 'cortex-a53'")]
    if (release.commit, name) == ("2918c8e", "noisy"):  # It gave the search's figure to a confirmed binary's twins.
        confirmed = {
            t["binary"]: t["values"]["time"] for t in (*released["trials"], *released["baselines"]) if t["intervals"]
        }
        twins = [n for n, t in enumerate(released["trials"]) if t["binary"] in confirmed and not t["intervals"]]
        assert all(today["trials"][n]["values"]["time"] == confirmed[today["trials"][n]["binary"]] for n in twins)
        figure = rf"/({'|'.join(map(str, twins))})/(values/time|time|time-low|time-high) was"
        found = [line for line in found if not re.search(figure, line)]
    assert found == []


@for_each_study(STORED)
def test_a_study_is_shown_and_reported(release, db, cli, name):
    fastest = release.results["studies"][name]["front"][0]
    assert fastest["uid"][:8] in cli("show", name, "--db", db).out
    assert fastest["uid"] in cli("report", name, "--db", db).out


def assert_went_on(released, result):
    """It has one trial more. None is lost, changed or repeated."""
    *old, new = studies.described(result.candidates())
    kept = [{name: trial[name] for name in ("uid", "flags", "files", "variables", "status")} for trial in released]
    assert differences(kept, old) == []
    decided = [[trial[name] for name in ("flags", "files", "variables")] for trial in (*old, new)]
    assert decided[-1] not in decided[:-1]
    assert new["status"] == "ok" or (new["status"], "-DWRONG=1" in new["flags"]) == ("wrong-output", True)
    assert result.report.study.state == "finished"


@for_each_study(FINISHED)
def test_a_study_resumes(release, db, name):
    released = release.results["studies"][name]["trials"]
    assert_went_on(released, flagopt.resume(name, trials=len(released) + 1, jobs=1, db=db))


def test_points_that_name_a_cpu_are_offered_only_once_the_user_names_it(release, db, request):
    def names_a_cpu(trials):
        return any(re.match("-m(cpu|arch|fpu)=", flag) for trial in trials for flag in trial.flags)

    manifest, released = release.folder / "make" / "flagopt.toml", release.results["studies"]["make"]
    request.addfinalizer(partial(manifest.write_text, manifest.read_text()))
    manifest.write_text(manifest.read_text().removeprefix(NAMES_THE_CPU))
    stored = flagopt.load("make", db=db)
    assert stored.front and not names_a_cpu((*stored.front, *stored.baselines))
    assert "flagopt resume make --cpu cortex-a53" in " ".join(stored.report.notes)
    assert differences(released["trials"], studies.described(stored.candidates())) == []

    resumed = flagopt.resume("make", jobs=1, db=db)
    assert resumed.front and not names_a_cpu((*resumed.front, *resumed.baselines))
    named = flagopt.resume("make", cpu="cortex-a53", jobs=1, db=db)
    assert [each.uid for each in named.baselines if each.ok] == [each["uid"] for each in released["baselines"]]
    assert names_a_cpu(named.baselines)


@for_each_release
def test_an_interrupted_study_first_finishes_the_trials_that_were_under_way(release, db):
    done, pending = release.results["studies"]["interrupted"]["trials"], release.results["pending"]
    result = flagopt.resume("interrupted", trials=len(done) + len(pending), jobs=1, db=db)
    expected = {trial["number"]: trial["flags"] for trial in (*done, *pending)}
    assert {trial.number: list(trial.flags) for trial in result.candidates()} == expected


@for_each_release
def test_a_study_still_refuses_to_go_on_with_another_source(release, db):
    """Otherwise a flagopt that ignored the release's fingerprints would pass every test here."""
    source = release.folder / "knobs" / "knobs.c"
    original, name = source.read_text(), "knobs" if release.commit == "7ae2e0c" else "cortex-a72"
    source.write_text(original.replace("64000", "32000"))
    try:
        with pytest.raises(flagopt.InputError, match=r"knobs\.c has changed"):
            flagopt.resume(name, trials=7, db=db)
    finally:
        source.write_text(original)


@pytest.mark.parametrize("name", ["tuned", "per-file", "knobs", "pgo", "make"])
def test_a_stored_point_still_exports_to_the_binary_that_was_measured(release, db, name):
    release.need_its_compilers()
    passed = [trial for trial in release.results["studies"][name]["trials"] if trial["status"] == "ok"]
    point = max(passed, key=lambda trial: [len(trial[part]) for part in ("profile", "files", "variables", "flags")])
    assert flagopt.load(name, db=db).verify("make", pick=point["uid"]).startswith("Verified")


@for_each_release
def test_a_json_export_imports_whole_and_goes_on(release, monkeypatch, tmp_path):
    released, db = documented(release, "per-file"), tmp_path / "new.db"
    flagopt.import_studies(release.folder / "per-file.json", db=db)
    today = studies.results("per-file", db)
    assert any(trial["files"] for trial in (*today["trials"], *today["front"]))
    for part in ("trials", "front", "baselines", "gains", "json", "csv --all"):
        assert differences(released[part], today[part], part) == []
    monkeypatch.chdir(release.folder)
    result = flagopt.tune(
        **studies.PER_FILE[release.commit], study="per-file", trials=len(released["trials"]) + 1, db=db
    )
    assert_went_on(released["trials"], result)


@pytest.mark.parametrize("release", ["2918c8e"], indirect=True)
@pytest.mark.parametrize(("name", "origin"), [("tuned", "minimised"), ("per-file", "composed")])
def test_a_short_form_or_a_composed_point_keeps_its_uid_and_its_binary(release, db, name, origin):
    release.need_its_compilers()
    point = next(each for each in release.results["studies"][name]["front"] if each["origin"] == origin)
    assert flagopt.load(name, db=db).verify("make", pick=point["uid"]).startswith("Verified")


@pytest.mark.parametrize("release", ["2918c8e"], indirect=True)
def test_a_committed_point_is_checked_with_nothing_reported_as_changed(release, tmp_path):
    (tmp_path / "point.json").write_text(release.text("point.json.gz"))
    assert flagopt.check(tmp_path / "point.json", workload=release.folder / "make", jobs=1).changes == []


@pytest.fixture(scope="module")
def server(release, tmp_path_factory):
    db = release.database(tmp_path_factory.mktemp("served") / "released.db")
    with serving("--db", db, "--workload", release.folder / "sums", "--jobs", 1) as server:
        server.answers = {path: server.get(path).json() for path in release.results["answers"]}
        yield server


def test_a_server_gives_the_same_answers(release, server):
    """But for two wrong results: options that were mere chance, and an order by figures that were not shown."""
    (by_time,) = (path for path in server.answers if path.startswith("/studies/noisy/trials?sort=time"))
    same = {path: each for path, each in release.results["answers"].items() if "/options" not in path}
    assert differences(same | {by_time: {"total": same[by_time]["total"]}}, server.answers) == []
    times = [each["values"]["time"] for each in server.answers[by_time]["trials"]]
    assert times == sorted(times, reverse=True)
    assert set(server.answers["/studies/tuned/options"]) == {"time", "size"}


def test_a_server_has_every_route_parameter_and_body_field(server):
    today = routes(server.get(f"{server.root}openapi.json").json())
    for route, released in RELEASED["routes"].items():
        assert set(released) <= set(today[route]), route
        assert all(released.get(name) for name, required in today[route].items() if required), route
    for page in ("", "studies/tuned", "docs", "healthz"):
        assert server.get(f"{server.root}{page}").status_code == 200


def test_an_external_study_takes_the_result_that_it_was_waiting_for_and_goes_on(release, server):
    def tell(candidate, size):
        told = {"uid": candidate["uid"], "values": {"time": 0.5, "size": size}}
        assert server.post("/studies/external/tell", json=told).json()["number"] == candidate["number"]

    waiting = release.results["given out"]
    tell(waiting, 800)
    tell(server.post("/studies/external/ask").json(), 850)
    assert server.post("/studies/external/ask").status_code == 204
    front = server.get("/studies/external/front").json()
    assert front["state"] == "finished"
    assert [point["flags"] for point in front["points"]] == [waiting["flags"]]


def test_a_queued_study_is_run_as_it_was_asked_for(server):
    server.wait("queued")
    document = server.get("/studies/queued/export", params={"all": True}).json()
    assert ([each["name"] for each in document["objectives"]], len(document["points"])) == (["size"], 1)
    assert document["stored"]["study"]["settings"]["seed"] == 5
