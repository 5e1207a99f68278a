"""One study's trials, binaries and samples."""

import itertools
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, NamedTuple

import sqlalchemy as sa

from flagopt.model.candidate import Candidate, Flags
from flagopt.model.goal import Values
from flagopt.model.snapshot import SearchPosition, Snapshot
from flagopt.model.study import Study
from flagopt.model.trial import (
    CANDIDATES,
    DERIVED,
    Binary,
    Estimate,
    Origin,
    Outcome,
    Phase,
    Sample,
    Status,
    Trial,
    estimates_by_binary,
    trial_uid,
)
from flagopt.store.database import Database
from flagopt.store.rows import confirmation_columns, estimates_from, result_columns, sample_from, trial_from
from flagopt.store.schema import binaries, samples, studies, tallies, trials
from flagopt.store.upgrade import upgrade_space

IS_CANDIDATE = trials.c.origin.in_(CANDIDATES)
IS_OF_THE_SEARCH = trials.c.origin.not_in(DERIVED)


@dataclass(frozen=True)
class FinishedTrial:
    trial: Trial
    outcome: Outcome
    genome: bytes | None
    order: int
    displaced: Sequence[int] | None
    """If the trial joins the front: the numbers of those that leave it."""


class TrialSummary(NamedTuple):
    """As much of a trial as the search needs. Reading these is what resuming costs."""

    number: int
    genome: bytes | None
    status: str | None
    """`None` while the trial is pending."""
    binary: str | None
    values: Values
    guesses: Values
    order: int | None
    improved: bool


class Checkpoint(NamedTuple):
    """How far a study had got."""

    last_finished: int
    last_sample: int
    derived: frozenset[int]
    front: frozenset[int]
    confirmed: Mapping[int, Mapping[str, Estimate]]


@dataclass
class _Changes:
    """So that `asdict` converts these, and not the whole study."""

    columns: dict[str, Any]


class StudyRecords:
    def __init__(self, database: Database, identity: int, study: Study) -> None:
        self.database = database
        self.id = identity
        self._ours = trials.c.study_id == identity
        self.study = study

    def save(self, **changes: Any) -> None:
        study = replace(self.study, **changes)
        with self.database.writing(self.study.name) as connection:
            self._touch(connection, **asdict(_Changes(changes))["columns"])
        self.study = study

    def save_space(self, space: str, seconds: float) -> None:
        with self.database.writing(self.study.name) as connection:
            self._touch(connection, space=space, seconds=seconds)
        self.study = replace(self.study, seconds=seconds)

    def begin(self, position: int, flags: Flags, genome: bytes, origin: Origin = Origin.SEARCH) -> int:
        """Store a trial as it is asked for, so that an interrupted one is taken up as it was. Returns its number."""
        row = {"uid": trial_uid(position, flags), "origin": origin, "flags": flags, "genome": genome}
        with self.database.writing(self.study.name) as connection:
            number = self._next_number(connection)
            self._insert(connection, trials, [{"number": number, **row}])
        return number

    def finish(self, finished: FinishedTrial, seconds: float) -> None:
        with self.database.writing(self.study.name) as connection:
            self.write_finished(connection, finished)
            self._touch(connection, seconds=seconds)
        self.study = replace(self.study, seconds=seconds)

    def write_finished(self, connection: sa.Connection, finished: FinishedTrial) -> None:
        trial, binary, joined = finished.trial, finished.outcome.binary, finished.displaced is not None
        result = result_columns(trial) | {"finished": finished.order, "improved": joined, "on_front": joined}
        result |= {"flags": trial.flags, "uid": trial.uid}  # A repair may have added flags since it was asked for.
        if not connection.execute(trials.update().where(self._ours, trials.c.number == trial.number), result).rowcount:
            self._insert(connection, trials, [self._asked(trial, finished.genome) | result])
        if trial.origin in CANDIDATES:
            counted = tallies.update().where(tallies.c.study_id == self.id, tallies.c.status == trial.status)
            if not connection.execute(counted.values(trials=tallies.c.trials + 1)).rowcount:
                connection.execute(tallies.insert(), {"study_id": self.id, "status": trial.status, "trials": 1})
        if finished.displaced:
            connection.execute(self._update(trials.c.number.in_(finished.displaced), on_front=False))
        if binary:
            stored = sa.select(binaries.c.hash).where(binaries.c.study_id == self.id, binaries.c.hash == binary.hash)
            if not connection.scalar(stored):
                self._insert(connection, binaries, [vars(binary)])
        self._insert(connection, samples, map(vars, finished.outcome.samples))

    def confirm(self, estimates: Mapping[int, Mapping[str, Estimate]]) -> None:
        """Replace the confirmed figures, by trial number."""
        c = trials.c
        self._write(
            self._update(c.confirmed, confirmed=False, estimates={}),
            *(self._update(c.number == number, **confirmation_columns(each)) for number, each in estimates.items()),
        )

    def withdraw(self, trial: Trial, front: Iterable[int], alone: bool = False) -> None:
        """Record that a binary, or a trial `alone`, has failed since it passed, and the front that is left."""
        failure = {"status": trial.status, "diagnostic": result_columns(trial)["diagnostic"]}
        failing = self._update(trials.c.number == trial.number if alone else trials.c.binary == trial.binary, **failure)
        self._write(failing, self._marking_front(front), *self._recounting())

    def reinstate(self, numbers: Iterable[int], front: Iterable[int]) -> None:
        """Take back the withdrawal of trials, and record the front that they make with the others."""
        passing = self._update(trials.c.number.in_(list(numbers)), status=Status.OK, diagnostic="")
        self._write(passing, self._marking_front(front), *self._recounting())
        self.confirm({})

    def revalue(self, counted: Iterable[Trial], front: Iterable[int]) -> None:
        """Replace the figures of trials, and the front that they make."""
        updates = (self._update(trials.c.number == trial.number, figures=dict(trial.values)) for trial in counted)
        self._write(*updates, self._marking_front(front))

    def checkpoint(self) -> Checkpoint:
        c = trials.c
        numbers = sa.select(c.number).where(self._ours)
        latest = sa.select(c.finished).where(self._ours, IS_OF_THE_SEARCH, c.finished.is_not(None))
        with self.database.reading() as connection:
            return Checkpoint(
                connection.scalar(latest.order_by(c.finished.desc()).limit(1)) or 0,
                connection.scalar(sa.select(sa.func.max(samples.c.id)).where(samples.c.study_id == self.id)) or 0,
                frozenset(connection.scalars(numbers.where(c.origin.in_(DERIVED)))),
                frozenset(connection.scalars(numbers.where(c.on_front == sa.true()))),
                self.confirmed(),
            )

    def return_to(self, checkpoint: Checkpoint) -> None:
        """Candidates that have finished since are pending again. Derived trials and samples since are deleted."""
        c = trials.c
        pending = dict.fromkeys(("status", "finished", "binary")) | {"checked": False, "improved": False}
        self._write(
            self._update(IS_CANDIDATE, c.finished > checkpoint.last_finished, **pending),
            trials.delete().where(self._ours, c.origin.in_(DERIVED), c.number.not_in(checkpoint.derived)),
            samples.delete().where(samples.c.study_id == self.id, samples.c.id > checkpoint.last_sample),
            self._marking_front(checkpoint.front),
            *self._recounting(),
        )
        self.confirm(checkpoint.confirmed)

    def size_of(self, binary: str) -> int:
        query = sa.select(binaries.c.size).where(binaries.c.study_id == self.id, binaries.c.hash == binary)
        return self.database.scalar(query) or 0

    def space(self) -> str:
        return upgrade_space(str(self.database.scalar(sa.select(studies.c.space).where(studies.c.id == self.id))))

    def summaries(self) -> Iterator[TrialSummary]:
        c = trials.c
        query = sa.select(c.number, c.genome, c.status, c.binary, c.figures, c.guesses, c.finished, c.improved)
        return map(
            TrialSummary._make, self.database.streamed(query.where(self._ours, IS_OF_THE_SEARCH).order_by(c.number))
        )

    def baselines(self) -> list[Trial]:
        return list(self._trials(trials.c.origin == Origin.BASELINE))

    def every(self) -> Iterator[Trial]:
        return self._trials()

    def of_origin(self, *origins: Origin) -> Iterator[Trial]:
        return self._trials(trials.c.origin.in_(origins))

    def as_confirmed(self, found: Iterable[Trial]) -> Iterator[Trial]:
        confirmations = self.confirmed_figures()
        return (each.with_estimates(confirmations.get(each.number, {})) for each in found)

    def beyond_baselines(self) -> Iterator[Trial]:
        return self._trials(trials.c.origin != Origin.BASELINE)

    def candidates(self) -> Iterator[Trial]:
        return self._trials(IS_CANDIDATE)

    def latest(self, count: int) -> tuple[Trial, ...]:
        query = sa.select(trials).where(self._ours, IS_CANDIDATE, trials.c.status.is_not(None))
        return tuple(map(trial_from, self.database.rows(query.order_by(trials.c.number.desc()).limit(count))))[::-1]

    def ended(self, status: Status) -> Iterator[Trial]:
        """The baselines and candidates with that status."""
        return self._trials(sa.or_(IS_CANDIDATE, trials.c.origin == Origin.BASELINE), trials.c.status == status)

    def with_breakages(self) -> list[Trial]:
        """A repaired trial has passed, and one stored by an older release is known by its status."""
        mentions = sa.cast(trials.c.extras, sa.Text).contains('"breakages"')
        failed = trials.c.status.in_((Status.BROKEN, Status.COMPILE_ERROR))
        return [trial for trial in self._trials(sa.or_(mentions, failed)) if trial.breakages]

    def minimised(self) -> list[Trial]:
        """The oldest first."""
        return sorted(self._trials(trials.c.origin == Origin.MINIMISED), key=lambda trial: trial.derived_after)

    def annotate(self, trial: Trial) -> None:
        """Store what has since been learned of a trial's flags."""
        extras = result_columns(trial)["extras"]
        self._write(self._update(trials.c.number == trial.number, extras=extras, checked=trial.checked))

    def derived(self, origin: Origin, candidate: Candidate, outcome: Outcome, parent: int | None = None) -> Trial:
        """A short form, or a composed or repaired point. Its number is taken only once it is stored with `add`."""
        with self.database.reading() as connection:
            number = self._next_number(connection)
        trial, uid = Trial.of(number, origin, candidate, outcome), trial_uid(f"{origin} {number}", candidate.flags)
        return replace(trial, uid=uid, parent=parent, derived_after=sum(self.statuses().values()))

    def add(self, trial: Trial, outcome: Outcome) -> None:
        """Store a derived trial."""
        with self.database.writing(self.study.name) as connection:
            self.write_finished(connection, FinishedTrial(trial, outcome, None, trial.number, None))

    def with_uid(self, start: str) -> list[Trial]:
        return list(self._trials(trials.c.uid >= start, trials.c.uid < f"{start}g", most=2))

    def front(self) -> list[Trial]:
        """By the search's own figures."""
        return list(self._trials(trials.c.on_front == sa.true()))

    def numbered(self, numbers: Iterable[int]) -> list[Trial]:
        return list(self._trials(trials.c.number.in_(list(numbers))))

    def confirmed_figures(self) -> dict[int, dict[str, Estimate]]:
        """By number, for every trial whose binary was confirmed."""
        if not (confirmed := self.confirmed()):
            return {}
        by_binary = estimates_by_binary(self.numbered(confirmed), confirmed)
        c = trials.c
        query = sa.select(c.number, c.binary).where(self._ours, c.binary.in_(by_binary), c.status == Status.OK)
        alike = [(number, by_binary[binary]) for number, binary in self.database.rows(query)]
        return confirmed | {number: confirmed.get(number, {}) | shared for number, shared in alike if shared}

    def confirmed(self) -> dict[int, dict[str, Estimate]]:
        """By number, for the trials that took part in the confirmation."""
        query = sa.select(trials.c.number, trials.c.estimates).where(self._ours, trials.c.confirmed == sa.true())
        return {row.number: estimates_from(row) for row in self.database.rows(query)}

    def measured(self, binary: str) -> Trial | None:
        """The first trial that ran this binary on the target. One that a guard refused does not count."""
        ran = trials.c.binary == binary, trials.c.checked, trials.c.status != Status.BROKEN
        return next(iter(list(self._trials(*ran, most=1))), None)

    def statuses(self) -> dict[Status, int]:
        """How many candidates ended in each way."""
        query = sa.select(tallies.c.status, tallies.c.trials).where(tallies.c.study_id == self.id)
        return {Status(status): count for status, count in self.database.rows(query.order_by(tallies.c.status))}

    def add_samples(self, taken: Sequence[Sample]) -> None:
        with self.database.writing(self.study.name) as connection:
            self._insert(connection, samples, map(vars, taken))

    def samples(self, phase: Phase) -> list[Sample]:
        return list(self.each_sample(samples.c.phase == phase))

    def each_sample(self, *conditions: sa.ColumnElement[bool]) -> Iterator[Sample]:
        query = sa.select(samples).where(samples.c.study_id == self.id, *conditions).order_by(samples.c.id)
        return map(sample_from, self.database.streamed(query))

    def positions(self) -> Iterator[tuple[int, SearchPosition]]:
        c = trials.c
        query = sa.select(c.number, c.finished, c.improved, c.on_front, c.genome).where(
            self._ours, c.status.is_not(None)
        )
        rows = self.database.streamed(query.order_by(c.number))
        return (
            (n, SearchPosition(order, better, on, genome and genome.hex())) for n, order, better, on, genome in rows
        )

    def binaries(self) -> Iterator[Binary]:
        c = binaries.c
        query = sa.select(c.hash, c.size, c.file_size, c.object_size).where(c.study_id == self.id).order_by(c.hash)
        return (Binary(*row) for row in self.database.streamed(query))

    def write_snapshot(self, connection: sa.Connection, snapshot: Snapshot) -> None:
        rows = []
        for trial in snapshot.trials:
            position = snapshot.positions[trial.number]
            asked = self._asked(trial, bytes.fromhex(position.genome) if position.genome else None)
            confirmation = confirmation_columns(snapshot.confirmed.get(trial.number))
            rows.append(asdict(position) | asked | result_columns(trial) | confirmation)
        self._insert(connection, trials, rows)
        self._insert(connection, binaries, map(vars, snapshot.binaries))
        self._insert(connection, samples, map(vars, snapshot.samples))
        for statement in self._recounting():
            connection.execute(statement)

    def _write(self, *statements: sa.Executable) -> None:
        self.database.write(*statements, study=self.study.name)

    def _update(self, *conditions: sa.ColumnElement[bool], **columns: Any) -> sa.Update:
        return trials.update().where(self._ours, *conditions).values(columns)

    def _marking_front(self, numbers: Iterable[int]) -> sa.Update:
        return self._update(on_front=trials.c.number.in_(list(numbers)))

    def _recounting(self) -> tuple[sa.Delete, sa.Insert]:
        keys = trials.c.study_id, trials.c.status
        counts = sa.select(*keys, sa.func.count()).where(self._ours, IS_CANDIDATE, trials.c.status.is_not(None))
        insert = tallies.insert().from_select(["study_id", "status", "trials"], counts.group_by(*keys))
        return tallies.delete().where(tallies.c.study_id == self.id), insert

    def _trials(self, *conditions: sa.ColumnElement[bool], most: int | None = None) -> Iterator[Trial]:
        query = sa.select(trials).where(self._ours, trials.c.status.is_not(None), *conditions)
        # `+ 0` keeps SQLite from walking the whole study in order, when an index would find a few rows.
        return map(trial_from, self.database.streamed(query.order_by(trials.c.number + 0).limit(most)))

    def _next_number(self, connection: sa.Connection) -> int:
        """The first that is free after the search's latest."""
        numbers = sa.select(trials.c.number).where(self._ours)
        latest = connection.scalar(numbers.where(IS_OF_THE_SEARCH).order_by(trials.c.number.desc()).limit(1))
        first = 0 if latest is None else latest + 1
        taken = set(connection.scalars(numbers.where(trials.c.number >= first)))
        return next(number for number in itertools.count(first) if number not in taken)

    def _asked(self, trial: Trial, genome: bytes | None) -> dict[str, Any]:
        return {"genome": genome, **{name: getattr(trial, name) for name in ("number", "uid", "origin", "flags")}}

    def _insert(self, connection: sa.Connection, table: sa.Table, rows: Iterable[Mapping[str, Any]]) -> None:
        if ours := [{"study_id": self.id, **row} for row in rows]:
            connection.execute(table.insert(), ours)

    def _touch(self, connection: sa.Connection, **columns: Any) -> None:
        connection.execute(studies.update().where(studies.c.id == self.id), {"updated": time.time(), **columns})
