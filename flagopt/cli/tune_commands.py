"""Commands that build and run."""

from typing import Annotated

import typer

from flagopt.cli import options as o

app = typer.Typer()
_DEFAULT_OBJECTIVES = ("time", "size")


@app.command()
def tune(
    workload: o.Workload,
    objective: o.Objectives = None,
    target: o.Targets = None,
    cc: o.Compiler = None,
    space: Annotated[str | None, o.choice("gcc (the compiler's own), gcc-4.9, or a file.", "gcc", "gcc-4.9")] = None,
    strategy: Annotated[str, o.choice("auto, nsga2, tpe or random.", "auto", "nsga2", "tpe", "random")] = "auto",
    trials: o.Trials = None,
    time_budget: Annotated[
        str | None, typer.Option(help="The study's total search time, as in 10m.", metavar="D")
    ] = None,
    patience: o.Patience = None,
    seed: Annotated[int, typer.Option(metavar="N")] = 0,
    jobs: o.Jobs = None,
    run: o.Run = None,
    study: Annotated[str | None, typer.Option(help="By default, the workload's name.", metavar="NAME")] = None,
    cpu: o.Cpu = None,
    baseline: Annotated[
        list[str] | None, typer.Option(help="Flags to beat, such as those you ship.", metavar="FLAGS")
    ] = None,
    constraint: Annotated[list[str] | None, typer.Option(help="A limit, as in 'size<=32KiB'.", metavar="LIMIT")] = None,
    allow: Annotated[
        list[str] | None,
        o.choice(
            "Also search flags that change meaning: fast-math, semantics, unwind, hardening, threads.",
            *("fast-math", "semantics", "unwind", "hardening", "threads"),
            metavar="CLASSES",
        ),
    ] = None,
    build_on: o.BuildOn = "host",
    screen: Annotated[
        str | None, o.choice("Let this emulator spare the board.", "qemu-arm", "qemu-aarch64", metavar="T")
    ] = None,
    meter: o.Meter = None,
    db: o.Db = None,
) -> None:
    """Search for the best flags. Run it again to continue."""
    from flagopt import api
    from flagopt.cli.progress import watching
    from flagopt.cli.report import show_study

    with watching(db) as notify:
        result = api.tune(
            workload,
            objective or _DEFAULT_OBJECTIVES,
            target=target or (),
            cc=cc,
            space=space,
            strategy=strategy,
            trials=trials,
            time_budget=time_budget,
            patience=patience,
            seed=seed,
            jobs=jobs,
            run=run,
            study=study,
            cpu=cpu,
            baselines=baseline or (),
            constraints=constraint or (),
            allow=allow or (),
            build_on=build_on,
            screen=screen,
            meter=meter,
            db=db,
            notify=notify,
        )
    show_study(result.report, db)


@app.command()
def resume(
    study: o.Study = None,
    trials: o.Trials = None,
    time_budget: Annotated[
        str | None, typer.Option(help="Search for this much longer, as in 10m.", metavar="D")
    ] = None,
    patience: o.Patience = None,
    jobs: o.Jobs = None,
    target: o.Targets = None,
    db: o.Db = None,
) -> None:
    """Continue a study, to its old budget or a new one."""
    from flagopt import api
    from flagopt.cli.progress import watching
    from flagopt.cli.report import show_study

    with watching(db) as notify:
        result = api.resume(
            study,
            trials=trials,
            time_budget=time_budget,
            patience=patience,
            jobs=jobs,
            target=target or (),
            db=db,
            notify=notify,
        )
    show_study(result.report, db)


@app.command()
def measure(
    workload: o.Workload,
    flags: Annotated[
        list[str],
        typer.Option("--flags", help="A flag set, in quotes. Repeat it to compare.", metavar="FLAGS"),
    ],
    objective: o.Objectives = None,
    run: o.Run = None,
    target: o.Targets = None,
    cc: o.Compiler = None,
    cpu: o.Cpu = None,
    jobs: o.Jobs = None,
    build_on: o.BuildOn = "host",
    meter: o.Meter = None,
    json: o.Json = False,
    db: Annotated[str | None, typer.Option(hidden=True)] = None,
) -> None:
    """Build, check and measure given flags beside the baselines."""
    from flagopt import api
    from flagopt.cli.progress import watching
    from flagopt.cli.report import show_measurements

    with watching(None, resumable=False) as notify:
        result = api.measure_flags(
            workload,
            flags,
            objective or _DEFAULT_OBJECTIVES,
            target=target or (),
            cc=cc,
            run=run,
            cpu=cpu,
            jobs=jobs,
            build_on=build_on,
            meter=meter,
            notify=notify,
        )
    if json:
        print(result.export("json"), end="")
    else:
        show_measurements(result.report)
