"""A study's result on the terminal."""

import math
import shlex
from collections.abc import Mapping, Sequence

from rich.console import Console

from flagopt.analysis.gains import ends, gain
from flagopt.analysis.short_forms import distinct_points
from flagopt.cli.firmware_report import show_fit
from flagopt.cli.plot import plot
from flagopt.cli.progress import Stopwatch, heading
from flagopt.cli.terminal import console, print_table, table
from flagopt.cli.text import command, printable, with_short_names
from flagopt.formats.for_builds.point import Point
from flagopt.model.goal import STANDARD_METRICS, Metric
from flagopt.model.memory import STACK
from flagopt.model.report import Gain, Report
from flagopt.model.study import State
from flagopt.model.trial import SHORT, Origin, Status, Trial
from flagopt.model.units import format_duration, format_quantity

_MOST_FLAGS = 3 * SHORT
_LEAST_WORTH_RESUMING = 60
MOST_OTHERS = 50
_SIZED = (Status.OVERFLOW, Status.BROKEN)


def show_study(
    report: Report, db: str | None, others: Sequence[Trial] = (), stopwatch: Stopwatch | None = None
) -> None:
    out, study = console(), report.study
    done = sum(report.statuses.values())
    failures = ", ".join(f"{count} {status}" for status, count in report.statuses.items() if status is not Status.OK)
    took = "" if stopwatch or not study.seconds else f" in {format_duration(study.seconds)} of searching"
    summary = f"{done} trials{took}" + (f" ({failures})" if failures else "")
    out.print(printable(f"\nStudy {study.name}, {study.state}: {summary}"), style="bold")
    out.print("\n".join(heading(study.context, study.goal)))
    if report.points:
        shown = distinct_points(report.points, study.goal)
        some = f": {len(shown)} of its {len(report.points)} points, which differ most" * (shown != list(report.points))
        _show_table(out, report, f"Pareto front{some}", shown)
    elif not (study.context.firmware and study.context.firmware.shortfall):
        out.print("\nNo trial meets the constraints yet.")
    on_front = {trial.number for trial in distinct_points(report.points, study.goal)}
    _show_table(out, report, "Other baselines", [trial for trial in report.baselines if trial.number not in on_front])
    rest = [trial for trial in others if trial.number not in on_front]
    _show_table(
        out, report, "Other points" + f" (the first {MOST_OTHERS})" * (len(rest) > MOST_OTHERS), rest[:MOST_OTHERS]
    )
    if len(study.goal.objectives) > 1 and report.points:
        out.print("\n" + plot(report, min(out.width, 72)))
    _show_worth(out, report)
    _show_verdicts(out, report)
    show_fit(out, report)
    for line in report.progress:
        out.print(printable(line), style="bold")
    if study.context.ending:
        out.print(study.context.ending)
    if stopwatch:
        out.print(f"This took {format_duration(stopwatch.seconds)}: {stopwatch.by_step()}.".replace(": .", "."))
    _show_next_steps(out, report, db)


def _show_next_steps(out: Console, report: Report, db: str | None) -> None:
    study, done = report.study, sum(report.statuses.values())
    names = [metric.name for metric in study.goal.objectives]
    pick = "fastest" if "time" in names else "smallest" if "size" in names else names[0]
    formats = {Point(report, trial).fitting_format for trial in report.points}
    fitting = next(iter(formats - {"flags"}), "flags")
    form = study.context.export_form
    is_wired = form and form.build_files and not any(trial.profile for trial in report.points)
    how = ("--verify", "-o", "flags.patch") if is_wired else ("--format", fitting)
    take = command("export", study.name, "--pick", pick, *how, db=db)
    more = ["--trials", str(max(2 * done, _LEAST_WORTH_RESUMING))] if study.state is State.FINISHED else []
    steps = [take] if report.points else []
    long = (metric.name for metric, end in ends(report.points, study.goal).items() if not end.is_reduced)
    steps[:0] = [command("minimize", study.name, "--pick", name, db=db) for name in long if study.fingerprint]
    if study.fingerprint and study.state not in (State.RUNNING, State.QUEUED):
        steps.append(command("resume", study.name, *more, db=db))
    if steps:
        out.print(printable("\nNext:\n  " + "\n  ".join(steps)))


def show_measurements(report: Report) -> None:
    out = console()
    _show_table(out, report, "Measured", report.points)
    _show_table(out, report, "Baselines", report.baselines)
    for trial in (*report.points, *report.baselines):
        if not trial.ok:
            out.print(printable(f"\n{trial.label}: {trial.status}\n{trial.diagnostic}"))
    _show_verdicts(out, report)


def _show_table(out: Console, report: Report, title: str, trials: Sequence[Trial]) -> None:
    if not trials:
        return
    goal = report.study.goal
    every = (*trials, *report.baselines)
    in_use = (m for m in goal.region_metrics if any(trial.values.get(m.name) for trial in every))
    stack = [STANDARD_METRICS[STACK]] if any(STACK in trial.values for trial in trials) else []
    metrics = dict.fromkeys((*goal.metrics, *in_use, *stack))
    headers = [each for m in metrics for each in _headers(m, m in goal.objectives)]
    rows = table("uid", *headers, "flags", right=range(1, 1 + len(headers)))
    for trial in trials:
        cells = []
        for metric in metrics:
            cells.append(_figure(trial, metric))
            if metric.hertz:
                cells.append(_microseconds(trial, metric.name, metric.hertz))
            if metric in goal.objectives:
                cells += [_ratio(report, trial, metric, gains) for gains in (report.level_gains, report.gains)]
        rows.add_row(trial.uid[:8], *cells, printable(_flags(report, trial)))
    out.print(f"\n{title}" + ("" if goal.checks else " (not run)"), style="bold")
    print_table(out, rows)


def _show_parts(out: Console, report: Report) -> None:
    """Each run's or workload's own figures, of which the objectives are the weighted geometric mean."""
    trials = [trial for trial in (*report.points, *report.baselines) if trial.ok]
    for metric in report.study.goal.objectives:
        names = [name for name in (trials[0].values if trials else ()) if name.startswith(f"{metric.name}@")]
        rows = table(
            "uid", *(printable(name.partition("@")[2]) for name in names), "flags", right=range(1, 1 + len(names))
        )
        for trial in {trial.uid: trial for trial in trials}.values():
            figures = (format_quantity(trial.values[n], metric.unit) if n in trial.values else "-" for n in names)
            rows.add_row(trial.uid[:8], *figures, printable(_flags(report, trial)))
        if names:
            out.print(f"\nParts of {metric.label}", style="bold")
            print_table(out, rows)


def _show_findings(out: Console, report: Report) -> None:
    if hot := report.study.hot:
        shares = (f"{each.name} {'(inlined or absent)' if each.share is None else f'{each.share:.0%}'}" for each in hot)
        out.print(printable(f"\nHot functions, by their share of the time at -O2: {', '.join(shares)}"))
    on_front = {point.uid for point in report.points}
    rows = table("uid", "run", "against the best baseline there", "verdict")
    for each in (each for each in report.study.validations if each.uid in on_front):
        ratios = ", ".join(f"{name} {ratio:.2f}×" for name, ratio in each.ratios.items())
        holds = any(report.holds(each, name) for name in each.ratios)
        verdict = "REGRESSES: " * bool(each.regression) + (report.doubt(each) or "holds" * holds)
        if verdict or report.study.settings.validate:
            rows.add_row(each.uid[:8], printable(each.run), ratios or each.status, printable(verdict or "had no gain"))
    if rows.row_count:
        out.print("\nOn runs that were not tuned on", style="bold")
        print_table(out, rows)


def _headers(metric: Metric, with_gains: bool) -> list[str]:
    label = f"{metric.name}\n(modelled\n{metric.unit})" if metric.modelled else metric.name
    labels = [label, f"modelled\nµs at\n{metric.hertz / 1e6:g} MHz"] if metric.hertz else [label]
    return [*labels, "vs\n-O", "vs\nbase"] if with_gains else labels


def _microseconds(trial: Trial, name: str, hertz: float) -> str:
    return f"{trial.values[name] / hertz * 1e6:,.1f}" if trial.ok and name in trial.values else ""


def _figure(trial: Trial, metric: Metric) -> str:
    if not (trial.ok or trial.status in _SIZED) or metric.name not in trial.values:
        return trial.status if metric.name not in trial.values or metric.needs_run else "-"
    text = format_quantity(trial.values[metric.name], metric.unit)
    if (estimate := trial.estimates.get(metric.name)) and estimate.value:
        return f"{text} ±{(estimate.high - estimate.low) / 2 / abs(estimate.value):.1%}"
    return text


def _ratio(report: Report, trial: Trial, metric: Metric, gains: Mapping[str, Gain]) -> str:
    if not (trial.ok and metric.name in gains and metric.name in trial.values):
        return ""
    noisy = metric.name in report.study.noisy_metrics
    own = gain(trial, gains[metric.name].baseline, metric, noisy, report.comparisons)
    if own.ratio is None:
        return ""
    return f"{'~' if noisy and own.ratio > 1 and not (own.significant or own.as_reported) else ''}{own.ratio:.2f}×"


def _flags(report: Report, trial: Trial) -> str:
    text = trial.label
    if trial.length > _MOST_FLAGS and trial.origin not in (Origin.BASELINE, Origin.EXTERNAL):
        text = f"{trial.flags[0]} +{trial.length}"
    else:
        text += "".join(f"; {source}: {shlex.join(own)}" for source, own in trial.files.items())
        text = with_short_names(text, trial.files)
    marks = [
        *([trial.status] if trial.status in _SIZED else []),
        *(each.name for each in report.study.context.predecessors if each.number == trial.number),
        *report.caveats(trial),
        *([f"gain does not survive on {s.cpu}"] if (s := report.second_model(trial)) and not s.survives else []),
        *(name for name, has in (("per-file", trial.files), ("pgo", trial.profile)) if has),
    ]
    variables = (f"{name}={value}" for name, value in trial.variables.items())
    return " ".join([text, *variables, *(f"[{mark}]" for mark in marks)])


def _show_verdicts(out: Console, report: Report) -> None:
    _show_parts(out, report)
    _show_findings(out, report)
    out.print()
    for metric in report.study.goal.objectives:
        if metric.name in report.gains:
            rivals = {
                "best -O level": report.level_gains.get(metric.name),
                "best baseline": report.gains[metric.name],
            }
            noisy = metric.name in report.study.noisy_metrics
            named = {f"the {kind} ({each.baseline.label})": each for kind, each in rivals.items() if each}
            verdicts = [each.in_words(rival, noisy) for rival, each in named.items()]
            if carry_over := report.carry_over(metric):
                leads = bool(report.gains[metric.name].held_out)
                verdicts = [carry_over, f"as tuned, {verdicts[0]}", *verdicts[1:]] if leads else [*verdicts, carry_over]
            out.print(printable(f"{metric.label}: " + ";\n  ".join(verdicts)))
    for line in report.trust_lines():
        out.print(printable(line))
    if any(trial.estimates for trial in report.points):
        out.print("± is a 95% interval from fresh, interleaved samples. ~ marks a gain that is within the noise.")
    for line in dict.fromkeys(report.held_to(trial) for trial in report.points if trial.ok):
        out.print(printable(line if line.startswith("Unchecked") else f"Each point: {line}"))
    for note in (*report.findings, *report.notes):
        out.print(printable(f"note: {note}"))


def _show_worth(out: Console, report: Report) -> None:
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
        if any(name not in changes for changes in end.worth.values() for name in measured):
            out.print("- was not measured, or is within the noise.")


def _change(fraction: float | None) -> str:
    if not fraction:
        return "-" if fraction is None else "0"
    return f"{fraction:+.{max(1, -2 - math.floor(math.log10(abs(fraction))))}%}"
