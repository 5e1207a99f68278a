"""Arguments and options that several commands share."""

from collections.abc import Callable
from typing import Annotated

import typer


def _one_of(*words: str) -> Callable[[], list[str]]:
    return lambda: list(words)


def _workloads(incomplete: str) -> list[str]:
    from pathlib import Path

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
Study = Annotated[str | None, typer.Argument(help="By default, the latest.", autocompletion=_studies)]
NamedStudy = Annotated[str, typer.Argument(autocompletion=_studies)]
Objectives = Annotated[
    list[str] | None,
    choice(
        "What to improve, with commas: time, size, instructions, file-size, object-size, compile-time, "
        "memory, energy, or a declared metric. By default time,size.",
        *(
            "time",
            "size",
            "time,size",
            "instructions",
            "file-size",
            "object-size",
            "compile-time",
            "memory",
            "energy",
        ),
        name="--objective",
        metavar="NAMES",
    ),
]
_TARGETS = ("local", "qemu-arm", "qemu-aarch64", "ssh://", "command:")
_TARGET_HELP = "local, qemu-arm, qemu-aarch64, ssh://[user@]host[:port] or command:COMMAND."
Targets = Annotated[list[str] | None, choice(f"{_TARGET_HELP} Repeat it for a pool.", *_TARGETS, metavar="T")]
Target = Annotated[str | None, choice(_TARGET_HELP, *_TARGETS, metavar="T")]
Compiler = Annotated[str | None, typer.Option(help="By default, the target's usual GCC.", metavar="COMPILER")]
Cpu = Annotated[str | None, choice("The ARM core to build for. Under QEMU, cortex-a53 by default.", "cortex-a53")]
Run = Annotated[str | None, typer.Option(help="Which of the manifest's runs.", metavar="NAME")]
Trials = Annotated[int | None, typer.Option(help="The study's total number of candidates.", metavar="N")]
Patience = Annotated[int | None, typer.Option(help="Stop after N trials that did not improve the front.", metavar="N")]
Jobs = Annotated[int | None, typer.Option(help="Builds at once. By default, one for each core.", metavar="N")]
BuildOn = Annotated[str, choice("host, or target for the board's own compiler.", "host", "target", metavar="WHERE")]
Meter = Annotated[str | None, typer.Option(help="A command that prints a meter's joules so far.", metavar="COMMAND")]
Db = Annotated[str | None, typer.Option(help="By default FLAGOPT_DB, else studies/flagopt.db.", metavar="PATH|URL")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
