import re
import shlex
from dataclasses import replace
from pathlib import Path

import pytest
from playwright.sync_api import expect

import flagopt
from flagopt.store.store import open_store
from tests.support.firmware import one_bad_file
from tests.support.pages import copied, open_report
from tests.support.service import serving
from tests.support.simulated import space_of
from tests.support.tools import recorded

MARKUP = "<img src=x onerror=\"document.title='ran'\"><!--<script>"


@pytest.mark.slow
def test_a_study_is_started_watched_sorted_and_reproduced(page, workload, cli):
    with serving("--workload", workload(), "--target", "simulated", token="") as server:
        page.goto(server.link)
        assert "token" not in page.url
        page.get_by_label("Name").fill(MARKUP)
        page.get_by_label("Workload").select_option("work")
        page.get_by_label("Trials").fill("4")
        page.get_by_role("button", name="Start").click()
        expect(page.locator(".state")).to_have_text("finished")
        expect(page.locator("h1")).to_have_text(MARKUP)
        expect(page.get_by_text("4 of 4")).to_be_visible()
        page.get_by_role("button", name="Size", exact=True).click()
        expect(page.locator("tbody tr").first).to_contain_text(f"{flagopt.load().pick('smallest').values['size']:,} B")
        page.get_by_label("Filter by flags").fill("-O0")
        expect(page.locator("tbody tr")).to_have_count(1)
        page.get_by_role("button", name="Reproduce").click()
        expect(page.get_by_role("button", name="Copied")).to_be_visible()
        command = page.evaluate("navigator.clipboard.readText()")
        assert "The binary is the same" in cli(*shlex.split(command)[1:]).out
        page.locator("circle.front").first.dispatch_event("click")
        page.get_by_text("Raw JSON").click()
        expect(page.locator("dialog")).to_contain_text('"uid"')


def test_a_report_is_one_file_that_fits_a_phone(page, cli):
    cli("import", recorded("rpi3/ck-experiments/rpi3-susan-corners-gcc4-main.tar.gz"), "--study", f"</script>{MARKUP}")
    cli("report", "-o", "report.html")
    loaded = []
    page.on("request", lambda request: loaded.append(request.url))
    page.set_viewport_size({"width": 375, "height": 700})
    page.goto(Path("report.html").absolute().as_uri())
    expect(page.locator("h1")).to_have_text(f"</script>{MARKUP}")
    page.get_by_role("button", name="Time", exact=True).click()
    for fact in ("4.229 s ±", "1200 MHz", "BCM2709", "image-pgm-0001", "29,796 B"):
        expect(page.locator("tbody tr").first).to_contain_text(fact)
    expect(page.locator("tbody tr").first.locator("td").nth(2)).to_contain_text(" B")
    assert page.locator("tbody tr").first.locator("td").nth(2).evaluate("e => e.getBoundingClientRect().right") <= 375
    assert loaded == [page.url.partition("#")[0]]
    assert page.evaluate("document.documentElement.scrollWidth") == 375


def test_on_a_phone_flags_stay_readable_and_a_tiny_worth_is_not_shown_as_none(page, workload):
    point = flagopt.tune(workload(), trials=8, target="simulated", jobs=1).candidates()[0]
    worth = {"--param=max-jump-thread-duplication-stmts=60": {"time": 0.0, "size": 0.00012}}
    with open_store() as store:
        store.get(None).annotate(replace(point, worth=worth))
    page.set_viewport_size({"width": 375, "height": 700})
    open_report(page, address=f"#point={point.uid}")
    expect(row := page.locator("dialog table tr").last).to_have_text(f"{next(iter(worth))}0+0.01%")
    assert row.locator("code").evaluate("e => e.getClientRects().length") <= 3
    assert row.evaluate("e => e.getBoundingClientRect().right") <= 375
    flags = page.locator("dialog pre").first.locator("code")
    assert flags.all_inner_texts() == list(point.flags)
    assert flags.evaluate_all("all => all.every(e => e.innerText.length > 30 || e.offsetHeight < 25)")


def test_a_report_counts_the_failures_that_it_leaves_out_and_tells_aborts_from_errors(arm, page, cli, monkeypatch):
    flagopt.import_studies(recorded("rpi3/ck-experiments/rpi3-susan-corners-gcc4-150bpc-rnd-fuzzing.tar.gz"))
    monkeypatch.setattr("flagopt.web.report.MOST_IN_A_REPORT", 10)
    open_report(page, address="#status=failed")
    expect(page.locator("#trials")).to_contain_text("only a part of the study, which has 34 such trials")
    expect(page.locator("tbody tr")).to_have_count(9)
    expect(page.locator("#failures")).to_contain_text(re.compile("26×the build fails.*8×a compiler bug.*SIGABRT", re.S))
    page.get_by_label("Filter by flags or UID").fill("-FNO-")
    expect(page.locator("tbody tr").first).to_be_visible()
    page.locator("tbody tr").first.click()
    said = cli(*shlex.split(copied(page, "Reproduce"))[1:]).out
    assert "They were left out" in said and re.search("does not come back|That is another failure", said)


def test_a_firmwares_page_has_its_room_its_boots_its_repairs_and_why_it_stopped(page):
    flagopt.tune(one_bad_file(), "size", trials=1, space=space_of("-fivopts", levels=["-Os"]), jobs=1)
    open_report(page)
    for words in (
        "Each point: Passes",
        "% of the code",
        "FLASH",
        "to spare",
        "stack",
        "With LTO",
        "flagopt repairs that",
    ):
        expect(page.locator("#checks")).to_contain_text(words)
    expect(page.locator("#ending")).to_contain_text("budget of 1 trial.")
