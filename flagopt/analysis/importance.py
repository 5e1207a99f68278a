"""Which options mattered in a study, from its trials alone."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from flagopt.model.candidate import Flag, Setting, Variable
from flagopt.model.flags import LEVEL, stem
from flagopt.model.goal import Metric
from flagopt.model.trial import Trial
from flagopt.strategies.engine.effects import regress
from flagopt.strategies.history import Floats
from flagopt.strategies.prior.encoding import Points
from flagopt.strategies.prior.table import likely_effect

MOST_TRIALS = 400
_SHOWN = 12
_FAMILY_ERROR_RATE = 0.02
"""The share of studies whose figures owe nothing to their flags, but which would name one."""


@dataclass(frozen=True)
class Importance:
    option: str
    flag: str
    """The setting that did most."""
    effect: float
    """On the figure, as a fraction of it. Below zero makes it smaller."""
    trials: int


def ranked_options(trials: Sequence[Trial], metric: Metric) -> list[Importance]:
    """By regression, so that a flag gets no credit for those that it was tried with. It lists the significant ones."""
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
    effects, variances = regress(points, logs, np.zeros(len(flags)), spread, rounds=2)
    if levels := [index for index, flag in enumerate(flags) if options[flag] == LEVEL]:
        # Every trial has one level, so only their differences are known: each is set against the commonest.
        effects[levels] -= effects[max(levels, key=lambda index: counts[flags[index]])]
        variances[levels] = [0 if counts[flags[index]] > min(2, len(usable) // 20) else np.inf for index in levels]
    order = np.argsort(-np.abs(effects), kind="stable").tolist()
    likely = [index for index in order if abs(effects[index]) > max(0.001, np.sqrt(variances[index]))]
    found: dict[str, Importance] = {}
    for index in _significant(points, logs, {index: effects[index] for index in likely}, levels):
        flag = flags[index]
        found.setdefault(options[flag], Importance(options[flag], flag, float(np.expm1(effects[index])), counts[flag]))
    return list(found.values())[:_SHOWN]


def _significant(points: Points, figures: Floats, effects: Mapping[int, float], given: Sequence[int]) -> list[int]:
    """Forward selection among the columns of `points` that have `effects`, the likeliest of which comes first.

    Each is tested on the residuals of the `given` columns and those that have passed, with Bonferroni's correction.
    The test is on normal scores, so that one outlier proves nothing of the flags that it had.
    """
    from scipy.stats import norm, rankdata  # A second to import.

    x, passed = points.astype(float), list[int]()
    threshold = norm.isf(_FAMILY_ERROR_RATE / 2 / x.shape[1])

    def z_scores(known: Sequence[int], columns: Sequence[int]) -> Floats:
        design = np.column_stack([np.ones(len(x)), x[:, known]])
        fit = np.linalg.pinv(design)
        ranks = rankdata((figures - design @ (fit @ figures)).round(9))
        residuals, own = (each - design @ (fit @ each) for each in (norm.ppf((ranks - 0.5) / len(x)), x[:, columns]))
        spread = np.sqrt((own**2).sum(0) * (residuals @ residuals))
        freedom = max(0, len(x) - design.shape[1])
        return np.asarray(np.sqrt(freedom) * (residuals @ own) / np.where(spread > 1e-6, spread, np.inf))

    while rest := [each for each in effects if each not in passed and each not in given]:
        stand_out = z_scores([*given, *passed], rest) * np.sign([effects[each] for each in rest]) > threshold
        if not stand_out.any():
            break
        passed.append(rest[int(stand_out.argmax())])
    passed += [each for each in given if each in effects and abs(z_scores(passed, [each])[0]) > threshold]
    return [each for each in effects if each in passed]


def _option(setting: Setting) -> str:
    if isinstance(setting, Variable):
        return setting.name
    source = f" for {setting.source}" if isinstance(setting, Flag) and setting.source else ""
    return stem(setting.text) + source
