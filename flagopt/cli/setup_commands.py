"""Commands about the tools, not about a study."""

from pathlib import Path
from typing import Annotated

import typer

from flagopt.cli import options as o
from flagopt.cli.parameters import Commands
from flagopt.model.errors import InputError

app = Commands()
space_app = Commands(help="Look at search spaces.", no_args_is_help=True)
app.add_typer(space_app, name="space")


@space_app.command("show")
def show_space(
    name: Annotated[str | None, typer.Argument(help="gcc, gcc-4.9, clang or a file.")] = None,
    cc: Annotated[str | None, typer.Option(help="Fit the space to this compiler.", metavar="COMPILER")] = None,
    cpu: o.Cpu = None,
    json: o.Json = False,
) -> None:
    """List a space's options, and what a compiler drops from it."""
    from json import dumps

    from flagopt.api.spaces import describe_space
    from flagopt.cli.listings import show_options

    document = describe_space(name, cc, cpu)
    if json:
        print(dumps(document, indent=2))
    else:
        show_options(document)


@app.command()
def init(
    folder: Annotated[Path, typer.Argument(help="By default, the current folder.", metavar="DIR")] = Path(),
    build_system: Annotated[
        str | None, typer.Option(help="cmake, meson, autotools, make, or sources for none.", metavar="NAME")
    ] = None,
    artifact: Annotated[str | None, typer.Option(help="The program or library to tune.", metavar="NAME")] = None,
    command: Annotated[
        str | None, typer.Option("--command", help="Build with this shell command, such as 'scons'.", metavar="COMMAND")
    ] = None,
    configure: Annotated[str | None, typer.Option(help="Run this once before --command.", metavar="COMMAND")] = None,
    root: Annotated[
        Path | None, typer.Option(help="A folder above DIR that holds all that the build reads.", metavar="FOLDER")
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace the manifest that is there.")] = False,
) -> None:
    """Write a manifest for the project in a folder."""
    import sys

    from flagopt.cli.init_report import show_initialized
    from flagopt.cli.progress import showing_progress
    from flagopt.workflows.init.workflow import InitRequest, initialize

    with showing_progress(live=sys.stderr.isatty()) as notify:
        initialized = initialize(InitRequest(folder, build_system, artifact, command, configure, force, root), notify)
    show_initialized(folder, initialized)


@app.command()
def doctor(
    target: o.Target = None,
    fix: Annotated[bool, typer.Option("--fix", help="Install what is missing, and build QEMU if need be.")] = False,
) -> None:
    """Say what is missing, and how noisy a target is."""
    import sys

    if sys.platform != "linux":
        raise InputError("flagopt runs on 64-bit Linux", "Use a Linux container, or WSL on Windows.")

    from flagopt.cli.listings import show_findings
    from flagopt.cli.progress import showing_progress
    from flagopt.workflows.doctor import examine, repair

    if fix:
        with showing_progress(live=False) as notify:
            repair(target, notify)
    findings = examine(target)
    show_findings(findings)
    if any(finding.needed and not finding.ok for finding in findings):
        raise typer.Exit(1)


@app.command()
def completion(shell: Annotated[str, typer.Argument(help="bash, zsh or fish.")]) -> None:
    """Print a completion script: eval "$(flagopt completion bash)"."""
    from typer.completion import get_completion_script  # type: ignore[attr-defined]

    from flagopt.model.errors import unknown

    if shell not in (shells := ("bash", "zsh", "fish")):
        raise unknown("shell", shell, shells)
    print(get_completion_script(prog_name="flagopt", complete_var="_FLAGOPT_COMPLETE", shell=shell))
