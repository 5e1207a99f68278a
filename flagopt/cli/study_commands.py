"""Commands on stored studies."""

from pathlib import Path
from typing import Annotated

import typer

from flagopt.cli import options as o
from flagopt.model.errors import InputError

app = typer.Typer()
_FORMATS = ("json", "csv", "flags", "make", "cmake", "meson")


@app.command("list")
def list_studies(db: o.Db = None) -> None:
    """List the studies."""
    from flagopt.cli.listings import show_studies
    from flagopt.store.store import open_store

    with open_store(db) as store:
        show_studies(store.summaries(), store.database.name)


@app.command()
def show(study: o.Study = None, json: o.Json = False, db: o.Db = None) -> None:
    """Show a study's front, even while it runs."""
    from flagopt.api.result import load
    from flagopt.cli.report import show_study

    result = load(study, db=db)
    if json:
        print(result.export("json"), end="")
    else:
        show_study(result.report, db)


@app.command()
def export(
    study: o.Study = None,
    format: Annotated[
        str | None, o.choice(f"{', '.join(_FORMATS)}. By default, as -o suggests, or json.", *_FORMATS)
    ] = None,
    all: Annotated[bool, typer.Option("--all", help="Every candidate, in order, and not just the front.")] = False,
    pick: Annotated[
        str | None,
        o.choice(
            "One point: fastest, smallest, balanced, an objective or a UID.",
            "fastest",
            "smallest",
            "balanced",
        ),
    ] = None,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="By default, stdout.", metavar="FILE")] = None,
    verify: Annotated[bool, typer.Option("--verify", help="Check that it gives the measured binary.")] = False,
    db: o.Db = None,
) -> None:
    """Write the front, or one point ready for a build."""
    from flagopt.api.result import load
    from flagopt.cli.progress import watching
    from flagopt.formats.registry import ONE_POINT, format_for
    from flagopt.host.files import write_files, write_whole
    from flagopt.model.events import Stage

    result, format = load(study, db=db), (format or format_for(output)).lower()
    text = result.export(format, pick=pick, all=all)
    output = None if str(output) == "-" else output
    if output and output.resolve() == Path(result.db or "").resolve():
        raise InputError(f"{output} is the database itself", "Give -o another file.")
    try:
        if output:
            write_whole(output, text.encode(errors="surrogateescape"))
        write_files(output.parent if output else Path(), result.export_files(pick) if format in ONE_POINT else {})
    except OSError as error:
        raise InputError(
            f"cannot write {output}: {error.strerror}", "Give -o a file in a folder that you can write to."
        ) from None
    if not output:
        print(text, end="", flush=True)
    if verify:
        with watching(None, resumable=False, live=False) as notify:
            for choice in [pick] if pick or format in ONE_POINT else [trial.uid for trial in result.front]:
                notify(Stage(result.verify(format, pick=choice, notify=notify)))


@app.command()
def delete(
    study: o.NamedStudy,
    db: o.Db = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")] = False,
) -> None:
    """Delete a study and all its trials."""
    import sys

    from flagopt.store.store import open_store

    with open_store(db) as store:
        trials = sum(store.get(study).statuses().values())
        if not yes and sys.stdin.isatty():
            typer.confirm(f"Delete '{study}' and its {trials} trials?", abort=True, err=True)
        store.delete(study)
    print(f"Deleted '{study}' and its {trials} trials.")
