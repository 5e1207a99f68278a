"""The functions and commands that the release documents still take their arguments, but as the changelog says."""

import json

import pytest

from tests.compatibility import interface, machine

RELEASED = json.loads((machine.HERE / "interface.json").read_text())


def broken_calls(released, today, where):
    """The ways in which a call that suited the `released` parameters would fail today, or mean something else."""
    for name, old in released.items():
        if (new := today.get(name)) is None:
            yield f"{where} has lost {name}"
        elif "position" in old and (new["kind"], new.get("position")) != (old["kind"], old["position"]):
            yield f"{where} has moved {name}"
        elif "default" in old and new.get("default") != old["default"]:
            yield f"{where}: the default of {name} was {old['default']}, and is {new.get('default')}"
    for name, new in today.items():
        if new.get("required") and not new["kind"].startswith("VAR_") and not released.get(name, {}).get("required"):
            yield f"{where} now requires {name}"


@pytest.mark.parametrize("name", RELEASED["functions"])
def test_a_function_takes_the_same_arguments(name):
    released = {keyword: each for keyword, each in RELEASED["functions"][name].items() if keyword != "instead"}
    changed = ["minimize: the default of tolerance was 0.005, and is None"] * (name == "minimize")
    assert list(broken_calls(released, interface.functions()[name], name)) == changed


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
