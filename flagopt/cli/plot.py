"""The front and the baselines near it, drawn with characters."""

from collections.abc import Sequence

from flagopt.model.report import Report
from flagopt.model.trial import Trial
from flagopt.model.units import format_quantity

_HEIGHT = 10


def plot(report: Report, width: int) -> str:
    up, across = report.study.goal.objectives[:2]

    def places(trials: Sequence[Trial]) -> list[tuple[float, float]]:
        return [(t.values[across.name], t.values[up.name]) for t in trials if t.ok]

    front, baselines = places(report.points), places(report.near_baselines)
    (left, right), (bottom, top) = ((min(axis), max(axis)) for axis in zip(*front, *baselines, strict=True))
    labels = {0: format_quantity(top, up.unit), _HEIGHT - 1: format_quantity(bottom, up.unit)}
    margin = max(map(len, labels.values()))
    columns = max(20, width - margin - 2)
    grid = [[" "] * columns for _ in range(_HEIGHT)]
    for mark, points in (("o", baselines), ("*", front)):
        for x, y in points:
            row = round((top - y) / (top - bottom) * (_HEIGHT - 1)) if top > bottom else _HEIGHT - 1
            grid[row][round((x - left) / ((right - left) or 1) * (columns - 1))] = mark
    low, high = format_quantity(left, across.unit), format_quantity(right, across.unit)
    return "\n".join(
        [
            f"{up.label}   * front   o baseline",
            *(f"{labels.get(index, ''):>{margin}} |{''.join(row)}".rstrip() for index, row in enumerate(grid)),
            f"{'':>{margin}} +{'-' * columns}",
            f"{'':>{margin}}  {low}{across.label:^{max(0, columns - len(low) - len(high))}}{high}",
        ]
    )
