"""Commands that show studies in a browser."""

from typing import Annotated

import typer

from flagopt.cli import options as o
from flagopt.cli.parameters import Commands
from flagopt.host.extras import needs_extra
from flagopt.model.errors import InputError

app = Commands()
_FIGURES = ("svg", "pdf", "png")


@app.command()
def report(study: o.Study = None, output: o.Output = None, force: o.Force = False, db: o.Db = None) -> None:
    """Write a study's page as one HTML file, or draw its front as .svg, .pdf or .png."""
    from flagopt.api.result import load
    from flagopt.cli.output import open_output, write_text
    from flagopt.web.report import html_report

    kind = output.suffix.lower()[1:] if output else ""
    if kind not in ("", "html", "htm", *_FIGURES):
        raise InputError(f"a report cannot be a .{kind} file", "Give -o a name that ends in .html, .svg, .pdf or .png.")
    opened = open_output(output, force, db)
    if opened and kind in _FIGURES:
        from flagopt.formats.figure import image

        opened.write(image(load(study, db=db).report, kind))
    else:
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
    with needs_extra("service", "serving"):
        from flagopt.service import catalogue, server
    from flagopt.store.store import open_store

    offered = catalogue.Catalogue(workload or (), target or (), cc or ())
    with open_store(db) as store:
        shared = {"jobs": jobs, "cluster": cluster}
        server.serve(store, offered, shared, host, port, lambda link: print(f"Serving at {link}", flush=True))
