"""Commands that turn a front into a decision."""

from pathlib import Path
from typing import Annotated, Any

import typer

from flagopt.cli import options as o
from flagopt.cli.parameters import Commands, takes
from flagopt.model.errors import InputError
from flagopt.model.settings import FOR_CHECK, FOR_EXPLAIN, FOR_FUZZ, FOR_REPLAY

app = Commands()
_OtherWorkload = Annotated[str | None, typer.Option(help="In place of the study's own.", metavar="WORKLOAD")]
_InStudy = Annotated[str | None, typer.Option(help="For a UID that is in several.", metavar="NAME")]


@app.command()
def minimize(
    study: o.Study = None,
    pick: o.Pick = None,
    tolerance: Annotated[
        str | None,
        typer.Option(
            help="How much worse each objective may get. By default, a twentieth of its gain.", metavar="SHARE"
        ),
    ] = None,
    jobs: o.Jobs = None,
    db: o.Db = None,
) -> None:
    """Cut each point of the front, or one, to the flags that matter."""
    from flagopt.api import decisions
    from flagopt.api.result import load
    from flagopt.cli.decisions import show_shortened
    from flagopt.cli.progress import showing_progress
    from flagopt.cli.report import show_study

    name = load(study, db=db).name
    with showing_progress() as notify:
        shortened = decisions.minimize(name, pick=pick, tolerance=tolerance, jobs=jobs, db=db, notify=notify)
    show_shortened(shortened)
    show_study(load(name, db=db).report, db)


@app.command()
@takes(FOR_EXPLAIN)
def explain(
    subject: Annotated[str | None, typer.Argument(help="By default, the latest study.", metavar="STUDY|UID")] = None,
    pick: o.Pick = None,
    study: _InStudy = None,
    workload: _OtherWorkload = None,
    json: o.Json = False,
    **options: Any,
) -> None:
    """Rank the options that mattered, and measure what each flag of a point is worth."""
    from flagopt.api import decisions
    from flagopt.cli.decisions import show_explanation
    from flagopt.cli.output import print_json
    from flagopt.cli.progress import showing_progress

    with showing_progress() as notify:
        found = decisions.explain(subject, pick=pick, study=study, workload=workload, notify=notify, **options)
    if json:
        print_json({"study": found.study.name, "options": found.options, "point": found.point})
    else:
        show_explanation(found)


@app.command()
def compare(
    first: Annotated[str, typer.Argument(help="A study, a UID, or STUDY:fastest.", metavar="A")],
    second: Annotated[str, typer.Argument(help="Another of these.", metavar="B")],
    db: o.Db = None,
) -> None:
    """Set two studies or points side by side."""
    from flagopt.api import decisions
    from flagopt.cli.decisions import show_comparison
    from flagopt.cli.progress import showing_progress

    with showing_progress() as notify:
        sides = decisions.compare(first, second, db=db, notify=notify)
    show_comparison(*sides)


@app.command()
@takes(FOR_REPLAY)
def replay(
    uid: Annotated[str, typer.Argument(help="A point's UID, or its first digits.")],
    study: _InStudy = None,
    check: Annotated[bool, typer.Option("--check", help="Exit with 1 if the point has regressed.")] = False,
    tolerance: Annotated[str | None, typer.Option(help="By default 0.5%, or 5% if noisy.", metavar="SHARE")] = None,
    drop_unknown: Annotated[
        bool, typer.Option("--drop-unknown", help="Leave out the flags that this compiler does not have.")
    ] = False,
    script: Annotated[bool, typer.Option("--script", help="Write a shell script that reproduces it.")] = False,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="For the script.", metavar="FILE")] = None,
    force: o.Force = False,
    workload: _OtherWorkload = None,
    json: o.Json = False,
    **options: Any,
) -> None:
    """Build and measure a stored point again, and say what has changed."""
    from flagopt.api import decisions
    from flagopt.cli.decisions import show_replay
    from flagopt.cli.output import open_output, print_json, write_text
    from flagopt.cli.progress import showing_progress

    if output and not script:
        raise InputError(f"replay writes no {output}", "For a script, add --script.")
    if script and drop_unknown:
        raise InputError("--script writes the point as it was, with all its flags", "Leave out --drop-unknown.")
    with showing_progress(live=not script) as notify:
        if script:
            opened = open_output(output, force, options["db"])
            text = decisions.script(uid, study=study, workload=workload, notify=notify, **options)
            write_text(text, opened, 0o755)
            return
        found = decisions.replay(
            uid,
            study=study,
            workload=workload,
            tolerance=tolerance,
            drop_unknown=drop_unknown,
            notify=notify,
            **options,
        )
    if json:
        print_json({**vars(found), "regressed": found.regressed})
    else:
        show_replay(found)
    if check and (found.regressed or found.was_refused):
        raise typer.Exit(1)


@app.command()
@takes(FOR_CHECK, target="By default, the one that the file names, unless that is a board or a command.")
def check(
    file: Annotated[
        Path | None, typer.Argument(help="One point, from: flagopt export --format json --pick P -o FILE")
    ] = None,
    workload: Annotated[
        str | None,
        typer.Option(help="By default, the manifest beside the file, or in this folder.", metavar="WORKLOAD"),
    ] = None,
    base: Annotated[
        str | None, typer.Option(help="Report what the working tree costs against this git ref.", metavar="REF")
    ] = None,
    max_growth: Annotated[
        list[str] | None,
        typer.Option(help="With --base, fail beyond this, as in FLASH=256 or time=2%. Repeatable.", metavar="LIMIT"),
    ] = None,
    min_gain: Annotated[str, typer.Option(help="The least gain that passes, as in 5%.", metavar="SHARE")] = "0%",
    json: o.Json = False,
    markdown: Annotated[bool, typer.Option("--markdown", help="Print Markdown, for a pull request.")] = False,
    **options: Any,
) -> None:
    """Check that shipped flags still build, work and pay, and what a change costs. Exit with 1 on a failure."""
    from flagopt.api import checking
    from flagopt.cli.check_report import as_json, as_markdown, show_check
    from flagopt.cli.output import print_json
    from flagopt.cli.progress import showing_progress

    if json and markdown:
        raise InputError("--json and --markdown both ask for stdout", "Choose one.")
    with showing_progress() as notify:
        found = checking.check(
            file, workload=workload, base=base, max_growth=max_growth or (), min_gain=min_gain, notify=notify, **options
        )
    if json:
        print_json(as_json(found))
    elif markdown:
        print(as_markdown(found))
    else:
        show_check(found)
    raise typer.Exit(0 if found.passed else 1)


@app.command()
@takes(FOR_FUZZ, trials="Flag sets to try. By default 200.", time_budget="As in 10m.")
def fuzz(
    workload: Annotated[str | None, typer.Argument(help="As for tune, or one source file.")] = None,
    study: Annotated[str | None, typer.Option(help="Reduce this study's failures instead.", metavar="NAME")] = None,
    output: Annotated[Path, typer.Option("--output", "-o", help="For reports.", metavar="DIR")] = Path("flagopt-bugs"),
    json: o.Json = False,
    **options: Any,
) -> None:
    """Look for flag sets that break the compiler or the program, and reduce them."""
    from flagopt.api import tuning
    from flagopt.cli.decisions import show_faults
    from flagopt.cli.output import print_json
    from flagopt.cli.progress import showing_progress

    with showing_progress() as notify:
        found = tuning.fuzz(workload, study=study, output=output, notify=notify, **options)
    if json:
        keys = "count", "diagnostic", "sanitizer", "folder"
        faults = [
            {**f.cause._asdict(), "flags": f.candidate.flags, **{k: getattr(f, k) for k in keys}} for f in found.faults
        ]
        print_json({"tried": found.tried, "faults": faults})
    else:
        show_faults(found)
