"""Commands on stored studies."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from flagopt.cli import options as o
from flagopt.cli.parameters import Commands
from flagopt.host.discovery import module_names

app = Commands()
_FORMATS = module_names("flagopt.formats.exports")


@app.command("list")
def list_studies(json: o.Json = False, db: o.Db = None) -> None:
    """List the studies."""
    from flagopt.cli.listings import show_studies
    from flagopt.cli.output import print_json
    from flagopt.store import listing
    from flagopt.store.store import open_store

    with open_store(db) as store:
        if json:
            print_json({"studies": listing.list_studies(store)})
        else:
            show_studies(listing.list_studies(store), store.database.name)


@app.command()
def show(study: o.Study = None, json: o.Json = False, db: o.Db = None) -> None:
    """Show a study's front, even while it runs."""
    from flagopt.api.result import load
    from flagopt.cli.report import show_study

    result = load(study, db=db)
    if json:
        print(result.export("json"), end="")
    else:
        show_study(result.report, db, () if result.baselines else result.trials())


@app.command()
def export(
    study: o.Study = None,
    format: Annotated[
        str | None, o.choice(f"{', '.join(_FORMATS)}. By default, as -o suggests, or json.", *_FORMATS)
    ] = None,
    all: Annotated[bool, typer.Option("--all", help="Every candidate, in order, and not just the front.")] = False,
    pick: o.Pick = None,
    output: o.Output = None,
    verify: Annotated[bool, typer.Option("--verify", help="Check that it gives the measured binary.")] = False,
    db: o.Db = None,
) -> None:
    """Write the front, or one point ready for a build."""
    from flagopt.api.result import exported, load
    from flagopt.cli.output import deliver, writing
    from flagopt.cli.picking import shortened_pick
    from flagopt.cli.progress import showing_progress
    from flagopt.cli.text import printable
    from flagopt.formats.exports.registry import export_format, format_for
    from flagopt.host.files import write_files
    from flagopt.model.events import Stage

    result, format = load(study, db=db), (format or format_for(output)).lower()
    if format == "optuna" and output:
        with writing(output, db):
            result.export_optuna(output)
        return
    chosen = export_format(format)
    if pick and not all:
        result, pick = shortened_pick(result, pick, db)
    if not all and (pick or chosen.for_a_build):
        with showing_progress(live=False) as notify:
            result = result.checked(pick, notify=notify)
    deliver(exported(result, format, pick, all), output, db)
    write_files(output.parent if output else Path(), result.export_files(pick) if chosen.one_point else {})
    for trial in [result.pick(pick or "balanced")] if pick or chosen.one_point else ():
        for remark in chosen.remarks(result.report, trial):
            print(printable(remark), file=sys.stderr)
    written = [result.pick(pick or "balanced")] if pick or chosen.one_point else result.front
    for trial in written if chosen.for_a_build else ():
        for warning in result.report.warnings(trial):
            print(printable(f"Point {trial.uid[:8]}: {warning}"), file=sys.stderr)
    if verify:
        with showing_progress(live=False) as notify:
            for choice in [pick] if pick or chosen.one_point else [trial.uid for trial in result.front]:
                notify(Stage(result.verify(format, pick=choice, notify=notify)))


@app.command("import")
def import_(
    path: Annotated[Path, typer.Argument(help="Collective Knowledge experiments, or a JSON export.")],
    study: Annotated[str | None, typer.Option(help="By default, its own name.", metavar="NAME")] = None,
    db: o.Db = None,
) -> None:
    """Read studies that were made elsewhere."""
    from flagopt.api.result import import_studies
    from flagopt.cli.text import command, printable

    for result in import_studies(path, study=study, db=db):
        points = sum(result.report.statuses.values())
        print(printable(f"Imported {result.name}, with {points} points. See: {command('show', result.name, db=db)}"))


@app.command()
def delete(
    study: o.NamedStudy,
    db: o.Db = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")] = False,
) -> None:
    """Delete a study and all its trials."""
    from flagopt.store.store import open_store

    with open_store(db) as store:
        records = store.find(study) if store.has(study) else store.get(study)
        trials = sum(records.statuses().values()) if records else 0
        if not yes and sys.stdin.isatty():
            typer.confirm(f"Delete '{study}' and its {trials} trials?", abort=True, err=True)
        store.delete(study)
    print(f"Deleted '{study}' and its {trials} trials.")


@app.command()
def rename(study: o.NamedStudy, name: Annotated[str, typer.Argument(help="Its new name.")], db: o.Db = None) -> None:
    """Give a study another name."""
    from flagopt.store.store import open_store

    with open_store(db) as store:
        store.rename(study, name)
    print(f"Renamed '{study}' to '{name}'.")
