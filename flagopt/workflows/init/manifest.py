"""The text of the manifest that `init` writes."""

import json
import textwrap
from collections.abc import Mapping
from pathlib import Path
from string import Template

from flagopt.host.confinement import writable_on_this_machine
from flagopt.host.files import with_tilde
from flagopt.workflows.init.draft import Alternative, Draft, Keys
from flagopt.workload.manifest import RunTable

_TEMPLATES = Path(__file__).with_name("templates")
_OTHER_TARGETS = '# target = "ssh://pi@board"     # or qemu-arm, qemu-aarch64, local, none'
_WIDTH = 110


def manifest_text(name: str, draft: Draft) -> str:
    plan = draft.plan
    text = _filled(
        "manifest.toml",
        name=_lines({"name": name, "writable": list(map(with_tilde, writable_on_this_machine()))}),
        target=f'target = "{draft.target}"' if draft.target else _OTHER_TARGETS,
        build=_lines({**draft.build, **plan.build})
        + _commented(_lines(plan.spare))
        + "".join(map(_comment, draft.notes)),
    )
    text += _filled("test.toml", command=_value(draft.test)) if draft.test else ""
    if draft.target == "none":
        is_cortex_m = draft.compiler and draft.compiler.is_for_cortex_m
        return text + _filled("firmware.toml") + (_filled("cortex_m.toml") if is_cortex_m else "")
    tables = [_table(name, table) for name, table in plan.runs.items()]
    if tables in ([], ["[run.default]\n"]):
        tables = [_filled("empty_run.toml")]
    text += _filled("runs.toml", first=tables[0]) + _further_keys(tables[0])
    text += "".join(f"\n{table}" for table in tables[1:])
    if plan.alternatives:
        text += _filled("alternatives.toml") + "".join(map(_alternative, plan.alternatives))
    return text


def _filled(template: str, **values: str) -> str:
    return Template((_TEMPLATES / template).read_text()).substitute(values)


def _further_keys(table: str) -> str:
    """Examples, in comments, of those that `table` does not have."""
    examples = _filled("further_keys.toml").splitlines(keepends=True)
    return "".join(line for line in examples if f"\n{line.split()[1]} = " not in table)


def _table(name: str, table: RunTable) -> str:
    keys = {key.replace("_", "-"): value for key, value in table.model_dump(exclude_defaults=True).items()}
    return f"[run.{name}]\n{_lines(keys)}"


def _alternative(alternative: Alternative) -> str:
    problem = _comment(f"This one {alternative.problem}.") if alternative.problem else ""
    text = problem + _lines(alternative.build) + _table(alternative.name, alternative.table)
    return f"#\n{_commented(text)}"


def _commented(text: str) -> str:
    return "".join(f"# {line}\n" for line in text.split("\n")[:-1])


def _lines(keys: Keys) -> str:
    return "".join(f"{key} = {_value(value)}\n" for key, value in keys.items() if value)


def _value(value: object) -> str:
    if isinstance(value, Mapping):
        return "{ " + ", ".join(f"{key} = {_value(each)}" for key, each in value.items()) + " }"
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")


def _comment(text: str) -> str:
    plain = "".join(character if character.isprintable() else "?" for character in text)
    lines = textwrap.wrap(plain, _WIDTH, break_long_words=False, break_on_hyphens=False)
    return "".join(f"# {line}\n" for line in lines)
