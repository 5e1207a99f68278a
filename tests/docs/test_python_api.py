"""docs/python.md is the promise, and the code is held to it."""

import inspect
import re
import typing
from collections import abc
from contextlib import AbstractContextManager
from pathlib import Path
from types import SimpleNamespace

import pytest
from numpy import uint8
from numpy.typing import NDArray

import flagopt
from tests.docs.manual import DOCS

PAGE = (DOCS / "python.md").read_text()
SECTIONS = dict(re.findall(r"(?ms)^###? (\w+)\n(.*?)(?=^#|\Z)", PAGE))
CLASSES = [name for name in re.findall(r"(?m)^### (\w+)$", PAGE) if name != "Keywords"]
NAMES = {name: getattr(flagopt, name) for name in flagopt.__all__}
TYPES = vars(abc) | NAMES | {"AbstractContextManager": AbstractContextManager, "Path": Path}
TYPES |= {"NDArray": NDArray, "uint8": uint8}
# An extra, which is not imported for its name alone.
NAMES["pandas"] = TYPES["pandas"] = SimpleNamespace(DataFrame=type("DataFrame", (), {}))


def rows(section):
    """The name, the parameters if it has any, and the type."""
    found = re.findall(r"(?m)^\| `(\w+)(\(.*?\))?` \| `(.+?)` \| \S", SECTIONS[section])
    return [(name, parameters, eval(kind.replace("\\|", "|"), dict(TYPES))) for name, parameters, kind in found]


def spelled(function):
    words = []
    for each in inspect.signature(function).parameters.values():
        if each.kind is each.KEYWORD_ONLY and "*" not in words:
            words.append("*")
        words.append(each.name + ("" if each.default is each.empty else "="))
    return f"({', '.join(word for word in words if word != 'self')})"


def returned(function):
    kind = typing.get_type_hints(function, localns=NAMES)["return"]
    return None if kind is type(None) else kind


def test_the_page_describes_every_public_name_and_no_other():
    assert sorted([*CLASSES, *(name for name, *_ in rows("Functions"))]) == sorted(flagopt.__all__)


def test_each_function_has_the_parameters_and_the_result_that_the_page_gives():
    documented = rows("Functions")
    assert [(name, spelled(NAMES[name]), returned(NAMES[name])) for name, *_ in documented] == documented


def test_every_keyword_has_its_type_on_the_page():
    used = {word for _, parameters, _ in rows("Functions") for word in re.findall(r"\w+", parameters)}
    assert used - set(re.findall(r"`(\w+)`", SECTIONS["Keywords"])) == set()


@pytest.mark.parametrize("name", CLASSES)
def test_each_member_has_the_type_that_the_page_gives(name):
    def described(member):
        found = getattr(NAMES[name], member, None)
        if isinstance(found, property):
            return member, "", returned(found.fget)
        if inspect.isfunction(found):
            return member, spelled(found), returned(found)
        return member, "", typing.get_type_hints(NAMES[name]).get(member, type(found))

    documented = rows(name)
    assert len(documented) == SECTIONS[name].count("\n| `")
    assert [described(member) for member, *_ in documented] == documented
