"""Arguments and options that several commands share."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer

from flagopt.cli.parameters import option
from flagopt.model.settings import PARAMETERS


def _workloads(incomplete: str) -> list[str]:
    from flagopt.host.files import data_folder

    folder = Path(incomplete[: incomplete.rfind("/") + 1])
    bundled = [path.parent.name for path in data_folder("studies").glob("*/flagopt.toml")]
    return [*bundled, *(str(path) for path in folder.glob("*") if path.is_dir() or path.suffix == ".toml")]


def _studies(ctx: typer.Context) -> list[str]:
    from flagopt.model.errors import FlagoptError
    from flagopt.store.store import open_store

    try:
        with open_store(ctx.params.get("db")) as store:
            return [summary.study.name for summary in store.summaries()]
    except FlagoptError:
        return []


def choice(help: str, *words: str) -> Any:
    return typer.Option(help=help, metavar="NAME", autocompletion=lambda: list(words))


Workload = Annotated[
    str,
    typer.Argument(help="A bundled name, a manifest, or a folder with flagopt.toml.", autocompletion=_workloads),
]
Workloads = Annotated[
    list[str],
    typer.Argument(
        help="A bundled name, a manifest, or a folder with flagopt.toml. Several share one flag set.",
        autocompletion=_workloads,
        metavar="WORKLOAD",
    ),
]
Study = Annotated[str | None, typer.Argument(help="By default, the latest.", autocompletion=_studies)]
NamedStudy = Annotated[str, typer.Argument(help="The study's name.", autocompletion=_studies)]
Target = Annotated[str | None, option(replace(PARAMETERS["target"], help="The target to check, as for tune."))]
Cpu = Annotated[str | None, option(PARAMETERS["cpu"])]
Jobs = Annotated[int | None, option(PARAMETERS["jobs"])]
Cluster = Annotated[str | None, option(PARAMETERS["cluster"])]
Db = Annotated[str | None, option(PARAMETERS["db"])]
_PICKS = ("fastest", "smallest", "balanced")
Pick = Annotated[str | None, choice(f"One point: {', '.join(_PICKS)}, an objective or a UID.", *_PICKS)]
Output = Annotated[Path | None, typer.Option("--output", "-o", help="By default, stdout.", metavar="FILE")]
Force = Annotated[bool, typer.Option("--force", help="Let -o replace a file that flagopt did not write.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
