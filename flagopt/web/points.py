"""One point as a page shows it: all that it needs, what it misses, and why it wins."""

import shlex
import statistics
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

from pydantic import Field

from flagopt.analysis.fit import memory_use
from flagopt.formats.document import Point, View
from flagopt.formats.for_builds.point import Point as BuildPoint
from flagopt.model.report import Report
from flagopt.model.trial import FunctionChange, Origin, Phase, Sample
from flagopt.model.trial import Trial as StoredTrial
from flagopt.model.units import format_quantity
from flagopt.store import browsing
from flagopt.store.records import StudyRecords
from flagopt.web.downloads import is_withheld
from flagopt.web.wording import Wording

T = TypeVar("T")


class RegionUse(View):
    name: str
    used: int
    length: int


class Functions(View):
    baseline: str
    time_unit: str
    changes: list[FunctionChange]


class OtherForm(View):
    uid: str
    length: int


class Trial(Point):
    origin: Origin
    label: str
    length: int = Field(description="The number of its flags, besides the level.")
    command_line: str
    needs: list[str] = Field(description="In words, all that it needs besides its own flags.")
    beyond_flags: list[str] = Field(description="What one command line cannot hold.")
    unconfirmed: list[str] = Field(description="The noisy metrics whose figures come from the search alone.")
    unchecked: bool = Field(description="Whether it was never run or guarded, since it could not reach the front.")
    misses: list[str] = Field(description="The constraints that it breaks.")
    regions: list[RegionUse]
    functions: Functions | None
    repetitions: int
    variation: float | None
    frequency: float | None
    on_front: bool | None = Field(None, description="A page of trials has this and the next three if it is folded.")
    found_at: int | None = None
    long_form: OtherForm | None = None
    short_form: OtherForm | None = None


def describe_trials(
    records: StudyRecords, report: Report, trials: Sequence[StoredTrial], wording: Wording
) -> list[Trial]:
    samples: dict[str | None, list[Sample]] = defaultdict(list)
    for sample in browsing.samples_of(records, {trial.binary for trial in trials if trial.binary}):
        samples[sample.binary].append(sample)
    return [_describe(report, trial, samples[trial.binary], wording) for trial in trials]


def _describe(report: Report, trial: StoredTrial, samples: Sequence[Sample], wording: Wording) -> Trial:
    goal, point, explained = report.study.goal, BuildPoint(report, trial), trial.explained
    limits = ((each, trial.values.get(each.metric.name)) for each in goal.limits)
    return Trial.of(
        report,
        trial,
        profile={},
        diagnostic=wording.plain(trial.diagnostic),
        files=_with_short_paths(trial.files, wording),
        kept_levels=_with_short_paths(point.kept_levels, wording),
        worth=_with_short_paths(explained.worth if explained else trial.worth, wording),
        label=trial.label,
        length=trial.length,
        command_line=shlex.join(point.whole_line),
        needs=point.extras,
        beyond_flags=list(point.beyond_flags()),
        unchecked=trial.ok and is_withheld(report, trial),
        misses=[
            f"{limit.metric.name} {limit.operator} {format_quantity(limit.bound, limit.metric.unit)}"
            for limit, value in limits
            if value is not None and limit.excess(value) > 0
        ],
        regions=memory_use(goal, trial.values),
        functions=explained and Functions(**vars(explained), changes=list(explained.functions)),
        **_sampling(trial, samples),
    )


def _with_short_paths(by_file: Mapping[str, T], wording: Wording) -> dict[str, T]:
    return {wording.plain(name): value for name, value in by_file.items()}


def _sampling(trial: StoredTrial, samples: Sequence[Sample]) -> dict[str, Any]:
    """How often it was timed, how its times varied, and at what clock."""
    own = [each for each in samples if each.phase is Phase.CONFIRM and trial.estimates] or samples
    own = [each for each in own if each.run == own[0].run]
    times, estimate = [each.value for each in own], trial.estimates.get("time")
    spread = (max(times) - min(times)) / 2 / (statistics.fmean(times) or 1) if len(times) > 1 else None
    return {
        "repetitions": len(own),
        "variation": (estimate.high - estimate.low) / 2 / (estimate.value or 1) if estimate else spread,
        "frequency": own[-1].conditions.get("frequency") if own else None,
    }
