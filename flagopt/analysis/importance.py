"""Which options mattered in a study, from its trials alone."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from flagopt.analysis.chance import beyond_chance
from flagopt.model.candidate import Flag, Setting, Variable
from flagopt.model.flags import LEVEL, stem
from flagopt.model.goal import Metric
from flagopt.model.trial import Trial
from flagopt.strategies.prior.effects import regress
from flagopt.strategies.prior.table import likely_effect

MOST_TRIALS = 400
_SHOWN = 12


@dataclass(frozen=True)
class Importance:
    option: str
    flag: str
    """The setting that did most."""
    effect: float
    """On the figure, as a fraction of it. Below zero makes it smaller."""
    trials: int


def ranked_options(trials: Sequence[Trial], metric: Metric) -> list[Importance]:
    """By regression, so that a flag gets no credit for the company that it keeps. What may be chance is left out."""
    usable = [trial for trial in trials if trial.ok and trial.values.get(metric.name, 0) > 0][-MOST_TRIALS:]
    given = [{str(each): _option(each) for each in trial.candidate.settings} for trial in usable]
    options = {flag: option for each in given for flag, option in each.items()}
    counts = Counter(flag for flags in given for flag in flags)
    flags = sorted(flag for flag, count in counts.items() if count < len(usable))
    if not flags:
        return []
    points = np.array([[flag in each for flag in flags] for each in given], np.float32)
    logs = np.log([trial.values[metric.name] for trial in usable])
    usual = max(0.015, logs.std() / np.sqrt(max(1, points.sum(1).mean())))
    # A study has too few trials to rule out every flag by itself, so other programs say which are likely.
    spread = np.array([1.5 * (likely_effect(flag, metric.name) or 0) or usual for flag in flags])
    # More rounds would write off as outliers the very trials in which two flags work together.
    effects, doubts = regress(points, logs, np.zeros(len(flags)), spread, rounds=2)
    if levels := [index for index, flag in enumerate(flags) if options[flag] == LEVEL]:
        # Every trial has one level, so only their differences are known: each is set against the commonest.
        effects[levels] -= effects[max(levels, key=lambda index: counts[flags[index]])]
        doubts[levels] = [0 if counts[flags[index]] > min(2, len(usable) // 20) else np.inf for index in levels]
    order = np.argsort(-np.abs(effects), kind="stable").tolist()
    likely = [index for index in order if abs(effects[index]) > max(0.001, np.sqrt(doubts[index]))]
    found: dict[str, Importance] = {}
    for index in beyond_chance(points, logs, {index: effects[index] for index in likely}, levels):
        flag = flags[index]
        found.setdefault(options[flag], Importance(options[flag], flag, float(np.expm1(effects[index])), counts[flag]))
    return list(found.values())[:_SHOWN]


def _option(setting: Setting) -> str:
    if isinstance(setting, Variable):
        return setting.name
    source = f" for {setting.source}" if isinstance(setting, Flag) and setting.source else ""
    return stem(setting.text) + source
