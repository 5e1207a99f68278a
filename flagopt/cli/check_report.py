"""What `flagopt check` prints: for a terminal, for a pull request, or as JSON."""

import os
import re
import shlex
import time
from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from typing import Any, NamedTuple

from flagopt.cli.terminal import console, print_table, table
from flagopt.cli.text import printable
from flagopt.model.redaction import Redactor, public_target
from flagopt.model.units import format_quantity
from flagopt.workflows.check.cost import Cost
from flagopt.workflows.check.growth import Growth
from flagopt.workflows.check.verdicts import CheckedFlags, Figures
from flagopt.workflows.check.workflow import Check
from flagopt.workflows.firmware.changes import SizeChange

_MOST_CHANGES, _MOST_MOVED = 12, 8


class _Table(NamedTuple):
    headers: Sequence[str]
    rows: Sequence[Sequence[str]]
    right: range


class _Verbatim(NamedTuple):
    title: str
    lines: Sequence[str]


_Block = str | _Table | _Verbatim


def show_check(check: Check) -> None:
    out = console()
    for block in _blocks(check):
        _show(block)
        out.print()
    out.print("PASSED" if check.passed else "FAILED", style="bold green" if check.passed else "bold red")
    for block in (*check.problems, *_advice(check)):
        _show(block)


def _show(block: _Block) -> None:
    if isinstance(block, _Table):
        rows = table(*map(printable, block.headers), right=block.right)
        for row in block.rows:
            rows.add_row(*map(printable, row))
        print_table(console(), rows)
    else:
        console().print(printable(block if isinstance(block, str) else "\n  ".join([block.title, *block.lines])))


def as_markdown(check: Check) -> str:
    check = _redacted(check)
    subjects = [
        *([check.flags.file.path.name] if check.flags else []),
        *([f"against {check.cost.ref}"] if check.cost else []),
    ]
    parts = [f"### flagopt check {'passed' if check.passed else 'FAILED'}: {_escaped(', '.join(subjects))}"]
    for summary, _, details in (problem.partition("\n") for problem in check.problems):
        parts += [f"**{_escaped(summary)}**", *([_fenced(details)] if details else [])]
    return printable("\n\n".join([*parts, *map(_in_markdown, (*_blocks(check), *_advice(check)))]))


def _in_markdown(block: _Block) -> str:
    if isinstance(block, _Table):
        rule = ["--:" if index in block.right else "---" for index in range(len(block.headers))]
        rows = [map(_escaped, block.headers), rule, *(map(_escaped, row) for row in block.rows)]
        return "\n".join(f"| {' | '.join(row)} |" for row in rows)
    return (
        _escaped(block)
        if isinstance(block, str)
        else f"{_escaped(block.title)}\n\n{_fenced(chr(10).join(block.lines))}"
    )


def as_json(check: Check) -> dict[str, Any]:
    check = _redacted(check)
    document = {"passed": check.passed, "problems": check.problems, **(_flags_json(check.flags) if check.flags else {})}
    if cost := check.cost:
        flags = dict(zip(("before", "after"), cost.flags, strict=True))
        document["base"] = {"ref": cost.ref, "commit": cost.commit, "flags": flags}
        document["growth"] = {name: _growth_json(each) for name, each in check.growth.items()}
    return document | {"notes": check.notes}


def _flags_json(check: CheckedFlags) -> dict[str, Any]:
    def figures(each: Figures) -> dict[str, Any]:
        values = {"gain": each.gain, "with_flags": each.with_flags, "without": each.without}
        return values | {"unit": each.metric.unit, "modelled": each.metric.modelled}

    return {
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
    }


def _growth_json(growth: Growth) -> dict[str, Any]:
    fields = {name: value for name, value in asdict(growth).items() if name != "metric"}
    return {"unit": growth.metric.unit, "modelled": growth.metric.modelled, "change": growth.change, **fields}


def _redacted(check: Check) -> Check:
    flags, cost = check.flags, check.cost
    settings = flags.settings if flags else check.settings
    redactor = Redactor.of(settings.workload, settings.targets, settings.meter)

    def prose(part: object, *names: str) -> dict[str, Any]:
        return {name: redactor.data(getattr(part, name), key="notes") for name in ("problems", "notes", *names)}

    paths = {name: redactor.data(getattr(settings, name)) for name in ("cc", "datasets")}
    flags = flags and replace(flags, **prose(flags, "changes"), settings=replace(settings, **paths))
    return replace(check, flags=flags, cost=cost and replace(cost, **prose(cost)))


def _blocks(check: Check) -> Iterator[_Block]:
    yield from _of_cost(check.cost) if check.cost else ()
    yield from _of_flags(check.flags) if check.flags else ()


def _of_cost(cost: Cost) -> Iterator[_Block]:
    before, after = cost.flags
    flags = f"both with {after}" if before == after else f"with {after} in place of {before}"
    yield f"The working tree against {cost.ref} ({cost.commit[:10]}), {flags}:"
    rows = [_growth_row(each) for each in cost.growths]
    columns = [
        (title, *cells)
        for title, *cells in zip(("", "before", "after", "change", "room left", "limit"), *rows, strict=True)
        if any(cells)
    ]
    headers, *rows = zip(*columns, strict=True)
    yield _Table(headers, rows, range(1, len(headers) - (headers[-1] == "limit")))
    for each in cost.growths:
        for kind, moved in (("file", each.files), ("function or variable", each.symbols)):
            if moved:
                yield _Table((f"{each.metric.name} by {kind}", "before", "after", "change"), _moved(moved), range(1, 4))
    yield from cost.notes


def _growth_row(growth: Growth) -> tuple[str, ...]:
    unit, change, room = growth.metric.unit, growth.change, growth.room
    moved = "-" if change is None else f"{'+' * (change > 0)}{format_quantity(change, unit)}" if change else "0"
    moved += f" ({change / abs(growth.before):+.2%})" if change and growth.before else ""
    left = "" if room is None else format_quantity(abs(room), unit) + " over" * (room < 0)
    limit = f"{growth.limit}: {growth.verdict}" if growth.verdict else ""
    return growth.metric.label, _figure(growth.before, unit), _figure(growth.after, unit), moved, left, limit


def _moved(changes: Sequence[SizeChange]) -> list[tuple[str, ...]]:
    shown, rest = list(changes[:_MOST_MOVED]), changes[_MOST_MOVED:]
    shown += (
        [SizeChange(f"({len(rest)} more)", sum(e.before for e in rest), sum(e.after for e in rest))] if rest else []
    )
    return [
        (e.name, *(f"{size:,}" if size else "-" for size in (e.before, e.after)), f"{e.after - e.before:+,}")
        for e in shown
    ]


def _of_flags(check: CheckedFlags) -> Iterator[_Block]:
    yield _Verbatim(f"These flags, against {check.baseline.label}:", [check.point.description])
    rows = [
        (
            each.now.metric.label,
            *(f"{gain:.3f}×" if gain else "-" for gain in (each.then.gain, each.now.gain)),
            *(_figure(value, each.now.metric.unit) for value in (each.now.with_flags, each.now.without)),
            each.verdict,
        )
        for each in check.gains
    ]
    yield _Table(("objective", "gain then", "gain now", "with the flags", "without", "verdict"), rows, range(1, 5))
    for each in check.limits:
        yield f"Constraint {each.limit}: {each.verdict}, at {_figure(each.value, each.limit.metric.unit)}."
    yield from check.notes
    if check.changes:
        rest = len(check.changes) - _MOST_CHANGES
        yield _Verbatim(
            "What changed since the study:", [*check.changes[:_MOST_CHANGES], *[f"and {rest} more"] * (rest > 0)]
        )


def _figure(value: float | None, unit: str) -> str:
    return "-" if value is None else format_quantity(value, unit)


def _advice(check: Check) -> Iterator[_Block]:
    if check.flags and check.flags.is_stale:
        yield _Verbatim("To tune again from these flags:", [_retuning(check.flags)])


def _retuning(check: CheckedFlags) -> str:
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
