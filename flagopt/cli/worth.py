"""What each flag of a front's ends is worth."""

from rich.console import Console

from flagopt.analysis.gains import ends
from flagopt.cli.terminal import print_table, table
from flagopt.cli.text import printable, with_short_names
from flagopt.model.report import Report


def show_worth(out: Console, report: Report) -> None:
    objectives = report.study.goal.objectives
    for aim, end in ends(report.points, report.study.goal).items():
        if not any(end.worth.values()):
            continue
        measured = [metric.name for metric in objectives if any(metric.name in each for each in end.worth.values())]
        rows = table(*map(printable, measured), "without", right=range(len(measured)))
        for flag, changes in sorted(end.worth.items(), key=lambda each: -aim.loss(each[1].get(aim.name, 0))):
            without = printable(with_short_names(flag, end.files))
            rows.add_row(*(_change(changes.get(name)) for name in measured), without)
        out.print(printable(f"\nWhat each flag of {end.uid[:8]}, the best for {aim.name}, is worth"), style="bold")
        print_table(out, rows)


def _change(fraction: float | None) -> str:
    return "-" if fraction is None else f"{fraction:+.1%}" if abs(fraction) >= 0.0005 else "0"
