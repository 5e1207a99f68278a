"""A study shortens only the points that it shows. Another is shortened when a user picks it."""

import sys

from flagopt.analysis.gains import ends, was_shortened
from flagopt.api.result import Result, load
from flagopt.cli.text import printable
from flagopt.model.errors import FlagoptError
from flagopt.model.trial import Origin


def shortened_pick(result: Result, pick: str, db: str | None) -> tuple[Result, str]:
    """The study as it then is, and the pick that names the short form."""
    point, front, study = result.pick(pick), result.front, result.report.study
    was_tried = point.origin is not Origin.SEARCH or point in ends(front, study.goal).values()
    if point.is_short or was_tried or point not in front or not (was_shortened(front) and study.fingerprint):
        return result, pick
    from flagopt.api.decisions import minimize
    from flagopt.cli.progress import watching

    try:
        with watching(db, resumable=False, live=False) as notify:
            (done,) = minimize(result.name, pick=point.uid, db=db, notify=notify)
    except FlagoptError as error:
        said = f"The point keeps its {point.length} flags, as it cannot be shortened now: {error.problem}"
        print(printable(said), file=sys.stderr)
        return result, pick
    before, after = (f"{each.uid[:8]} has {each.length}" for each in (point, done.after))
    print(f"Flags besides the level: {before}, and its short form {after}.", file=sys.stderr)
    return load(result.name, db=db), done.after.uid
