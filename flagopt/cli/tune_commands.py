"""Commands that build and run."""

from typing import Annotated

import typer

from flagopt.cli import options as o

app = typer.Typer()


@app.command()
def tune(
    workload: o.Workloads,
    objective: o.Objectives = None,
    target: o.Targets = None,
    cc: o.Compiler = None,
    space: o.Space = None,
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
    dataset: o.Dataset = None,
    source: o.Source = None,
    build_mode: o.BuildMode = None,
    link: o.Link = None,
    warm_start: Annotated[list[str] | None, typer.Option(help="Begin with what it found.", metavar="STUDY")] = None,
    pgo: Annotated[bool, typer.Option("--pgo", help="Also search profile-guided builds.")] = False,
    per_file: Annotated[bool, typer.Option("--per-file", help="Give hot files their own flags.")] = False,
    validate: o.Validate = None,
    cluster: o.Cluster = None,
    db: o.Db = None,
) -> None:
    """Search for the best flags. Run it again to continue."""
    from flagopt import api
    from flagopt.cli.progress import watching
    from flagopt.cli.report import show_study

    with watching(db) as notify:
        result = api.tune(
            workload,
            objective or (),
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
            dataset=dataset or (),
            source=source,
            build_mode=build_mode,
            link=link,
            warm_start=warm_start or (),
            pgo=pgo,
            per_file=per_file,
            validate=validate or (),
            cluster=cluster,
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
    validate: o.Validate = None,
    cluster: o.Cluster = None,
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
            validate=validate or (),
            cluster=cluster,
            db=db,
            notify=notify,
        )
    show_study(result.report, db)


@app.command()
def measure(
    workload: o.Workloads,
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
    dataset: o.Dataset = None,
    source: o.Source = None,
    build_mode: o.BuildMode = None,
    link: o.Link = None,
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
            objective or (),
            target=target or (),
            cc=cc,
            run=run,
            cpu=cpu,
            jobs=jobs,
            build_on=build_on,
            meter=meter,
            dataset=dataset or (),
            source=source,
            build_mode=build_mode,
            link=link,
            notify=notify,
        )
    if json:
        print(result.export("json"), end="")
    else:
        show_measurements(result.report)


@app.command()
def sweep(
    workload: o.Workload,
    name: Annotated[str | None, typer.Argument(help="A define or variable of the manifest.")] = None,
    flags: Annotated[
        list[str] | None, typer.Option("--flags", help="By default -O2. Repeatable.", metavar="FLAGS")
    ] = None,
    start: Annotated[int | None, typer.Option(help="By default, as the manifest says.", metavar="N")] = None,
    stop: Annotated[int | None, typer.Option(metavar="N")] = None,
    step: Annotated[int | None, typer.Option(metavar="N")] = None,
    objective: o.Objectives = None,
    run: o.Run = None,
    dataset: o.Dataset = None,
    target: o.Targets = None,
    cc: o.Compiler = None,
) -> None:
    """Measure at each value of a define or variable, and print CSV."""
    from flagopt import api
    from flagopt.cli.progress import watching
    from flagopt.formats.csv_format import sweep_lines

    with watching(None, resumable=False, live=False) as notify:
        points = api.sweep(
            workload,
            name,
            flags or "-O2",
            objective or (),
            start=start,
            stop=stop,
            step=step,
            target=target or (),
            cc=cc,
            run=run,
            dataset=dataset or (),
            notify=notify,
        )
        for line in sweep_lines(points):
            print(line, end="", flush=True)
