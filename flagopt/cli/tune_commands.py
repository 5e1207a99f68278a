"""Commands that build and run."""

from typing import Annotated, Any

import typer

from flagopt.cli import options as o
from flagopt.cli.parameters import Commands, takes
from flagopt.model.settings import FOR_MEASURE, FOR_RESUME, FOR_SWEEP, PARAMETERS

app = Commands()
_EXAMPLES = """\b
Examples:
  flagopt tune susan --objective time,size
  flagopt tune . --target ssh://pi@board --objective time --constraint 'size<=64KiB'
"""


@app.command(epilog=_EXAMPLES)
@takes(PARAMETERS)
def tune(workload: o.Workloads, **options: Any) -> None:
    """Search for the best flags. Run it again to continue."""
    from flagopt.cli.progress import Stopwatch, showing_progress

    stopwatch = Stopwatch()  # The imports take time too.
    from flagopt.api import tuning
    from flagopt.cli.report import show_study

    with showing_progress(stopwatch=stopwatch, db=options["db"]) as notify:
        result = tuning.tune(workload, notify=notify, **options)
    show_study(result.report, options["db"], stopwatch=stopwatch)


@app.command()
@takes(FOR_RESUME, trials="The study's new total.", time_budget="Search for this much longer, as in 10m.")
def resume(
    study: o.Study = None,
    workload: Annotated[str | None, typer.Option(help="Where its workload is, if that has moved.", metavar="W")] = None,
    **options: Any,
) -> None:
    """Continue a study, to its old budget or a new one."""
    from flagopt.cli.progress import Stopwatch, showing_progress

    stopwatch = Stopwatch()  # The imports take time too.
    from flagopt.api import tuning
    from flagopt.cli.report import show_study

    with showing_progress(stopwatch=stopwatch, db=options["db"]) as notify:
        result = tuning.resume(study, workload=workload, notify=notify, **options)
    show_study(result.report, options["db"], stopwatch=stopwatch)


@app.command()
@takes(FOR_MEASURE)
def measure(
    workload: o.Workloads,
    flags: Annotated[
        list[str],
        typer.Option("--flags", help="A flag set, in quotes. Repeat it to compare.", metavar="FLAGS"),
    ],
    json: o.Json = False,
    **options: Any,
) -> None:
    """Build, check and measure given flags beside the baselines."""
    from flagopt.api import tuning
    from flagopt.cli.progress import showing_progress
    from flagopt.cli.report import show_measurements

    with showing_progress() as notify:
        result = tuning.measure_flags(workload, flags, notify=notify, **options)
    if json:
        print(result.export("json"), end="")
    else:
        show_measurements(result.report)


@app.command()
@takes(FOR_SWEEP)
def sweep(
    workload: o.Workload,
    name: Annotated[str | None, typer.Argument(help="A define or variable of the manifest.")] = None,
    flags: Annotated[
        list[str] | None, typer.Option("--flags", help="By default -O2. Repeatable.", metavar="FLAGS")
    ] = None,
    start: Annotated[int | None, typer.Option(help="By default, as the manifest says.", metavar="N")] = None,
    stop: Annotated[int | None, typer.Option(help="The last value.", metavar="N")] = None,
    step: Annotated[int | None, typer.Option(help="From one value to the next.", metavar="N")] = None,
    **options: Any,
) -> None:
    """Measure at each value of a define or variable, and print CSV."""
    from flagopt.api import tuning
    from flagopt.cli.progress import showing_progress
    from flagopt.formats.exports.csv import sweep_lines

    with showing_progress(live=False) as notify:
        points = tuning.sweep(
            workload, name, flags or "-O2", start=start, stop=stop, step=step, notify=notify, **options
        )
        for line in sweep_lines(points):
            print(line, end="", flush=True)
