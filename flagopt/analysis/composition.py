"""From what each file costs with each set of flags, to the few combinations that are worth linking and measuring."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import moocore
import numpy as np

from flagopt.model.composition import Cost, FileFlags, timed_metric
from flagopt.model.goal import Goal, Values

Ledger = Mapping[str, Mapping[FileFlags, Cost]]
"""By source file."""
MOST_FILES = 4
"""That get flags of their own."""
_GRAIN = 2e-4
"""Plans that differ by less than this share of the time and of the size count as one."""
_CORNER = 0.05
_MARGINS = (0.005, 0.02)
"""A prediction may be wrong, so the best plans that are this far within every limit are measured too."""
_SIZES = ("size", "file-size", "object-size")


class Plan(NamedTuple):
    base: FileFlags
    own: Mapping[str, FileFlags]
    """For a few files, what follows `base`."""
    change: Cost
    """Against `base` for every file."""

    @property
    def length(self) -> int:
        return len(self.base) - 1 + sum(map(len, self.own.values()))


def plans_on(base: FileFlags, ledger: Ledger, most_flags: int) -> list[Plan]:
    """Those with at most `most_flags` that no other beats in time, size and length at once."""
    costs = {source: entries[base] for source, entries in ledger.items() if base in entries}
    grain = _GRAIN * np.maximum(np.sum([*costs.values(), Cost(0, 0)], axis=0), 1e-12)
    plans = [Plan(base, {}, Cost(0, 0))]
    for source, usual in costs.items():
        # A flag cannot be taken back, so a file's own set must hold those of the base. A level can.
        alone = (
            Plan(base, {source: tuple(f for f in flags if f not in base)}, Cost(time - usual.time, size - usual.size))
            for flags, (time, size) in ledger[source].items()
            if {*base[1:]} <= {*flags}
        )
        choices = [each for each in _best([Plan(base, {}, Cost(0, 0)), *alone], grain) if each.own]
        grown = (_joined(plan, choice) for plan in plans if len(plan.own) < MOST_FILES for choice in choices)
        plans = _best([*plans, *(each for each in grown if each.length <= most_flags)], grain)
    return [plan for plan in plans if plan.own]


def predicted(plan: Plan, base: Values, goal: Goal) -> Values:
    """`base` has the figures of the plan's base. A metric that is no sum over files stays as it is there."""
    timed, code = timed_metric(goal), [region.metric for region in goal.regions if region.holds_code][:1]
    changes: dict[str, float] = dict.fromkeys((*_SIZES, *code), plan.change.size)
    changes |= {timed.name: plan.change.time} if timed else {}
    return {name: max(value + changes.get(name, 0), value / 100) for name, value in base.items()}


def worth_measuring(forecasts: Sequence[tuple[Plan, Values]], goal: Goal, most: int) -> list[Plan]:
    """Those that add most to the hypervolume of the others, and the safer ones that limits call for."""
    forecasts = sorted(forecasts, key=lambda each: each[0].length)
    excess = [max((*goal.excesses(v), *(r.excess(v) for r in goal.regions if r.holds_code), -1)) for _, v in forecasts]
    chosen: list[Plan] = []
    for margin, count in ((0.0, most), *((each, 1) for each in _MARGINS)):
        within = [each for each, over in zip(forecasts, excess, strict=True) if over <= -margin]
        losses = np.arcsinh([goal.losses(values) for _, values in within] * np.array(1e9))
        chosen += [within[row][0] for row in _spread(losses, count) if within[row][0] not in chosen]
    return chosen


def _spread(losses: np.ndarray, count: int) -> list[int]:
    if len(losses) == 0 or losses.shape[1] == 1:
        return list(map(int, np.argsort(losses.ravel(), kind="stable")[: min(count, 2)]))
    rest = np.flatnonzero(moocore.is_nondominated(losses)).tolist()
    corner, taken = losses[rest].max(0) + _CORNER, list[int]()
    while rest and len(taken) < count:
        taken.append(best := max(rest, key=lambda row: moocore.hypervolume(losses[[*taken, row]], ref=corner)))
        rest.remove(best)
    return taken


def _joined(plan: Plan, other: Plan) -> Plan:
    change = Cost(plan.change.time + other.change.time, plan.change.size + other.change.size)
    return Plan(plan.base, {**plan.own, **other.own}, change)


def _best(plans: Sequence[Plan], grain: np.ndarray) -> list[Plan]:
    changes = np.round(np.array([plan.change for plan in plans]) / grain)
    kept = moocore.is_nondominated(np.column_stack([changes, [plan.length for plan in plans]]))
    return [plan for plan, keep in zip(plans, kept, strict=True) if keep]
