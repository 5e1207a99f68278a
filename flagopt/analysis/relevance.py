"""The prior probability that a point needs a flag. The better it is, the fewer builds the reducer takes."""

import math
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence

import numpy as np

from flagopt.model.candidate import BuildSetting, Flag
from flagopt.model.flags import LEVEL, PROFILE_USE, stem
from flagopt.model.goal import Metric
from flagopt.model.trial import Trial
from flagopt.space.space import Space
from flagopt.strategies.engine.effects import regress
from flagopt.strategies.prior.table import chance_of_mattering, likely_effect

_WITH_A_PROFILE = (PROFILE_USE, "--param=profile-func-internal-id", "-Wno-")
_IF_SEEN_INERT = 0.2
"""The factor on a flag's probability, each time that two trials which differ in it gave the same binary."""
_UNKNOWN_EFFECT = 0.02


class Relevance:
    """From other programs, from the study's `trials`, and from the points that were shortened before."""

    def __init__(self, space: Space | None, fixed: Collection[str], trials: Sequence[Trial]) -> None:
        self._space, self._fixed = space, fixed
        self._trials = [(trial, {each.text for each in trial.candidate.build_settings}) for trial in trials if trial.ok]
        self._needed, self._dropped, self._seen_inert = Counter[str](), Counter[str](), Counter[str]()
        self._effects: dict[Metric, dict[str, tuple[float, float]]] = {}
        latest: dict[str | None, set[str]] = {}
        for trial, flags in self._trials:
            self._seen_inert.update(flags ^ latest.get(trial.binary, flags))
            latest[trial.binary] = flags

    def of(self, point: Trial, allowance: Mapping[Metric, float]) -> dict[BuildSetting, float]:
        """That dropping each flag costs more than the allowance. With an empty one, that it changes the binary."""
        effects = [(share, self._effects_on(metric)) for metric, share in allowance.items()]

        def chance(setting: BuildSetting) -> float:
            flag = setting.text
            for_one_file = isinstance(setting, Flag) and setting.source
            is_fixed = not for_one_file and (stem(flag) == LEVEL or flag in self._fixed)
            if is_fixed or (point.profile and flag.startswith(_WITH_A_PROFILE)):
                return 1
            guess = 0.9 if stem(flag) == LEVEL else chance_of_mattering(self._space, point.flags[0], flag)
            guess *= _IF_SEEN_INERT ** min(2, self._seen_inert[flag])
            if effects:
                guess = chance_of_need(
                    guess, [(share, *each.get(flag, (0, _UNKNOWN_EFFECT))) for share, each in effects]
                )
            needed, dropped = self._needed[flag], self._dropped[flag]
            return min(0.95, max(0.003, guess + needed) / (1 + needed + 2 * dropped))

        return {setting: chance(setting) for setting in point.candidate.build_settings}

    def learn(self, given: Collection[BuildSetting], kept: Collection[BuildSetting]) -> None:
        self._needed.update(each.text for each in kept)
        self._dropped.update(each.text for each in given if each not in kept)

    def _effects_on(self, metric: Metric) -> dict[str, tuple[float, float]]:
        """For each flag: by what fraction the metric gets worse without it, and the standard deviation of that."""
        if metric not in self._effects:
            usable = [(t.values[metric.name], flags) for t, flags in self._trials if t.values.get(metric.name, 0) > 0]
            flags = sorted({flag for _, given in usable for flag in given})
            self._effects[metric] = {}
            if len(usable) > 1:
                points = np.array([[flag in given for flag in flags] for _, given in usable], np.float32)
                spread = np.array([likely_effect(flag, metric.name) or _UNKNOWN_EFFECT for flag in flags])
                logs = np.log([value for value, _ in usable])
                effects, variances = regress(points, logs, np.zeros(len(flags)), spread, rounds=3)
                found = zip(flags, effects.tolist(), np.sqrt(variances).tolist(), strict=True)
                self._effects[metric] = {flag: (-metric.loss(effect), error) for flag, effect, error in found}
        return self._effects[metric]


def chance_of_need(matters: float, costs: Iterable[tuple[float, float, float]]) -> float:
    """From the chance that a flag changes the binary, and for each objective what dropping it may cost, what it is
    expected to cost, and the standard deviation of that.
    """
    too_dear = max(_chance_above(*each) for each in costs)
    return max(matters * (0.15 + too_dear), too_dear**2)


def _chance_above(bound: float, mean: float, deviation: float) -> float:
    return math.erfc((bound - mean) / max(deviation, 1e-6) / math.sqrt(2)) / 2
