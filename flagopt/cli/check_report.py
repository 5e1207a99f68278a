"""What `flagopt check` prints: for a terminal, for a pull request, or as JSON."""

import os
import re
import shlex
import time
from dataclasses import replace
from typing import Any

from flagopt.cli.terminal import console, print_table, table
from flagopt.cli.text import printable
from flagopt.model.redaction import Redactor, public_target
from flagopt.model.units import format_quantity
from flagopt.workflows.check.verdicts import Figures
from flagopt.workflows.check.workflow import Check

_HEADERS = ("objective", "gain then", "gain now", "with the flags", "without", "verdict")
_MOST_CHANGES = 12


def show_check(check: Check) -> None:
    out, rows = console(), table(*_HEADERS, right=range(1, 5))
    out.print(printable(f"Flags:    {check.point.description}\nWithout:  {check.baseline.label}\n"))
    for row in _rows(check):
        rows.add_row(*map(printable, row))
    print_table(out, rows)
    lines = [*_limits(check), *check.notes]
    lines += ["\n  ".join(["What changed since the study:", *_changes(check)])] if check.changes else []
    out.print(printable("".join(f"\n{line}" for line in lines)))
    if check.passed:
        out.print("PASSED", style="bold green")
    else:
        out.print("FAILED", style="bold red")
        out.print(printable("\n".join([*check.problems, f"\nTo tune again from these flags:\n  {_retuning(check)}"])))


def as_markdown(check: Check) -> str:
    check = _redacted(check)
    rows = [_HEADERS, ("---", *["--:"] * 4, "---"), *([_escaped(cell) for cell in row] for row in _rows(check))]
    parts = [f"### flagopt check {'passed' if check.passed else 'FAILED'}: {_escaped(check.file.path.name)}"]
    for summary, _, details in (problem.partition("\n") for problem in check.problems):
        parts += [f"**{_escaped(summary)}**", *([_fenced(details)] if details else [])]
    parts.append("\n".join(f"| {' | '.join(row)} |" for row in rows))
    parts += map(_escaped, (f"Gains are against {check.baseline.label}.", *_limits(check), *check.notes))
    parts += ["The flags:", _fenced(check.point.description)]
    parts += ["What changed since the study:", _fenced("\n".join(_changes(check)))] if check.changes else []
    parts += [] if check.passed else ["To tune again from these flags:", _fenced(_retuning(check))]
    return printable("\n\n".join(parts))


def as_json(check: Check) -> dict[str, Any]:
    def figures(each: Figures) -> dict[str, Any]:
        values = {"gain": each.gain, "with_flags": each.with_flags, "without": each.without}
        return values | {"unit": each.metric.unit, "modelled": each.metric.modelled}

    check = _redacted(check)
    return {
        "passed": check.passed,
        "problems": check.problems,
        "uid": check.point.uid,
        "flags": check.point.flags,
        "status": check.point.status,
        "baseline": check.baseline.label,
        "objectives": {
            each.now.metric.name: {"then": figures(each.then), "now": figures(each.now), "verdict": each.verdict}
            for each in check.gains
        },
        "constraints": {str(each.limit): {"value": each.value, "verdict": each.verdict} for each in check.limits},
        "changes": check.changes,
        "notes": check.notes,
    }


def _redacted(check: Check) -> Check:
    redactor = Redactor.of(check.settings.workload, check.settings.targets, check.settings.meter)
    prose = {name: redactor.data(getattr(check, name), key="notes") for name in ("problems", "changes", "notes")}
    paths = {name: redactor.data(getattr(check.settings, name)) for name in ("cc", "datasets")}
    return replace(check, **prose, settings=replace(check.settings, **paths))


def _rows(check: Check) -> list[tuple[str, ...]]:
    return [
        (
            each.now.metric.label,
            *(f"{gain:.3f}×" if gain else "-" for gain in (each.then.gain, each.now.gain)),
            *(_figure(value, each.now.metric.unit) for value in (each.now.with_flags, each.now.without)),
            each.verdict,
        )
        for each in check.gains
    ]


def _figure(value: float | None, unit: str) -> str:
    return "-" if value is None else format_quantity(value, unit)


def _limits(check: Check) -> list[str]:
    return [
        f"Constraint {each.limit}: {each.verdict}, at {_figure(each.value, each.limit.metric.unit)}."
        for each in check.limits
    ]


def _changes(check: Check) -> list[str]:
    rest = len(check.changes) - _MOST_CHANGES
    return [*check.changes[:_MOST_CHANGES], *([f"and {rest} more"] if rest > 0 else [])]


def _retuning(check: Check) -> str:
    """Under a new name, since the study that gave the flags may still be in the database."""
    given = check.settings
    workload = os.path.relpath(given.workload) if os.sep in given.workload else given.workload
    options = [
        ("--warm-start", os.path.relpath(check.file.path)),
        ("--objective", ",".join(given.objectives)),
        *(("--constraint", each) for each in given.constraints),
        *(("--allow", each) for each in given.allow),
        *(("--target", public_target(each)) for each in given.targets),
        *(("--dataset", each) for each in given.datasets),
        *((f"--{name}".replace("_", "-"), getattr(given, name)) for name in ("cc", "cpu", "run", "link", "build_mode")),
        ("--study", time.strftime("retuned-%Y%m%d-%H%M%S")),
    ]
    return shlex.join(["flagopt", "tune", workload, *(word for option in options if option[1] for word in option)])


def _escaped(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|&~#@$])", r"\\\1", " ".join(text.split()))


def _fenced(text: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}text\n{text}\n{fence}"
