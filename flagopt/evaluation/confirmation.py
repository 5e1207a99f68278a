"""Measuring finalists again: interleaved, on fresh samples, and at several places in memory."""

import itertools
import math
import random
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from flagopt.analysis.reports import with_confirmation
from flagopt.compiler.built import Built
from flagopt.evaluation.evaluator import Evaluator
from flagopt.host.files import digest
from flagopt.measure.statistics import Reading, differ, estimates
from flagopt.model.candidate import Candidate
from flagopt.model.events import Step, counter
from flagopt.model.goal import Goal, Metric, combined
from flagopt.model.trial import Estimate, Failure, Origin, Outcome, Phase, Sample, Status, Trial
from flagopt.strategies.history import ranking
from flagopt.targets.base import Target

# Multiples of 16 bytes, which alignment leaves alone, that begin in each quarter of a cache line twice.
PADDINGS = tuple(464 * step for step in range(8))
MOST_FINALISTS = 12
_LEAST_FINALISTS = 4
_PRECISION = 0.006
"""The relative standard error at which a gain of 5% is nearly always found."""
_MOST_PASSES = 12
"""Of all the binaries. A pass that leaves some out counts for less, so those that go on can still become precise."""
_LEAST_SECONDS = 120.0


@dataclass
class Confirmed:
    estimates: dict[int, dict[str, Estimate]] = field(default_factory=dict)
    """By trial number."""
    failures: dict[int, Failure] = field(default_factory=dict)
    samples: list[Sample] = field(default_factory=list)


class Progress(NamedTuple):
    """Where a study's confirmation keeps each round as it ends, so that an interrupted one goes on."""

    stored: Sequence[Sample]
    store: Callable[[Sequence[Sample]], None]


def finalists(front: Sequence[Trial], candidates: Iterable[Trial], goal: Goal) -> list[Trial]:
    """The front, thinned if it is long. If it is short, the runners-up too: noise chose among them."""
    if len(front) > MOST_FINALISTS:
        ends = [min(front, key=lambda trial: metric.loss(trial.values[metric.name])) for metric in goal.objectives]
        spread = [front[round(i * (len(front) - 1) / (MOST_FINALISTS - 1))] for i in range(MOST_FINALISTS)]
        return list({trial.number: trial for trial in (*ends, *spread)}.values())
    taken = {trial.binary for trial in front}
    passed = [trial for trial in candidates if trial.ok and trial.checked and goal.admits(trial.values)]
    rest = list({trial.binary: trial for trial in reversed(passed) if trial.binary not in taken}.values())
    if not rest or len(front) >= _LEAST_FINALISTS:
        return list(front)
    losses = np.array([goal.losses(trial.values) for trial in rest], float)
    return [*front, *(rest[row] for row in ranking(losses, np.zeros(len(rest)))[: _LEAST_FINALISTS - len(front)])]


def confirm(
    evaluator: Evaluator,
    trials: Sequence[Trial],
    search_seconds: float = 0.0,
    most_seconds: float = math.inf,
    progress: Progress | None = None,
) -> Confirmed:
    """One pass is always made. No other begins if it would end after `most_seconds`.

    `progress` is for the end of a search. There, with one metric, only the best trial and the best baseline need
    precise figures.
    """
    confirmed = Confirmed({trial.number: {} for trial in trials})
    goal, until = evaluator.goal, time.monotonic() + most_seconds
    if any(metric.name == "compile-time" for metric in goal.metrics):
        _confirm_compile_time(evaluator, trials, confirmed)
    if evaluator.calibration.noisy:
        seconds, narrows = max(_LEAST_SECONDS, search_seconds / 4), bool(progress) and len(goal.metrics) == 1
        _Rounds(evaluator, trials, confirmed, progress).run(seconds, until, narrows)
    for number in confirmed.failures:
        del confirmed.estimates[number]
    return confirmed


def measured(evaluator: Evaluator, candidates: Sequence[Candidate]) -> list[Trial]:
    return remeasured(
        evaluator,
        [Trial.of(n, Origin.EXTERNAL, candidate, Outcome(Status.OK)) for n, candidate in enumerate(candidates)],
    )


def remeasured(evaluator: Evaluator, trials: Sequence[Trial]) -> list[Trial]:
    """The trials as `evaluator` finds them now, confirmed side by side if it is noisy."""
    futures = [evaluator.submit(trial.candidate, insist=True) for trial in trials]
    fresh = [Trial.of(t.number, t.origin, t.candidate, each.result()) for t, each in zip(trials, futures, strict=True)]
    return side_by_side(evaluator, [replace(new, uid=old.uid) for new, old in zip(fresh, trials, strict=True)])


def side_by_side(evaluator: Evaluator, trials: Sequence[Trial]) -> list[Trial]:
    passed = [trial for trial in trials if trial.ok]
    if not (passed and evaluator.goal.noisy_metrics(evaluator.calibration.noisy)):
        return list(trials)
    confirmed = confirm(evaluator, passed)
    return [
        replace(trial, status=failure.status, diagnostic=failure.diagnostic)
        if (failure := confirmed.failures.get(trial.number))
        else with_confirmation(trial, confirmed.estimates)
        for trial in trials
    ]


def _confirm_compile_time(evaluator: Evaluator, trials: Sequence[Trial], confirmed: Confirmed) -> None:
    readings, candidates = [], [trial.candidate for trial in trials]
    for turn in range(len(PADDINGS)):
        for trial, built in zip(trials, evaluator.workers.each(evaluator.build, candidates), strict=True):
            if isinstance(built, Failure):
                confirmed.failures[trial.number] = built
                continue
            readings.append(Reading(str(trial.number), turn, turn, built.values["compile-time"]))
            sample = Sample(built.binary.hash, "", "host", "compile-time", built.values["compile-time"], Phase.CONFIRM)
            confirmed.samples.append(sample)
    for number, estimate in estimates(r for r in readings if int(r.subject) not in confirmed.failures).items():
        confirmed.estimates[int(number)]["compile-time"] = estimate


class _Rounds:
    """In a round, each binary gives one sample, on one board, in a fresh order. A pass has a round for each padding."""

    def __init__(
        self, evaluator: Evaluator, trials: Sequence[Trial], confirmed: Confirmed, progress: Progress | None
    ) -> None:
        self._workers, self._measurer, self._goal = evaluator.workers, evaluator.measurer, evaluator.goal
        self._trials, self._confirmed, self._notify = trials, confirmed, evaluator.notify
        self._metrics = [metric for metric in self._goal.metrics if metric.needs_run]
        cases = [each.case.name for each in self._measurer.expectations]
        parts = ["", *(f"@{case}" for case in cases if len(cases) > 1)]
        self._readings: dict[str, list[Reading]] = {m.name + part: [] for m in self._metrics for part in parts}
        self._failed: dict[str, Failure] = {}
        distinct = {trial.binary or "": trial.candidate for trial in reversed(trials)}
        builds = self._workers.each(lambda candidate: evaluator.build(candidate, PADDINGS), distinct.values())
        self._builds: dict[str, Built] = {}
        for binary, built in zip(distinct, builds, strict=True):
            if isinstance(built, Failure):
                self._failed[binary] = built
            else:
                self._builds[binary] = built
        self._progress, self._name = progress, digest(" ".join(sorted(distinct)).encode())[:8]
        self._rounds_done: set[int] = set()
        self._is_warm = False
        if progress:
            self._read(each for each in progress.stored if each.conditions.get("confirmation") == self._name)

    def run(self, seconds: float, until: float, narrows: bool) -> None:
        deadline = time.monotonic() + seconds
        remaining = contenders = list(self._builds)
        allowed = _MOST_PASSES * len(remaining)
        for number in itertools.count():
            allowed -= len(remaining)
            turns, began = range(number * len(PADDINGS), (number + 1) * len(PADDINGS)), time.monotonic()
            text = f"confirming {len(remaining)} binaries, in pass {number + 1}; rounds"
            count = counter(self._notify, text, Step.CONFIRM, len(turns))
            self._workers.each(partial(self._counted_round, remaining, count), turns)
            figures = self._figures()
            contenders = [binary for binary in self._contenders(figures) if binary in contenders]
            remaining = self._in_the_running(contenders, figures) if narrows else contenders
            # When to stop depends on the noise alone. To stop once a gain showed would find false ones.
            errors = [e.error / abs(e.value or 1) for binary in remaining for e in figures[binary].values()]
            late = (now := time.monotonic()) > deadline or now + (now - began) > until
            if len(remaining) < 2 or sum(errors) <= _PRECISION * len(errors) or late or len(remaining) > allowed:
                break
            if self._failed and self._progress:  # The search will have other finalists.
                break
        for trial in self._trials:
            if failure := self._failed.get(trial.binary or ""):
                self._confirmed.failures[trial.number] = failure
            else:
                self._confirmed.estimates[trial.number] |= figures[trial.binary or ""]

    def _counted_round(self, binaries: list[str], count: Callable[[], None], turn: int) -> None:
        if turn not in self._rounds_done:
            self._measurer.pool.work(partial(self._round, turn, binaries))
        count()

    def _round(self, turn: int, binaries: list[str], target: Target) -> None:
        """A round that is cut short is done again whole, since its samples must share one machine's conditions."""
        layout, log = turn % len(PADDINGS), list[Sample]()
        # Whatever a cold start still costs after this, it costs every binary alike.
        warm_up = self._measurer.calibration.warm_up and not self._is_warm
        try:
            for binary in random.Random(turn).sample(binaries, len(binaries)):
                for phase in (Phase.WARM_UP, Phase.CONFIRM) if warm_up else (Phase.CONFIRM,):
                    values = self._measurer.take(target, self._builds[binary].layouts[layout], binary, phase, log)
                    if isinstance(values, Failure):
                        self._failed[binary] = values
        except BaseException:
            self._confirmed.samples += log
            raise
        self._is_warm = True
        log = [replace(each, conditions={**each.conditions, "confirmation": self._name, "round": turn}) for each in log]
        self._read(log)
        if self._progress and not self._failed:
            self._progress.store(log)
        else:
            self._confirmed.samples += log

    def _read(self, samples: Iterable[Sample]) -> None:
        """Those of whole rounds."""
        taken: dict[tuple[int, str], dict[str, dict[str, float]]] = defaultdict(lambda: defaultdict(dict))
        for each in samples:
            if each.phase is Phase.CONFIRM and each.binary not in self._failed:
                taken[int(each.conditions["round"]), each.binary][each.run][each.metric] = each.value
        weights = [each.case.run.weight for each in self._measurer.expectations]
        for (turn, binary), by_case in taken.items():
            self._rounds_done.add(turn)
            values = combined(by_case, weights)
            for name, readings in self._readings.items():
                readings.append(Reading(binary, turn, turn % len(PADDINGS), values[name]))

    def _figures(self) -> dict[str, dict[str, Estimate]]:
        figures: dict[str, dict[str, Estimate]] = {}
        for name, readings in self._readings.items():
            for binary, estimate in estimates(r for r in readings if r.subject not in self._failed).items():
                figures.setdefault(binary, {})[name] = estimate
        return figures

    def _in_the_running(self, contenders: list[str], figures: dict[str, dict[str, Estimate]]) -> list[str]:
        """Of the baselines, and of the rest: the leader, and the other whose interval reaches furthest.

        One that sits out a pass keeps its wide interval, and so comes back if it could still win.
        """
        origins = {trial.binary: trial.origin for trial in reversed(self._trials)}
        baselines = [binary for binary in contenders if origins[binary] is Origin.BASELINE]
        found = [binary for binary in contenders if binary not in baselines]
        loss, name = self._metrics[0].loss, self._metrics[0].name

        def pair(binaries: list[str]) -> list[str]:
            ranked = sorted(binaries, key=lambda binary: loss(figures[binary][name].value))
            reach = {each: min(map(loss, (figures[each][name].low, figures[each][name].high))) for each in ranked[1:]}
            return ranked[:1] + sorted(reach, key=reach.__getitem__)[:1]

        chosen = {*pair(baselines), *pair(found)}
        return [binary for binary in contenders if binary in chosen]

    def _contenders(self, figures: dict[str, dict[str, Estimate]]) -> list[str]:
        """Binaries whose interval comes near another's: only for these can more samples change anything."""

        def near(binary: str, other: str) -> bool:
            pairs = [(figures[binary][m.name], figures[other][m.name]) for m in self._metrics]
            return any(abs(a.value - b.value) <= 1.5 * (a.high - a.low + b.high - b.low) for a, b in pairs)

        trials = {trial.binary or "": trial for trial in reversed(self._trials)}

        def behind(binary: str, other: str, metric: Metric) -> bool:
            if metric.name not in figures[binary]:
                return metric.loss(trials[other].values[metric.name]) <= metric.loss(trials[binary].values[metric.name])
            ours, theirs = figures[binary][metric.name], figures[other][metric.name]
            return metric.loss(theirs.value) < metric.loss(ours.value) and differ(ours, theirs)

        def matters(binary: str) -> bool:
            """It could be on the front, or be the baseline to beat."""
            baselines = [other for other in figures if trials[other].origin is Origin.BASELINE]
            if binary in baselines and any(not any(behind(binary, b, m) for b in baselines) for m in self._metrics):
                return True
            goal = self._goal
            rivals = (other for other in figures if other != binary and goal.admits(trials[other].values))
            return not any(all(behind(binary, other, metric) for metric in goal.objectives) for other in rivals)

        return [b for b in figures if matters(b) and any(near(b, other) for other in figures if other != b)]
