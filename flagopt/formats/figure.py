"""The front and its baselines, drawn by Matplotlib for a paper or a pull request."""

import io
import textwrap
from collections.abc import Iterator, Sequence
from itertools import combinations, cycle
from typing import Any

from flagopt.host.extras import needs_extra
from flagopt.model.errors import FlagoptError
from flagopt.model.goal import Metric
from flagopt.model.report import Report
from flagopt.model.trial import Origin, Trial
from flagopt.model.units import format_quantity

with needs_extra("plot", "a figure"):
    import matplotlib
    from matplotlib.figure import Figure
    from matplotlib.ticker import MaxNLocator

_STYLE: Any = {
    "font.size": 9,
    "text.parse_math": False,  # A flag or a name may hold a dollar sign.
    "text.usetex": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "pdf.fonttype": 42,  # Publishers refuse Type 3 fonts.
    "svg.hashsalt": "flagopt",
}
_METADATA: dict[str, dict[str, str | None]] = {
    "svg": {"Creator": "flagopt", "Date": None},
    "pdf": {"Creator": "flagopt", "CreationDate": None},
    "png": {"Software": "flagopt"},
}
"""`Output` knows flagopt's own figures by these. With no date, the same study gives the same file."""
_FRONT = {"color": "#0072b2", "marker": "o", "markersize": 5, "zorder": 3}
_BASELINE = {"color": "#444444", "markerfacecolor": "none", "markersize": 8, "linestyle": "none"}
_LIMIT = {"color": "#d55e00", "linestyle": "--", "linewidth": 1}
_WIDTH = 6.0


def image(report: Report, kind: str) -> bytes:
    """`kind` is svg, pdf or png."""
    context = report.study.context
    if not (report.points or report.near_baselines):
        raise FlagoptError("the study has nothing to draw yet", "Resume it until a trial has passed.")
    with matplotlib.rc_context(_STYLE):
        figure = Figure(layout="constrained")
        (_planes if report.study.goal.objectives[1:] else _ranking)(figure, report)
        title = [context.workload, f"{context.compiler} {context.compiler_version}".strip(), context.cpu]
        figure.suptitle(textwrap.fill(", ".join(filter(None, title)), 70), fontweight="bold")
        remarks = "\n".join(textwrap.fill(each, 100, break_on_hyphens=False) for each in _remarks(report))
        figure.text(0.01, -0.01, remarks, verticalalignment="top", fontsize="small")
        figure.savefig(data := io.BytesIO(), format=kind, dpi=200, bbox_inches="tight", metadata=_METADATA[kind])
    return data.getvalue()


def _planes(figure: Any, report: Report) -> None:
    """One for each pair of objectives. Baselines often coincide, so a legend names them, and no label beside them."""
    pairs = list(combinations(report.study.goal.objectives, 2))
    figure.set_size_inches(_WIDTH, 1.8 + 3 * len(pairs))
    for axes, (up, across) in zip(figure.subplots(len(pairs), squeeze=False).flat, pairs, strict=True):
        # Steps, since nothing was measured between two points. With a third objective, no line is a boundary.
        line = {"linestyle": "none"} if pairs[1:] else {"drawstyle": "steps-pre" if across.maximize else "steps-post"}
        front = sorted(report.points, key=lambda each: each.values[across.name])
        series = [("Pareto front", front, _FRONT | line)] if front else []
        for baseline, marker in zip(report.near_baselines, cycle("s^vD<>pPXh")):
            series.append((_label(baseline), [baseline], _BASELINE | {"marker": marker}))
        for label, trials, style in series:
            (x, x_error), (y, y_error) = _figures(trials, across), _figures(trials, up)
            axes.errorbar(x, y, y_error, x_error, label=label, linewidth=1, **style)
        _describe(axes.xaxis, across, report, axes.axvline)
        _describe(axes.yaxis, up, report, axes.axhline)
    entries = figure.axes[0].get_legend_handles_labels()
    figure.axes[-1].legend(*entries, loc="upper center", bbox_to_anchor=(0.45, -0.15), ncols=2, frameon=False)


def _ranking(figure: Any, report: Report) -> None:
    """With one objective, a row for the best point and for each baseline."""
    (metric,) = report.study.goal.objectives
    trials = {each.uid: each for each in (*report.points, *report.near_baselines)}
    rows = sorted(trials.values(), key=lambda each: -metric.loss(each.values[metric.name]))
    figure.set_size_inches(_WIDTH, 1.1 + 0.35 * len(rows))
    axes = figure.subplots()
    for row, trial in enumerate(rows):
        x, error = _figures([trial], metric)
        style = _FRONT if trial in report.points else _BASELINE | {"marker": "s", "markersize": 5}
        axes.errorbar(x, [row], xerr=error, **style)
        text = format_quantity(x[0], metric.unit)
        axes.annotate(text, (x[0], row), (0, 5), textcoords="offset points", ha="center", fontsize="small")
    axes.set_yticks(range(len(rows)), map(_label, rows))
    axes.margins(0.12, 0.6 / len(rows))
    _describe(axes.xaxis, metric, report, axes.axvline)


def _figures(trials: Sequence[Trial], metric: Metric) -> tuple[list[float], list[float] | None]:
    """With half the width of each interval, if any has one."""
    intervals = (each.intervals.get(metric.name, (0, 0)) for each in trials)
    errors = [(high - low) / 2 for low, high in intervals]
    return [each.values[metric.name] for each in trials], errors if any(errors) else None


def _describe(axis: Any, metric: Metric, report: Report, draw_line: Any) -> None:
    unit = f" ({metric.unit})" if metric.unit not in ("", metric.name) and not metric.modelled else ""
    axis.set_label_text(f"{metric.label}{unit}, {'more' if metric.maximize else 'less'} is better")
    axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5], integer=metric.unit in ("bytes", "cycles")))
    axis.set_major_formatter("{x:,.10g}")
    axis.grid(color="#e5e5e5")
    low, high = axis.get_view_interval()
    for limit in report.study.goal.limits:
        if limit.metric == metric and 2 * low - high < limit.bound < 2 * high - low:
            draw_line(limit.bound, label=str(limit), **_LIMIT)


def _label(trial: Trial) -> str:
    text = trial.label if trial.origin is Origin.BASELINE else f"best point, {trial.uid[:8]}"
    return textwrap.fill(text, 42, max_lines=3, placeholder=" ...", break_on_hyphens=False)


def _remarks(report: Report) -> Iterator[str]:
    study = report.study
    for metric in (each for each in study.goal.objectives if each.name in report.gains):
        gain = report.gains[metric.name].in_words("the best baseline", metric.name in study.noisy_metrics)
        yield f"{metric.label}: {'; '.join(filter(None, (gain, report.carry_over(metric))))}."
    if study.goal.limits:
        yield f"Constraints: {', '.join(map(str, study.goal.limits))}."
    if any(each.intervals for each in report.points):
        yield "Bars are 95% intervals."
    if any(map(report.unconfirmed, report.points)):
        yield "The front's figures are unconfirmed."
    if far := [each.label for each in report.baselines if each.ok and each not in report.near_baselines]:
        yield f"Off the scale: {'; '.join(far)}."
