"""Why a point wins: what each of its flags is worth, alone and in pairs."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

from flagopt.analysis.front import beats
from flagopt.model.candidate import BuildSetting, Candidate
from flagopt.model.flags import LEVEL, stem
from flagopt.model.goal import Goal, Metric
from flagopt.model.trial import Status, Trial

_FELT = 0.003
_PAIRED = 8
_WITHOUT_ITS_PARTNER = 0.25
"""The most of its worth that a flag may keep, for it to count as working only in the pair."""

Measure = Callable[[Sequence[Candidate]], list[Trial]]
"""Measures candidates side by side."""


@dataclass(frozen=True)
class Effect:
    flags: tuple[str, ...]
    status: str
    changes: Mapping[str, float]
    """By objective: how the figure changes without these flags, as a fraction. 0 if that cannot be told from noise."""


def flag_effects(candidate: Candidate, goal: Goal, measure: Measure) -> tuple[list[Effect], list[Effect]]:
    """Of each flag but the level, the greatest first; and of the pairs that only work together."""
    settings = candidate.build_settings

    def left_out(groups: Sequence[tuple[BuildSetting, ...]]) -> dict[tuple[BuildSetting, ...], Effect]:
        candidates = (
            candidate.with_build_settings([each for each in settings if each not in group]) for group in groups
        )
        whole, *others = measure([candidate, *candidates])
        return {group: _effect(group, whole, trial, goal) for group, trial in zip(groups, others, strict=True)}

    def worth(effect: Effect, metric: Metric) -> float:
        return metric.loss(math.log1p(max(-0.99, effect.changes.get(metric.name, 0))))

    singles = left_out([(each,) for each in settings if stem(each.text) != LEVEL])
    ranked = sorted(singles, key=lambda group: -max(abs(worth(singles[group], m)) for m in goal.objectives))
    helping = {m: [g[0] for g in ranked if worth(singles[g], m) > _FELT][:_PAIRED] for m in goal.objectives}
    candidates = list(dict.fromkeys(pair for flags in helping.values() for pair in combinations(flags, 2)))

    def inseparable(pair: tuple[BuildSetting, ...], both: Effect, metric: Metric) -> bool:
        first, second = (worth(singles[each,], metric) for each in pair)
        alone = worth(both, metric) - second, worth(both, metric) - first
        kept = all(own <= _WITHOUT_ITS_PARTNER * full for own, full in zip(alone, (first, second), strict=True))
        return bool(both.changes) and min(first, second) > _FELT and kept

    pairs = left_out(candidates) if candidates else {}
    together = [both for pair, both in pairs.items() if any(inseparable(pair, both, m) for m in goal.objectives)]
    return [singles[group] for group in ranked], together


def _effect(group: tuple[BuildSetting, ...], whole: Trial, without: Trial, goal: Goal) -> Effect:
    changes = {}
    sized = {whole.status, without.status} <= {Status.OK, Status.OVERFLOW}
    for metric in (m for m in goal.objectives if sized and m.name in whole.values and m.name in without.values):
        told_apart = beats(whole, without, metric) or beats(without, whole, metric)
        before, after = whole.values[metric.name], without.values[metric.name]
        changes[metric.name] = (after - before) / abs(before) if told_apart and before else 0.0
    return Effect(tuple(map(str, group)), without.status, changes)
