"""`flagopt explain`: what each flag of a point is worth, alone and in pairs, and which functions they change."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations

from flagopt.analysis.front import beats
from flagopt.evaluation.confirmation import measured
from flagopt.evaluation.evaluator import Evaluator
from flagopt.evaluation.profiling import by_name, function_costs
from flagopt.guards.rejected import image_of, unshipped
from flagopt.host import elf
from flagopt.model.candidate import BuildSetting, Candidate
from flagopt.model.errors import FlagoptError
from flagopt.model.events import Stage
from flagopt.model.flags import LEVEL, stem
from flagopt.model.goal import Goal, Metric
from flagopt.model.trial import Explained, Failure, FunctionChange, Status, Trial
from flagopt.workflows.firmware.changes import RegionChanges, region_changes

_FUNCTIONS_SHOWN = 12
_LEAST_EFFECT = 0.003
_MOST_PAIRED = 8
_WITHOUT_ITS_PARTNER = 0.25
"""The most of its worth that a flag may keep, for it to count as working only in the pair."""


@dataclass(frozen=True)
class Effect:
    flags: tuple[str, ...]
    status: str
    changes: Mapping[str, float]
    """By objective: how the figure changes without these flags, as a fraction, unless noise hides that."""


@dataclass(frozen=True)
class PointExplanation:
    point: Trial
    flags: list[Effect]
    pairs: list[Effect]
    baseline: str
    functions: list[FunctionChange]
    time_unit: str
    regions: list[RegionChanges] = field(default_factory=list)
    """For firmware, against the project's own build."""

    @property
    def to_keep(self) -> Explained:
        worth = {each.flags[0]: each.changes for each in self.flags}
        return Explained(worth, self.baseline, tuple(self.functions), self.time_unit)


def explain_point(evaluator: Evaluator, point: Trial, baseline: Trial | None) -> PointExplanation:
    evaluator.notify(Stage("measuring the point without each of its flags"))
    flags, pairs = _flag_effects(evaluator, point.candidate)
    candidates = baseline.candidate if baseline else evaluator.builder.candidate(["-O2"]), point.candidate
    (sizes, times), (new_sizes, new_times) = (_by_function(evaluator, candidate) for candidate in candidates)
    changes = [
        FunctionChange(name, (sizes[name], new_sizes[name]), (times[name], new_times[name]) if times else None)
        for name in sorted({*sizes, *new_sizes, *times, *new_times})
    ]

    def weight(change: FunctionChange) -> float:
        before, after = change.times or (0, 0)
        return abs(change.sizes[1] - change.sizes[0]) / (sizes.total() or 1) + abs(after - before) / (
            times.total() or 1
        )

    shown = sorted((each for each in changes if weight(each) > 0.001), key=weight, reverse=True)[:_FUNCTIONS_SHOWN]
    unit = "modelled cycles" if evaluator.target.profiles else "profiler samples"
    regions = list(region_changes(evaluator.builder, point.candidate))
    return PointExplanation(point, flags, pairs, baseline.label if baseline else "-O2", shown, unit, regions)


def _flag_effects(evaluator: Evaluator, candidate: Candidate) -> tuple[list[Effect], list[Effect]]:
    """Of each flag but the level, the greatest first; and of the pairs that only work together."""
    settings, goal = candidate.build_settings, evaluator.goal

    def left_out(groups: Sequence[tuple[BuildSetting, ...]]) -> dict[tuple[BuildSetting, ...], Effect]:
        rests = ([each for each in settings if each not in group] for group in groups)
        whole, *others = measured(
            evaluator, [candidate, *(candidate.with_build_settings(r).untrained() for r in rests)]
        )
        if whole.status not in (Status.OK, Status.OVERFLOW):
            raise FlagoptError(f"the point fails now ({whole.status}): {whole.diagnostic}", "Try: flagopt replay")
        return {group: _effect(group, whole, trial, goal) for group, trial in zip(groups, others, strict=True)}

    def worth(effect: Effect, metric: Metric) -> float:
        return metric.loss(math.log1p(max(-0.99, effect.changes.get(metric.name, 0))))

    singles = left_out([(each,) for each in settings if stem(each.text) != LEVEL])
    ranked = sorted(singles, key=lambda group: -max(abs(worth(singles[group], m)) for m in goal.objectives))
    helping = {
        m: [g[0] for g in ranked if worth(singles[g], m) > _LEAST_EFFECT][:_MOST_PAIRED] for m in goal.objectives
    }
    candidates = list(dict.fromkeys(pair for flags in helping.values() for pair in combinations(flags, 2)))

    def inseparable(pair: tuple[BuildSetting, ...], both: Effect, metric: Metric) -> bool:
        first, second = (worth(singles[each,], metric) for each in pair)
        alone = worth(both, metric) - second, worth(both, metric) - first
        kept = all(own <= _WITHOUT_ITS_PARTNER * full for own, full in zip(alone, (first, second), strict=True))
        return bool(both.changes) and min(first, second) > _LEAST_EFFECT and kept

    pairs = left_out(candidates) if candidates else {}
    together = [both for pair, both in pairs.items() if any(inseparable(pair, both, m) for m in goal.objectives)]
    return [singles[group] for group in ranked], together


def _effect(group: tuple[BuildSetting, ...], whole: Trial, without: Trial, goal: Goal) -> Effect:
    changes = {}
    sized = {whole.status, without.status} <= {Status.OK, Status.OVERFLOW}
    for metric in (m for m in goal.objectives if sized and m.name in whole.values and m.name in without.values):
        told_apart = beats(whole, without, metric) or beats(without, whole, metric)
        before, after = whole.values[metric.name], without.values[metric.name]
        if told_apart or before == after:
            changes[metric.name] = (after - before) / abs(before) if before else 0.0
    return Effect(tuple(map(str, group)), without.status, changes)


def _by_function(evaluator: Evaluator, candidate: Candidate) -> tuple[Counter[str], Counter[str]]:
    """Sizes and times."""
    pool, sizes, times = evaluator.measurer.pool, Counter[str](), Counter[str]()
    if not (built := image_of(evaluator.build(candidate, inspect=True))):
        return sizes, times
    for image in (image for program in built.programs for image in program.files.values()):
        for symbol in {each.address: each for each in elf.symbols(image) if each.is_function and each.size}.values():
            sizes[symbol.name] += symbol.size
    timed = (
        built
        if pool.target.profiles or not evaluator.goal.needs_run
        else unshipped(evaluator.build(candidate, inspect=True, sampled=True))
    )
    if evaluator.goal.needs_run and not isinstance(timed, Failure):
        for expected in evaluator.measurer.expectations:
            costs = function_costs(pool, expected, timed.programs[expected.case.workload])
            times.update({name: round(cost) for name, cost in by_name(costs).items()})
    return sizes, times
