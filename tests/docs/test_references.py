"""The references say what the code does, and every link and command in the manual leads somewhere."""

import re
import runpy
import shlex

import pytest
import typer.main

from flagopt.cli.app import app
from flagopt.formats import document
from flagopt.model.study import State
from flagopt.model.trial import Status
from flagopt.service.manager import ListedStudy
from flagopt.service.routes import router
from flagopt.workflows.check.verdicts import Verdict
from flagopt.workload import manifest
from tests.docs.manual import DOCS, steps
from tests.support.tools import ROOT

PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(DOCS.rglob("*.md"))]
every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)


def test_the_page_of_commands_is_current():
    written = runpy.run_path(ROOT / "scripts" / "write_references.py")["commands_page"]()
    assert (DOCS / "commands.md").read_text() == written, "run: .venv/bin/python scripts/write_references.py"


def test_every_key_of_the_manifest_is_described():
    page = (DOCS / "manifest.md").read_text()
    tables = [each for name, each in vars(manifest).items() if re.fullmatch(r"\w+Table|Manifest", name)]
    keys = {name.replace("_", "-") for table in tables for name in table.model_fields}
    assert {key for key in keys if not re.search(rf"(?m)`\[?{key}[`\]. ]|^\[?{key}[.\] ]", page)} == set()


def test_every_field_and_word_of_the_json_is_described():
    named = set(re.findall(r"`([^`]+)`", (DOCS / "json.md").read_text()))
    models = [getattr(document, name) for name in "Front Point Objective Gain Firmware HeldOutRun".split()]
    fields = {name for model in (*models, ListedStudy) for name in model.model_fields} - {"baseline_uid"}
    assert {*fields, *State, *Status, *Verdict} - named == set()


def test_every_route_is_described():
    page = (DOCS / "service.md").read_text()
    assert [each.path for each in router.routes if f"/{each.path.split('/')[-1].strip('{}')}" not in page.lower()] == []


@every_page
def test_links_lead_to_a_file_and_a_heading(page):
    for file, _, anchor in (link.partition("#") for link in re.findall(r"\]\((?!https:)([^)]+)\)", page.read_text())):
        target = page.parent / file if file else page
        assert target.exists(), file
        headings = re.findall(r"(?m)^#+ (.+)", target.read_text()) if anchor else []
        assert not anchor or anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]


@every_page
def test_commands_have_only_options_that_exist(page):
    lines = (each for each in steps(page.read_text()) if isinstance(each, str) and each.startswith("flagopt "))
    for words in (shlex.split(re.split(r" (?:\||&&|>) ", line)[0], comments=True) for line in lines):
        command = typer.main.get_command(app)
        while hasattr(command, "commands"):
            command = command.commands[words.pop(1)]
        known = {flag for each in command.params for flag in each.opts}
        assert {word for word in words if word.startswith("--")} <= known, words


def test_the_index_leads_to_every_page():
    linked = {DOCS / link for link in re.findall(r"\]\(([^)#]+)", (DOCS / "README.md").read_text())}
    assert set(DOCS.rglob("*.md")) - linked == {DOCS / "README.md"}
