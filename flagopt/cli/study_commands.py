"""Commands on stored studies."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from flagopt.cli import options as o
from flagopt.cli.parameters import Commands
from flagopt.host.discovery import module_names
from flagopt.model.errors import InputError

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
    from flagopt.api.result import first_trials, load
    from flagopt.cli.report import MOST_OTHERS, show_study

    result = load(study, db=db)
    if json:
        print(result.export("json"), end="")
    else:
        show_study(
            result.report, db, () if result.baselines else first_trials(result, MOST_OTHERS + len(result.front) + 1)
        )


@app.command()
def export(
    study: o.Study = None,
    format: Annotated[
        str | None, o.choice(f"{', '.join(_FORMATS)}. By default, as -o suggests, or json.", *_FORMATS)
    ] = None,
    all: Annotated[bool, typer.Option("--all", help="All that was measured, and not just the front.")] = False,
    pick: o.Pick = None,
    output: o.Output = None,
    verify: Annotated[bool, typer.Option("--verify", help="Check that it gives the measured binary.")] = False,
    force: o.Force = False,
    db: o.Db = None,
) -> None:
    """Write the front, or one point ready for a build."""
    from flagopt.api.result import load
    from flagopt.cli.exporting import export_study
    from flagopt.formats.exports.registry import format_for

    export_study(load(study, db=db), (format or format_for(output)).lower(), pick, all, output, verify, force)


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
        if not (yes or (sys.stdin and sys.stdin.isatty())):
            raise InputError(f"there is no terminal to ask whether to delete '{study}'", "If you are sure, add --yes.")
        if not yes:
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
