"""A study shortens only the points that it shows. Another is shortened when a user picks it."""

import sys

from flagopt.analysis.gains import ends, was_shortened
from flagopt.analysis.reports import short_forms
from flagopt.api.result import Result, load
from flagopt.cli.text import printable
from flagopt.model.errors import FlagoptError
from flagopt.model.trial import Origin, Trial
from flagopt.store.store import open_store


def shortened_pick(result: Result, pick: str, db: str | None) -> tuple[Result, str]:
    """The study as it then is, and the pick that names the short form."""
    point, front, study = result.pick(pick), result.front, result.report.study
    if point.is_short or not (was_shortened(front) and study.fingerprint):
        return result, pick
    with open_store(db) as store:
        short = short_forms(store.get(result.name)).get(point.number)
    if short:
        return result, _followed(point, short)
    if point not in front or point.origin is not Origin.SEARCH or point in ends(front, study.goal).values():
        return result, pick
    from flagopt.api.decisions import minimize
    from flagopt.cli.progress import showing_progress

    try:
        with showing_progress(live=False) as notify:
            (done,) = minimize(result.name, pick=point.uid, db=db, notify=notify)
    except FlagoptError as error:
        said = f"The point keeps its {point.length} flags, as it cannot be shortened now: {error.problem}"
        print(printable(said), file=sys.stderr)
        return result, pick
    return load(result.name, db=db), _followed(point, done.after)


def _followed(point: Trial, short: Trial) -> str:
    before, after = (f"{each.uid[:8]} has {each.length}" for each in (point, short))
    outcome = f"and its short form {after}" if short.uid != point.uid else "and needs them all"
    print(f"Flags besides the level: {before}, {outcome}.", file=sys.stderr)
    return short.uid
