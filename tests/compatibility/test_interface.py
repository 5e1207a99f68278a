"""Every name, argument and flag of the release still works. More may be added."""

import ast
import inspect
import json
import shutil

import pytest

import flagopt
from tests.compatibility import interface, machine

RELEASED = json.loads((machine.HERE / "7ae2e0c" / "interface.json").read_text())


def broken_calls(released, today, where):
    """The ways in which a call that suited the `released` parameters would fail today, or mean something else."""
    any_keyword = any(each["kind"] == "VAR_KEYWORD" for each in today.values())
    for name, old in released.items():
        if (new := today.get(name)) is None:
            if not (any_keyword and old["kind"] == "KEYWORD_ONLY"):
                yield f"{where} has lost {name}"
        elif "position" in old and (new["kind"], new.get("position")) != (old["kind"], old["position"]):
            yield f"{where} has moved {name}"
        elif "default" in old and new.get("default") != old["default"]:
            yield f"{where}: the default of {name} was {old['default']}, and is {new.get('default')}"
    for name, new in today.items():
        if new.get("required") and not new["kind"].startswith("VAR_") and not released.get(name, {}).get("required"):
            yield f"{where} now requires {name}"


@pytest.mark.parametrize("name", RELEASED["names"])
def test_a_public_name_takes_the_same_arguments_and_has_the_same_members(name):
    released, today = RELEASED["names"][name], interface.exported()[name]
    assert list(broken_calls(released["parameters"], today["parameters"], name)) == []
    if "members" in released:
        thing = getattr(flagopt, name)
        assert set(released["members"]) <= set(today["members"])
        assert set(released["bases"]) <= set(today["bases"])
        assert set(today["abstract"]) <= set(released["abstract"])
        for method, parameters in released["methods"].items():
            assert list(broken_calls(parameters, interface.parameters(getattr(thing, method)), method)) == []


@pytest.fixture(scope="module")
def things(release, tmp_path_factory):
    """Each function is called with every keyword that it had, so one that takes `**options` is held to them too."""

    def call(name, *given, **named):
        left = list(RELEASED["names"][name]["parameters"].items())[len(given) :]
        defaults = {keyword: ast.literal_eval(each["default"]) for keyword, each in left if "default" in each}
        return getattr(flagopt, name)(*given, **defaults | named)

    folder = tmp_path_factory.mktemp("calls")
    shutil.copytree(release.folder, folder, dirs_exist_ok=True)
    release.database(folder / "released.db")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        yield interface.returned(call)


@pytest.mark.parametrize("kind", RELEASED["returned"])
def test_results_and_events_have_the_same_attributes_and_methods(things, kind):
    released = RELEASED["returned"][kind]
    found = interface.reached(things, released["path"])
    assert found, f"there is nothing at {released['path']}"
    for thing in found:
        assert [name for name in (*released["attributes"], *released["methods"]) if not hasattr(thing, name)] == []
    for name, parameters in released["methods"].items():
        method = getattr(found[0], name)
        assert inspect.isroutine(method)
        assert list(broken_calls(parameters, interface.parameters(method), name)) == []


@pytest.fixture(scope="module")
def commands():
    return interface.commands()


@pytest.mark.parametrize("command", RELEASED["commands"])
def test_a_command_takes_the_same_flags_and_arguments(commands, cli, command):
    released, today = RELEASED["commands"][command], commands[command]
    for flag, old in released["flags"].items():
        new = today["flags"][flag]
        assert new["takes a value"] == old["takes a value"], flag
        assert new["repeats"] >= old["repeats"], flag
    required = {flag for flag, each in today["flags"].items() if each["required"]}
    assert required <= {flag for flag, each in released["flags"].items() if each["required"]}
    assert len(today["arguments"]) >= len(released["arguments"])
    for old, new in zip(released["arguments"], today["arguments"], strict=False):
        assert new["repeats"] >= old["repeats"] and new["required"] <= old["required"]
    assert not any(each["required"] for each in today["arguments"][len(released["arguments"]) :])
    if command:
        # --help answers only once the whole line has been understood.
        words = [f"{flag}=1" for flag, each in released["flags"].items() if each["takes a value"] and flag[1] == "-"]
        assert "Usage:" in cli(*command.split(), *words, "--help").out
