"""The JSON export with all that an import needs to lose nothing. It is written trial by trial, in little memory."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import asdict, replace
from itertools import islice
from typing import Any, NamedTuple

from flagopt.formats.document import Point, as_json, front, redacted
from flagopt.model.report import Report
from flagopt.model.trial import DERIVED, Trial, estimates_by_binary
from flagopt.store.records import StudyRecords

_BESIDE_A_POINT = "origin", "checked", "parent", "binary", "guesses", "seconds", "span", "allowance", "derived_after"


class _Object(NamedTuple):
    members: Iterable[tuple[object, Any]]


def pieces(report: Report, records: StudyRecords) -> Iterator[str]:
    confirmed = records.confirmed()
    by_binary = estimates_by_binary(records.numbered(confirmed), confirmed)

    def beside_a_point(trial: Trial) -> Any:
        raw: dict[str, Any] = {"values": trial.values} if confirmed else {}
        raw |= {"breakages": list(map(asdict, trial.breakages))} if trial.breakages else {}
        raw |= {"explained": asdict(trial.explained)} if trial.explained else {}
        return redacted(report, {name: getattr(trial, name) for name in _BESIDE_A_POINT} | raw)

    stored = {
        "study": redacted(report, asdict(records.study)),
        "space": records.space(),
        "trials": _Object((each.uid, beside_a_point(each)) for each in records.every()),
        "positions": _Object((number, vars(each)) for number, each in records.positions()),
        "confirmed": redacted(
            report, {n: {name: vars(e) for name, e in each.items()} for n, each in confirmed.items()}
        ),
        "binaries": map(vars, records.binaries()),
        "samples": (redacted(report, vars(each)) for each in records.each_sample()),
    }
    candidates = records.as_confirmed(records.candidates())
    derived = (t.with_estimates(by_binary.get(t.binary, {})) for t in records.of_origin(*DERIVED))
    first = tuple(islice(records.candidates(), 2))  # An export of one point has more fields.
    document = as_json(front(replace(report, points=first))) | {
        "points": (as_json(Point.of(report, each)) for each in candidates),
        "minimised": (as_json(Point.of(report, each)) for each in derived),
        "stored": _Object(stored.items()),
    }
    yield from _encoded(_Object(document.items()), "\n")
    yield "\n"


def _encoded(value: Any, line: str) -> Iterator[str]:
    """An iterator becomes an array. `line` is a line break with the indentation."""
    if not isinstance(value, _Object | Iterator):
        yield json.dumps(value, allow_nan=False)
        return
    if isinstance(value, _Object):
        brackets, members = "{}", ((f"{json.dumps(str(name))}: ", each) for name, each in value.members)
    else:
        brackets, members = "[]", (("", each) for each in value)
    yield brackets[0]
    for index, (key, each) in enumerate(members):
        yield f"{',' * bool(index)}{line}  {key}"
        yield from _encoded(each, f"{line}  ")
    yield line + brackets[1]
