"""Reading a part of a study, at a cost that does not grow with the rest."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import sqlalchemy as sa

from flagopt.model.trial import DERIVED, Origin, Phase, Sample, Status, Trial
from flagopt.store.records import IS_CANDIDATE, IS_OF_THE_SEARCH, StudyRecords
from flagopt.store.rows import sample_from, trial_from
from flagopt.store.schema import samples, trials

_COLUMNS = ("number", "status", "uid")
ANY_FAILURE: Literal["failed"] = "failed"
_FAILED = [each for each in Status if each is not Status.OK]
_TOLD_APART_BY_DIAGNOSTIC = (Status.COMPILE_ERROR, Status.COMPILER_CRASH, Status.BROKEN)


@dataclass(frozen=True)
class Selection:
    offset: int = 0
    limit: int = 50
    sort: str = "number"
    """A column, `flags`, or a metric."""
    descending: bool = False
    status: Status | Literal["failed"] | None = None
    text: str = ""
    """To find in flags or UID."""
    everything: bool = False
    """Baselines, and minimised and composed points, too."""
    without: Collection[int] = ()
    """The numbers of trials to leave out."""
    figures: Mapping[int, float] = field(default_factory=dict)
    """By number: what to sort a trial by in place of the search's figure."""


class FailureGroup(NamedTuple):
    status: Status
    diagnostic: str
    trials: int
    uid: str


def page(records: StudyRecords, wanted: Selection) -> tuple[list[Trial], int]:
    """The trials, and how many there are on all pages."""
    c, flags = trials.c, sa.cast(trials.c.flags, sa.Text)
    conditions = [c.study_id == records.id, c.status.is_not(None)]
    conditions += [] if wanted.everything else [IS_CANDIDATE]
    statuses = _FAILED if wanted.status == ANY_FAILURE else [Status(wanted.status)] if wanted.status else list(Status)
    conditions += [c.status.in_(statuses)] if wanted.status else []
    words = wanted.text.split()
    conditions += [flags.icontains(word, autoescape=True) | c.uid.istartswith(word, autoescape=True) for word in words]
    left_out = c.number.in_(list(wanted.without))
    query = sa.select(trials).where(*conditions, ~left_out).order_by(*_order(wanted))
    tallied = sum(count for status, count in records.statuses().items() if status in statuses)
    with records.database.reading() as connection:

        def count(*more: sa.ColumnElement[bool]) -> int:
            return connection.scalar(sa.select(sa.func.count()).where(*conditions, *more)) or 0

        untallied = count(c.origin.in_([Origin.BASELINE, *DERIVED])) if wanted.everything else 0
        total = count() if words else tallied + untallied
        found = list(map(trial_from, connection.execute(query.offset(wanted.offset).limit(wanted.limit))))
        return found, total - (count(left_out) if wanted.without else 0)


def _order(wanted: Selection) -> list[Any]:
    c = trials.c
    key: Any = c.figures[wanted.sort].as_float()
    if wanted.sort in _COLUMNS:
        key = c[wanted.sort]
    elif wanted.sort == "flags":
        key = sa.cast(c.flags, sa.Text)
    elif wanted.figures:
        key = sa.case({number: float(each) for number, each in wanted.figures.items()}, value=c.number, else_=key)
    directed = key.desc() if wanted.descending else key.asc()
    return [directed] if wanted.sort == "number" else [directed.nulls_last(), c.number]


def finished_after(records: StudyRecords, order: int, most: int) -> list[tuple[int, Trial]]:
    query = sa.select(trials).where(trials.c.study_id == records.id, trials.c.finished > order, IS_OF_THE_SEARCH)
    rows = records.database.rows(query.order_by(trials.c.finished).limit(most))
    return [(row.finished, trial_from(row)) for row in rows]


def improvements(records: StudyRecords) -> list[tuple[int, int, dict[str, float]]]:
    """When the front gained a point, that point's number, and its figures."""
    c = trials.c
    query = sa.select(c.finished, c.number, c.figures).where(
        c.study_id == records.id, c.improved == sa.true(), c.status == Status.OK
    )
    return sorted(map(tuple, records.database.rows(query)), key=lambda each: each[0])


def failures(records: StudyRecords) -> list[FailureGroup]:
    """Of every candidate that failed."""
    c = trials.c
    said = sa.case((c.status.in_(_TOLD_APART_BY_DIAGNOSTIC), c.diagnostic), else_="").label("said")
    failed = sa.select(c.status, said, c.uid).where(c.study_id == records.id, IS_CANDIDATE, c.status.in_(_FAILED))
    status, diagnostic, uid = failed.subquery().c
    query = sa.select(status, diagnostic, sa.func.count(), sa.func.min(uid)).group_by(status, diagnostic)
    return [FailureGroup(Status(row[0]), *row[1:]) for row in records.database.rows(query)]


def samples_of(records: StudyRecords, binaries: Iterable[str]) -> list[Sample]:
    timed = (
        samples.c.metric == "time",
        samples.c.phase.in_([Phase.SEARCH, Phase.CONFIRM]),
        samples.c.discarded.is_(None),
    )
    query = sa.select(samples).where(samples.c.study_id == records.id, samples.c.binary.in_(list(binaries)), *timed)
    return list(map(sample_from, records.database.rows(query)))
