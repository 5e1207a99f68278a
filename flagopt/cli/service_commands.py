"""Commands that show studies in a browser."""

from typing import Annotated

import typer

from flagopt.cli import options as o
from flagopt.cli.parameters import Commands
from flagopt.model.errors import InputError

app = Commands()


@app.command()
def report(study: o.Study = None, output: o.Output = None, force: o.Force = False, db: o.Db = None) -> None:
    """Write a study's page as one HTML file."""
    from flagopt.cli.output import open_output, write_text
    from flagopt.web.report import html_report

    if output and output.suffix.lower() not in ("", ".html", ".htm"):
        raise InputError(
            f"a report is HTML, and {output} is named as something else", "Give -o a name that ends in .html."
        )
    opened = open_output(output, force, db)
    write_text(html_report(study, db=db), opened)


@app.command()
def serve(
    host: Annotated[str, typer.Option(help="The address to listen on.", metavar="H")] = "127.0.0.1",
    port: Annotated[int, typer.Option(help="0 takes any free one.", metavar="P")] = 8000,
    workload: Annotated[
        list[str] | None, typer.Option(help="Offer it beside the bundled ones.", metavar="[NAME=]W")
    ] = None,
    target: Annotated[list[str] | None, typer.Option(help="By default QEMU and local.", metavar="[NAME=]T")] = None,
    cc: Annotated[list[str] | None, typer.Option(help="Offer this compiler too.", metavar="[NAME=]C")] = None,
    jobs: o.Jobs = None,
    cluster: o.Cluster = None,
    db: o.Db = None,
) -> None:
    """Serve the HTTP API and pages."""
    try:
        from flagopt.service import catalogue, server
    except ModuleNotFoundError as error:
        raise InputError(
            f"serving needs {error.name}", "Install flagopt with its extra: pip install '.[service]'"
        ) from None
    from flagopt.store.store import open_store

    offered = catalogue.Catalogue(workload or (), target or (), cc or ())
    with open_store(db) as store:
        shared = {"jobs": jobs, "cluster": cluster}
        server.serve(store, offered, shared, host, port, lambda link: print(f"Serving at {link}", flush=True))
