"""Arguments and options that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import typer


def _one_of(*words: str) -> Callable[[], list[str]]:
    return lambda: list(words)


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


def choice(help: str, *words: str, name: str | None = None, metavar: str = "NAME") -> typer.models.OptionInfo:
    names = [name] if name else []
    info: typer.models.OptionInfo = typer.Option(*names, help=help, metavar=metavar, autocompletion=_one_of(*words))
    return info


Workload = Annotated[
    str,
    typer.Argument(help="A bundled name, a manifest, or a folder with flagopt.toml.", autocompletion=_workloads),
]
Workloads = Annotated[
    list[str],
    typer.Argument(
        help="A bundled name, a manifest, or a folder with flagopt.toml. Several share one flag set.",
        autocompletion=_workloads,
        metavar="WORKLOAD...",
    ),
]
Study = Annotated[str | None, typer.Argument(help="By default, the latest.", autocompletion=_studies)]
NamedStudy = Annotated[str, typer.Argument(autocompletion=_studies)]
_METRICS = "time size instructions file-size object-size ram stack compile-time memory energy".split()
Objectives = Annotated[
    list[str] | None,
    choice(
        f"What to improve, with commas: {', '.join(_METRICS)}, or a declared metric. By default time,size.",
        *("time,size", *_METRICS),
        name="--objective",
        metavar="NAMES",
    ),
]
_TARGETS = ("local", "qemu-arm", "qemu-aarch64", "none", "ssh://", "command:")
_TARGET_HELP = "local, qemu-arm, qemu-aarch64, none, ssh://[user@]host[:port] or command:COMMAND."
Targets = Annotated[list[str] | None, choice(f"{_TARGET_HELP} Repeat it for a pool.", *_TARGETS, metavar="T")]
Target = Annotated[str | None, choice(_TARGET_HELP, *_TARGETS, metavar="T")]
Compiler = Annotated[str | None, typer.Option(help="GCC or Clang. By default, the target's GCC.", metavar="COMPILER")]
Cpu = Annotated[str | None, choice("The ARM core to build for. Under QEMU, cortex-a53 by default.", "cortex-a53")]
Run = Annotated[list[str] | None, typer.Option(help="Which of the manifest's runs, or all.", metavar="NAMES")]
Dataset = Annotated[list[str] | None, typer.Option(help="For a run that takes one. Repeatable.", metavar="FILE")]
Source = Annotated[str | None, typer.Option(help="The source tree of a workload such as zlib.", metavar="DIR")]
_MODES = ("direct", "objects", "assembler", "bitcode")
BuildMode = Annotated[str | None, choice(f"The way from sources to a program: {', '.join(_MODES)}.", *_MODES)]
Link = Annotated[str | None, choice("dynamic or static.", "dynamic", "static", metavar="HOW")]
Validate = Annotated[list[str] | None, typer.Option(help="Check the front on this run or dataset.", metavar="RUN")]
Space = Annotated[str | None, choice("gcc, gcc-4.9, clang or a file.", "gcc", "gcc-4.9", "clang")]
_PICKS = ("fastest", "smallest", "balanced")
Pick = Annotated[str | None, choice(f"One point: {', '.join(_PICKS)}, an objective or a UID.", *_PICKS)]
Output = Annotated[Path | None, typer.Option("--output", "-o", help="By default, stdout.", metavar="FILE")]
Cluster = Annotated[str | None, typer.Option(help="A Dask scheduler to build and run on.", metavar="ADDRESS")]
Trials = Annotated[int | None, typer.Option(help="The study's total number of candidates.", metavar="N")]
Patience = Annotated[int | None, typer.Option(help="Stop after N trials that did not improve the front.", metavar="N")]
Jobs = Annotated[int | None, typer.Option(help="Builds at once. By default, one for each core.", metavar="N")]
BuildOn = Annotated[str, choice("host, or target for the board's own compiler.", "host", "target", metavar="WHERE")]
Meter = Annotated[str | None, typer.Option(help="A command that prints a meter's joules so far.", metavar="COMMAND")]
Db = Annotated[str | None, typer.Option(help="By default FLAGOPT_DB, else studies/flagopt.db.", metavar="PATH|URL")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
