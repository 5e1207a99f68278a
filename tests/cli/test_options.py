"""An option is declared once, in model/settings.py. These tests find each, and follow it to wherever it must appear."""

import re
import shlex
from dataclasses import fields
from inspect import signature

import pytest
import typer
from pydantic import ValidationError

import flagopt
from flagopt.api.keywords import budget_from, settings_from
from flagopt.cli.app import app
from flagopt.model.goal import TIME, Goal
from flagopt.model.parameters import Group, parameters_of
from flagopt.model.settings import FOR_REPLAY, PARAMETERS, Budget, Resources, Settings
from flagopt.model.study import Context, Study
from flagopt.service.bodies import NewStudy
from flagopt.store.store import open_store

COMMANDS = typer.main.get_command(app).commands
FUNCTIONS = {name: name for name in ("tune", "resume", "sweep", "minimize", "explain", "compare", "replay", "fuzz")}
FUNCTIONS |= {"measure": "measure_flags", "import": "import_studies"}
ABOUT_PRINTING = {"json", "script", "output", "force"}


def each_of(parameters):
    return pytest.mark.parametrize("parameter", parameters.values(), ids=list(parameters))


def example(parameter):
    """A value that its kind can read, and that is not the default."""
    return {bool: True, int: 7, str: "7"}[parameter.kind.word]


def changed(*requests):
    """The fields that are not at their defaults."""
    return {
        each.name: getattr(request, each.name)
        for request in requests
        for each in fields(request)
        if each.metadata and getattr(request, each.name) != each.default
    }


def wanted(parameter):
    return {parameter.field: parameter.kind.read(example(parameter))}


@pytest.fixture
def asked(monkeypatch):
    """What `tune` hands to its workflow, which is stopped there."""
    found = {}

    def stop(store, settings, budget, resources, notify):
        found.update(changed(settings, budget, resources))
        raise flagopt.InputError("stopped", "")

    monkeypatch.setattr("flagopt.api.tuning.run_study", stop)
    return found


def test_every_setting_but_the_workloads_is_an_option_with_a_name_of_its_own():
    names = [each.name for cls in (Settings, Budget, Resources) for each in fields(cls)]
    assert set(names) - {each.field for each in PARAMETERS.values()} == {"workload", "more_workloads"}
    assert len({each.flag for each in PARAMETERS.values()}) == len(names) - 2


@each_of(PARAMETERS)
def test_an_option_on_the_command_line_sets_its_field_and_no_other(cli, asked, parameter):
    value = [] if parameter.kind.word is bool else [example(parameter)]
    assert "stopped" in cli("tune", "susan", parameter.flag, *value, code=2).err
    assert asked == wanted(parameter)


@each_of(PARAMETERS)
def test_a_keyword_in_python_sets_its_field_and_no_other(asked, parameter):
    assert parameter.keyword in signature(flagopt.tune).parameters
    with pytest.raises(flagopt.InputError, match="stopped"):
        flagopt.tune("susan", **{parameter.keyword: example(parameter)})
    assert asked == wanted(parameter)


def test_every_setting_and_budget_is_stored():
    parameters = parameters_of(Settings, Budget)
    given = {keyword: example(each) for keyword, each in parameters.items()}
    context = Context("susan", "corners", "gcc", "14.2.0", "gcc", "local", "", "gcc", 1)
    study = Study("one", settings_from("susan", given), Goal((TIME,)), context, {}, budget=budget_from(given))
    with open_store() as store:
        store.database.create()
        store.create(study, "", [])
    with open_store() as store:
        stored = store.get("one").study
    assert changed(stored.settings, stored.budget) == {
        name: value for each in parameters.values() for name, value in wanted(each).items()
    }


@each_of({keyword: each for keyword, each in PARAMETERS.items() if each.remote})
def test_an_option_for_clients_is_in_the_request_body(asked, parameter):
    value = [example(parameter)] if parameter.default == () else example(parameter)
    body = NewStudy.model_validate({"workload": "susan", parameter.keyword: value})
    with pytest.raises(flagopt.InputError, match="stopped"):
        flagopt.tune(**body.model_dump(exclude={"name"}))
    assert asked == wanted(parameter)
    assert NewStudy.model_json_schema()["properties"][parameter.keyword]["description"] == parameter.help


@each_of({keyword: each for keyword, each in PARAMETERS.items() if not each.remote and keyword not in ("target", "cc")})
def test_any_other_option_is_refused_in_a_request_body(parameter):
    """A body's target and compiler are names that the server's operator gave."""
    with pytest.raises(ValidationError, match="extra_forbidden"):
        NewStudy.model_validate({"workload": "susan", parameter.keyword: example(parameter)})


def test_tunes_help_lists_each_option_under_what_it_decides_with_a_few_first(cli):
    sections = dict(re.findall(r"^(\S.*):\n((?: .*\n)+)", cli("tune", "--help").out, re.MULTILINE))
    listed = {title: re.findall(r"^  (--[\w-]+)", text, re.MULTILINE) for title, text in sections.items()}
    assert [title for title, flags in listed.items() if flags] == list(Group)
    for group in Group:
        assert listed[group] == [each.flag for each in PARAMETERS.values() if each.group is group]
    assert {"--objective", "--target", "--trials"} <= set(listed[Group.COMMON])
    assert len(listed[Group.COMMON]) <= 6


def test_tunes_help_ends_with_two_examples_that_parse(cli, asked):
    title, *examples = (line.strip() for line in cli("tune", "--help").out.strip().splitlines()[-3:])
    assert title == "Examples:"
    for program, command, *words in map(shlex.split, examples):
        assert (program, command) == ("flagopt", "tune")
        assert "stopped" in cli(command, *words, code=2).err


@pytest.mark.parametrize("command", COMMANDS)
def test_no_help_shows_a_python_type(cli, command):
    assert re.findall(r"\S*(?:list\[|<(?:str|int|float|path)\b)\S*", cli(command, "--help").out) == []


@pytest.mark.parametrize(("command", "function"), FUNCTIONS.items())
def test_a_function_takes_its_commands_options_as_keywords(command, function):
    options = {each.name for each in COMMANDS[command].params if not each.hidden}
    assert options - ABOUT_PRINTING - set(signature(getattr(flagopt, function)).parameters) == set()


def test_a_keyword_that_is_not_an_option_is_refused(asked):
    with pytest.raises(TypeError, match="trails"):
        flagopt.tune("susan", trails=3)
    with pytest.raises(TypeError, match="strategy"):
        flagopt.replay("0123", strategy="tpe")


def test_replay_and_explain_act_on_their_keywords(synthetic):
    uid = synthetic.tune(A=[1]).candidates()[0].uid
    for function in (flagopt.replay, flagopt.script, flagopt.explain):
        for keyword in (*FOR_REPLAY, "workload", "study"):
            with pytest.raises(flagopt.InputError, match="dataset" if keyword == "dataset" else "no-such-thing"):
                function(uid, **{keyword: "no-such-thing"})
