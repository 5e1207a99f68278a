"""Running a study from its page, and what the pages say when something goes wrong."""

import re
from itertools import combinations
from urllib.parse import quote

import pytest
from playwright.sync_api import expect

from tests.support.boards import free_port
from tests.support.fixtures import flagopt_command, make_workload
from tests.support.service import serving

pytestmark = pytest.mark.slow
TOKEN = "a+b/c=&d"


@pytest.fixture(scope="module")
def server(arm, tmp_path_factory):
    folder = tmp_path_factory.mktemp("pages")
    with serving("--db", folder / "a.db", "--workload", make_workload(folder=folder / "work"), token=TOKEN) as running:
        running.db = folder / "a.db"
        yield running


def begin(server, page, name, **body):
    server.start(name=name, workload="work", target="external", strategy="random", **body)
    page.goto(f"{server.root}studies/{name}?token={TOKEN}")


def test_a_browser_logs_in_and_out_and_gets_pages_for_what_is_not_there(server, page):
    page.goto(f"{server.root}studies/nothing")
    for token in ("wrong", TOKEN):
        page.get_by_label("Token").fill(token)
        page.get_by_role("button", name="Log in").click()
        expect(page.get_by_role("alert")).to_contain_text("not this server's" if token == "wrong" else "no study")
    server.start(name="empty", workload="work", target="external")
    page.goto(f"{server.root}api/v1/studies/empty/export?format=make")
    expect(page.locator("h1")).to_have_text("That did not work")
    page.get_by_role("link", name="Studies").click()
    page.get_by_role("button", name="Log out").click()
    expect(page.get_by_label("Token")).to_be_visible()
    page.goto(f"{server.root}?token={quote(TOKEN, safe='')}")
    expect(page.get_by_role("link", name="empty")).to_be_visible()


def test_a_study_is_resumed_to_a_typed_budget_and_deleted(server, page):
    begin(server, page, "life", trials=2)
    expect(page.locator("#progress")).to_have_text("No trial has finished yet.")
    expect(page.get_by_text("/studies/life/ask")).to_be_visible()
    server.answer("life", {"time": 4, "size": 10}, {"time": 1, "size": 10})
    expect(page.locator(".state")).to_have_text("finished")
    page.get_by_label("Total trials").fill("1")
    page.get_by_role("button", name="Resume").click()
    expect(page.get_by_role("alert")).to_contain_text("made 2 trials already")
    page.get_by_label("Total trials").fill("7")
    page.get_by_role("button", name="Resume").click()
    expect(page.get_by_text("2 of 7")).to_be_visible()
    page.on("dialog", lambda question: question.accept())
    page.get_by_role("button", name="Delete").click()
    expect(page.get_by_text("Start a study")).to_be_visible()
    assert server.get("/studies/life").status_code == 404


def test_a_redraw_keeps_the_focus_and_a_reload_the_sort_and_the_page(server, page):
    begin(server, page, "many", objectives=["time", "size", "energy"])
    server.answer("many", *({"time": 1 + n, "size": 100 - n, "energy": 1 + n % 7} for n in range(30)))
    expect(page.get_by_text("30 of 200")).to_be_visible()
    page.get_by_role("button", name="Size", exact=True).click()
    page.get_by_role("button", name="Next").click()
    expect(page.get_by_text("26–30 of 30")).to_be_visible()
    server.answer("many", {}, status="crash")
    expect(page.get_by_text("26–31 of 31")).to_be_visible()
    expect(page.get_by_role("button", name="Next")).to_be_focused()
    page.get_by_label("Up", exact=False).and_(page.locator("select")).select_option("energy")
    page.get_by_label("Across").select_option("size")
    page.reload()
    expect(page.locator("tbody tr").first).to_contain_text("96 B")
    expect(page.get_by_role("group", name="energy by size")).to_be_visible()
    expect(page.locator("#pareto .line")).to_have_count(0)
    page.get_by_label("Status").select_option("Any failure")
    expect(page.locator("tbody tr")).to_have_count(1)


@pytest.mark.parametrize("name", ["a/b", ".."])
def test_a_study_of_any_name_opens_from_the_list_and_its_page_says_when_it_is_deleted(server, page, name):
    begin(server, page, "plain", trials=0)
    flagopt_command("rename", "plain", name, "--db", server.db)
    page.goto(server.root)
    page.get_by_role("link", name=name, exact=True).click()
    expect(page.locator("h1")).to_have_text(name)
    expect(page.locator(".state")).to_have_text("finished")
    flagopt_command("delete", name, "--yes", "--db", server.db)
    expect(page.locator(".state")).to_have_text("deleted")
    expect(page.locator("#trials")).to_have_count(0)


def test_after_back_the_form_offers_the_runs_of_the_workload_that_it_shows(server, page):
    page.goto(f"{server.root}?token={TOKEN}")
    page.get_by_label("Workload").select_option("zlib")
    page.get_by_role("link", name="API").click()
    page.go_back()
    shown = page.get_by_label("Workload").input_value()
    runs = next(each["runs"] for each in server.get("/workloads").json()["workloads"] if each["name"] == shown)
    expect(page.locator("[name=run] option")).to_have_text(runs)


def test_the_api_page_runs_an_example_and_loads_nothing_from_outside(server, page):
    loaded = []
    page.on("request", lambda request: loaded.append(request.url))
    page.goto(f"{server.root}docs?token={TOKEN}")
    route = page.locator(".opblock-post", has_text=re.compile(r"studiesSubmit"))
    route.locator(".opblock-summary-control").click()
    route.get_by_role("button", name="Execute").click()
    expect(route.locator(".live-responses-table")).to_contain_text("201")
    assert server.study("example")["state"] == "running"
    assert all(url.startswith((server.root, "data:")) for url in loaded)


def test_open_pages_say_when_the_server_is_down_or_has_a_new_token(arm, page, workload):
    options, port = ("--workload", workload()), free_port()
    with serving(*options, token=TOKEN, port=port) as first:
        begin(first, page, "open")
        (listing := page.context.new_page()).goto(first.root)
        expect(page.locator(".state")).to_have_text("running")
        expect(listing.locator(".state")).to_have_text("running")
    for each in (page, listing):
        expect(each.get_by_role("alert")).to_contain_text("does not answer")
        expect(each.locator(".state.running")).to_have_count(0)
    with serving(*options, token="another", port=port):
        expect(listing.get_by_role("alert")).to_contain_text("new token")
        page.get_by_role("button", name="Log in").click()
        page.get_by_label("Token").fill("another")
        page.keyboard.press("Enter")
        for each in (page, listing):
            expect(each.locator(".state")).to_have_text("running")


def test_resume_keeps_the_rest_of_the_budget_and_takes_a_double_click(server, page):
    begin(server, page, "twice", trials=1, time_budget="1h", patience=50)
    server.answer("twice", {"time": 4, "size": 10})
    expect(page.locator(".state")).to_have_text("finished")
    expect(page.get_by_text(re.compile("Budget: 1 trial; 60m of searching.*patience of 50"))).to_be_visible()
    sent = []
    page.on("request", lambda request: request.method == "POST" and sent.append(request.url))
    page.get_by_role("button", name="Resume").dblclick(delay=150)
    expect(page.get_by_text("1 of 101")).to_be_visible()
    assert (len(sent), server.study("twice")["budget"]) == (1, {"trials": 101, "seconds": 3600, "patience": 50})


def test_the_filter_follows_the_address_even_a_mistyped_one(server, page):
    begin(server, page, "filter")
    server.answer("filter", {"time": 4, "size": 10})
    server.answer("filter", {}, status="crash")
    for address, status, rows in (
        ("status=failed", "failed", 1),
        ("status=fialed&sort=a b", "", 2),
        ("text=-o0", "", 1),
    ):
        page.evaluate("address => location.hash = address", address)
        expect(page.get_by_label("Status")).to_have_value(status)
        expect(page.locator("tbody tr")).to_have_count(rows)
    page.go_back()
    expect(page.get_by_label("Filter by flags or UID")).to_have_value("")
    expect(page.locator(".state")).to_have_text("running")


def test_labels_do_not_overprint_and_a_point_that_misses_a_limit_is_hollow(server, page, synthetic):
    synthetic.noise = 0.02
    synthetic.tune("time,size", A=[1], C=[1], more={"db": server.db, "study": "plot", "constraints": "size<=100"})
    page.goto(f"{server.root}studies/plot?token={TOKEN}")
    expect(page.locator("#pareto path.missing").first).to_be_attached()
    expect(page.locator("#pareto path.baseline")).to_have_count(0)
    boxes = [each.bounding_box() for each in page.locator("#pareto text.named").all()]
    assert len(boxes) > 2 and not any(overlap(*pair) for pair in combinations(boxes, 2))
    frame = page.locator("#pareto svg").bounding_box()
    bars = page.locator("#pareto line.interval").evaluate_all(
        "all => all.map(each => each.getBoundingClientRect().toJSON())"
    )
    assert bars and all(frame["y"] <= bar["top"] and bar["bottom"] <= frame["y"] + frame["height"] for bar in bars)
    assert all(frame["x"] <= bar["left"] and bar["right"] <= frame["x"] + frame["width"] for bar in bars)
    for words in (
        "measured again after the search",
        "Every flag set in the space has been tried",
        "Beside the study's",
    ):
        expect(page.get_by_text(words)).to_be_visible()


def overlap(first, second):
    sides = ("x", "width"), ("y", "height")
    return all(first[at] + 1 < second[at] + second[by] and second[at] + 1 < first[at] + first[by] for at, by in sides)
