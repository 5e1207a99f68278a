"""From a front to a decision: minimising, explaining, comparing and replaying."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from flagopt.analysis.gains import best
from flagopt.analysis.importance import Importance
from flagopt.analysis.reports import with_confirmation
from flagopt.api.keywords import resources_from, settings_from, takes
from flagopt.api.result import Location, Result, load
from flagopt.model.errors import FlagoptError, InputError
from flagopt.model.events import Notify, ignore
from flagopt.model.parameters import Name
from flagopt.model.settings import FOR_EXPLAIN, FOR_REPLAY
from flagopt.model.study import Study
from flagopt.model.trial import Trial, Worth
from flagopt.model.units import parse_share
from flagopt.search.validation import validate
from flagopt.store.store import Store, open_store
from flagopt.workflows.compare import Side, compare_sides
from flagopt.workflows.explain import PointExplanation, explain_point
from flagopt.workflows.minimize import Minimiser, Shortened
from flagopt.workflows.recounting import recount
from flagopt.workflows.reopening import Overrides, reopened
from flagopt.workflows.replay import Replay, replay_point, replay_script
from flagopt.workload.workload import bundled_names


@dataclass(frozen=True)
class Explanation:
    study: Study
    options: dict[str, list[Importance]]
    point: PointExplanation | None
    """`None` for an imported study whose sources were not named."""

    @property
    def worth(self) -> Worth:
        return self.point.to_keep.worth if self.point else {}


def minimize(
    study: str | None = None,
    *,
    pick: str | None = None,
    tolerance: float | str | None = None,
    jobs: int | None = None,
    db: Location = None,
    notify: Notify = ignore,
) -> list[Shortened]:
    """Cut each point of the front, or only `pick`, to the flags that matter. `tolerance` is as in 0.01 or '1%'."""
    with open_store(db) as store:
        records = store.get(study)
        if not records.study.fingerprint:
            raise InputError(
                f"the study '{records.study.name}' was not searched here, so it cannot be minimised",
                "Start a study from it with --warm-start, and minimise that.",
            )
        only = _on_the_front(load(records.study.name, db=db), pick) if pick else None
        with store.lock(records.study.name), reopened(store, records.study, jobs, notify) as opened:
            recount(records, evaluator := opened.evaluator())
            done = Minimiser(records, evaluator, tolerance=None if tolerance is None else _share(tolerance)).fully(only)
            if any(each.after.uid != each.before.uid for each in done):
                validate(records, evaluator)
            return done


@takes(FOR_EXPLAIN)
def explain(
    subject: str | None = None,
    *,
    pick: str | None = None,
    study: str | None = None,
    workload: Name | None = None,
    notify: Notify = ignore,
    **options: Any,
) -> Explanation:
    """`subject` is a study or a UID. Of a study, the point explained is `pick`, or the best on its first objective."""
    overrides, resources = _overrides(workload, options), resources_from(options)
    with open_store(resources.db) as store:
        result, named = _subject(store, subject, study)
        stored, ranked = result.report.study, result.important_options()
        has_sources = overrides.workload or not stored.context.imported or stored.settings.workload in bundled_names()
        if not (named or pick or (has_sources and result.front)):
            return Explanation(stored, ranked, None)
        point = named or result.pick(pick or stored.goal.objectives[0].name)
        lead = max(stored.goal.objectives, key=lambda metric: best([*result.front, point], metric) == point)
        baseline = result.gains[lead.name].baseline if lead.name in result.gains else None
        as_stored = overrides == Overrides()
        with reopened(store, stored, resources.jobs, notify, overrides, strict=as_stored) as opened:
            found = explain_point(opened.evaluator(), point, baseline)
        if as_stored and stored.fingerprint:
            # It is kept for the study's page. A database that can only be read must still be explained.
            with suppress(FlagoptError):
                store.get(stored.name).annotate(replace(point, explained=found.to_keep))
        return Explanation(stored, ranked, found)


def compare(first: str, second: str, *, db: Location = None, notify: Notify = ignore) -> tuple[Side, Side]:
    """Each is a study, a UID, or `STUDY:PICK`."""

    def side(name: str) -> Side:
        result, point = _subject(store, name, None)
        goal = result.report.study.goal
        found = {metric.name: best([point] if point else result.front, metric) for metric in goal.objectives}
        reference = next((each.binary for each in result.baselines), None)
        return Side(name, result.report.study, {metric: trial for metric, trial in found.items() if trial}, reference)

    with open_store(db) as store:
        return compare_sides(store, side(first), side(second), notify)


@takes(FOR_REPLAY)
def replay(
    uid: str,
    *,
    study: str | None = None,
    workload: Name | None = None,
    tolerance: float | str | None = None,
    check: bool = False,
    drop_unknown: bool = False,
    notify: Notify = ignore,
    **options: Any,
) -> Replay:
    """Build and measure a stored point again, with today's compiler and sources. With `check`, a regression raises."""
    room = None if tolerance is None else _share(tolerance)
    with open_store(options.get("db")) as store:
        stored, trial = _point(store, uid, study)
        with reopened(store, stored, None, notify, _overrides(workload, options), strict=False) as opened:
            found = replay_point(opened, trial, room, drop_unknown)
    if check and found.was_refused:
        raise FlagoptError(
            f"the point {trial.uid} needs {found.compiler_needed}: this compiler lacks {' '.join(found.unknown)}",
            "Name that compiler with cc=, or replay it with drop_unknown=True.",
        )
    if check and found.regressed:
        raise FlagoptError(f"the point {trial.uid} has regressed", "Replay it without check to see its figures.")
    return found


@takes(FOR_REPLAY)
def script(
    uid: str,
    *,
    study: str | None = None,
    workload: Name | None = None,
    notify: Notify = ignore,
    **options: Any,
) -> str:
    """A shell script that builds and runs a stored point without flagopt, as `replay --script` writes."""
    with open_store(options.get("db")) as store:
        stored, trial = _point(store, uid, study)
        with reopened(store, stored, None, notify, _overrides(workload, options), strict=False) as opened:
            return replay_script(opened, trial)


def _overrides(workload: Name | None, options: Mapping[str, Any]) -> Overrides:
    given = settings_from(workload or (), options)
    return Overrides(given.workload or None, given.cc, given.targets, given.run, given.datasets)


def _share(tolerance: float | str) -> float:
    return parse_share(tolerance) if isinstance(tolerance, str) else tolerance


def _on_the_front(result: Result, pick: str) -> Trial:
    point = result.pick(pick)
    if point.uid not in {each.uid for each in result.front}:
        raise InputError(f"the point '{pick}' is not on the front", "Pick one that `flagopt show` lists there.")
    return point


def _point(store: Store, uid: str, study: str | None) -> tuple[Study, Trial]:
    records, trial = store.point(uid, study)
    reported = (each for each in load(records.study.name, db=store.database.location).front if each.uid == trial.uid)
    return records.study, next(reported, with_confirmation(trial, records.confirmed_figures()))


def _subject(store: Store, text: str | None, study: str | None) -> tuple[Result, Trial | None]:
    db = store.database.location
    if text and not store.find(text):
        name, _, pick = text.rpartition(":")
        if name and store.find(name):
            return (result := load(name, db=db)), result.pick(pick)
        if re.fullmatch("[0-9a-fA-F]{4,16}", text):
            stored, trial = _point(store, text, study)
            return load(stored.name, db=db), trial
    return load(text or study, db=db), None
