"""What `flagopt export` does, in its order: choose the point, verify it, and only then write."""

import sys
from pathlib import Path

from flagopt.analysis.gains import ends, was_shortened
from flagopt.analysis.reports import short_forms
from flagopt.api.result import Result, exported, load, to_export, with_form
from flagopt.cli.output import open_output, write_text
from flagopt.cli.progress import showing_progress
from flagopt.cli.text import printable
from flagopt.formats.exports.registry import export_format
from flagopt.host.files import write_files
from flagopt.model.errors import FlagoptError, InputError
from flagopt.model.events import Stage
from flagopt.model.trial import Origin, Trial
from flagopt.store.store import open_store


def export_study(
    result: Result, format: str, pick: str | None, all: bool, path: Path | None, verify: bool, force: bool
) -> None:
    chosen, output = export_format(format), open_output(path, force, result.db)
    if format == "optuna" and output:
        if verify or pick:
            raise InputError("the optuna format holds every trial, and no build", "Leave out --verify and --pick.")
        result.export_optuna(output.path, force=force)
        return
    if pick and not all:
        result, pick = _shortened_pick(result, pick, result.db)
    is_one_point = pick or chosen.one_point
    with showing_progress(live=False) as notify:
        if not all and (pick or chosen.for_a_build):
            result = result.checked(pick, notify=notify)
        to_export(result, format, pick, all)  # Bad input is refused before any build.
        if verify:
            for choice in [pick] if is_one_point else [trial.uid for trial in result.front]:
                notify(Stage(result.verify(format, pick=choice, notify=notify)))
        elif chosen.one_point:
            result = with_form(result, notify)
    if chosen.one_point and output:
        files = chosen.files(to_export(result, format, pick), output.path.name)
        write_text(files.pop(output.path.name).decode(errors="surrogateescape"), output)
        write_files(output.path.parent, files)
    else:
        write_text(exported(result, format, pick, all), output)
        write_files(Path(), result.export_files(pick) if chosen.one_point and not chosen.reads_project else {})
    for trial in [result.pick(pick or "balanced")] if is_one_point else result.front:
        remarks = chosen.remarks(result.report, trial) if is_one_point else ()
        warnings = result.report.warnings(trial) if chosen.for_a_build else ()
        for line in (*remarks, *(f"Point {trial.uid[:8]}: {warning}" for warning in warnings)):
            print(printable(line), file=sys.stderr)


def _shortened_pick(result: Result, pick: str, db: str | None) -> tuple[Result, str]:
    """A study shortens only the points that it shows, so another is shortened now. Gives the study and its pick."""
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
