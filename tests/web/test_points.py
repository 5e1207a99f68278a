"""Choosing a point, and taking it away."""

import shlex
import tempfile
import zipfile
from pathlib import Path

import pytest
from playwright.sync_api import expect

import flagopt
from flagopt.web import report
from tests.support.firmware import make_project
from tests.support.fixtures import flagopt_command
from tests.support.pages import copied, downloaded, open_report
from tests.support.projects import project
from tests.support.service import TOKEN, serving
from tests.support.tools import recorded

pytestmark = pytest.mark.slow
SPACE = 'extends = "none"\nlevels = ["-O3"]\n[options]\n"-funroll-loops" = {}'


@pytest.fixture(scope="module")
def tuned(arm, tmp_path_factory):
    """A study with per-file flags and one with profiles, served."""
    folder = tmp_path_factory.mktemp("points")
    (folder / "space.toml").write_text(SPACE)
    work = project(build='sources = ["*.c"]\ncflags = "-DANSWER=1"', folder=folder / "app")
    options = {"space": folder / "space.toml", "target": "qemu-arm", "trials": 6, "db": folder / "a.db"}
    with serving("--db", options["db"]) as server:
        server.db = options["db"]
        server.per_file = flagopt.tune(work, study="per-file", per_file=True, **options)
        server.pgo = flagopt.tune(work, study="pgo", pgo=True, **options)
        yield server


@pytest.fixture(params=["served", "report"])
def visit(request, page, tuned):
    def go(study, address=""):
        if request.param == "report":
            open_report(page, study, "--db", tuned.db, address=address)
        else:
            page.goto(f"{tuned.root}studies/{study}?token={TOKEN}{address}")

    return go


def unpacked(path):
    """The export, and by name what lies beside it."""
    if not zipfile.is_zipfile(path):
        return {"": path.read_bytes()}
    with zipfile.ZipFile(path) as archive:
        return {name if n else "": archive.read(name) for n, name in enumerate(archive.namelist())}


def written(result, format, uid):
    """The same, from `export -o`."""
    folder = Path(tempfile.mkdtemp(dir="."))
    flagopt_command("export", result.name, "--db", result.db, "--format", format, "--pick", uid, "-o", folder / "x")
    files = {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}
    return {"": files.pop("x"), **files}


def test_each_dot_and_tile_opens_its_own_point_whose_downloads_are_its_own(page, tuned, visit):
    visit("per-file")
    result = tuned.per_file
    assert len(result.front) > 1
    expect(page.locator("#front a")).to_have_count(len(result.front))
    for point in result.front:
        (dot := page.locator(f"circle.front[data-key='{point.uid}']")).scroll_into_view_if_needed()
        box = dot.bounding_box()
        page.mouse.click(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
        expect(page.locator("dialog h2")).to_have_text(f"Point {point.uid}")
        assert page.url.endswith(f"#point={point.uid}")
        assert unpacked(downloaded(page, "make")) == written(result, "make", point.uid)
        page.keyboard.press("Escape")
    page.locator(".tiles a.big").first.click()
    page.reload()
    expect(page.locator("dialog h2")).to_have_text(f"Point {result.pick('fastest').uid}")
    for format in ("cmake", "csv", "json", "meson", "shell"):
        assert unpacked(downloaded(page, format)) == written(result, format, result.pick("fastest").uid)


def test_a_point_shows_the_flags_of_its_files_and_brings_its_profile(page, tuned, visit):
    split = next(trial for trial in tuned.per_file.trials() if trial.files == {"work.c": ("-O3",)})
    visit("per-file", f"#point={split.uid}")
    expect(page.locator("dialog")).to_contain_text("it also needs other flags for work.c")
    assert copied(page, "Copy flags") == "-Os\nwork.c: -O3"
    expect(page.locator("dialog").get_by_role("link", name="flags", exact=True)).to_have_count(0)

    guided = next(trial for trial in tuned.pgo.trials() if trial.profile)
    page.goto("about:blank")
    visit("pgo", f"#point={guided.uid}")
    expect(page.locator("dialog")).to_contain_text("it also needs a profile")
    expect(page.locator("dialog")).not_to_contain_text("excluded")
    assert shlex.split(copied(page, "Copy flags")) == list(guided.flags)
    files = unpacked(downloaded(page, "make"))
    assert files == written(tuned.pgo, "make", guided.uid)
    assert files.items() > tuned.pgo.export_files(guided.uid).items()


def test_an_explained_point_shows_why_it_wins_and_is_reproduced_from_any_folder(page, tuned, cli):
    found = flagopt.explain(next(t.uid for t in tuned.pgo.trials() if t.length), study="pgo", db=tuned.db).point
    page.goto(f"{tuned.root}studies/pgo?token={TOKEN}#point={found.point.uid}")
    for text in ("Measured change when a flag is left out", found.flags[0].flags[0], found.functions[0].name):
        expect(page.locator("dialog")).to_contain_text(text)
    assert str(tuned.db.parent) not in page.content()
    assert "The binary is the same" in cli(*shlex.split(copied(page, "Reproduce"))[1:]).out


def test_a_noisy_study_shows_one_figure_for_a_point_and_marks_the_unconfirmed(page, synthetic):
    def seconds(defines):
        lucky = defines.a == 2 and synthetic.runs[defines] < 5
        return 0.5 if lucky else {0: 2.0, 1: 1.0, 2: 1.5}.get(defines.a, defines.a / 10)

    synthetic.seconds, synthetic.noise = seconds, 0.001
    (best,) = synthetic.tune(A=[1, 2, *range(20, 31)]).front
    open_report(page, address="#sort=time")
    figure = page.locator(".tiles a.big").inner_text()
    assert float(figure.split()[0]) / (1000 if "ms" in figure else 1) == pytest.approx(1, rel=0.01)
    expect(page.locator("tbody tr").first).to_contain_text(f"● {best.number}{figure}")
    expect(page.locator("tbody tr", has_text="-DA=30")).to_contain_text("~")
    progress = page.evaluate("JSON.parse(document.getElementById('data').textContent).overview.progress")
    assert min(values["time"] for _, values in progress) == best.values["time"]


def test_a_long_point_is_folded_into_its_short_form_and_plotted_where_it_was_found(page, workload):
    result = flagopt.tune(workload(), "time", target="simulated", trials=8, jobs=1)
    short = result.pick("fastest")
    long = next(trial for trial in result.trials() if trial.number == short.parent)
    open_report(page)
    expect(page.locator(f"tbody tr[data-key='{short.uid}']")).to_contain_text(f"● {long.number} short")
    expect(page.locator(f"tbody tr[data-key='{long.uid}']")).to_have_count(0)
    assert page.locator("circle.front title").text_content().endswith(f", {long.number}")
    page.locator(".tiles a.big").click()
    expect(page.locator("dialog")).to_contain_text(f"It is the short form of {long.uid[:8]}")
    assert shlex.split(copied(page, "Copy flags")) == list(short.flags)


def test_firmware_shows_its_regions_and_a_constraint_what_comes_closest(page):
    Path("space.toml").write_text(SPACE)
    result = flagopt.tune(make_project(), "size", space="space.toml", trials=1, constraints="size<=100")
    closest = min(result.baselines, key=lambda each: each.values.get("size", 1e9))
    open_report(page)
    expect(page.locator("#front")).to_contain_text("No trial meets every constraint")
    expect(page.locator("#front")).to_contain_text(f"at {closest.values['size']:,} B")
    page.locator("#front a").first.click()
    expect(page.locator("dialog")).to_contain_text("It misses size <= 100 B")
    expect(page.locator("dialog")).to_contain_text(f"FLASH {closest.values['FLASH']:,} of")


def test_a_large_report_keeps_its_best_trials_and_an_import_is_replayed_without_what_gcc_lacks(
    arm, page, cli, monkeypatch
):
    (result,) = flagopt.import_studies(recorded("rpi3/ck-experiments/rpi3-zlib-encode-gcc7-150bpc-rnd-frontier.tar.gz"))
    point = next(each for each in result.front if any(flag.startswith("--param") for flag in each.flags))
    monkeypatch.setattr(report, "MOST_IN_A_REPORT", 3)
    open_report(page, address=f"#point={point.uid}")
    expect(page.locator("tbody tr .front")).to_have_count(len(result.front))
    words = shlex.split(copied(page, "Reproduce"))[1:]
    replayed = cli(*words).out
    assert all(part in replayed for part in ("does not have", "They were left out", "gcc 7.1.0", "No regression"))
    words.remove("--drop-unknown")
    refused = cli(*words, "--check", code=1).out
    assert "add --drop-unknown" in refused and "REGRESSION" not in refused
